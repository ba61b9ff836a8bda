"""Why a statement is refused. Every reason follows from its text and from public facts."""

from sqlglot import exp
from sqlglot.errors import ErrorLevel

from gateway.errors import Invalid
from gateway.messages import Message

_CLAUSES = {"joins": "JOIN", "db": "schema.table", "expressions": "f(a, b)", "with_": "WITH"}


class Unsupported(Invalid):
    """SQL that the compiler lacks, as against SQL that is wrong or cannot be private."""


def refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_query", Message(template, **values), field="sql")


def shown(node: object) -> str:
    return (node.sql(unsupported_level=ErrorLevel.IGNORE) if isinstance(node, exp.Expr) else str(node))[:100]


def unsupported(what: object) -> Unsupported:
    message = Message("“%(name)s” is not supported in a query's SQL.", name=shown(what))
    return Unsupported("invalid_query", message, field="sql")


def only(node: exp.Expr, *allowed: str) -> None:
    """Refuses every other clause, so that none is silently ignored."""
    for name, value in node.args.items():
        if value and name not in allowed:
            raise unsupported(_CLAUSES.get(name, name.rstrip("_").upper()))


def too_complex() -> Invalid:
    return refuse("The SQL is too long or nested too deeply. Write it more simply.")


def several_values() -> Invalid:
    return refuse("A subquery that gives one value must be an aggregate, or end with LIMIT 1.")
