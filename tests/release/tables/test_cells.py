from datetime import date

import polars as pl
import pytest

from gateway.errors import Invalid
from release.tables.cells import parse_dates, parse_numbers
from release.tables.words import fold


def dates(*cells):
    return parse_dates(pl.Series(cells, dtype=pl.String)).to_list()


def numbers(*cells, **options):
    return parse_numbers(pl.Series(cells, dtype=pl.String), **options).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        *("2023年5月1日", "2023.5.1", "2023/05/01", "20230501", "2023-05-01", "２０２３－５－１", "45047"),
        *("45047.75", "2023-05-01 23:59:59", "2023/5/1 8:00 PM", "2023年5月1日8时30分", "20230501083000"),
        *(
            "2023-05-01T08:00:00.123",
            "2023-04-30T16:00:00Z",
            "2023-05-01T00:00:00+08:00",
            "二〇二三年五月一日",
        ),
        *("1 May 2023", "May 1st, 2023", "01-MAY-2023", "2023年5月1日 星期一", "2023-04-30 20:00:00+0000"),
    ],
)
def test_one_date_in_many_spellings(cell):
    assert dates(cell) == [date(2023, 5, 1)]


@pytest.mark.parametrize(
    "cell", ["", None, "无", "2023", "2023.5", "202305", "2023-02-29", "5/1/23", "1 Foo 2023"]
)
def test_what_is_not_a_whole_date_is_null(cell):
    assert dates(cell, "二〇二三年十二月二十一日") == [None, date(2023, 12, 21)]


def test_the_column_settles_day_and_month():
    assert dates("01/02/2024", "31/01/2024")[0] == date(2024, 2, 1)
    assert dates("01/02/2024", "1/31/2024")[0] == date(2024, 1, 2)
    assert dates("02/02/2024") == [date(2024, 2, 2)]


@pytest.mark.parametrize("cells", [("01/02/2024", "2024-01-31"), ("01/02/2024", "31/02/2024")])
def test_an_unsettled_order_is_refused(cells):
    with pytest.raises(Invalid, match=r"“01/02/2024”.*year first"):
        dates(*cells)


def test_mixed_orders_are_refused():
    with pytest.raises(Invalid, match=r"31/01/2024.*01/31/2024"):
        dates("31/01/2024", "01/31/2024")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[
            (cell, 1234.5)
            for cell in ("1,234.5", "1.234,5", "1\xa0234,5", "１２３４．５", "￥1,234.50", "1.2345E3")
        ],
        *[(cell, -3) for cell in ("-3", "−3", "(3)", "3-", "-¥3", " -3 ")],
        ("1,234", 1234),
        ("1.234", 1.234),
        ("0,125", 0.125),
        ("19,405,918,198", 19405918198),
        *[
            (cell, None)
            for cell in ("inf", "NaN", "—", "无", "", None, "1e999", "约5", "3万", "1,2,3", "1 2", ".")
        ],
    ],
)
def test_numbers(cell, value):
    assert numbers(cell) == [value]


def test_only_the_given_mark_settles_a_number_with_two_readings():
    assert numbers("1,23", "2.000,5") == [1.23, 2000.5]
    assert numbers("1,234", "1.234", "2,5", decimal=",") == [1.234, 1234, 2.5]
    assert numbers("1,234", "2.5") == [1234, 2.5]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (("1,5", "2.5"), "mix"),
        (("1,5", "2.125"), "or thousands"),
        (("1,234",), "or thousands"),
    ],
)
def test_two_readings_are_refused(cells, words):
    with pytest.raises(Invalid, match=words):
        numbers(*cells, decimal=None)


def test_empty_columns_keep_their_type():
    for cells in (pl.Series([], dtype=pl.String), pl.Series([None], dtype=pl.String)):
        assert parse_dates(cells).dtype == pl.Date
        assert parse_numbers(cells, decimal=",").dtype == pl.Float64


def test_fold():
    assert fold(" Ｂ股 简\u3000称\n") == fold("b股简称") != fold("a股简称")
