"""Reads a formula such as `hours ~ age + sex`, against the schema alone."""

import itertools
import math
import re
from dataclasses import replace
from datetime import date
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import choosing, domain, filters
from release.privacy.regression.terms import SIGNS, Factor, Model, Shape, Term, name_of, width
from release.tables.schema import Field, Kind, Schema

MAX_LENGTH, MAX_COEFFICIENTS, MAX_FACTORS, MAX_DEPTH = 2000, 60, 3, 5
MODELS = ("linear", "logistic")
# What a Chinese keyboard types. Each is one character, so that places in the text stay as they are.
_FULL_WIDTH = str.maketrans("～＋＊：（）［］【】，＝＞＜！＾－‘’“”\u3000", "~+*:()[][],=><!^-''\"\" ")
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_WORD = r"[^\s~+*:()\[\],=<>!^]+"


def refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_formula", Message(template, **values), field="formula")


def _too_many() -> Invalid:
    return refuse(
        "A regression may have %(limit)s coefficients, and a term %(factors)s factors. Use fewer terms, or "
        "filter a column to some of its categories.",
        limit=MAX_COEFFICIENTS,
        factors=MAX_FACTORS,
    )


def span(field: Field, where: filters.Where) -> tuple[float, float]:
    """The bounds of a number or date, as far as the filter narrows them."""
    if field.name not in where:
        return domain.bounds(field)
    condition = where[field.name]
    ends = (filters.between if isinstance(condition, dict) else filters.listed)(field, condition)
    found = [_as_number(field, end) for end in ends if end is not None]
    return (min(found), max(found)) if found else domain.bounds(field)


def _as_number(field: Field, value: Any) -> float:
    if field.kind is Kind.CATEGORY:
        return field.categories.index(value)
    return (value - date(1970, 1, 1)).days if isinstance(value, date) else float(value)


def levels(field: Field, where: filters.Where) -> tuple[float, ...]:
    """The categories or whole numbers that the filter leaves."""
    if field.name in where and not isinstance(where[field.name], dict):
        listed = filters.listed(field, where[field.name])
        return tuple(_as_number(field, value) for value in listed if value is not None)
    if field.kind is Kind.CATEGORY:
        return tuple(range(len(field.categories)))
    low, high = span(field, where)
    if high - low >= MAX_COEFFICIENTS:
        raise _too_many()
    return tuple(range(int(low), int(high) + 1))


