"""Numbers as spreadsheets and other programs rewrite them."""

import pytest

from gateway.errors import Invalid
from release.tables.descriptor import parse_schema
from release.tables.words import whole_digits
from tests.release.tables.parsers import conformed

BOUNDS = {"minimum": 0, "maximum": 9999}
SCHEMA = parse_schema(
    {
        "fields": [
            {"name": "sum", "type": "number", "constraints": BOUNDS},
            {"name": "n", "type": "integer", "constraints": BOUNDS},
        ]
    }
)


def rows(body):
    return conformed(f"sum\tn\n{body}".encode(), SCHEMA).rows()


@pytest.mark.parametrize("body", ["7,25\t2.000\n", "7,25\t2,000\n", "7\t2.000\n8\t1.500\n"])
def test_a_mark_that_the_rest_of_the_file_puts_in_doubt_is_refused(body):
    with pytest.raises(Invalid, match="decimals or thousands"):
        rows(body)


def test_marks_beyond_doubt_are_read():
    assert rows("7,25\t2000\n") == [(7.25, 2000)]
    assert rows("7.250\t2.000\n1,234.5\t3.000\n—\t1,000\n") == [(7.25, 2), (1234.5, 3), (None, 1000)]


@pytest.mark.parametrize("text", ["13800000001.0", "13,800,000,001", "13.800.000.001", "1.3800000001E+10"])
def test_digits_saved_as_a_number_come_back(text):
    assert whole_digits(text) == "13800000001"


@pytest.mark.parametrize("text", ["1.38E+10", "0851-8555.1234", "2024.5"])
def test_lost_digits_are_not_made_up(text):
    assert whole_digits(text) == text
