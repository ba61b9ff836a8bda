"""What a linked release will be good for, from public facts alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from gateway.messages import Message
from release.privacy.accountant import Price
from release.privacy.linked.layout import UNITS, Node
from release.privacy.method import Forecast, Plan, Quality
from release.privacy.synthetic.forecast import AMOUNT_CLAIM, rivals

WORST_FIRST = (Quality.POOR, Quality.UNKNOWN, Quality.FAIR, Quality.GOOD)
# Units needed, in deviations of the noise if a link's whole price bought one table, for each column.
_FAIR, _GOOD = 25, 120
# A usual radius, in a unit's mean amount, and the part of an amount's budget that its categories get.
_RADIUS, _BY_CATEGORY = 10, 0.45
# A category's sum shows if it is this many deviations of the noise.
_CLEAR = 4
# The least share of a total that shows, for each grade.
_FAIR_SUM, _GOOD_SUM = 0.15, 0.02


def about(node: Node, sentence: Message) -> Message:
    return Message("Table “%(table)s”: %(cause)s", table=node.title, cause=sentence)


def forecast(
    nodes: Sequence[Node], models: Mapping[tuple[str, str], Plan], deals: Mapping[tuple[str, str], Price]
) -> Forecast:
    qualities, sentences = [], []
    for node in nodes:
        if node.name != UNITS and (model := models.get((node.name, ""))):
            qualities.append(model.forecast.quality)
            # Whether δ helps is a matter for the whole release.
            said = [each for each in model.forecast.sentences if "δ" not in each.template]
            sentences += [about(node, each) for each in said]
            grades, said = on_sums(node, models, nodes[0].schema.approximate_rows)
            qualities += grades
            sentences += said
        sentences += [
            about(
                node,
                Message(
                    "“%(name)s” will hold real keys of the public table. Only the common ones will have the "
                    "right shares.",
                    name=lookup.field.label,
                ),
            )
            for lookup in node.lookups
            if lookup.apart
        ]
        if (units := nodes[0].schema.approximate_rows) and (price := deals.get((node.name, ""))):
            signal = units / price.deviation() / len(node.drawn) ** (0.5 if price.concentrated else 1)
            qualities.append(Quality.GOOD if signal >= _GOOD else Quality.FAIR)
            sentences.append(about(node, _on_links(signal)))
        sentences += left_out(node)
    return Forecast(min(qualities, key=WORST_FIRST.index, default=Quality.UNKNOWN), tuple(sentences))


def on_sums(
    node: Node, models: Mapping[tuple[str, str], Plan], units: int | None
) -> tuple[list[Quality], list[Message]]:
    """A grade and a sentence for its amounts by its categories, if it has both."""
    if not (node.amounts and node.categories and units):
        return [], []
    share = _BY_CATEGORY * AMOUNT_CLAIM / (AMOUNT_CLAIM * len(node.amounts) + rivals(len(node.together)))
    # A radius bounds a whole unit, however many rows it has.
    price = replace(models[node.name, ""].price, rows=1).part(Fraction(share / len(node.categories)))
    least = _CLEAR * _RADIUS * price.deviation() / min(units, node.schema.approximate_rows or units)
    names = ", ".join(field.label for field in node.amounts[:3]) + (", …" if node.amounts[3:] else "")
    if least > 0.5:
        sentence = Message(
            "If a few rows hold much of %(names)s, sums and means by category will be of no use.", names=names
        )
    else:
        sentence = Message(
            "If a few rows hold much of %(names)s, a category's sum will show only if it is over about "
            "%(percent)s%% of the total. A rare category's mean is pulled toward that of all rows, and may "
            "be half the truth or less.",
            names=names,
            percent=math.ceil(100 * least),
        )
    return [Quality.of(least, _GOOD_SUM, _FAIR_SUM)], [about(node, sentence)]


def _on_links(signal: float) -> Message:
    if signal >= _GOOD:
        return Message(
            "The main relations with the table above will be kept, and so will the likeness of rows that "
            "belong together. Their order in time will not."
        )
    if signal >= _FAIR:
        return Message(
            "Only the strongest relations with the table above will be kept, and only a strong likeness of "
            "rows that belong together."
        )
    return Message("Its keys will join, but which rows belong together will be little better than chance.")


def left_out(node: Node) -> list[Message]:
    return [
        about(
            node,
            Message(
                "Its link by “%(name)s” to “%(table)s” is not kept.",
                name=", ".join(map(node.schema.label, link.columns)),
                table=link.table,
            ),
        )
        for link in node.schema.links
        if link not in node.links
    ]
