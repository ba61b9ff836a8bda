import io
import sys
import zipfile
from datetime import date, datetime

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from gateway import identifiers
from gateway.errors import Invalid, TooLarge
from release.tables import limits
from release.tables.reading import read_sheet

TABLE = [["name", "age"], ["Lee", 30], ["Wu", 41]]


def test_cells_become_their_natural_text(workbook):
    noon = datetime.fromisoformat("2023-05-01 12:30")
    values = [520102, "0012", 0.1 + 0.2, 1e-7, 110105491231002, date(2023, 5, 1), noon, True, 'a"\nb']

    def write(sheet):
        sheet.write_column(0, 0, ["value", *values])
        sheet.write_formula(len(values) + 1, 0, "=1/0", None, "#DIV/0!")

    assert read_sheet(workbook(a=write)).frame["value"].to_list() == [
        *("520102", "0012", "0.3", "0.0000001", "110105491231002"),
        *("2023-05-01", "2023-05-01 12:30:00", "true", 'a"\nb', "#DIV/0!"),
    ]


@pytest.mark.parametrize("number", [520102199001011234, 10**15, 520102 * 10**12])
def test_a_long_number_cannot_pass_for_an_id(workbook, number):
    cell = read_sheet(workbook(a=[["id"], [number]])).frame.item()
    with pytest.raises(Invalid, match="saved as a number"):
        identifiers.resident_id(cell)


def test_a_broken_installation_is_not_blamed_on_the_file(workbook, tmp_path, monkeypatch):
    (tmp_path / "python_calamine.py").write_text("import absent_library")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ImportError, match="absent_library"):
        read_sheet(workbook(a=TABLE))


def test_a_table_away_from_the_corner_keeps_its_row_numbers(workbook):
    def write(sheet):
        sheet.write_row(3, 2, ["city", "name", "unit"])
        sheet.merge_range(4, 2, 4, 4, "第一批")
        sheet.merge_range(5, 2, 6, 2, "贵阳市")
        sheet.write_row(5, 3, ["张三", "甲"])
        sheet.write_row(6, 3, ["李四", "乙"])

    sheet = read_sheet(workbook(a=write))
    assert sheet.frame.rows() == [("贵阳市", "张三", "甲"), ("贵阳市", "李四", "乙")]
    assert (sheet.header_row, sheet.row_numbers.to_list()) == (4, [6, 7])
    assert [entry.row for entry in sheet.skipped] == [5]


def test_which_sheet_is_read(workbook):
    data = workbook(
        empty=[], first=[["Exported from the registry"], ["2024"]], a=[["x", "y"], [1, 2]], b=TABLE
    )
    sheet = read_sheet(data)
    assert (sheet.name, sheet.sheets) == ("a", ["empty", "first", "a", "b"])
    assert read_sheet(data, expected=["Name", "age"]).name == "b"
    assert read_sheet(data, sheet="b").frame.rows() == [("Lee", "30"), ("Wu", "41")]
    with pytest.raises(Invalid, match="Choose one of: empty, first, a, b"):
        read_sheet(data, sheet="c")


def test_a_list_in_one_column_is_not_a_cover(workbook):
    assert read_sheet(workbook(a=[["unified_credit_code"], ["x1"], ["x2"]], b=TABLE)).name == "a"


def test_an_empty_workbook_is_refused(workbook):
    with pytest.raises(Invalid, match="empty"):
        read_sheet(workbook(a=[]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "words"),
    [("XFD1048576", "40,000,000 cells"), ("CU1000000", "stray cells"), ("XFD2", "1,000 columns")],
)
def test_a_stray_cell_far_away_is_refused(workbook, cell, words):
    def write(sheet):
        sheet.write("A1", "name")
        sheet.write(cell, "x")

    with pytest.raises(TooLarge, match=words):
        read_sheet(workbook(a=write))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_running_out_of_memory_is_a_refusal(monkeypatch, workbook):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_MEMORY", 128 * limits.MIB)
    assert read_sheet(workbook(a=TABLE)).frame.height == 2
    with pytest.raises(TooLarge, match="128 MiB of memory"):
        read_sheet(workbook(a=[["x" * 30_000]] * 8_000))


def test_the_unpacked_size_is_checked_first(monkeypatch, workbook):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", limits.MIB)
    out = io.BytesIO(workbook(a=TABLE))
    with zipfile.ZipFile(out, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2 * limits.MIB)
    with pytest.raises(TooLarge, match="unpacks to more than the limit of 1 MiB"):
        read_sheet(out.getvalue())


def test_damaged_workbooks_and_other_archives_are_refused(workbook):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("word/document.xml", "<a/>")
    for data in (workbook(a=TABLE)[:900], out.getvalue(), b"\xd0\xcf\x11\xe0" + bytes(600)):
        with pytest.raises(Invalid, match="damaged workbook"):
            read_sheet(data)


def encrypted(data, password):
    out = io.BytesIO()
    OOXMLFile(io.BytesIO(data)).encrypt(password, out)
    return out.getvalue()


def test_only_excels_own_key_opens_an_encrypted_workbook(workbook):
    assert read_sheet(encrypted(workbook(a=TABLE), "VelvetSweatshop")).frame.height == 2
    with pytest.raises(Invalid, match="protected by a password"):
        read_sheet(encrypted(workbook(a=TABLE), "secret"))