class _Reader:
    def __init__(self, schema: Schema, text: str, where: filters.Where) -> None:
        self.schema, self.where, self.at, self.depth = schema, where, 0, 0
        self.typed, self.text = text, text.translate(_FULL_WIDTH)
        # Known names go first, and the longest of them, because a name may hold signs itself.
        self.names = {
            name.translate(_FULL_WIDTH): field
            for each in schema.fields
            for name in (each.label, each.name)
            if (field := schema.find(name))
        }
        known = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        self.known = rf"(?:{known})(?![\w-])"

    def take(self, pattern: str) -> str | None:
        """As it was typed."""
        found = re.compile(rf"\s*({pattern})").match(self.text, self.at)
        if found is None:
            return None
        self.at = found.end()
        return self.typed[found.start(1) : found.end(1)]

    def need(self, pattern: str) -> str:
        if (found := self.take(pattern)) is None:
            raise refuse(
                "The formula cannot be read at “%(rest)s”. Write it as outcome ~ a + b. A term may also be "
                "a*b, log(a), a^2, (a > 5) or C(a, 'reference').",
                rest=(self.typed[self.at :].strip() or self.typed[-20:])[:40],
            )
        return found

    def quoted(self, marks: str) -> str | None:
        for mark in marks:
            if found := self.take(f"{mark}(?:[^{mark}]|{mark}{mark})*{mark}"):
                return found[1:-1].replace(mark * 2, mark)
        return None

    def field(self) -> Field:
        if known := self.take(self.known):
            name = self.names[known.translate(_FULL_WIDTH)].name
        else:
            typed = self.quoted('`"') or self.need(_WORD)
            if (field := self.schema.find(typed)) is None:
                raise refuse("The dataset has no column “%(name)s”.", name=typed[:100])
            name = field.name
        try:
            return choosing.columns(self.schema, [name])[0]
        except Invalid as refusal:
            raise Invalid("invalid_formula", refusal.message, field="formula") from None

    def value(self, field: Field) -> float:
        text = self.quoted("'\"") or self.need(_WORD)
        try:
            if field.kind is Kind.CATEGORY:
                text = text if text in field.categories else dict(field.spellings).get(text, text)
            number = _as_number(field, date.fromisoformat(text) if field.kind is Kind.DATE else text)
        except ValueError:
            number = math.nan
        if not abs(number) <= domain.MAX_BOUND:
            raise refuse("“%(value)s” is not a value of “%(name)s”.", name=field.label, value=text[:100])
        return number

    def amount(self, field: Field) -> Field:
        if field.kind is Kind.CATEGORY:
            raise refuse(
                "“%(name)s” holds categories, which have no order, power or logarithm.", name=field.label
            )
        return field

    def by_level(self, field: Field, reference: float | None = None) -> Factor:
        if field.kind not in (Kind.CATEGORY, Kind.INTEGER):
            raise refuse(
                "C() takes categories or whole numbers, and “%(name)s” has neither.", name=field.label
            )
        if len(left := levels(field, self.where)) < 2:
            raise refuse("“%(name)s” can have only one value here. Leave it out.", name=field.label)
        if reference is not None and reference not in left:
            raise refuse(
                "The reference of “%(name)s” must be a value that it can have here.", name=field.label
            )
        return Factor(field, Shape.LEVELS, left[0] if reference is None else reference, levels=left)

    def call(self, function: str) -> Factor:
        if function in ("log", "ln", "log1p"):
            field, added = self.amount(self.field()), float(function == "log1p")
            added += float(self.need(_NUMBER).translate(_FULL_WIDTH)) if self.take(r"\+") else 0
            if not 0 < span(field, self.where)[1] + added <= 2 * domain.MAX_BOUND:
                raise refuse("No value of “%(name)s” has this logarithm.", name=field.label)
            return Factor(field, Shape.LOG, added)
        field = self.field()
        if not self.take(","):
            return self.by_level(field)
        is_wrapped = self.take(r"Treatment\s*\(")
        self.take(r"ref(?:erence)?\s*=")
        reference = self.value(field)
        self.need(r"\)" if is_wrapped else "")
        return self.by_level(field, reference)

    def factor(self) -> Factor:
        if function := self.take(r"(?:np\.)?(?:log1p|log|ln|C|factor)(?=\s*\()"):
            self.need(r"\(")
            found = self.call(function.removeprefix("np."))
            self.need(r"\)")
            return found
        field = self.field()
        if self.take(r"\^|\*\*"):
            return Factor(self.amount(field), number=int(self.need(r"[1-3](?![\d.])")))
        if self.take(r"\["):
            found = Factor(field, Shape.TEST, self.value(field))
            self.need(r"\]")
            return found
        if sign := self.take("|".join(["==", *SIGNS])):
            sign = sign.translate(_FULL_WIDTH).replace("==", "=")
            ordered = field if sign in ("=", "!=") else self.amount(field)
            return Factor(ordered, Shape.TEST, self.value(field), sign)
        return self.by_level(field) if field.kind is Kind.CATEGORY else Factor(field)

    def group(self) -> list[Term]:
        if not self.take(r"(?:I\s*)?\("):
            return [(self.factor(),)]
        is_arithmetic = re.search(r"I\s*\($", self.text[: self.at])
        self.depth += 1
        self.need("" if self.depth <= MAX_DEPTH else "(?!)")
        # Inside I(), a + b would be a sum and not two terms.
        found: list[Term] = [(self.factor(),)] if is_arithmetic else self.sum()
        self.need(r"\)")
        self.depth -= 1
        return found

    def interaction(self) -> list[Term]:
        found = self.group()
        while self.take(":"):
            found = _crossed(found, self.group())
        return found

    def product(self) -> list[Term]:
        found = self.interaction()
        while self.take(r"\*"):
            other = self.interaction()
            found = [*found, *other, *_crossed(found, other)]
        return found

    def sum(self) -> list[Term]:
        found = self.product()
        while self.take(r"\+"):
            found += self.product()
        return found


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > MAX_COEFFICIENTS:
        raise _too_many()
    return [tuple(dict.fromkeys(a + b)) for a, b in itertools.product(left, right)]


