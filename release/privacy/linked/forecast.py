"""What a linked release will be good for, from public facts alone."""

from collections.abc import Mapping, Sequence

from gateway.messages import Message
from release.privacy.accountant import Price
from release.privacy.linked.layout import UNITS, Node
from release.privacy.method import Forecast, Plan, Quality

WORST_FIRST = (Quality.POOR, Quality.UNKNOWN, Quality.FAIR, Quality.GOOD)
# Units needed, in deviations of the noise if a link's whole price bought one table, for each column.
_FAIR, _GOOD = 25, 120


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
