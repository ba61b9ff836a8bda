import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Invalid, Refusal, TooLarge
from release.tables import decoding, limits
from release.tables.reading import read_sheet

TEXT = "姓名,地区,经费\n张三,贵阳市,12.5\n王㛃,遵义市,7\n"
ROWS = [("张三", "贵阳市", "12.5"), ("王㛃", "遵义市", "7")]


def rows(text, **options):
    return read_sheet(text.encode(), **options).frame.rows()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_one_table_however_it_is_saved(encoding, separator, line_end):
    sheet = read_sheet(TEXT.replace(",", separator).replace("\n", line_end).encode(encoding))
    assert sheet.frame.columns == ["姓名", "地区", "经费"]
    assert sheet.frame.rows() == ROWS
    assert sheet.row_numbers.to_list() == [2, 3]


@pytest.mark.parametrize("value", ["×", "é", "Гуто", "José", "Łódź", "µm", "°C", "Ελλάδα", "m²"])
def test_utf8_that_is_also_valid_gb18030_stays_utf8(value):
    assert rows(f"a,b\n{value},1\n") == [(value, "1")]


def test_a_declared_separator_wins():
    assert rows("sep=;\r\na,b;c\r\n1,2;3\r\n") == [("1,2", "3")]


def test_decimal_commas_are_not_separators():
    assert rows("a;b\n1,5;2,5\n3,5;4,5\n") == [("1,5", "2,5"), ("3,5", "4,5")]


def test_one_column_is_not_cut_at_a_stray_mark():
    assert rows("name\na\nb;c\nd\ne\n") == [("a",), ("b;c",), ("d",), ("e",)]


def test_inch_marks_do_not_join_rows():
    assert rows('a,b\n5" disk,1\n3" disk,2\n') == [('5" disk', "1"), ('3" disk', "2")]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    sheet = read_sheet(b'\na,b\n"x\ny",1\n\n  \n,\nz,2')
    assert sheet.frame.rows() == [("x\ny", "1"), ("z", "2")]
    assert (sheet.header_row, sheet.row_numbers.to_list(), sheet.skipped) == (2, [3, 7], [])


def test_text_kept_by_a_formula_is_unwrapped():
    assert rows('code,n\n="0012",1\n"=""0013""",2\n') == [("0012", "1"), ("0013", "2")]


def test_an_unclosed_quote_names_its_row():
    with pytest.raises(Invalid, match="quotation mark in row 3"):
        rows('a,b\nx,1\n"y,2\nz,3\n')


@pytest.mark.parametrize("before", [1, 500])
def test_an_unquoted_comma_is_refused_wherever_it_is(before):
    with pytest.raises(Invalid, match=f"Row {before + 2} has more cells"):
        rows("name,age\n" + "Lee,30\n" * before + "Smith, J,41\nWu,29\n")


def test_a_late_row_with_blank_extra_cells_is_kept():
    assert rows("a,b\n" + "x,1\n" * 500 + "y,2,,\n")[-1] == ("y", "2")


def test_blank_and_repeated_headers_get_names():
    assert read_sheet(b",a,a,\n0,x,y,\n1,z,w,\n").frame.columns == ["column_1", "a", "a (2)"]


@pytest.mark.parametrize("data", [b"", b"\n\n", b" , \n", b"\xef\xbb\xbf"])
def test_an_empty_file_is_refused(data):
    with pytest.raises(Invalid, match="empty"):
        read_sheet(data)


@pytest.mark.parametrize("data", [b"%PDF-1.7\n", b"\x89PNG\r\n\x1a\n\xff\xff", "a,b\n".encode("utf-16-le")])
def test_other_kinds_of_file_are_refused(data):
    with pytest.raises(Invalid, match="neither a workbook nor a table"):
        read_sheet(data)


@pytest.mark.parametrize(
    ("limit", "value", "text", "words"),
    [
        ("MAX_UPLOAD_BYTES", 10, TEXT, "MiB"),
        ("MAX_ROWS", 1, TEXT, "1 rows"),
        ("MAX_COLUMNS", 2, TEXT, "2 columns"),
        ("MAX_CELLS", 8, TEXT, "8 cells"),
        ("MAX_CELL_LENGTH", 3, TEXT, "row 2"),
        ("MAX_CELL_LENGTH", 32_767, 'a,b\n1, "' + "x" * 200_000, "row 2"),
    ],
    ids=range(6),
)
def test_limits_are_named(monkeypatch, limit, value, text, words):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TooLarge, match=words):
        rows(text)


CELL = st.text('ab贵 ,;|"\n', max_size=5).map(lambda text: f"x{text}x")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_reads_what_the_csv_module_writes(table, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("p", "q", "r"), *table])
    assert rows(out.getvalue(), expected=["p", "q", "r"]) == table


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*"a1,;\"\n\r\t ='*^$\0²", "合计", "注：", "<table>", "<td>", "sep=,"]), max_size=20
    ),
    st.sampled_from([None, 0, 1, 2]),
    st.sampled_from([(), ("a",)]),
)
def test_any_text_is_read_or_refused(pieces, header_row, expected):
    try:
        sheet = read_sheet("".join(pieces).encode(), header_row=header_row, expected=expected)
    except Refusal:
        return
    assert sheet.frame.height == len(sheet.row_numbers)
    assert not any(column.has_nulls() for column in sheet.frame)


@pytest.mark.parametrize("value", ["女", "硕士", "小学", "专业", "5元", "毛", "一", "A专业"])
def test_gb18030_that_is_also_valid_utf8_is_chinese(value):
    data = f"a,b\n{value},1\n".encode("gb18030")
    assert data.decode() != f"a,b\n{value},1\n"
    assert read_sheet(data).frame.rows() == [(value, "1")]


def test_a_western_code_page_is_not_taken_for_chinese():
    with pytest.raises(Invalid, match="as CSV in UTF-8"):
        read_sheet("name,city\nMüller,Köln\n".encode("cp1252"))


def test_the_encoding_is_told_from_beyond_a_long_plain_start():
    data = ("a,b\n" + f"{'x' * 999},1\n" * 500 + "贵阳市,2\n").encode("gb18030")
    assert read_sheet(data).frame.row(-1) == ("贵阳市", "2")


def test_text_that_begins_like_a_compressed_file_is_text():
    assert read_sheet(b"x^2,y\n4,2\n").frame.to_dicts() == [{"x^2": "4", "y": "2"}]


@pytest.mark.parametrize("last", ["z,9", '5" disk,9', "z,9,,"])
@pytest.mark.parametrize("block", range(12, 30, 3))
def test_where_blocks_end_changes_nothing(monkeypatch, block, last):
    data = ("a,b\r\n" + '贵阳,1\r\n\r\n"x\r\n""y""\r\nz",2\r\nw\r\n' * 3 + last).encode("gb18030")
    monkeypatch.setattr(decoding, "BLOCK", block)
    sheet = read_sheet(data, header_row=1)
    assert sheet.frame.rows() == [("贵阳", "1"), ('x\n"y"\nz', "2"), ("w", "")] * 3 + [
        (last.split(",")[0], "9")
    ]
    assert sheet.row_numbers.to_list() == [2, 4, 5, 6, 8, 9, 10, 12, 13, 14]


def test_a_title_keeps_its_words():
    assert [left.text for left in read_sheet(f"撤销名单\n{TEXT}".encode()).skipped] == ["撤销名单"]
