"""Whatever a file holds, its parser returns a sound result or a refusal."""

import copy
import json
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Refusal
from release.tables import manifest
from tests.release.tables import parsers

pytestmark = pytest.mark.slow
QUICK = settings(derandomize=True, max_examples=40, deadline=None, database=None)
WORDS = [
    *',;"\n\r\t\0²٣年十%-*^$',
    *("合计", "注：", "0000", "1e999", "T00:00:60Z", '="', "\ufeff"),
    *("<table>", "</table>", "<tr>", "<td colspan=9>", "<td rowspan=0>", "<![", "<!--", "&#x", "<script>"),
]
PIECES = st.sampled_from(WORDS).map(str.encode) | st.binary(max_size=3)
# Where, how many bytes go, and what takes their place.
SPLICES = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), PIECES), min_size=1, max_size=3)
ODD_VALUES = st.sampled_from(
    [
        *(None, True, 0, -1, 0.5, 1e308, 10**400, float("nan"), [], {}, [[]], [{}], ["true"]),
        *("", "*", "id", "date", "identifier", "linear", "1e400", "0001-01-01", "%d(%m[%Y", "\ud800"),
    ]
)


def spliced(data, splices):
    for share, removed, added in splices:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    return data


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@cache
def package():
    return parsers.signed({"data.csv": parsers.CSV})


@pytest.mark.parametrize("sample", [parsers.CSV, parsers.PAGE], ids=["text", "page"])
@QUICK
@given(SPLICES)
def test_a_damaged_table(sample, splices):
    with suppress(Refusal):
        parsers.table(spliced(sample, splices))


@pytest.mark.parametrize(
    ("parse", "sample"),
    [(parsers.schema, parsers.DESCRIPTOR), (parsers.model, parsers.MODEL)],
    ids=["schema", "model"],
)
@QUICK
@given(st.data())
def test_a_document_with_an_odd_value(parse, sample, data):
    document = copy.deepcopy(sample)
    holder, key = data.draw(st.sampled_from(places(document)))
    holder[key] = data.draw(ODD_VALUES)
    with suppress(Refusal):
        parse(json.dumps(document).encode())


@QUICK
@given(SPLICES)
def test_a_damaged_package(splices):
    with suppress(Refusal):
        assert len(manifest.verify(spliced(package(), splices))) == 64


def test_the_samples_themselves_are_accepted():
    parsers.table(parsers.CSV)
    parsers.table(parsers.PAGE)
    parsers.schema(json.dumps(parsers.DESCRIPTOR).encode())
    parsers.model(json.dumps(parsers.MODEL).encode())
    manifest.verify(package())
