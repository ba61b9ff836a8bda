"""Which method and ε to choose, and why, from the schema and the remaining budget alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import adaptive, binning, choosing, counts, domain
from release.privacy.accountant import Price
from release.privacy.cost import LEAST_CHARGE, Cost, plain
from release.privacy.method import Plan, Quality
from release.privacy.pca.encoding import pivot
from release.privacy.wording import percent
from release.tables.schema import Field, Schema

# Rows that each grade takes, in multiples of `_noise`. docs/development/benchmarks.md has the measurements.
_BREAK_EVEN = 16
_NEEDED = {Quality.GOOD: 60, Quality.FAIR: 30}
# Relations among more than a few columns take many steps, which cost more without a δ.
_WITHOUT_DELTA = 1.5
# An amount's total rests on its largest hundredth, which must stand ten deviations clear of a count's noise.
_FOR_TOTALS = 1000
# Bounds from zero that are this wide are likely those of money, with a long tail.
_WIDE = 500

_ROUND = tuple(factor * Decimal(10) ** power for power in range(-3, 1) for factor in (1, 2, 5))
# Below this, the saving is too slight to be worth any accuracy.
_LEAST_USUAL = Decimal("0.1")
_MOST_USUAL = Decimal(1)
_DELTA = Decimal("1e-9")
_MOST_COLUMNS = 100
# Below either of these, dropping columns leaves so little that tables tell as much as rows would.
_FEWEST_COLUMNS = 5
_FEWEST_ROWS = 2000
_MOST_TABLES = 4
# Of the declared size. Tables of two or three groups would otherwise pass with wide margins.
_MOST_MARGIN = 0.05
_MOST_GROUPS = 40


@dataclass(frozen=True)
class Advice:
    # None when there is nothing to release, or nothing to pay with.
    method: str | None
    cost: Cost | None
    options: dict[str, Any]
    quality: Quality
    sentences: tuple[Message, ...]


def guessing(cost: Cost) -> Message:
    """ε as how much better anyone could guess that a person is in the data."""
    certainty = 1 - (1 - float(cost.delta)) * math.exp(-cost.epsilon) / (1 + math.exp(-cost.epsilon))
    return Message(
        "Someone who knows all the other rows, and has even odds on whether one person is in the data, can "
        "guess right at most %(share)s of the time from this release.",
        share=f"{math.ceil(1000 * certainty) / 10:g}%",
    )


def warning(schema: Schema, cost: Cost, columns: Sequence[str] | None = None) -> Message | None:
    """What to say before any row method is charged, if none would beat independent noisy columns.

    `columns` names those to be released; all by default. With no declared size there is no telling.
    """
    groups = _groups([field for field in _usable(schema) if columns is None or field.name in columns])
    size = schema.approximate_rows
    if not size or len(groups) < 2 or cost.epsilon <= 0:
        return None
    needed = _BREAK_EVEN * _noise(schema, cost, list(groups.values()))
    if size >= needed:
        return None
    return Message(
        "With about %(size)s rows and at this cost, no method is likely to give better rows than drawing "
        "each column on its own: relations between the columns would be lost in noise. That changes at about "
        "%(needed)s rows. Choose fewer columns, or release “%(tables)s” instead.",
        size=f"{size:,}",
        needed=_about(needed),
        tables=counts.TITLE,
    )


def advise(schema: Schema, remaining: Cost, share: Callable[[str, Cost], float] | None = None) -> Advice:
    """`share` tells how much of what remains a method's cost takes, where ε does not simply add up."""
    usable = _usable(schema)
    if remaining.epsilon < LEAST_CHARGE:
        return _nothing(Message("The privacy budget is used up, so nothing new can be released."))
    if not usable:
        return _nothing(
            Message("No column can be released yet. Give a column bounds or a list of categories first.")
        )
    plan, method = _rows(schema, remaining, usable), adaptive.NAME
    if plan is not None:
        sentences = _why_rows(schema, plan, usable)
    else:
        plan, method = _tables(schema, remaining, usable), counts.NAME
        if plan is None:
            return _nothing(Message("Every column has too many categories to count. Merge some of them."))
        sentences = _why_tables(schema, plan, usable, remaining)
    if not schema.approximate_rows:
        sentences.insert(
            0,
            Message(
                "Declare roughly how many rows the data has, as a round figure that may be public "
                "(“approximateRows” in the schema). Until then, this advice is conditional."
            ),
        )
    names = {field.name for field in usable}
    if unusable := [field.name for field in schema.attributes if field.name not in (*names, schema.unit)]:
        sentences.append(
            Message(
                "These columns are left out until they have usable bounds or categories: %(names)s.",
                names=_listed(schema, unusable),
            )
        )
    sentences += _price(plan.cost, remaining, share(method, plan.cost) if share else None)
    options = {"columns": plan.options["columns"]}
    return Advice(method, plan.cost, options, plan.forecast.quality, tuple(sentences))


