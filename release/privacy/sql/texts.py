"""Text. Every result has a public greatest length, and every search a public cost."""

import re

from release.privacy.sql.casts import cast, need
from release.privacy.sql.refusals import refuse
from release.privacy.sql.terms import MAX_TEXT, Term, Type, call, constant, placed

_MAX_PATTERN = 200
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
    text = plain(term)
    return _text(f"{name}({{0}}{arguments})", text.high, text, *(need(each, Type.NUMBER) for each in places))


def trimmed(name: str, term: Term, characters: Term | None = None) -> Term:
    text = plain(term)
    return _text(f"{name}({{0}}, {{1}})", text.high, text, _fixed(characters or constant(" ")))


def joined(*terms: Term) -> Term:
    texts = list(map(plain, terms))
    return _text(f"({placed(len(texts), ' || ')})", sum(text.high for text in texts), *texts)


def concatenated(separator: Term, *terms: Term) -> Term:
    """Nulls are passed over, as in PostgreSQL."""
    texts = [plain(term) for term in (separator, *terms)]
    length = sum(text.high + texts[0].high for text in texts[1:])
    return _text(f"CONCAT_WS({placed(len(texts), ', ')})", length, *texts)


def replaced(term: Term, old: Term, new: Term) -> Term:
    text, found, put = plain(term), _fixed(old), plain(new)
    growth = max(put.high / max(found.high, 1), 1)
    return _text("REPLACE({0}, {1}, {2})", text.high * growth, text, found, put)


def piece(term: Term, separator: Term, place: Term) -> Term:
    text, template = plain(term), f"SPLIT_PART({{0}}, {{1}}, {_PLACE.replace('N}', '2}')})"
    return _text(template, text.high, text, _fixed(separator), need(place, Type.NUMBER))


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
    pieces = re.findall(f"{sign}.|." if sign else ".", _fixed(pattern).value, re.DOTALL)
    wildcards = {"%": ".*", "_": "."}
    expression = "".join(wildcards.get(each) or f"\\x{{{ord(each[-1]):x}}}" for each in pieces)
    text, flags = plain(term), "(?si)" if any_case else "(?s)"
    effort = 150 + text.high * (5 + len(pieces))
    return call("REGEXP_FULL_MATCH({0}, {1})", Type.TRUTH, text, constant(flags + expression), effort=effort)
