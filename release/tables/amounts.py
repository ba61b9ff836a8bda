"""The one reader of amounts: numbers in the unit that their column is kept in, whichever the file uses.

A cell's reading depends on that cell, the schema and the file's headings, never on another row.
"""

import re
from dataclasses import dataclass, field

import polars as pl

from gateway.errors import Invalid
from release.tables.cells import ambiguous, distinct_cells, looked_up, parse_numbers, tidy
from release.tables.schema import Field
from release.tables.units import COUNT, CURRENCY_SIGNS, SHARE, Stated, Unit, parse_unit, split_heading
from release.tables.words import fold

_SIGN = r"([¥$€£])"
_NAMED_SIGN = r"(?i)^(?:人民币|rmb|cny)\s*"
_SUFFIX = r"(\d\)?)\s*([\p{L}%‰][\p{L} ]*?)\s*([)-]?)$"
# A share of 1 is 100%.
_FRACTION = Unit(SHARE, 2)


def unit_of(*names: str) -> Unit | None:
    """The unit in which a column of these names is kept. The first that gives one wins."""
    if unit := next(filter(None, (split_heading(name)[1] for name in names)), None):
        return unit
    return Unit(SHARE, 0, "%") if re.search(r"%|百分|percent|pct", fold("".join(names))) else None


@dataclass(frozen=True)
class Scale:
    """`wanted` is the unit to give the numbers in. Without one they stay in the file's."""

    wanted: Unit | None = None
    stated: Stated = field(default_factory=Stated)
    # Whether bounds within 1 show that 12% is 0.12.
    fractions: bool = False

    @classmethod
    def of(cls, column: Field, stated: Stated | None = None) -> "Scale":
        fractions = isinstance(column.maximum, float) and column.maximum <= 1
        return cls(unit_of(column.title, column.name), stated or Stated(), fractions)

    def plain(self, like: Unit) -> Unit | None:
        """What a number with no unit beside it is in. Of the table's units, only one `like` this counts."""
        if self.stated.own:
            return self.stated.own
        general = [unit for unit in self.stated.general if unit.converts_to(like)]
        if len(general) > 1:
            raise ambiguous(
                "The file gives its amounts in both %(first)s and %(second)s. "
                "Name each column's unit in its heading.",
                first=general[0].text,
                second=general[1].text,
            )
        assumed = general[0] if general else self.wanted
        others = [unit for unit in self.stated.by_row if unit != assumed]
        if assumed and assumed.is_money and others:
            raise ambiguous(
                "Another column says that some rows are in %(other)s, not %(unit)s. Write each "
                "unit after its number, as in 5000元, and delete that column.",
                other=others[0].text,
                unit=assumed.text,
            )
        return assumed

    def plain_power(self) -> int:
        """The power of ten that takes such a number to the wanted unit."""
        if not self.wanted or not (unit := self.plain(self.wanted)):
            return 0
        if unit.converts_to(self.wanted):
            return unit.power - self.wanted.power
        if unit.is_money or self.wanted.is_money:
            raise _foreign(unit.text, self.wanted)
        return 0

    def power(self, sign: str, suffix: Unit | None, cell: str) -> int | None:
        """The same for a `cell` with a currency sign or a unit. None if it measures something else."""
        unit = Unit((suffix and suffix.base) or CURRENCY_SIGNS.get(sign, ""), suffix.power if suffix else 0)
        if unit.base == SHARE and self.fractions and not self.wanted:
            return unit.power - _FRACTION.power
        kept = self.wanted or self.plain(unit)
        if kept is None:
            return _without_a_unit(unit, cell)
        if not unit.converts_to(kept):
            if unit.base == SHARE or (unit.is_money and kept.is_money):
                raise _foreign(cell, kept)
            return None
        # A spreadsheet's currency format puts ¥ before any number, also one that is in 万元.
        if not suffix and (plain := self.plain(unit)) and plain.power:
            raise ambiguous(
                "“%(value)s” has a currency sign, but its column is in %(unit)s, so it could mean "
                "either. Remove the sign, or write the unit after the number, as in 30万元 or 300000元.",
                value=cell,
                unit=plain.text,
            )
        return unit.power - kept.power


