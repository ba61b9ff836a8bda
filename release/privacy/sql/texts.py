"""Text. Every result has a public greatest length, and every search a public cost."""

import math
import re
from dataclasses import replace

from release.privacy.sql import database
from release.privacy.sql.casts import SPELLED, cast, need
from release.privacy.sql.refusals import refuse, too_complex
from release.privacy.sql.terms import MAX_TEXT, Term, Type, call, constant, placed

_MAX_PATTERN, _MAX_PROGRAM = 200, 2000
# DuckDB raises at a position beyond 32 bits.
_PLACE = f"CASE WHEN ABS({{N}}) <= {MAX_TEXT} THEN CAST({{N}} AS BIGINT) END"


def _text(template: str, length: float, *args: Term, nullable: bool = False) -> Term:
    nullable |= any(arg.nullable for arg in args)
    return call(template, Type.TEXT, *args, low=0, high=length, nullable=nullable, effort=80 + 10 * length)


def plain(term: Term) -> Term:
    return cast(term, Type.TEXT)


def shortened(name: str, term: Term, *places: Term) -> Term:
    """For a function that takes positions and gives part of the text."""
    arguments = "".join(", " + _PLACE.replace("N}", f"{place + 1}}}") for place in range(len(places)))
    text, numbers = plain(term), [need(each, Type.NUMBER) for each in places]
    is_far = any(each.magnitude > MAX_TEXT for each in numbers)
    return _text(f"{name}({{0}}{arguments})", text.high, text, *numbers, nullable=is_far)


def trimmed(name: str, term: Term, characters: Term | None = None) -> Term:
    text = plain(term)
    found = _text(f"{name}({{0}}, {{1}})", text.high, text, _fixed(characters or constant(" ")))
    return replace(found, effort=found.effort + 40 * found.args[1].high)


def joined(*terms: Term) -> Term:
    texts = list(map(plain, terms))
    if all(text.value is not None for text in texts):
        return constant("".join(text.value for text in texts))
    return _text(f"({placed(len(texts), ' || ')})", sum(text.high for text in texts), *texts)


def concatenated(separator: Term, *terms: Term) -> Term:
    """Nulls are passed over, as in PostgreSQL."""
    texts = [plain(term) for term in (separator, *terms)]
    if all(text.value is not None for text in texts):
        return constant(texts[0].value.join(text.value for text in texts[1:]))
    length = sum(text.high + texts[0].high for text in texts[1:])
    return _text(f"CONCAT_WS({placed(len(texts), ', ')})", length, *texts)


def replaced(term: Term, old: Term, new: Term) -> Term:
    text, found, put = plain(term), _fixed(old), plain(new)
    growth = max(put.high / max(found.high, 1), 1)
    return _text("REPLACE({0}, {1}, {2})", text.high * growth, text, found, put)


def piece(term: Term, separator: Term, place: Term) -> Term:
    text, template = plain(term), f"SPLIT_PART({{0}}, {{1}}, {_PLACE.replace('N}', '2}')})"
    number = need(place, Type.NUMBER)
    return _text(template, text.high, text, _fixed(separator), number, nullable=number.magnitude > MAX_TEXT)


def _count(term: Term) -> int:
    if not isinstance(term.value, float) or not term.is_whole or term.magnitude > _MAX_PATTERN:
        raise refuse("A length or count must be a whole number of at most %(limit)s.", limit=_MAX_PATTERN)
    return int(term.value)


def pieces(term: Term, separator: Term, count: Term) -> Term:
    """The first so many, or the last if `count` is negative."""
    text, most = plain(term), _count(count)
    ends = f"1, {most}" if most >= 0 else f"{most}, -1"
    template = f"ARRAY_TO_STRING(LIST_SLICE(STRING_SPLIT({{0}}, {{1}}), {ends}), {{1}})"
    return replace(_text(template, text.high, text, _fixed(separator)), effort=500 + 100 * text.high)