def _nothing(reason: Message) -> Advice:
    return Advice(None, None, {}, Quality.UNKNOWN, (reason,))


def _usable(schema: Schema) -> list[Field]:
    usable: list[Field] = []
    for field in schema.attributes:
        with suppress(Invalid):
            usable += choosing.columns(Schema((field,), schema.unit), None)
    return usable


def _groups(fields: Sequence[Field]) -> dict[str, int]:
    """How many groups each column that can vary has, fewest first. Those are the cheapest to release."""
    sizes = {
        field.name: len(binning.grouping(field).labels) if domain.is_numeric(field) else domain.choices(field)
        for field in fields
    }
    return {name: sizes[name] for name in sorted(sizes, key=sizes.__getitem__) if sizes[name] > 1}


def _amounts(fields: Sequence[Field]) -> list[str]:
    return [field.name for field in fields if pivot(field) is not None and domain.width(field) >= _WIDE]


def _deviation(schema: Schema, cost: Cost, columns: int) -> float:
    """Of a count, when every column gets one table."""
    deviation = math.sqrt(2) * columns / float(cost.epsilon)
    if cost.delta:
        deviation = min(deviation, Price.of(cost).deviation(math.sqrt(columns)))
    elif columns > _FEWEST_COLUMNS:
        deviation *= _WITHOUT_DELTA
    return schema.max_rows * deviation


def _noise(schema: Schema, cost: Cost, groups: Sequence[int]) -> float:
    """The deviation of a count, times the groups of an average column."""
    average = sum(min(each, _MOST_GROUPS) for each in groups) / len(groups)
    return _deviation(schema, cost, len(groups)) * average


def _keeps_totals(schema: Schema, cost: Cost, columns: int) -> bool:
    return (schema.approximate_rows or 0) >= _FOR_TOTALS * _deviation(schema, cost, columns)


def _tiers(remaining: Cost, most: Decimal) -> list[list[Decimal]]:
    """Round values of ε up to `most`. Past the usual limits each stands alone: the least that works wins."""
    affordable = [each for each in _ROUND if each <= min(most, remaining.epsilon)]
    modest = [each for each in affordable if each <= min(_MOST_USUAL, remaining.epsilon / 3)]
    usual = [each for each in modest if each >= _LEAST_USUAL] or modest[-1:]
    return [tier for tier in (usual, *([each] for each in affordable[len(modest) :])) if tier]


def _offer(epsilon: Decimal, remaining: Cost) -> Cost:
    """A method charges the δ only where it helps."""
    return Cost.parse(epsilon, _DELTA if remaining.delta >= 3 * _DELTA else 0)


