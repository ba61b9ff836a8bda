"""Privacy rests on one person's row changing nobody else's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Invalid
from release.tables.conform import conform
from release.tables.descriptor import parse_schema
from release.tables.reading import read_sheet

NUMBER = {"type": "number", "constraints": {"minimum": 0, "maximum": 1e7}}
DATE = {"type": "date", "constraints": {"minimum": "2000-01-01", "maximum": "2030-01-01"}}
SCHEMA = parse_schema({"fields": [{"name": "a"} | NUMBER, {"name": "b"} | NUMBER, {"name": "day"} | DATE]})
numbers = st.sampled_from(["7", "7", "1,200", "1.200", "1,5", "1.5", "1,234,567", "1.234.567"])
rows = st.tuples(numbers, numbers, st.sampled_from(["2020-01-02", "03/04/2020", "25/04/2020", "04/25/2020"]))


def read(lines, separator):
    text = "\n".join(separator.join(f'"{cell}"' for cell in line) for line in [("a", "b", "day"), *lines])
    try:
        return conform(read_sheet(text.encode(), header_row=1), SCHEMA).table.rows()
    except Invalid:
        return None


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(rows, rows, st.sampled_from(",;"))
def test_a_further_row_may_get_a_file_refused_but_changes_no_other_row(row, further, separator):
    before, after = read([row], separator), read([row, further], separator)
    assert before is None or after is None or after[:1] == before


def test_a_decimal_comma_does_not_turn_thousands_into_decimals():
    assert read([("1,200", "7", "2020-01-02")], ",")[0][0] == 1200
    assert read([("1,200", "7", "2020-01-02"), ("1,5", "7", "2020-01-02")], ",") is None
