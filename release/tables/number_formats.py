"""The number formats of a sheet that change what a number means: 5.2% is held as 0.052, 8.5 as 85,000.

Calamine gives values alone. A sheet is read a second time only if its workbook has such a format.
"""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import IO
from xml.parsers import expat

from release.tables.units import parse_unit

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_TOKEN = re.compile(r'"([^"]*)"|[\\!](.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)', re.DOTALL)
_REFERENCE = re.compile(r"([A-Z]+)(\d+)")


@dataclass(frozen=True)
class Display:
    power: int
    prefix: str
    suffix: str

    def text(self, digits: str) -> str:
        """As the cell shows it, but with the digits that the format rounds away."""
        return f"{self.prefix}{Decimal(digits).scaleb(self.power).normalize():f}{self.suffix}"


# By row and then column, both counted from 0.
Displays = dict[int, dict[int, Display]]


def display_of(code: str) -> Display | None:
    """None for a format that only rounds or decorates."""
    # Of the first section that shows digits: 0 for a digit, its marks, and ' for a point that is only text.
    shape, text = "", ""
    for *literals, mark in _TOKEN.findall(code.replace("General", "0").replace("G/通用格式", "0")):
        if mark == ";":
            if "0" in shape:
                break
            shape, text = "", ""
        elif mark and mark in "0#?.,%":
            shape += "0" if mark in "#?" else mark
            text += "%" * (mark == "%")
        elif (literal := "".join(literals) or mark) == ".":
            shape += "'"
        else:
            text += literal
    if "0" not in shape or shape.count("'") > 1:
        return None
    commas = len(shape) - len(re.sub(r",+(?=[^0]*$|\.)", "", shape))
    inserted = shape.partition("'")[2].partition(".")[0].count("0")
    power = 2 * shape.count("%") - 3 * commas - inserted
    unit = parse_unit(re.sub(r"[¥￥()]", "", text))
    suffix = unit.text if unit and (unit.power or unit.is_money or "%" in text) else ""
    prefix = "¥" if re.search("[¥￥]", text) else ""
    return Display(power, prefix, suffix) if power or prefix or suffix else None


def displays(data: bytes, sheet: str) -> Displays:
    return _of_xlsx(data, sheet) if data.startswith(b"PK") else _of_xls(data, sheet)


def _of_xls(data: bytes, name: str) -> Displays:
    import xlrd

    # Yearbooks and exports often have flaws that Excel and Calamine pass over, such as in the author's name.
    xlrd.Book.handle_writeaccess = lambda *_: None
    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    formats = {key: display_of(each.format_str or "") for key, each in book.format_map.items()}
    styles = {place: shown for place, xf in enumerate(book.xf_list) if (shown := formats.get(xf.format_key))}
    found: Displays = defaultdict(dict)
    if styles:
        for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
            found[row] = {
                at: styles[cell.xf_index] for at, cell in enumerate(cells) if cell.xf_index in styles
            }
    return found


def _elements(part: IO[bytes]) -> list[tuple[str, dict[str, str]]]:
    """Each element's name and attributes, without their prefixes."""
    found: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: found.append(
        (name.rpartition(":")[2], {key.rpartition(":")[2]: value for key, value in attributes.items()})
    )
    parser.ParseFile(part)
    return found


def _styles(part: IO[bytes]) -> dict[str, Display]:
    codes, used, section = dict(_BUILT_IN), [], ""
    for name, attributes in _elements(part):
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif (section, name) == ("numFmts", "numFmt"):
            codes[attributes["numFmtId"]] = attributes.get("formatCode", "")
        elif (section, name) == ("cellXfs", "xf"):
            used.append(attributes.get("numFmtId", ""))
    formats = {key: display_of(code) for key, code in codes.items()}
    return {str(place): shown for place, key in enumerate(used) if (shown := formats.get(key))}


def _of_xlsx(data: bytes, sheet: str) -> Displays:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

        def part(path: str) -> IO[bytes]:
            return archive.open(members[posixpath.normpath(posixpath.join("/xl", path))[1:].lower()])

        if "xl/styles.xml" not in members or not (styles := _styles(part("styles.xml"))):
            return {}
        tabs = {each["name"]: each["id"] for name, each in _elements(part("workbook.xml")) if name == "sheet"}
        links = {each.get("Id"): each for _, each in _elements(part("_rels/workbook.xml.rels"))}
        return _styled_cells(part(links[tabs[sheet]]["Target"]), styles)


def _styled_cells(part: IO[bytes], styles: dict[str, Display]) -> Displays:
    found: Displays = defaultdict(dict)
    # A row or a cell that gives no position follows the one before it.
    row, reference, after = -1, "", -1

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, reference, after
        name = name.rpartition(":")[2]
        if name == "row":
            row, reference, after = int(attributes.get("r", row + 2)) - 1, "", -1
        elif name == "c":
            reference, after = (attributes["r"], 0) if "r" in attributes else (reference, after + 1)
            if shown := styles.get(attributes.get("s", "0")):
                top, left = _position(reference) if reference else (row, 0)
                found[top][left + after] = shown

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(part)
    return found


def _position(reference: str) -> tuple[int, int]:
    letters, digits = _REFERENCE.findall(reference.upper())[0]
    return int(digits) - 1, sum((ord(each) - 64) * 26**place for place, each in enumerate(letters[::-1])) - 1