def _row_choices(
    schema: Schema, remaining: Cost, usable: Sequence[Field]
) -> Iterator[tuple[Cost, list[str], Quality]]:
    """Releases that should beat independent columns, with the grade that each aims at, best first."""
    groups, size = _groups(usable), schema.approximate_rows
    if len(groups) < 2:
        return
    # People ask for rows to add money up, so the first amount is the last column to be dropped.
    amounts = _amounts(usable)
    names = sorted(groups, key=lambda name: name not in amounts[:1])[:_MOST_COLUMNS]
    sizes = [groups[name] for name in names]
    everything = [field.name for field in usable] if len(usable) <= _MOST_COLUMNS else names
    for tier in _tiers(remaining, _MOST_USUAL):
        costs = [_offer(epsilon, remaining) for epsilon in tier]
        if not size:
            yield costs[-1], everything, Quality.UNKNOWN
            return
        if amounts:
            costs = [cost for cost in costs if _keeps_totals(schema, cost, len(names))] or costs[-1:]
        for grade, needed in _NEEDED.items():
            for cost in costs:
                if size >= needed * _noise(schema, cost, sizes):
                    yield cost, everything, grade
        count = len(names) - 1
        while count >= _FEWEST_COLUMNS and size >= _FEWEST_ROWS:
            if size >= _NEEDED[Quality.FAIR] * _noise(schema, costs[-1], sizes[:count]):
                yield costs[-1], names[:count], Quality.FAIR
                # If the method's own forecast disagrees, one column less will not change its mind.
                count = count * 3 // 4
            else:
                count -= 1


def _reaches(plan: Plan, grade: Quality) -> bool:
    return grade is Quality.UNKNOWN or plan.forecast.quality in (grade, Quality.GOOD)


def _rows(schema: Schema, remaining: Cost, usable: Sequence[Field]) -> Plan | None:
    for cost, names, grade in _row_choices(schema, remaining, usable):
        with suppress(Invalid):
            plan = adaptive.plan(schema, cost, {"columns": names})
            if _reaches(plan, grade):
                return plan
    return None


def _tables(schema: Schema, remaining: Cost, usable: Sequence[Field]) -> Plan | None:
    names = list(_groups(usable))[:_MOST_TABLES] or [usable[0].name]
    tiers = _tiers(remaining, 2 * _MOST_USUAL)
    choices = [
        (epsilon, count, grade)
        for tier in tiers
        for grade in _NEEDED
        for count in range(len(names), 0, -1)
        for epsilon in tier
    ]
    # Where nothing is known to work, spend no more than usual, and on one table if the size says so.
    most = 1 if schema.approximate_rows else len(names)
    choices += [(tiers[0][-1], count, Quality.UNKNOWN) for count in range(most, 0, -1)]
    for epsilon, count, grade in choices:
        with suppress(Invalid):
            plan = counts.plan(schema, Cost.parse(epsilon), {"columns": names[:count]})
            tight = plan.margin <= _MOST_MARGIN * (schema.approximate_rows or 0)
            if _reaches(plan, grade) and (tight or grade is not Quality.GOOD):
                return plan
    return None


def _why_rows(schema: Schema, plan: Plan, usable: Sequence[Field]) -> list[Message]:
    values = {"method": adaptive.TITLE, "epsilon": plain(plan.cost.epsilon)}
    if not schema.approximate_rows:
        unit = _noise(schema, plan.cost, list(_groups(plan.columns).values()))
        sentences = [
            Message(
                "If the data has at least %(needed)s rows, choose “%(method)s” at ε %(epsilon)s. If it has "
                "fewer, choose fewer columns, or “%(tables)s”.",
                needed=_about(_NEEDED[Quality.FAIR] * unit),
                tables=counts.TITLE,
                **values,
            )
        ]
    elif plan.forecast.quality is Quality.GOOD:
        sentences = [
            Message(
                "Choose “%(method)s” at ε %(epsilon)s. With about %(size)s rows, that should keep each "
                "column's shape and the main relations between columns.",
                size=f"{schema.approximate_rows:,}",
                **values,
            )
        ]
    else:
        sentences = [
            Message(
                "Choose “%(method)s” at ε %(epsilon)s. With about %(size)s rows, that should keep the broad "
                "shape of the data and its strongest relations, but not small groups.",
                size=f"{schema.approximate_rows:,}",
                **values,
            )
        ]
    if len(plan.columns) < len(usable):
        sentences.append(
            Message(
                "All %(all)s columns are too many for one release, so this keeps the %(kept)s with the "
                "fewest groups. Swap in those that matter most to you, and check the forecast.",
                all=len(usable),
                kept=len(plan.columns),
            )
        )
    if (amounts := _amounts(plan.columns)) and not _keeps_totals(schema, plan.cost, len(plan.columns)):
        sentences.append(_on_totals(schema, amounts))
    if plan.cost.delta:
        sentences.append(
            Message("A δ of one in a billion is included, because it allows less noise for the same ε.")
        )
    return sentences


