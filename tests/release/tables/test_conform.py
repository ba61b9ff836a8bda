from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway import identifiers
from gateway.errors import Invalid
from release.tables.conform import MAX_DETAILS, ColumnReport, conform, expected_names
from release.tables.descriptor import parse_schema
from release.tables.id_spelling import unify
from release.tables.reading import read_sheet

PERSON = "11010519491231002X"
FIRM = "91110000600037341L"
AGE = {"name": "age", "title": "年龄", "type": "integer", "constraints": {"minimum": 0, "maximum": 120}}


def load(text, *fields, header_row=None, **more):
    schema = parse_schema({"fields": list(fields), **more})
    return conform(read_sheet(text.encode(), header_row=header_row, expected=expected_names(schema)), schema)


def column(cells, field, separator=","):
    lines = [f'{number}{separator}"{cell}"' for number, cell in enumerate(cells)]
    result = load("\n".join([f"n{separator}x", *lines]), field | {"name": "x"})
    return result.table["x"].to_list(), result.report.columns[0]


def units(cells, **field):
    text = "id,age\n" + "".join(f"{cell},30\n" for cell in cells)
    unit = {"name": "id", "role": "identifier", **field}
    return load(text, unit, AGE, privacy={"unit": "id"}).table["id"].to_list()


def number(high, **more):
    return {"type": "number", "constraints": {"minimum": 0, "maximum": high}, **more}


def enum(*values):
    return {"constraints": {"enum": list(values)}}


def test_columns_come_in_schema_order_with_their_types():
    result = load("备注,SEX ,年 龄\nx,F,30\n", AGE, {"name": "sex"} | enum("M", "F"))
    assert result.table.schema == {"age": pl.Int64, "sex": pl.Enum(["M", "F"])}
    assert result.table.rows() == [(30, "F")]
    assert (result.report.rows, result.report.ignored_columns) == (1, ["备注"])


def test_numbers_are_settled_and_counted():
    values, report = column(["30.0", "", "inf", "NaN", "—", "无", "4e18", "-1", "about 5", "2.5"], AGE)
    assert values == [30, None, None, None, None, None, 120, 0, None, None]
    assert report == ColumnReport(
        "x",
        missing=5,
        clamped=2,
        clamped_off=pytest.approx(4e18),
        undeclared=0,
        unreadable=2,
        first_rows=[8, 9, 10, 11],
        clamped_share=pytest.approx(1),
    )


def test_declared_missing_values_are_not_clamped():
    assert column(["-99", "5"], AGE | {"missingValues": ["-99"]})[0] == [None, 5]


def test_dates_follow_a_declared_pattern_and_are_never_moved_to_a_bound():
    field = {
        "type": "date",
        "format": "%d/%m/%Y",
        "constraints": {"minimum": "2000-01-01", "maximum": "2030-01-01"},
    }
    values, report = column(["01/02/2024", "1999年1月1日", "01/02/24", "03/04/2024 08:00"], field)
    assert values == [date(2024, 2, 1), None, None, date(2024, 4, 3)]
    assert (report.outside, report.clamped, report.missing, report.unreadable) == (1, 0, 0, 1)


def test_categories_match_loosely_only_when_that_is_safe():
    field = enum("Male", "0012", "无", "aa", "AA")
    values, report = column(["ＭＡＬＥ", "12", "12.0", "无", "AA", "Aa", "N/A"], field)
    assert values == ["Male", "0012", "0012", "无", "AA", None, None]
    assert (report.undeclared, report.missing) == (1, 1)


def test_undeclared_categories_go_to_other():
    values, report = column(["汉族", "苗族", ""], enum("汉族", "其他"))
    assert (values, report.undeclared, report.first_rows) == (["汉族", "其他", None], 1, [3])


def test_booleans():
    assert column(["是", "TRUE", "0", "No"], {"type": "boolean"})[0] == ["true", "true", "false", "false"]


