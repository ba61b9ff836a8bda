"""SQL text into a syntax tree, within limits that keep the parser quick."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokens import Token, Tokenizer, TokenType

from gateway.errors import Invalid
from release.privacy.sql.full_width import narrowed, respelled
from release.privacy.sql.refusals import refuse, too_complex

MAX_LENGTH = 20_000
MAX_DEPTH = 20
# The parser backtracks, so its time is bounded by counting its steps.
_MAX_STEPS = 60_000
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END)
_BEFORE_TABLE = (TokenType.FROM, TokenType.JOIN, TokenType.COMMA)
_HYPHENATED = re.compile(r"\w+(?:-\w+)+")


class _Tokenizer(Tokenizer):
    IDENTIFIERS = ['"', "`", ("[", "]")]
    KEYWORDS = {
        **Tokenizer.KEYWORDS,
        **dict.fromkeys(("SIGNED", "UNSIGNED", "SIGNED INTEGER", "UNSIGNED INTEGER"), TokenType.BIGINT),
        "MOD": TokenType.MOD,
        "&&": TokenType.AND,
        "<=>": TokenType.NULLSAFE_EQ,
        "~": TokenType.RLIKE,
    }


class _Parser(Parser):
    """Leaves each call as it was written, so that one table gives every spelling its meaning."""

    FUNCTIONS = {}
    FUNCTION_PARSERS = {
        name: Parser.FUNCTION_PARSERS[name]
        for name in ("CAST", "TRY_CAST", "CONVERT", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")
    }
    FUNC_TOKENS = {*Parser.FUNC_TOKENS, TokenType.MOD}
    EQUALITY = {**Parser.EQUALITY, TokenType.NULLSAFE_EQ: exp.NullSafeEQ}
    # As in PostgreSQL.
    BITWISE = {token: node for token, node in Parser.BITWISE.items() if token != TokenType.CARET}
    EXPONENT = {TokenType.CARET: exp.Pow}
    steps = 0

    def _advance(self, times: int = 1) -> None:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise too_complex()
        super()._advance(times)

    def _parse_cube_or_rollup(self, with_prefix: bool = False) -> exp.Cube | exp.Rollup | None:
        """Takes tests as keys too."""
        found = super()._parse_cube_or_rollup(with_prefix=True)
        if found and not with_prefix:
            found.set("expressions", self._parse_wrapped_csv(self._parse_disjunction))
        return found

    def _parse_connect(self, skip_start_token: bool = False) -> None:
        """The parser's own, if it fails, leaves its class changed for every later statement."""


class _Spelling(Dialect):
    NULL_ORDERING = "nulls_are_last"


_DIALECT = _Spelling()


def folded(name: str) -> str:
    """Case, the width of punctuation, and a slug's hyphens tell no two names apart."""
    return narrowed(name).lower().replace("-", "_")


def _tokens(text: str) -> list[Token]:
    try:
        return _Tokenizer(_DIALECT).tokenize(text)
    except SqlglotError:
        raise _malformed(text) from None


def _malformed(near: str) -> Invalid:
    return refuse("The SQL cannot be read near “%(near)s”. Check its syntax.", near=near[:40])


class Generated(str):
    """SQL that the product wrote, within limits of its own. It may be of any length."""


def _checked(text: object) -> str:
    if (
        not isinstance(text, str)
        or not text.strip()
        or (len(text) > MAX_LENGTH and type(text) is not Generated)
    ):
        raise refuse("“sql” must be one SELECT of at most %(limit)s characters.", limit=f"{MAX_LENGTH:,}")
    if broken := re.search(r"[\0\ud800-\udfff]", text):
        raise _malformed(ascii(broken[0]))
    return text


def words(text: object) -> set[str]:
    """Folded, all that may name a table. It lets a caller look up only those."""
    plain = narrowed(_checked(text))
    return {folded(word) for word in (*re.findall(r"\w+", plain), *_HYPHENATED.findall(plain))}


def statements(text: str) -> list[str]:
    """Those of a script, less any that hold only comments."""
    plain, found, start, filled = respelled(text, ()), [], 0, False
    for token in _tokens(plain):
        if token.token_type == TokenType.SEMICOLON:
            found += [plain[start : token.start].strip()] * filled
            start = token.end + 1
        filled = token.token_type != TokenType.SEMICOLON
    return found + [plain[start:].strip()] * filled


def spelled(text: object, tables: Collection[str], headings: Iterable[str]) -> str:
    """With plain punctuation, and quotes around the names that people write bare but SQL cannot."""
    if type(text) is Generated:
        return str(_checked(text))
    plain, known = respelled(_checked(text), headings), set(map(folded, tables))
    for before, token in reversed(list(itertools.pairwise(_tokens(plain)))):
        name = _HYPHENATED.match(plain, token.start) or re.compile(r"\w+").match(plain, token.start)
        if not name or token.token_type in (TokenType.STRING, TokenType.IDENTIFIER):
            continue
        placed = before.token_type in _BEFORE_TABLE or plain[name.end() : name.end() + 1] == "."
        is_keyword = before.token_type != TokenType.COMMA and token.token_type != TokenType.VAR
        if placed and folded(name[0]) in known and ("-" in name[0] or is_keyword):
            plain = f'{plain[: token.start]}"{name[0]}"{plain[name.end() :]}'
    return plain


def _of_a_query(plain: str) -> list[Token]:
    tokens, depth = _tokens(plain), 0
    if not tokens or tokens[0].token_type not in (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN):
        word = tokens[0].text if tokens else plain
        raise refuse("The SQL must start with SELECT or WITH, not “%(word)s”.", word=word[:40])
    for token in tokens:
        depth = max(depth + (token.token_type in _OPENING) - (token.token_type in _CLOSING), 0)
        if depth > MAX_DEPTH:
            raise too_complex()
    return tokens


def standard(plain: str) -> str:
    """With MySQL's quotes around names as the standard's. Takes what `spelled` returns."""
    for token in reversed(_of_a_query(plain)):
        if token.token_type == TokenType.IDENTIFIER and plain[token.start] == "`":
            name = token.text.replace('"', '""')
            plain = f'{plain[: token.start]}"{name}"{plain[token.end + 1 :]}'
    return plain


def _without_arrays(tokens: list[Token]) -> Iterator[Token]:
    """Square brackets quote a name, except in ARRAY[…], which becomes a call."""
    for before, token in zip([None, *tokens], tokens, strict=False):
        is_list = before and before.token_type == TokenType.ARRAY and token.token_type == TokenType.IDENTIFIER
        yield from _tokens(f"({token.text})") if is_list else [token]


def parse(plain: str) -> exp.Query:
    """Takes what `spelled` returns."""
    tokens = list(_without_arrays(_of_a_query(plain)))
    try:
        parsed = _Parser(dialect=_DIALECT).parse(tokens, plain)
    except Invalid:
        raise
    except ParseError as error:
        near = str(error.errors[0].get("highlight") or "") if error.errors else ""
        raise _malformed(near or plain) from None
    except RecursionError:
        raise too_complex() from None
    # The parser lets other errors out on some wrong input.
    except (SqlglotError, LookupError, TypeError, ValueError, AttributeError, AssertionError):
        raise _malformed(plain) from None
    found = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(found) != 1 or not isinstance(found[0], exp.Query):
        raise refuse("Send one SELECT at a time, and nothing that changes data.")
    return found[0]
