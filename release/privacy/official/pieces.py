"""What a statement asks for, in the only terms that the audit knows: counts, and sums of one column.

All of it follows from the statement's text and from the schemas.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.sql import Need, Statement, logic
from release.privacy.sql.parts import Statistic
from release.privacy.sql.sources import Scan
from release.privacy.sql.terms import Key, Term, Type, constant

MAX_KEYS = 6
_ADD, _SUBTRACT, _TIMES, _OVER = (f"({{0}} {sign} {{1}})" for sign in "+-*/")
_SIGNS = tuple(f"({{0}} {sign} {{1}})" for sign in ("=", "<>", "<", "<=", ">", ">="))


class Amount(NamedTuple):
    """A column of a private table or, with none, its rows."""

    table: str
    column: str | None = None


@dataclass(frozen=True, eq=False)
class Piece:
    """The need's figure is the sum of its pieces, each `factor` times an amount in the rows that pass."""

    need: Need
    amount: Amount
    factor: float = 1
    tests: tuple[Term, ...] = ()


def refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("not_auditable", Message(template, **values), field="sql")


def grain(need: Need) -> Scan:
    if need.rows.grain is None:
        raise refuse(
            "An official table counts the rows of one table, each once. Join only to tables that have one "
            "row for each of them, and leave out UNION and subqueries that group."
        )
    return need.rows.grain


def _name(term: Term) -> str:
    return term.name or next((leaf.name for leaf in term.leaves() if leaf.name), "")


def _is_case(term: Term) -> bool:
    return term.template.startswith("(CASE WHEN {0} THEN {1} ")


def _filled(term: Term) -> Term:
    return logic.negate(logic.is_null(term))


def _split(term: Term, piece: Piece) -> Iterator[Piece]:
    def where(*tests: Term, times: float = 1) -> Piece:
        return replace(piece, tests=(*piece.tests, *tests), factor=piece.factor * times)

    args, column = term.args, term.expanded
    if column.is_constant:
        yield from [where(times=column.value)] if column.value else []
    elif column.is_scanned and column.origin and column.origin[0] is grain(piece.need):
        if column.low < 0:
            raise refuse(
                "“%(name)s” can be negative. Give it a minimum of 0, or keep to the rows where it is 0 or more.",
                name=column.name,
            )
        yield replace(piece, amount=Amount(piece.amount.table, column.origin[1].name))
    elif term.template in (_ADD, _SUBTRACT):
        yield from _split(args[0], where(_filled(term)))
        yield from _split(args[1], where(_filled(term), times=1 if term.template == _ADD else -1))
    elif term.template in (_TIMES, _OVER) and args[1].value is not None:
        yield from _split(args[0], where(times=args[1].value ** (1 if term.template == _TIMES else -1)))
    elif term.template == _TIMES and args[0].value is not None:
        yield from _split(args[1], where(times=args[0].value))
    elif term.template == "CAST({0} AS DOUBLE)" and args[0].type is Type.TRUTH:
        yield where(args[0])
    elif term.template.startswith("COALESCE("):
        for place, arg in enumerate(args):
            yield from _split(arg, where(*map(logic.is_null, args[:place])))
    elif _is_case(term):
        failed: list[Term] = []
        for test, result in zip(args[:-1:2], args[1::2], strict=True):
            yield from _split(result, where(*failed, test))
            failed.append(logic.compare("IS DISTINCT FROM", test, constant(True)))
        yield from _split(args[-1], where(*failed))
    else:
        raise refuse(
            "Official tables cannot audit this use of “%(name)s”. Take SUM or AVG of a column of the table "
            "whose rows are counted, and compute with the result.",
            name=_name(term),
        )


def of(need: Need) -> list[Piece]:
    measure, whole = need.measure, Piece(need, Amount(grain(need).source.name))
    if len(need.keys) > MAX_KEYS:
        raise refuse("That makes too many cells. Group by at most %(limit)s columns.", limit=MAX_KEYS)
    if measure.statistic is Statistic.QUANTILE:
        raise refuse("A median or other quantile is one unit's own figure. Use AVG in an official table.")
    if measure.statistic is not Statistic.DISTINCT:
        return list(_split(measure.term, whole))
    if measure.term.key != Key("", need.rows.kind):
        raise refuse(
            "Official tables cannot audit COUNT(DISTINCT “%(name)s”). Count the unit, or use COUNT(*).",
            name=_name(measure.term),
        )
    return [replace(whole, tests=(_filled(measure.term),))]


def _told(term: Term, *, blank_only: bool = False) -> set[Amount]:
    """The columns about which a term tells more than whether they are blank or 0."""
    args = term.args
    if term.is_constant:
        return set()
    if term.is_summary or not (args or term.origin):
        raise refuse(
            "An official table is grouped and filtered by columns of its rows. Use a JOIN in place of a "
            "subquery or a window."
        )
    if term.origin and not args:
        return set() if blank_only else {Amount(term.origin[0].source.name, term.origin[1].name)}
    if term.template in _SIGNS and any(arg.value == 0 for arg in args):
        return {each for arg in args for each in _told(arg, blank_only=not arg.args)}
    if term.template == "({0} IS NULL)" or (blank_only and term.template in (_ADD, _SUBTRACT, _TIMES, _OVER)):
        return {each for arg in args for each in _told(arg, blank_only=True)}
    results = {*range(1, len(args), 2), len(args) - 1} if blank_only and _is_case(term) else set()
    return {each for place, arg in enumerate(args) for each in _told(arg, blank_only=place in results)}


def sorting(piece: Piece) -> set[Amount]:
    """The columns that decide which cell a row is in."""
    rows = piece.need.rows
    joining = (condition for scan in rows.scans for condition in scan.conditions)
    terms = (*piece.need.keys, *piece.tests, *rows.conditions, *joining)
    return {amount for term in terms for amount in _told(term.expanded)}


def all_of(statement: Statement) -> list[Piece]:
    return [piece for need in statement.needs for piece in of(need)]


def check_apart(pieces: Sequence[Piece], summed: set[Amount]) -> None:
    """A band or a threshold bounds each unit's amount, and the audit's reader knows no such bounds."""
    for piece in pieces:
        if both := sorting(piece) & summed:
            table, column = min(both)
            source = next(scan.source for scan in piece.need.rows.scans if scan.source.name == table)
            raise refuse(
                "“%(name)s” is summed in official tables, so its size cannot also group or filter their rows. "
                "Use another column for that, or compare it only with 0.",
                name=source.schema.label(str(column)),
            )
