import polars as pl
import pytest

from gateway.errors import Refusal
from release.tables.deliveries import MARK, Delivery
from release.tables.reading import read_sheet, split_deleted

ROWS = pl.DataFrame({"名称": ["合计", 'a "b", c\nd', ""], "经费（万元）": ["", "1.50", ""]})


@pytest.mark.parametrize("rows", [ROWS, ROWS.select("名称"), ROWS.clear()])
def test_delivered_rows_are_read_back_as_they_were(rows):
    sheet = read_sheet(Delivery(rows).pack())
    assert sheet.frame.equals(rows)
    assert sheet.row_numbers.to_list() == list(range(1, rows.height + 1))


def test_changes_keep_their_deletions_apart_and_their_units():
    sheet = read_sheet(Delivery(ROWS[1:], whole=False, key=("名称",), deleted=ROWS[:1]).pack())
    kept, gone = split_deleted(sheet)
    assert (kept.frame.rows(), gone.frame.rows()) == (ROWS[1:].rows(), ROWS[:1].rows())
    assert kept.units["经费（万元）"].own.text == "万元"


@pytest.mark.parametrize(
    "body",
    [b"", b"a\x1e\xff\x1e", b"a\x1e1\x1f2\x1e", b"a\x1f" * 999 + b"\x1e" * 50_000, b"a\x1e" + b"x" * 40_000],
)
def test_a_forged_delivery_meets_the_limits_of_a_file(body):
    with pytest.raises(Refusal):
        read_sheet(MARK + body)