def padded(name: str, term: Term, length: Term, filling: Term | None = None) -> Term:
    most, fill = max(_count(length), 0), _fixed(filling or constant(" "))
    if not fill.value:
        return shortened("LEFT", term, constant(most))
    return _text(f"{name}({{0}}, {most}, {{1}})", most, plain(term), fill)


def repeated(term: Term, count: Term) -> Term:
    text, times = plain(term), max(_count(count), 0)
    return _text(f"REPEAT({{0}}, {times})", text.high * times, text)


def translated(term: Term, old: Term, new: Term) -> Term:
    text = plain(term)
    found = _text("TRANSLATE({0}, {1}, {2})", text.high, text, _fixed(old), _fixed(new))
    return replace(found, effort=found.effort + 100 * (text.high + found.args[1].high))


def with_commas(term: Term, places: Term) -> Term:
    digits = max(_count(places), 0)
    template, number = f"FORMAT({{1}}, IF(ABS({{0}}) < 1e20, {SPELLED}, NULL))", need(term, Type.NUMBER)
    return _text(template, 30 + digits, number, constant(f"{{:,.{digits}f}}"), nullable=True)


def length(term: Term) -> Term:
    text = plain(term)
    template = "CAST(LENGTH({0}) AS DOUBLE)"
    return call(template, Type.NUMBER, text, low=0, high=text.high, step=1, effort=20 + 3 * text.high)


def position(term: Term, wanted: Term) -> Term:
    text, part = plain(term), plain(wanted)
    template, effort = "CAST(STRPOS({0}, {1}) AS DOUBLE)", 30 + text.high * part.high
    return call(template, Type.NUMBER, text, part, low=0, high=text.high, step=1, effort=effort)


def test(name: str, term: Term, wanted: Term) -> Term:
    text, part = plain(term), plain(wanted)
    return call(f"{name}({{0}}, {{1}})", Type.TRUTH, text, part, effort=30 + text.high * part.high)


def _fixed(term: Term) -> Term:
    text = plain(term)
    if text.value is None or text.high > _MAX_PATTERN:
        raise refuse("A pattern must be text in quotes, of at most %(limit)s characters.", limit=_MAX_PATTERN)
    return text


def like(term: Term, pattern: Term, escape: Term | None, *, any_case: bool) -> Term:
    """As a regular expression, which never backtracks as DuckDB's LIKE does on a chosen row."""
    sign = re.escape(_fixed(escape).value) if escape else r"\\"
    signs = re.findall(f"{sign}.|." if sign else ".", _fixed(pattern).value, re.DOTALL)
    wildcards = {"%": ".*", "_": "."}
    expression = "".join(wildcards.get(each) or f"\\x{{{ord(each[-1]):x}}}" for each in signs)
    text, flags = plain(term), "(?si)" if any_case else "(?s)"
    effort = 150 + text.high * (5 + len(signs))
    return call("REGEXP_FULL_MATCH({0}, {1})", Type.TRUTH, text, constant(flags + expression), effort=effort)


def matches(term: Term, pattern: Term, *, any_case: bool = False) -> Term:
    text, expression = plain(term), constant("(?i)" * any_case + _fixed(pattern).value)
    # Each repeat may multiply the program, and so may a class of Unicode.
    repeats = math.prod(max(int(each), 1) for each in re.findall(r"(\d+),?}", expression.value))
    size = len(expression.value) * repeats * (100 if re.search(r"\\[pP]", expression.value) else 1)
    if size > _MAX_PROGRAM:
        raise too_complex()
    # A pattern that is wrong must fail here, and not at some row.
    database.on_open_rows(f"SELECT REGEXP_MATCHES('', {expression.sql})", {})
    return call("REGEXP_MATCHES({0}, {1})", Type.TRUTH, text, expression, effort=150 + 5 * text.high * size)


def similar(term: Term, pattern: Term) -> Term:
    signs = {"%": ".*", "_": ".", ".": r"\.", "^": r"\^", "$": r"\$"}
    expression = re.sub(r"\\.|\[.*?]|.", lambda found: signs.get(found[0], found[0]), _fixed(pattern).value)
    return matches(term, constant(f"(?s)^(?:{expression})$"))
