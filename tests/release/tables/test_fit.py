from dataclasses import asdict

import pytest

from release.tables.conform import conform
from release.tables.descriptor import describe, parse_schema
from release.tables.fit import altered, misfits
from release.tables.reading import read_sheet


def bounded(name, low, high, kind="integer", **more):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}, **more}


def imported(field, *cells):
    # Through the stored form, as a dataset's schema goes.
    schema = parse_schema(describe(parse_schema({"fields": [field]})))
    text = "\n".join([field["name"], *map(str, cells)])
    result = conform(read_sheet(text.encode(), header_row=1), schema)
    report = asdict(result.report)
    return result.table.to_series().to_list(), report, [str(reason) for reason in misfits(report, schema)]


@pytest.mark.parametrize(
    "field",
    [
        bounded("x", 1, 2025, "year"),
        bounded("年度", 2021, 2025),
        bounded("认定年份", 0, 2025),
        bounded("x", 1800, 2025, title="成立年"),
        bounded("fiscal_year", 2021, 2025, "number"),
        bounded("批次", 2021, 2025),
    ],
)
def test_a_year_is_never_moved_to_a_bound(field):
    values, report, reasons = imported(field, 2025, 2026, 2026)
    assert values == [2025, None, None]
    [column] = report["columns"]
    assert (column["outside"], column["clamped"], column["missing"], altered(column)) == (2, 0, 0, 2)
    assert column["first_rows"] == [3, 4]
    assert len(reasons) == 1
    assert "to 2025: 2." in reasons[0]


def test_nor_is_a_month_or_a_date():
    assert imported(bounded("年月", 202101, 202512), 202512, 202601)[0] == [202512, None]
    values, _, reasons = imported(bounded("day", "2021-01-01", "2025-12-31", "date"), "2026-01-01")
    assert values == [None]
    assert "from 2021-01-01 to 2025-12-31" in reasons[0]


@pytest.mark.parametrize(
    "field",
    [bounded("年度经费", 1000, 2025), bounded("年限", 1, 2025), bounded("hours_per_year", 1900, 2025)],
)
def test_an_amount_is_clamped_whatever_it_says_of_years(field):
    values, _, reasons = imported(field, 2000, 2026)
    assert (values, reasons) == ([2000, 2025], [])


def test_clamping_fits_up_to_a_hundredth_of_the_total():
    field = bounded("x", 0, 99, title="金额")
    assert imported(field, 100)[2] == []
    [reason] = imported(field, 101)[2]
    assert "“金额”" in reason
    assert "2.0%" in reason


def test_clamping_at_both_ends_does_not_cancel():
    assert imported(bounded("x", -10, 10), -20, 20)[2]
    assert imported(bounded("x", 5, 10), 0, 0)[2]


def test_an_undeclared_category_fits_only_where_there_is_an_other():
    assert imported({"name": "x", "constraints": {"enum": ["甲", "其他"]}}, "甲", "乙")[2] == []
    assert len(imported({"name": "x", "constraints": {"enum": ["甲", "丙"]}}, "甲", "乙")[2]) == 1


def test_a_report_from_before_years_were_counted_apart_is_read():
    schema = parse_schema({"fields": [bounded("年度", 2021, 2025), bounded("x", 0, 9)]})
    column = {"missing": 0, "clamped": 3, "clamped_off": 3.0, "undeclared": 0, "unreadable": 0}
    [reason] = misfits({"columns": [column | {"name": "年度"}, column | {"name": "x"}]}, schema)
    assert "“年度”" in str(reason)
    assert altered(column) == 3
