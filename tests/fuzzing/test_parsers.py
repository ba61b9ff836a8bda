"""Any input gives a result or a refusal."""

import re

import pytest
from hypothesis import strategies as st

from tests.fuzzing import hostile
from tests.fuzzing.effort import fuzzed, some
from tests.fuzzing.parsers import OF_JSON, OF_TEXT, attempt

pytestmark = pytest.mark.slow
# What gets past the door: the JSON parser and the forms refuse NUL, half a surrogate pair and infinities.
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
HOSTILE = [text for text in hostile.NUMBERS + hostile.DATES + hostile.TEXTS if text not in ("a\0b", "\ud800")]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)


@st.composite
def edited(draw, samples):
    """A sample with a few of its words or bytes replaced."""
    sample = draw(st.sampled_from(samples))
    if isinstance(sample, bytes):
        pieces, news = [bytes([byte]) for byte in sample], st.binary(max_size=3)
    else:
        pieces = re.findall(r"\w+|.", sample)
        news = TEXT | st.sampled_from(HOSTILE) | st.sampled_from(re.findall(r"\w+|.", " ".join(samples)))
    for place, new in draw(st.lists(st.tuples(st.integers(0, len(pieces) - 1), news), max_size=3)):
        pieces[place] = new
    return sample[:0].join(pieces)


@st.composite
def grafted(draw, samples):
    sample = draw(st.sampled_from(samples))
    path = draw(st.sampled_from([path for path, _ in hostile.places(sample)]))
    return hostile.replaced(sample, path, draw(JSON))


@pytest.mark.parametrize("name", OF_TEXT)
def test_text(name):
    parser, samples = OF_TEXT[name]
    fuzzed(20, edited(samples))(lambda text: attempt(parser, text))()


@pytest.mark.parametrize("name", OF_JSON)
def test_json(name):
    parser, samples = OF_JSON[name]
    for value in some([each for sample in samples for each in hostile.spoiled(sample)], 15, name):
        attempt(parser, value)
    fuzzed(5, grafted(samples))(lambda value: attempt(parser, value))()