def _on_totals(schema: Schema, amounts: Sequence[str]) -> Message:
    return Message(
        "Do not rely on this release for totals of %(names)s, least of all by small groups. A question or a "
        "bulletin gives those more exactly, and with intervals.",
        names=_listed(schema, amounts),
    )


def _why_not_rows(schema: Schema, usable: Sequence[Field], remaining: Cost) -> Message:
    groups, size = list(_groups(usable).values()), schema.approximate_rows
    if len(groups) < 2:
        return Message("With at most one column that varies, rows would tell no more than a table of counts.")
    cost = _offer(_tiers(remaining, _MOST_USUAL)[-1][-1], remaining)
    unit = _noise(schema, cost, groups)
    if not size or size >= _NEEDED[Quality.FAIR] * unit:
        return Message("Synthetic rows of use cannot be made from these columns with the ε that remains.")
    values = {
        "size": f"{size:,}",
        "epsilon": plain(cost.epsilon),
        "needed": _about(_NEEDED[Quality.FAIR] * unit),
    }
    if size < _BREAK_EVEN * unit:
        return Message(
            "With about %(size)s rows, even at ε %(epsilon)s, no method is likely to give better rows than "
            "drawing each column on its own. Useful rows would take about %(needed)s.",
            **values,
        )
    return Message(
        "With about %(size)s rows, even at ε %(epsilon)s, synthetic rows would be little better than "
        "drawing each column on its own. Useful rows would take about %(needed)s.",
        **values,
    )


def _why_tables(schema: Schema, plan: Plan, usable: Sequence[Field], remaining: Cost) -> list[Message]:
    sentences = [
        _why_not_rows(schema, usable, remaining),
        Message(
            "Choose “%(method)s” at ε %(epsilon)s, for %(names)s.",
            method=counts.TITLE,
            epsilon=plain(plan.cost.epsilon),
            names=_listed(schema, plan.options["columns"]),
        ),
        *plan.forecast.sentences,
    ]
    if len(plan.options["columns"]) < len(usable):
        sentences.append(Message("Swap in the columns that matter most to you, and check the forecast."))
    if amounts := _amounts(usable):
        sentences.append(_on_totals(schema, amounts))
    if plan.forecast.quality is Quality.POOR:
        sentences.append(
            Message("Even these counts would be mostly noise. It is better not to release them.")
        )
    return sentences


def _price(cost: Cost, remaining: Cost, share: float | None) -> list[Message]:
    values = {"share": percent(float(cost.epsilon / remaining.epsilon)), "left": plain(remaining.epsilon)}
    if share is not None:
        spent = Message("This takes %(share)s of the budget that remains.", share=percent(share))
    elif cost.epsilon > remaining.epsilon / 3:
        spent = Message(
            "This spends %(share)s of the ε %(left)s that remains. That is more than the third that is "
            "usually wise, but this method would not work with less.",
            **values,
        )
    else:
        spent = Message("This spends %(share)s of the ε %(left)s that remains.", **values)
    sentences = [spent, guessing(cost)]
    if cost.epsilon > _MOST_USUAL:
        sentences.insert(
            0, Message("An ε above 1 protects people less than usual, but nothing less would work.")
        )
    return sentences


def _about(size: float) -> str:
    """Rounded up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(size))) - 2, 0)
    return f"{math.ceil(size / step) * step:,}"


def _listed(schema: Schema, names: Sequence[str], most: int = 8) -> str:
    return ", ".join([*map(schema.label, names[:most]), *["…"] * (len(names) > most)])
