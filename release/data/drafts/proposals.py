"""A first guess at what each column is, for the steward to correct. No bound or category comes from a row.

The guess ends up in the public schema. So it follows the heading, and the form that nearly all cells have,
never whether some cell has a decimal, a leading zero or a rare value.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from gateway import identifiers
from gateway.errors import passes
from release.data.drafts.code_lists import CODE_LISTS, CodeList
from release.data.drafts.columns import ATTRIBUTES, Column, Use, heading_of
from release.tables.amounts import unit_of
from release.tables.cells import parse_dates
from release.tables.reading import Sheet
from release.tables.row_kinds import YEAR
from release.tables.units import SHARE, YUAN, Stated, Unit, parse_unit
from release.tables.words import fold, is_placeholder

SAMPLE_ROWS = 2000
MOST = 0.9
_FEW = 10
# In order: the first that fits a heading wins.
_IDENTIFYING_HEADINGS = {
    Use.RESIDENT_ID: r"身份证|身份号码|residentid|idcard",
    Use.USCC: r"信用代码|uscc|creditcode",
    Use.PHONE: r"电话|手机|联系方式|传真|phone|mobile|^tel$",
    Use.EMAIL: r"邮箱|邮件|e-?mail",
    Use.NAME: r"姓名|负责人$|联系人$|法人代表|代表人$|申请人$|^(full|first|last|sur)?name$",
    Use.CODE: r"编号|工号|学号|账号|卡号|证号|证件号|护照|住址|地址|address|^id$",
}
ROW_NUMBER = r"^(序号|行号|no\.?|#)$"
_OWN_PERSON = r"^(id|工号|学号|(人员|专家|个人)(编号|编码))$"
_OWN_ORGANIZATION = r"^(id|(企业|单位|机构|公司|学校)(编号|编码|代码|名称|全称))$"
_BIRTH_HEADING = r"出生|生日|birth"
_DATE_HEADING = r"日期|时间|生日|出生|date|day"
CODE_HEADING = r"代码|编码|标识码|识别码|邮编|区划|(?<!序)号码?$|code"
# No amount has the same eight or more digits in nearly every row.
_LONG_CODE = 8
_WHOLE_HEADING = (
    r"^(?!.*(?:均|[指系分倍算]数|金额|经费)).*(?:年度|年份|年龄|月份|届|数|排名|名次)$"
    r"|^(?:age|year|month|count|rank)$"
)
_MONEY_HEADING = r"金|费|额|款|资|收入|支出|投入|补[助贴]|[预决]算|利润|产值|税"
_NUMBER = re.compile(r"[-+−(¥$€£]*(?:\d[\d.,']*|\.\d+)(?:e[-+]?\d+)?[)-]?(?P<unit>\D*)")
# What an acquaintance, or a public register, would know of someone.
_QUASI = (
    r"性别|年龄|出生|民族|籍贯|学历|学位|职称|职务|单位|省|市|州|县|地区|区域|领域|学科|专业|行业|婚姻|"
    r"^age|sex|gender|birth|race|educ|marital|occupation|region|country|city|zip"
)


def bare(heading: str) -> str:
    return re.sub(r"\(.*?\)|_", "", fold(heading))


def _mostly(cells: pl.Series, fits: Callable[[str], object]) -> bool:
    return sum(bool(fits(cell)) for cell in cells) >= MOST * len(cells)


def _is_number(cell: str) -> bool:
    found = _NUMBER.fullmatch(fold(cell))
    return bool(found and (not found["unit"] or parse_unit(found["unit"])))


def _unit_beside(cell: str) -> Unit | None:
    found = _NUMBER.fullmatch(fold(cell))
    return parse_unit(found["unit"]) if found else None


def _are_dates(heading: str, cells: pl.Series) -> bool:
    # A spreadsheet's serial number for a day, or 20230501, is a date only under a heading that says so.
    if not re.search(_DATE_HEADING, heading) and _mostly(cells, re.compile(r"\d+(\.\d+)?").fullmatch):
        return False
    dates = parse_dates(cells, day_first=True).fill_null(parse_dates(cells, day_first=False))
    return dates.count() >= MOST * len(cells)


def _have_one_length(cells: pl.Series) -> bool:
    lengths = cells.filter(cells.str.contains(rf"^\d{{{_LONG_CODE},}}$")).str.len_chars()
    return bool(lengths.len()) and lengths.unique_counts().sort()[-1] >= MOST * len(cells)


def _identifier(heading: str, cells: pl.Series) -> Use | None:
    by_values: dict[Use, Callable[[str], object]] = {
        Use.RESIDENT_ID: lambda cell: passes(identifiers.resident_id, cell),
        Use.USCC: lambda cell: passes(identifiers.credit_code, cell),
        Use.PHONE: re.compile(r"(\+?86)?[ -]?1[3-9]\d([ -]?\d{4}){2}|0\d{2,3}-\d{7,8}").fullmatch,
        Use.EMAIL: re.compile(r"[^@\s]+@[^@\s]+").fullmatch,
    }
    found = [use for use, fits in by_values.items() if len(cells) and _mostly(cells.head(200), fits)]
    found += [use for use, pattern in _IDENTIFYING_HEADINGS.items() if re.search(pattern, heading)]
    return found[0] if found else None


def _use(heading: str, cells: pl.Series, unit: Unit | None) -> Use:
    if identifier := _identifier(heading, cells):
        return identifier
    if cells.is_empty() or re.search(ROW_NUMBER, heading):
        return Use.SKIP
    coded = re.search(CODE_HEADING, heading) or cells.str.contains(r"^0\d+$").sum() * 2 > len(cells)
    if not coded and _are_dates(heading, cells):
        return Use.DATE
    coded = coded or (not unit and not re.search(_MONEY_HEADING, heading) and _have_one_length(cells))
    if not coded and _mostly(cells, YEAR.fullmatch):
        return Use.INTEGER
    if not coded and _mostly(cells, _is_number):
        divisible = unit and (unit.power or unit.is_money or unit.base == SHARE)
        return Use.INTEGER if re.search(_WHOLE_HEADING, heading) and not divisible else Use.NUMBER
    # Text that seldom repeats names things one by one.
    return Use.CATEGORY if cells.n_unique() <= max(12, len(cells) / 3) else Use.CODE


def _code_list(cells: pl.Series, lists: Mapping[str, CodeList]) -> str:
    """None if several hold nearly all the values, since a few rows would then choose between them."""
    fitting = [
        name for name, each in lists.items() if cells.is_in(each.categories).sum() >= MOST * len(cells)
    ]
    # A public list that repeats a standard one, such as the provinces, does not rival it.
    fitting = [name for name in fitting if name in CODE_LISTS] or fitting
    return fitting[0] if len(fitting) == 1 else ""


def _unit(heading: str, cells: pl.Series, stated: Stated) -> Unit | None:
    """What the file says that a column is in. The schema needs it, to convert a later file's."""
    money = [unit for unit in stated.general if unit.is_money and re.search(_MONEY_HEADING, heading)]
    if stated.own or len(money) == 1:
        return stated.own or money[0]
    bases = [unit.base for unit in map(_unit_beside, cells) if unit]
    for base, usual in ((YUAN, "万元"), (SHARE, "%")):
        if bases.count(base) * 2 > len(cells):
            return parse_unit(usual)
    return None


