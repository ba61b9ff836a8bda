import io

import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Invalid
from release.tables.conform import conform, expected_names
from release.tables.descriptor import parse_schema
from release.tables.reading import read_sheet
from release.tables.units import as_note


def load(data, name, *, kind="number", low=-1e12, high=1e12, **more):
    field = {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}, **more}
    schema = parse_schema({"fields": [{"name": "项目", "role": "identifier"}, field]})
    sheet = read_sheet(data.encode() if isinstance(data, str) else data, expected=expected_names(schema))
    return conform(sheet, schema).table[name].to_list()


def column(heading, *cells, **field):
    rows = "".join(f'p{number},"{cell}"\n' for number, cell in enumerate(cells))
    return load(f'项目,"{heading}"\n{rows}', heading, **field)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(cell, 120) for cell in ("120", "120万元", "120 万", "1,200,000元", "¥120万", "人民币120万元")],
        *[(cell, -3) for cell in ("-3万元", "(3万元)", "(3)万元", "−30000元")],
        ("1.2亿元", 12000),
        ("8000元", 0.8),
        ("７００千元", 70),
        ("1.1E+05元", 11),
        *[(cell, None) for cell in ("约5万元", "1亿2000万", "3个", "万元", "5万左右")],
    ],
)
def test_a_cell_is_converted_to_its_columns_unit(cell, value):
    assert column("经费（万元）", "50", cell) == [50, value]


@pytest.mark.parametrize(
    "heading",
    ["经费(万元)", "经费/万元", "经费_万元", "经费万元", "经费（单位：万元/年）", "Funds (10,000 yuan)"],
)
def test_a_heading_names_its_unit_in_many_ways(heading):
    assert column(heading, "8000元") == [0.8]


@pytest.mark.parametrize("heading", ["单元", "超过500万元", "奖励（100万元）"])
def test_what_only_resembles_a_unit_is_none(heading):
    assert column(heading, "8000元", "¥5") == [8000, 5]


def test_conversion_keeps_whole_numbers_whole():
    assert column("经费（元）", "1.1万元", "0.07亿", kind="integer") == [11_000, 7_000_000]
    assert column("人数", "12人", "1.1万人", "3 名", kind="integer") == [12, 11_000, 3]


@pytest.mark.parametrize(
    "text",
    [
        "项目,经费\n,元\n甲,5000\n乙,1万元\n",
        "项目,经费\n,（元）\n甲,¥5000\n乙,10000\n",
        "项目,经费（元）\n甲,5000\n乙,10000\n",
        "名单\n,单位：元、人\n项目,经费\n甲,5000\n乙,10000\n",
        "2024年资助名单（千元）\n项目,经费\n甲,5\n乙,10\n",
        "单位：元\n项目,经费（万元）\n甲,0.5\n乙,1\n",
        "投资超过1亿元\n项目,经费\n甲,0.5\n乙,1\n",
        "项目,经费\n甲,5000\n乙,10000\n注：经费单位为元。\n",
        "项目,资金（元）,\n,经费,自筹\n甲,5000,1\n乙,10000,2\n",
    ],
)
def test_the_files_unit_is_converted_to_the_schemas(text):
    assert load(text, "经费", title="经费（万元）") == [0.5, 1]
    # As a file is stored again after a deletion.
    sheet = read_sheet(text.encode())
    assert load(sheet.frame.write_csv() + as_note(sheet.units), "经费", title="经费（万元）") == [0.5, 1]


def test_without_a_unit_in_the_schema_the_files_stands():
    assert load("项目,经费\n,万元\n甲,50\n乙,8000元\n", "经费") == [50, 0.8]
    assert load("单位：万元\n项目,人数\n甲,50\n乙,8人\n", "人数", title="人数（人）") == [50, 8]


@pytest.mark.parametrize(
    ("heading", "cells", "words"),
    [
        ("经费（万元）", ["¥300,000.00"], "currency sign"),
        ("经费（万元）", ["5", "3万美元"], "cannot be converted"),
        ("经费（元）", ["$5"], "cannot be converted"),
        ("经费（万元）", ["5%"], "cannot be converted"),
        ("经费", ["50", "120万元"], "has none to convert"),
        ("经费", ["12%"], "hundredth"),
        ("期限", ["3年", "6个月"], "different units"),
    ],
)
def test_a_unit_that_leaves_doubt_is_refused(heading, cells, words):
    with pytest.raises(Invalid, match=words):
        column(heading, *cells)


def test_captions_that_disagree_are_refused():
    with pytest.raises(Invalid, match="both 万元 and 元"):
        load("单位：万元\n项目,经费\n甲,1\n续表\n单位：元\n项目,经费\n乙,2\n", "经费", title="经费（万元）")


def test_shares():
    assert column("占比（%）", "5.2%", "5.2", "52‰") == [5.2] * 3
    assert column("占比", "5.2%", low=0, high=1) == [0.052]


cells = st.sampled_from(["7", "7元", "7万元", "¥7", "7%", "7人", "7万", "1,200", "1,5万元"])


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.sampled_from(["经费", "经费（万元）", "经费（元）"]), cells, cells)
def test_one_rows_unit_never_changes_anothers(heading, cell, further):
    try:
        before, after = column(heading, cell), column(heading, cell, further)
    except Invalid:
        return
    assert after[:1] == before