def test_a_comma_in_a_semicolon_file_needs_evidence():
    with pytest.raises(Invalid, match="Column “x”: The mark in “1,234”"):
        column(["1,234"], number(9999), ";")
    assert column(["1,234"], number(9999, decimalChar=","), ";")[0] == [1.234]
    table = load("a;b\n1,234;2,5\n", number(9999, name="a"), number(9999, name="b")).table
    assert table.rows() == [(1.234, 2.5)]


def test_percentages_follow_the_schema_or_are_refused():
    assert column(["12.5%", "0.5"], number(1))[0] == [0.125, 0.5]
    assert column(["12.5%"], number(100, title="增长率（%）"))[0] == [12.5]
    with pytest.raises(Invalid, match="percent signs"):
        column(["12.5%"], number(100))


@pytest.mark.parametrize("field", [AGE, enum("a", "其他"), {"type": "boolean"}])
def test_a_column_of_the_wrong_kind_is_refused_and_a_blank_one_is_not(field):
    with pytest.raises(Invalid, match=r"Nothing in column “(x|年龄)”"):
        column(["贵阳", ""], field)
    assert column(["", "无"], field)[0] == [None, None]


@pytest.mark.parametrize(
    ("text", "words"),
    [("a,b\n1,2\n", "lacks columns.*年龄"), ("age\n", "no rows"), ("age,age\n1,2\n", "more than one column")],
)
def test_a_file_that_does_not_fit_is_refused(text, words):
    with pytest.raises(Invalid, match=words) as caught:
        load(text, AGE)
    assert caught.value.field == "file"


def test_without_a_header_columns_match_by_position():
    assert load("30,F\n", AGE, {"name": "sex"} | enum("F"), header_row=0).table.rows() == [(30, "F")]


@pytest.mark.parametrize("field", [{}, {"format": "resident_id"}])
def test_one_person_is_never_two(field):
    spellings = [
        PERSON,
        PERSON.lower(),
        "１１０１０５１９４９１２３１００２Ｘ",
        "110105 19491231 002X",
        "110105491231002",
    ]
    assert units(spellings, **field) == [PERSON] * 5


@pytest.mark.parametrize("field", [{}, {"format": "uscc"}])
def test_one_firm_is_never_two(field):
    assert units([FIRM, FIRM.lower()], **field) == [FIRM] * 2


def test_permits_are_accepted():
    permits = ["830000199001010012", "810000199001010019", "911840199001010018"]
    assert units(permits, format="resident_id") == permits


def test_opaque_ids_stay_apart():
    opaque = ["a1", "A1", "A 1", "012", "12", "1E5", "NA", "123456789012345"]
    assert units(opaque) == opaque


@pytest.mark.parametrize(
    ("cell", "field", "words"),
    [
        ("", {}, "blank"),
        ("无", {}, "blank"),
        ("5.20102E+17", {}, "saved as a number"),
        ("5.20102E+17", {"format": "resident_id"}, "saved as a number"),
        ("110105194912310021", {"format": "resident_id"}, "check digit"),
    ],
)
def test_a_bad_unit_is_refused_by_row_without_quoting_it(cell, field, words):
    with pytest.raises(Invalid, match=f"Row 3: .*{words}") as caught:
        units([PERSON] + [cell] * 60, **field)
    assert len(caught.value.details) == MAX_DETAILS
    said = " ".join(map(str, [caught.value.message, *caught.value.details]))
    assert "110105" not in said
    assert "20102" not in said


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(
    st.sampled_from([("resident_id", PERSON), ("uscc", FIRM)]), st.integers(0, 16), st.sampled_from("0139AY")
)
def test_the_fast_check_agrees_with_the_rules(case, place, character):
    kind, valid = case
    cells = [
        valid[:place] + character + valid[place + 1 : 17] + last for last in "0123456789ABCDEFGHJKLMNPQRTUWXY"
    ]

    def by_rule(cell):
        try:
            return identifiers.normalize(kind, cell)
        except Invalid:
            return None

    assert unify(pl.Series(cells), kind)[0].to_list() == [by_rule(cell) for cell in cells]