def _column(column: pl.Series, stated: Stated, lists: Mapping[str, CodeList]) -> Column:
    name, heading = column.name, bare(column.name)
    cells = column.filter(~column.is_in([cell for cell in column.unique() if is_placeholder(cell)]))
    if len(cells) < min(_FEW, len(column) / 2):  # As good as blank.
        cells = cells.clear()
    unit = _unit(heading, cells, stated)
    use = _use(heading, cells, unit)
    listed = _code_list(cells, lists) if use in (Use.CATEGORY, Use.CODE) and len(cells) else ""
    # Names that seldom repeat are categories all the same, if a public list has them.
    use = Use.CATEGORY if listed and not _identifier(heading, cells) else use
    title = heading_of(name) if heading_of(name) != name else ""
    if unit and use in (Use.INTEGER, Use.NUMBER) and not unit_of(name):
        title = f"{title or name}（{unit.text}）"
    return Column(
        name,
        use,
        title,
        quasi=bool(re.search(_QUASI, heading)),
        code_list=listed if use is Use.CATEGORY else "",
        offers_bounds=True,
        looks_identifying=use != Use.SKIP and use not in ATTRIBUTES,
    )


def sample_of(sheet: Sheet) -> pl.DataFrame:
    return sheet.frame.gather_every(max(1, sheet.frame.height // SAMPLE_ROWS))


def propose(sheet: Sheet, lists: Mapping[str, CodeList] = CODE_LISTS) -> list[Column]:
    return [_column(cells, sheet.units[cells.name], lists) for cells in sample_of(sheet)]


def among_organizations(column: Column) -> Column:
    """There an organization's name identifies it, however often it repeats."""
    if not re.search(_OWN_ORGANIZATION, bare(column.name)) or not column.is_attribute:
        return column
    return replace(column, use=Use.CODE, code_list="", looks_identifying=True)


def propose_unit(columns: list[Column], *, organizations: bool = False) -> str:
    """Among people a credit code is their employer's, unless nothing else tells the rows apart."""
    known = [column for column in columns if column.is_identifier]
    use, heading = (Use.USCC, _OWN_ORGANIZATION) if organizations else (Use.RESIDENT_ID, _OWN_PERSON)
    found = [column for column in known if column.use == use]
    found += [column for column in known if re.search(heading, bare(column.name))]
    if len(known) == 1 and known[0].use in (Use.RESIDENT_ID, Use.USCC):
        found += known
    return found[0].name if found else ""


def propose_bounds(column: Column, today: date) -> dict[str, Any]:
    """What its heading alone implies, if anything."""
    heading, year = bare(column.name), today.year
    born = re.search(_BIRTH_HEADING, heading)
    bounds: tuple[Any, Any] | None = None
    if column.use == Use.DATE:
        bounds = (date(year - 100, 1, 1), date(year, 12, 31)) if born else None
    elif re.search(r"^(年龄|周岁|age)$", heading):
        bounds = 0, 100
    elif re.search(r"年度$|年份$|^出生年$|year$", heading):
        bounds = year - (100 if born else 20), year
    elif re.search(r"^(月份|month)$", heading):
        bounds = 1, 12
    elif column.measure and column.measure.text == "%" and re.search(r"占比|比重|比例", heading):
        bounds = 0, 100
    return dict(zip(("minimum", "maximum"), bounds, strict=True)) if bounds else {}