@pytest.mark.parametrize("cell", ["2016年", "2016年度", "二〇一六年", "2016年5月", "2016-05-01", "2,016"])
def test_a_year_in_many_spellings(cell):
    assert column("认定年份", cell, kind="year", low=2000, high=2030) == [2016]


def test_a_year_among_categories():
    assert column("年度", "2016年", kind="string", constraints={"enum": [2015, 2016]}) == ["2016"]


def xlsx(heading, value, code):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.add_worksheet("封面").write("C3", 1, book.add_format({"num_format": "0%"}))
        sheet = book.add_worksheet()
        sheet.write_row("AA3", ["项目", heading])
        sheet.write("AA4", "甲")
        sheet.write("AB4", value, book.add_format({"num_format": code}))
        sheet.write_row("AA5", ["乙", 7])
    return out.getvalue()


def xls(heading, value, code):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("a")
    for row, (name, cell) in enumerate([("项目", heading), ("甲", value), ("乙", 7)], 2):
        sheet.write(row, 1, name)
        sheet.write(row, 2, cell, xlwt.easyxf(num_format_str=code if row == 3 else "General"))
    book.save(out)
    return out.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("make", [xlsx, xls])
@pytest.mark.parametrize(
    ("heading", "held", "code", "meant"),
    [
        ("占比（%）", 0.05234, "0.0%", 5.234),
        ("占比（%）", -0.07, "0%", -7),
        ("占比（%）", 5.2, '0.0"%"', 5.2),
        ("经费（万元）", 85_432, r"0\.0,", 8.5432),
        ("经费（万元）", 85_000, r"0\.0000", 8.5),
        ("经费（元）", 85_000, '0!.0,"万元"', 85_000),
        ("经费（亿元）", 250_000_000, r'0"."00,,', 2.5),
        ("经费（万元）", 8000, '0"元"', 0.8),
        ("经费（万元）", 85_000, "#,##0.00_);[Red](#,##0.00)", 85_000),
    ],
)
def test_a_cell_is_read_as_its_format_shows_it(make, heading, held, code, meant):
    assert load(make(heading, held, code), heading) == [meant, 7]


def test_a_flaw_in_an_xls_file_never_changes_its_numbers():
    data = xls("占比（%）", 0.052, "0.0%")
    # The record of its author, declared longer than it is and in two bytes a letter.
    author = data.index(b"\x5c\x00\x70\x00") + 4
    assert load(data[:author] + b"\x7f\x00\x01" + data[author + 3 :], "占比（%）") == [5.2, 7]
    # Without its styles, 5.2% would pass for 0.052.
    with pytest.raises(Invalid, match="save it as XLSX"):
        load(data.replace(b"\x05\x00Arial", b"\x7f\x01Arial", 1), "占比（%）")


def test_a_currency_format_is_read_like_its_sign():
    with pytest.raises(Invalid, match="currency sign"):
        load(xlsx("经费（万元）", 300_000, '"¥"#,##0.00'), "经费（万元）")


def merged(workbook, heading):
    def write(sheet):
        sheet.write_row(0, 0, ["项目", heading])
        sheet.write_column(1, 0, ["甲", "乙", "丙", "丁"])
        sheet.merge_range(1, 1, 3, 1, 2020)
        sheet.write(4, 1, 2020)

    return workbook(a=write)


def test_a_merged_amount_counts_once_and_a_merged_year_for_each_row(workbook):
    assert load(merged(workbook, "资助金额"), "资助金额") == [2020, None, None, 2020]
    assert load(merged(workbook, "资助年度"), "资助年度") == [2020] * 4
    assert load(merged(workbook, "人均收入"), "人均收入") == [2020] * 4
    page = "<table><tr><td>项目<td>经费<tr><td>甲<td rowspan=2>30<tr><td>乙</table>"
    assert load(page, "经费") == [30, None]


def test_a_merged_number_that_could_be_either_is_refused(workbook):
    with pytest.raises(Invalid, match="“x” is merged over row 3"):
        load(merged(workbook, "x"), "x")


def in_wan(text):
    field = {
        "name": "经费",
        "title": "经费（万元）",
        "type": "number",
        "constraints": {"minimum": 0, "maximum": 1e6},
    }
    return conform(read_sheet(text.encode()), parse_schema({"fields": [field]})).table["经费"].to_list()


def test_a_column_of_units_is_not_passed_over():
    assert in_wan("项目,单位,经费\n甲,万元,5\n乙,万元,6\n") == [5, 6]
    assert in_wan("项目,单位,经费\n甲,贵州大学,5\n乙,农科院,6\n") == [5, 6]
    with pytest.raises(Invalid, match="some rows are in 元, not 万元"):
        in_wan("项目,计量单位,经费\n甲,万元,5\n乙,元,6000\n")


@pytest.mark.parametrize("line", ["续表1    单位：%s", "续表（金额单位：%s）", "表3（续） 单位：%s"])
def test_a_continuation_may_give_its_unit_on_the_same_line(line):
    text = f"单位：元\n项目,地区,经费\n甲,贵阳,5000\n乙,遵义,6000\n{line}\n项目,地区,经费\n丙,安顺,7000\n"
    assert in_wan(text % "元") == [0.5, 0.6, 0.7]
    with pytest.raises(Invalid, match="both 元 and 万元"):
        in_wan(text % "万元")
