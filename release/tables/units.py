"""Units, as headings, captions and cells write them. No Polars, so that the workbook process can use it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from release.tables.words import fold

YUAN, SHARE, COUNT = "yuan", "share", "count"
CURRENCY_SIGNS = {"¥": YUAN, "$": "dollar", "€": "euro", "£": "pound"}
_CURRENCIES = {
    YUAN: "元 圆 人民币 元人民币 元整 yuan rmb cny",
    "dollar": "美元 美金 usd",
    "euro": "欧元 eur",
    "pound": "英镑 gbp",
    "hong kong dollar": "港元 港币 hkd",
    "yen": "日元 jpy",
}
_MEASURES = {
    COUNT: "人 名 位 个 家 项 件 次 人次 篇 台 套 台套 户 所 条 份 部 本 册",
    "year": "年 岁 周岁",
    "month": "月 个月",
    "day": "天",
    "hour": "小时",
    "point": "分",
    "person year": "人年",
    "mu": "亩",
    "square metre": "平方米",
    "kilometre": "公里",
    "tonne": "吨",
}
_BASES = {word: base for base, words in (_CURRENCIES | _MEASURES).items() for word in words.split()}
_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "thousand": 3, "million": 6, "billion": 9}
_SHARES = {"%": 0, "‰": -1}
_UNIT = re.compile(
    r"(?:人民币)?(?:1(?P<zeros>0[0,]*)(?=[a-z]))?(?P<small>[十百千万]?)(?P<large>[万萬亿]|thousand|[mb]illion|)(?P<base>.*)"
)
_BRACKETED = re.compile(r"[(\[【]([^()\[\]【】]+)[)\]】]")
# Without brackets it needs a mark or a magnitude before it, or 单元 would be in yuan.
_TRAILING = re.compile(
    r"(?:[/:_,-]|(?<![\d一二两三四五六七八九十百千万])(?=[十百千万亿]+美?元$)|(?<!\d)(?=[%‰]$))([^/:_,-]+)$"
)
_LIST = re.compile(r"[、;/]|,(?!\d)")
_CAPTION = re.compile(
    r"(?:“([^“”]+)”|([^\s:;,。(“”]{0,40}?))(?:单\s*位\s*[:为是]|\bunits?:)\s*\(?([^\s;。)]+)"
)
_ANY_COLUMN = ("金额", "计量", "货币", "数据", "本表")
UNIT_COLUMN = re.compile(r"(?:金额|计量|货币|经费)?单位|币种|units?|currency")


@dataclass(frozen=True)
class Unit:
    """Ten to the `power` of its `base`. A bare 万 has no base."""

    base: str
    power: int = 0
    text: str = field(default="", compare=False)

    @property
    def is_money(self) -> bool:
        return self.base in _CURRENCIES

    def converts_to(self, other: "Unit") -> bool:
        bases = {self.base, other.base}
        return len(bases) == 1 or ("" in bases and SHARE not in bases)


@dataclass(frozen=True)
class Stated:
    """What a file says of a column's unit: above that column alone, for the whole table, and row by row."""

    own: Unit | None = None
    general: tuple[Unit, ...] = ()
    by_row: tuple[Unit, ...] = ()


def parse_unit(text: str) -> Unit | None:
    text = fold(text)
    if text in _SHARES:
        return Unit(SHARE, _SHARES[text], text)
    match = _UNIT.fullmatch(text)
    if not match:
        return None
    power = (match["zeros"] or "").count("0") + sum(_POWERS.get(match[key], 0) for key in ("small", "large"))
    if match["base"] in _BASES or (not match["base"] and (match["small"] or match["large"])):
        return Unit(_BASES.get(match["base"], ""), power, text)
    return None


def split_heading(heading: str) -> tuple[str, Unit | None]:
    """The folded heading without its unit, and the unit: `经费（万元）`, `经费/万元`."""
    text = fold(heading)
    for match in [*reversed(list(_BRACKETED.finditer(text))), *_TRAILING.finditer(text)]:
        if unit := parse_unit(_LIST.split(match[1].removeprefix("单位:"))[0]):
            return text[: match.start()] + text[match.end() :], unit
    return text, None


def unit_in(*headings: str) -> Unit | None:
    """Of the first that names one. A cell in a row of units is nothing else."""
    found = (
        split_heading(heading)[1] or parse_unit(fold(heading).removeprefix("单位:")) for heading in headings
    )
    return next(filter(None, found), None)


def stated_units(
    owns: dict[str, Unit | None], titles: list[str], notes: list[str], by_row: tuple[Unit, ...] = ()
) -> dict[str, Stated]:
    """Adds to each column's own unit what the lines above and below the table say, as in 单位：万元."""
    general = [unit for title in titles if (unit := split_heading(title)[1]) and unit.is_money]
    owns = dict(owns)
    for line in (*titles, *notes):
        for quoted, subject, listed in _CAPTION.findall(" ".join(map(fold, line.split()))):
            units = list(filter(None, map(parse_unit, _LIST.split(listed))))
            named = [name for name in owns if fold(name) == quoted or (subject and subject in fold(name))]
            if not quoted and (not subject or subject.endswith(_ANY_COLUMN)):
                general += units
            elif units:
                owns |= {name: owns[name] or units[0] for name in named}
    return {name: Stated(own, tuple(dict.fromkeys(general)), by_row) for name, own in owns.items()}


def as_note(stated: Mapping[str, Stated]) -> str:
    """One line for the foot of a table, from which `stated_units` reads the same again. Blank if none."""
    general = dict.fromkeys(unit.text for each in stated.values() for unit in each.general)
    parts = [f"单位：{'、'.join(general)}"] if general else []
    parts += [f"“{fold(name)}”单位：{each.own.text}" for name, each in stated.items() if each.own]
    return f"注：{'；'.join(parts)}" if parts else ""
