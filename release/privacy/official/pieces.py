"""What a statement asks for, in the only terms that the audit knows: counts, and sums of one column.

All of it follows from the statement's text and from the schemas.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.sql import Statement, logic
from release.privacy.sql.measures import Statistic
from release.privacy.sql.needs import Need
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


def root(need: Need) -> Scan:
    if (scan := need.rows.relation.root) is None:
        raise refuse(
            "An official table counts the rows of one table, each once. Name that table itself in FROM, not "
            "a subquery or a UNION, and join only along its foreign keys."
        )
    return scan


def title(piece: Piece) -> str | None:
    """Of the column that it sums."""
    return piece.amount.column and root(piece.need).source.schema.label(piece.amount.column)


def _name(term: Term) -> str:
    return term.name or next((leaf.name for leaf in term.leaves() if leaf.name), "")


def _is_case(term: Term) -> bool:
    return term.template.startswith("(CASE WHEN {0} THEN {1} ")


def _filled(term: Term) -> Term:
    return logic.negate(logic.is_null(term))


def _split(term: Term, piece: Piece) -> Iterator[Piece]:
    def where(*tests: Term, times: float = 1) -> Piece:
        return replace(piece, tests=(*piece.tests, *tests), factor=piece.factor * times)

    args = term.args
    if term.is_constant:
        yield from [where(times=term.value)] if term.value else []
    elif term.type is Type.NUMBER and term.origin and term.origin[0] is root(piece.need):
        if term.low < 0:
            raise refuse(
                "“%(name)s” can be negative. Give it a minimum of 0, or keep to the rows where it is 0 or "
                "more.",
                name=term.name,
            )
        yield replace(piece, amount=Amount(piece.amount.table, term.origin[1].name))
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


def _of(need: Need) -> list[Piece]:
    measure, whole = need.measure, Piece(need, Amount(root(need).source.name))
    if len(need.keys) > MAX_KEYS:
        raise refuse("That makes too many cells. Group by at most %(limit)s columns.", limit=MAX_KEYS)
    if measure.statistic is Statistic.QUANTILE:
        raise refuse("A median or other quantile is one unit's own figure. Use AVG in an official table.")
    if measure.statistic is not Statistic.DISTINCT:
        return list(_split(measure.term, whole))
    if measure.term.key != Key("", need.rows.relation.kind):
        raise refuse(
            "Official tables cannot audit COUNT(DISTINCT “%(name)s”). Count the unit, or use COUNT(*).",
            name=_name(measure.term),
        )
    return [replace(whole, tests=(_filled(measure.term),))]


def _told(term: Term, *, blank_only: bool = False) -> set[Amount]:
    """The columns about which a term tells more than whether they are blank or 0."""
    args = term.args
    if term.is_constant or term.type is Type.KEY:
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


def of(statements: Sequence[Statement]) -> list[Piece]:
    return [piece for statement in statements for need in statement.needs for piece in _of(need)]


def check_apart(pieces: Sequence[Piece], beside: Sequence[Piece]) -> None:
    """A band or a threshold bounds each unit's amount, and the audit's reader knows no such bounds."""
    summed = {each.amount for each in beside}
    for piece in pieces:
        rows = piece.need.rows.relation
        terms = (*piece.need.keys.values(), *piece.tests, *rows.conditions)
        if both := {amount for term in terms for amount in _told(term)} & summed:
            table, column = min(both)
            source = next(scan.source for scan in rows.scans if scan.source.name == table)
            raise refuse(
                "“%(name)s” is summed in official tables, so its size cannot also group or filter their "
                "rows. Use another column for that, or compare it only with 0.",
                name=source.schema.label(str(column)),
            )
