"""Values that break careless code, by the kind of value that they stand in for."""

import re

MISSING = object()
NUMBERS = ["-1", "0", "2147483648", "9" * 19, "9" * 400, "9" * 5000, "NaN", "sNaN", "inf", "1e308", "1e-320"]
NUMBERS += ["1e999999999", "1e-999999999", "1e9999999999999999999", "²", "٣", "0.5"]
DATES = ["0000-01-01", "0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "2023-02-29", "1900-01-01"]
TEXTS = [
    "",
    " ",
    "a\0b",
    "\ud800",
    "长" * 300,
    "x" * 70_000,
    "%s%(a)s{0}",
    "a\r\nb: c",
    "../..",
    "İß\u202e😀",
]
TEXTS += ["\x01\x7f\uffff", "²", "http://[", "[" * 2000, "00000000-0000-0000-0000-000000000000"]
SHAPES = [None, True, -1, 2**63, 10**400, 1e308, 0.5, "x", [], [[]], [None], [{}], {}, {"": {}}, ["x"] * 3000]


def like(value):
    """Text to send in place of this value."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*", str(value)):
        return [*DATES, "a\0b"]
    if re.fullmatch(r"-?[\d.]{1,12}(e-?\d+)?", str(value)):
        return [*NUMBERS, "", "a\0b"]
    return TEXTS


def places(value, path=()):
    """Every path into a JSON value, with what is there. One item stands for a list."""
    yield path, value
    inside = value.items() if isinstance(value, dict) else enumerate(value[:1]) if type(value) is list else ()
    for key, item in inside:
        yield from places(item, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    key, *rest = path
    copy = value.copy()
    if new is MISSING and not rest:
        del copy[key]
    else:
        copy[key] = replaced(value[key], rest, new)
    return copy


def spoiled(value):
    """Every way to spoil one place in a JSON value."""
    for path, old in places(value):
        texts = like(old) if isinstance(old, str | int | float) and not isinstance(old, bool) else []
        twice = [old * 2] if isinstance(old, list) else []
        for new in (*texts, *SHAPES, *twice, *([MISSING] if path else [])):
            yield replaced(value, path, new)