def _in_order(schema: Schema, terms: list[Term]) -> tuple[Term, ...]:
    def place(factor: Factor) -> tuple[int, str]:
        return schema.fields.index(factor.field), factor.spelled

    # A reference that is named once holds wherever its column stands.
    factors = [factor for term in terms for factor in term if factor.shape is Shape.LEVELS]
    named = {factor.field: factor for factor in factors if factor.number != factor.levels[0]}

    def settled(factor: Factor) -> Factor:
        is_default = factor.shape is Shape.LEVELS and factor.number == factor.levels[0]
        return named.get(factor.field, factor) if is_default else factor

    found = {tuple(sorted({*map(settled, term)}, key=place)) for term in terms}
    return tuple(sorted(found, key=lambda term: (len(term), [*map(place, term)])))


def _check(outcome: Factor, terms: tuple[Term, ...]) -> None:
    if max(map(len, terms)) > MAX_FACTORS or 1 + sum(map(width, terms)) > MAX_COEFFICIENTS:
        raise _too_many()
    for term in terms:
        for factor in term:
            rest = tuple(other for other in term if other != factor)
            if factor.field == outcome.field:
                raise refuse(
                    "“%(name)s” is the outcome, so it cannot be a predictor.", name=factor.field.label
                )
            # Without it, programs differ on what the reference level's slope is.
            if factor.shape is Shape.LEVELS and rest and rest not in terms:
                raise refuse(
                    "An interaction with categories also needs the term “%(name)s”. Write * in place of :.",
                    name=name_of(rest, titled=True),
                )


def _outcome(read: list[Term], model: object) -> tuple[Factor, bool]:
    """And whether the model is logistic."""
    if len(read) > 1 or len(read[0]) > 1:
        raise refuse("A regression has one outcome, to the left of ~.")
    ((factor,),) = read
    field = factor.field
    if factor.shape is Shape.LEVELS and len(factor.levels) == 2:
        (factor,) = factor.expanded
    elif model == "logistic" and factor == Factor(field) and domain.is_whole(field):
        factor = replace(factor, shape=Shape.TEST) if domain.bounds(field) == (0, 1) else factor
    if factor.shape is Shape.LEVELS or (model == "logistic" and factor.shape is not Shape.TEST):
        raise refuse(
            "“%(name)s” has more than two values. Say which is the event, as in (a = 'yes') or (a > 0).",
            name=field.label,
        )
    return factor, factor.shape is Shape.TEST and model != "linear"


def parse(schema: Schema, formula: object, model: object = None, *where: object) -> Model:
    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MAX_LENGTH:
        raise refuse(
            "Give a formula such as hours ~ age + sex, of at most %(limit)s characters.", limit=MAX_LENGTH
        )
    if model and model not in MODELS:
        raise Invalid("invalid_formula", Message("The model is linear or logistic."), field="model")
    try:
        conditions = filters.parse(schema, *where)
    except Invalid as refusal:
        raise Invalid("invalid_filter", refusal.message, field="where") from None
    reader = _Reader(schema, formula, conditions)
    outcome, is_logistic = _outcome(reader.sum(), model)
    reader.need("~")
    terms = _in_order(schema, reader.sum())
    reader.need(r"\Z")
    _check(outcome, terms)
    return Model(schema, outcome, terms, is_logistic, conditions)
