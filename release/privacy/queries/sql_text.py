"""SQL text into a syntax tree, within limits that keep the parser quick."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from gateway.errors import Invalid
from release.privacy.queries import reading
from release.privacy.queries.sql_full_width import respelled

MAX_LENGTH = 20_000
MAX_DEPTH = 8
# It takes names in double quotes, backticks and square brackets alike.
_DIALECT = Dialect.get_or_raise("sqlite")
# Refused before parsing, because some of these make the parser backtrack for a long time.
_NEVER = {
    TokenType.JOIN,
    TokenType.UNION,
    TokenType.INTERSECT,
    TokenType.EXCEPT,
    TokenType.HAVING,
    TokenType.OVER,
    TokenType.CASE,
    TokenType.L_BRACE,
}
# The parser reads these as VARIANCE, which here divides by n.
_SAMPLE_VARIANCES = ("VAR_SAMP", "VARIANCE_SAMP")
_CLAUSES = {"joins": "JOIN", "db": "schema.table", "expressions": "f(a, b)"}


def refuse(template: str, /, **values: object) -> Invalid:
    return reading.refuse_field("sql", template, **values)


def unsupported(what: Any) -> Invalid:
    name = what.sql(unsupported_level=ErrorLevel.IGNORE) if isinstance(what, exp.Expr) else str(what)
    return refuse("“%(name)s” is not supported in a query's SQL.", name=name[:100])


def read(text: Any, slug: str, headings: Iterable[str]) -> exp.Select:
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_LENGTH:
        raise refuse("“sql” must be one SELECT of at most %(limit)s characters.", limit=f"{MAX_LENGTH:,}")
    try:
        text = _quote_table(respelled(text, headings), slug)
        tokens = _DIALECT.tokenize(text)
        _screen(tokens)
        statements = [
            each for each in _DIALECT.parser().parse(tokens, text) if not isinstance(each, exp.Semicolon)
        ]
    except Invalid:
        raise
    except ParseError as error:
        near = str(error.errors[0].get("highlight") or "") if error.errors else ""
        raise _malformed(near or text) from None
    # The parser lets other errors out on some wrong calls of functions.
    except (SqlglotError, RecursionError, LookupError, TypeError, ValueError, AttributeError, AssertionError):
        raise _malformed(text) from None
    if not statements or not isinstance(statements[0], exp.Select):
        raise _malformed(text)
    return statements[0]


def _quote_table(text: str, slug: str) -> str:
    """A slug may hold hyphens or be a keyword, and people write it bare."""
    bare_slug = re.compile(rf"{re.escape(slug)}(?![\w.-])", re.IGNORECASE)
    for before, token in itertools.pairwise(_DIALECT.tokenize(text)):
        if before.token_type == TokenType.FROM and (found := bare_slug.match(text, token.start)):
            return f'{text[: token.start]}"{slug}"{text[found.end() :]}'
    return text


def _malformed(near: str) -> Invalid:
    return refuse("The SQL cannot be read near “%(near)s”. Check its syntax.", near=near[:40])


def _screen(tokens: list[Token]) -> None:
    depth, ended = 0, False
    for position, token in enumerate(tokens):
        kind = token.token_type
        if not position and kind != TokenType.SELECT:
            raise refuse("The SQL must start with SELECT, not “%(word)s”.", word=token.text[:40])
        if (position and kind == TokenType.SELECT) or (ended and kind != TokenType.SEMICOLON):
            raise refuse("Subqueries and further statements are not supported. Send one SELECT.")
        if kind in _NEVER or (kind == TokenType.VAR and token.text.upper() in _SAMPLE_VARIANCES):
            raise unsupported(token.text.upper())
        ended |= kind == TokenType.SEMICOLON
        depth = max(depth + (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN), 0)
        if depth > MAX_DEPTH:
            raise refuse("The SQL is nested too deeply. Write it more simply.")


def only(node: Any, *allowed: str) -> None:
    """Refuses every other clause, so that none is silently ignored."""
    for name, value in node.args.items():
        if value and name not in allowed:
            raise unsupported(_CLAUSES.get(name, name.rstrip("_").upper()))


def bare(node: Any) -> Any:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def literal(node: Any) -> str:
    """A constant as text, which its column then reads."""
    node = bare(node)
    if isinstance(node, exp.Literal | exp.National):
        return str(node.name)
    if isinstance(node, exp.Boolean):
        return "true" if node.this else "false"
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and not node.this.is_string:
        return f"-{node.this.name}"
    if isinstance(node, exp.Cast) and node.to.is_type("date"):
        return literal(node.this)
    if isinstance(node, exp.Date):
        only(node, "this")
        return literal(node.this or node.sql())
    raise unsupported(node)
