"""Between types. A value that does not convert becomes null."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from gateway.crypto import sm3
from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.sql.refusals import refuse
from release.privacy.sql.terms import EPOCH, Term, Type, call, constant, typed_null

_DATE = re.compile(r"(\d{4})[-/.年]?(\d{1,2})[-/.月]?(\d{1,2})日?(?: 00:00(?::00)?)?")
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "是"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "否"), False)
# Which of 0 and -0, or of two NaNs, stands for a group depends on the other rows. No text may tell.
SPELLED = "CASE WHEN {0} = 0 THEN 0e0 WHEN ISFINITE({0}) THEN {0} END"
_WORDS = {
    Type.NUMBER: Message("a number"),
    Type.TEXT: Message("a text"),
    Type.DATE: Message("a date"),
    Type.TRUTH: Message("true or false"),
}
FIRST_DAY, LAST_DAY = date.min.toordinal() - EPOCH, date.max.toordinal() - EPOCH


def identifying(term: Term) -> Invalid:
    schema, name = (term.origin[0].source.schema, term.origin[1].name) if term.origin else (None, "")
    for link in schema.links if schema and name != schema.unit else ():
        if name in link.columns and not link.inherits:
            return refuse(
                "“%(name)s” is a key of “%(table)s”. If that table is public, join it and use its columns.",
                name=term.name,
                table=link.table,
            )
    return refuse(
        "“%(name)s” identifies people. Use it only to join, to group a subquery, or in COUNT(DISTINCT …).",
        name=term.name,
    )


def matched(key: Term, other: Term) -> Term:
    """`other`; but hashed like `key`, if it is the public column that its foreign key names."""
    if key.type is not Type.KEY or other.type is Type.KEY or not key.origin or not other.origin:
        return other
    (scan, own), (public, column) = key.origin, other.origin
    links = (link for link in scan.source.schema.links if link.table == public.source.name)
    if not public.source.public_rows or not any(
        (own.name, column.name) in zip(link.columns, link.references, strict=True) for link in links
    ):
        return other
    theirs = f"c{public.source.schema.fields.index(column)}"
    name = f"h{theirs}_{sm3.hex_digest(f'{scan.source.name} {own.name}')[:8]}"
    public.matched[name] = theirs, own
    if other.alias == public.alias:
        return Term(
            f"{other.alias}.{name}", Type.KEY, origin=other.origin, alias=other.alias, name=other.name
        )
    found = f"(SELECT MIN(m.{name}) FROM {public.alias} AS m WHERE m.{theirs} = {{0}})"
    return call(found, Type.KEY, other, nullable=True, is_summary=True, effort=100, name=other.name)


def numerals(term: Term) -> list[float]:
    """A column's categories, if all are numbers."""
    with suppress(ValueError):
        found = [float(each) for each in term.field.categories] if term.field else []
        return found if all(map(math.isfinite, found)) else []
    return []


def _read(text: str, type: Type) -> Term:
    with suppress(ValueError, KeyError):
        if type is Type.NUMBER:
            return constant(float(text))
        if type is Type.TRUTH:
            return constant(_TRUTHS[text.strip().lower()])
        if found := _DATE.fullmatch(text.strip()):
            return constant(date(*map(int, found.groups())))
    if type is Type.DATE:
        raise refuse("“%(value)s” is not a date. Write one such as '2024-05-01'.", value=text[:100])
    raise refuse("“%(value)s” stands where %(type)s is needed.", value=text[:100], type=_WORDS[type])


def _to_text(term: Term) -> Term:
    if term.type is Type.NUMBER and term.value is not None:
        return constant(f"{term.value:.15g}")
    number = (
        "{0}" if term.type is not Type.NUMBER else "TRY_CAST({0} AS BIGINT)" if term.is_whole else SPELLED
    )
    nullable = term.nullable or (not term.magnitude < 2**62 and term.type is Type.NUMBER)
    return call(f"CAST({number} AS VARCHAR)", Type.TEXT, term, low=0, high=25, effort=150, nullable=nullable)


def parsed_date(read: str, *args: Term) -> Term:
    """The test keeps out "infinity"."""
    template = f"(CASE WHEN {read} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31' THEN {read} END)"
    return call(template, Type.DATE, *args, low=FIRST_DAY, high=LAST_DAY, step=1, nullable=True, effort=1200)


def cast(term: Term, type: Type) -> Term:
    if term.type is type:
        return term
    if term.type is Type.NULL:
        return typed_null(type)
    if term.type is Type.KEY:
        raise identifying(term)
    if type is Type.TEXT:
        return _to_text(term)
    if term.type is Type.TEXT and term.value is not None:
        return _read(term.value, type)
    if (term.type, type) == (Type.TRUTH, Type.NUMBER):
        return call("CAST({0} AS DOUBLE)", type, term, low=0, high=1, step=1)
    if (term.type, type) == (Type.NUMBER, Type.TRUTH):
        return call("({0} <> 0)", type, term)
    if (term.type, type) == (Type.TEXT, Type.NUMBER):
        facts: dict = {"nullable": True, "effort": 600}
        if known := numerals(term):
            facts = {"low": min(known), "high": max(known), "effort": 60}
            facts["step"] = int(all(each % 1 == 0 for each in known))
        return call("TRY_CAST({0} AS DOUBLE)", type, term, **facts)
    if (term.type, type) == (Type.TEXT, Type.DATE):
        return parsed_date("TRY_CAST(LEFT({0}, 10) AS DATE)", term)
    raise _mismatch(term, type)


def _mismatch(term: Term, type: Type) -> Invalid:
    name = term.name or next((leaf.name for leaf in term.leaves() if leaf.name), "") or term.value
    return refuse(
        "“%(name)s” gives %(found)s where %(type)s is needed.",
        name=str(name or term.type)[:100],
        found=_WORDS[term.type],
        type=_WORDS[type],
    )


def need(term: Term, type: Type) -> Term:
    """As `cast`, but text is not taken for anything else unless it plainly is that."""
    is_text = term.type is Type.TEXT and term.value is None
    if is_text and type is not Type.TEXT and not (type is Type.NUMBER and numerals(term)):
        raise _mismatch(term, type)
    return cast(term, type)


def alike(terms: Sequence[Term]) -> list[Term]:
    """In one type. Constants give way to columns, as codes written without quotes must."""
    typed = [term for term in terms if term.type is not Type.NULL]
    if keys := [term for term in typed if term.type is Type.KEY]:
        if len(keys) < len(typed):
            raise identifying(keys[0])
        return [cast(term, Type.KEY) for term in terms]
    types = {term.type for term in typed if term.value is None} or {term.type for term in typed}
    if any(term.type is Type.NUMBER for term in typed):
        if all(_is_numeral(term) for term in typed if term.type is Type.TEXT):
            types.add(Type.NUMBER)
        elif all(term.value is not None for term in typed if term.type is Type.NUMBER):
            types = {Type.TEXT}
    order = (Type.DATE, Type.NUMBER, Type.TRUTH, Type.TEXT)
    common = next((type for type in order if type in types), Type.NUMBER)
    return [need(term, common) for term in terms]


def mixed(terms: Sequence[Term]) -> list[Term]:
    """As `alike`, for values that share a column. As in MySQL, years and the word "total" are all text."""
    try:
        return alike(terms)
    except Invalid:
        if not any(term.type is Type.TEXT for term in terms):
            raise
        return [cast(term, Type.TEXT) for term in terms]


def _is_numeral(term: Term) -> bool:
    return bool(numerals(term) if term.value is None else re.fullmatch(r"[-+]?\d+(\.\d*)?", term.value))