def _foreign(value: str, kept: Unit) -> Invalid:
    return ambiguous(
        "“%(value)s” cannot be converted to the column's unit, %(unit)s. Write the values in that unit.",
        value=value,
        unit=kept.text,
    )


def _without_a_unit(unit: Unit, cell: str) -> int:
    if unit.base == SHARE:
        raise ambiguous(
            "“%(value)s” could mean that number or a hundredth of it. End the column's title with "
            "（%%）, or remove the percent signs and write the values on the scale that is meant.",
            value=cell,
        )
    if unit.power and unit.base != COUNT:
        raise ambiguous(
            "“%(value)s” has a unit, but its column has none to convert it to. End the column's title "
            "with a unit, such as （万元）, or write plain numbers.",
            value=cell,
        )
    return unit.power


def parse_amounts(
    cells: pl.Series, scale: Scale, *, decimal: str | None = ".", strict: bool = True
) -> pl.Series:
    """As `parse_numbers`. A cell whose unit leaves doubt raises Invalid or, if not `strict`, gives null."""
    numbers, plain = cells.cast(pl.Float64, strict=False), scale.plain_power()
    marked = _marked(distinct_cells(cells.filter(numbers.is_null())), scale, strict)
    if marked.is_empty():
        numbers = parse_numbers(cells, decimal=decimal, cast=numbers)
        return _shifted(numbers, pl.repeat(plain, len(cells), eager=True)) if plain else numbers
    figures = looked_up(cells, marked["cell"], marked["figure"]).fill_null(cells)
    powers = looked_up(cells, marked["cell"], marked["power"]).fill_null(plain)
    return _shifted(parse_numbers(figures, decimal=decimal), powers)


def _marked(spelled: pl.Series, scale: Scale, strict: bool) -> pl.DataFrame:
    """Each `cell` that has a sign or a unit, its `figure` without them, and the `power` that it needs."""
    text = pl.col("text")
    found = (
        pl.DataFrame({"cell": spelled, "text": tidy(spelled).str.replace(_NAMED_SIGN, "¥")})
        .select(
            "cell",
            sign=text.str.extract(_SIGN).fill_null(""),
            suffix=text.str.extract(_SUFFIX, 2).fill_null(""),
            figure=text.str.replace(_SUFFIX, "${1}${3}"),
        )
        .filter(pl.col("figure").str.contains(r"^[^\p{L}]*\d[^\p{L}]*$|\d[eE][-+]?\d+$"))
    )
    kinds = found.unique(["sign", "suffix"], keep="first", maintain_order=True)
    powers, measures = [], {}
    for cell, sign, suffix, _ in kinds.iter_rows():
        unit = parse_unit(suffix)
        if not unit and (suffix or not sign):
            continue
        try:
            power = scale.power(sign, unit, cell)
        except Invalid:
            if strict:
                raise
            power = None
        powers.append((sign, suffix, power))
        if power is not None and (base := (unit and unit.base) or CURRENCY_SIGNS.get(sign)):
            measures[base] = cell
    if strict and len(measures) > 1:
        first, second, *_ = measures.values()
        raise ambiguous(
            "“%(first)s” and “%(second)s” are in different units. Write all the values in one.",
            first=first,
            second=second,
        )
    known = pl.DataFrame(powers, {"sign": pl.String, "suffix": pl.String, "power": pl.Int32}, orient="row")
    return found.join(known, on=["sign", "suffix"]).select(
        "cell", "power", figure=pl.when(pl.col("power").is_null()).then(pl.lit("")).otherwise("figure")
    )


def _shifted(numbers: pl.Series, powers: pl.Series) -> pl.Series:
    # Rounding undoes the binary error that would make 1.1万 into 11000.000000000002.
    moved = (numbers * 10.0 ** powers.cast(pl.Float64)).round_sig_figs(15)
    moved = moved.set(~moved.is_finite().fill_null(True), None)
    return numbers.zip_with(powers == 0, moved).alias(numbers.name)
