from datetime import date

import polars as pl
import pytest

from gateway.translation import say
from release.operations.demo.records import credit_code, resident_id
from release.tables.schema import Field, Kind, Schema
from release.tables.screening import screen

ID = resident_id(7, 1980)


def firms(count=200, **columns):
    usual = {
        "name": [f"示例科技有限公司{n}" for n in range(count)],
        "city": [f"示例{n % 9}市" for n in range(count)],
        "batch": ["第一批"] * count,
        "amount": [20 + n % 50 for n in range(count)],
        "day": [date(2024, 1 + n % 12, 1) for n in range(count)],
        "remark": [None] * count,
    }
    changed = {name: [*cells, *usual[name][len(cells) :]] for name, cells in columns.items()}
    return pl.DataFrame(usual | changed, schema_overrides={"remark": pl.String})


def reasons(table, before=None):
    schema = Schema(tuple(Field(name, Kind.TEXT) for name in table.columns))
    return [say(each.reason) for each in screen(table, firms() if before is None else before, schema)]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (firms(remark=["卡号 6222 0200 0000 0000 000"]), "bank card"),
        (firms(remark=["４１１１１１１１１１１１１１１１"]), "bank card"),
        (firms(amount=[4111111111111111]), "bank card"),
        (firms(remark=["联系 zhang.san@example.cn"]), "email"),
        (firms(remark=[f"编号2025{ID}01"]), "ID number inside"),
        (firms(remark=[f"{ID[:6]}.{ID[6:14]}.{ID[14:]}"]), "ID number inside"),
        (firms(remark=["***"]), "stored as ***"),
        (firms(name=[f"示例路{n}号附一栋" for n in range(200)]), "Most values"),
        (firms(remark=["不予通过"] * 9), "Most values"),
        (firms(name=[f"张{n}" for n in range(8)]), "new kind"),
        (firms(amount=[300_000] * 200), "far from"),
        (firms(day=[date(1980, 5, 1)] * 200), "far from"),
        (firms(260), "from 200 rows to 260"),
        (firms(140), "from 200 rows to 140"),
        (firms().with_columns(age=30), "new column"),
    ],
)
def test_each_kind_of_change_gives_its_one_reason(table, words):
    (reason,) = reasons(table)
    assert words in reason


@pytest.mark.parametrize(
    "table",
    [
        firms(240),
        firms(batch=["第二批"] * 200, day=[date(2025, 3, 1)] * 200, amount=[90] * 200),
        firms(remark=["已更名", "卡号6222020000000000001", "GR202452000123"]),
    ],
)
def test_an_ordinary_month_gives_none(table):
    assert reasons(table) == []


def test_credit_codes_are_not_taken_for_cards_or_id_numbers():
    codes = pl.DataFrame({"code": [credit_code(n) for n in range(3000)]})
    assert reasons(codes, pl.DataFrame()) == []


def test_what_was_agreed_to_is_not_asked_again():
    stray = firms(remark=["office@example.cn", "***"])
    assert (len(reasons(stray, pl.DataFrame())), reasons(stray, stray)) == (2, [])
    addresses = [f"office{n}@example.cn" for n in range(200)]
    assert reasons(firms(remark=addresses), firms(remark=addresses[:190])) == []
