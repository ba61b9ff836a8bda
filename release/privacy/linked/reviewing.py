"""A linked release beside the true rows: each table, each join, and the rows of one parent.

Nothing here is private: it is for the steward and approvers only.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, comparison
from release.privacy.accountant import Accountant
from release.privacy.domain import Ints
from release.privacy.evidence import assess, judge, risk
from release.privacy.linked import drawing, families
from release.privacy.linked.families import UNIT, Rows
from release.privacy.linked.forecast import WORST_FIRST, about
from release.privacy.linked.layout import UNITS, Node
from release.privacy.linked.planning import LinkedPlan
from release.privacy.method import Plan, Quality
from release.privacy.wording import percent
from release.tables.schema import Field, Kind, Role, Schema

Found = Mapping[str, Rows]

_BANDS = {0: "0", 1: "1", 2: "2", 3: "3", 4: "4", 5: "5 ~ 9", 10: "10 ~ 29", 30: "≥ 30"}
# Past these, numbers of children are rough or wrong, and a likeness is another one.
_ROUGH, _WRONG, _UNLIKE = 0.05, 0.25, 0.3
_LEAST_PAIRS = 100


def review(
    true: Mapping[str, pl.DataFrame], released: Mapping[str, pl.DataFrame], plan: LinkedPlan
) -> dict[str, Any]:
    """As JSON. `true` is what `draw` was given."""
    sides = families.gather(plan.nodes, true), _gathered(plan, released)
    tables = [(node, _table(node, sides)) for node in plan.nodes if node.drawn]
    links = [(node, _link(plan, node, sides)) for node in plan.nodes[1:]]
    joins = [(node, _join(plan, node, true, sides)) for node in plan.nodes if not node.counts]

    sentences = [about(node, Message.from_json(report["sentences"][0])) for node, report in tables]
    warnings = [about(node, warning) for node, link in links for warning in _warnings(link)]
    qualities = [Quality(report["quality"]) for _, report in tables]
    qualities += [Quality.of(link["distance"], _ROUGH, _WRONG) for _, link in links]
    rows = [sum(side[node.name].frame.height for node in plan.tables) for side in sides]
    advice, sentence = _verdict(tables, joins, warnings, min(qualities, key=WORST_FIRST.index))
    quality = min([*qualities, Quality.GOOD if advice == "publish" else Quality.FAIR], key=WORST_FIRST.index)
    return comparison.report(quality, [*sentences, *warnings], rows[0]) | {
        "released_rows": rows[1],
        "verdict": {"advice": advice, "sentence": sentence.to_json()},
        "links": [link for _, link in links],
        "tables": [{"table": node.name, "title": node.title} | report for node, report in tables],
        "joins": [{"table": node.name, "title": _path(plan, node)} | report for node, report in joins],
    }


def _gathered(plan: LinkedPlan, released: Mapping[str, pl.DataFrame]) -> Found:
    return families.gather(plan.nodes, families.released_with_units(plan.nodes, released))


def _fields(node: Node) -> list[Field]:
    """With numbers of children in bands, since their bounds are often too loose to bin by."""
    traits = [
        replace(each, name=name, title=each.label) for k in node.lookups for name, each in k.traits.items()
    ]
    return [
        Field(field.name, Kind.CATEGORY, required=True, categories=_bands(field), title=field.title)
        if field in node.counts.values()
        else field
        for field in (*node.drawn, *filter(choosing.has_domain, traits))
    ]


def _bands(count: Field) -> tuple[str, ...]:
    return tuple(label for start, label in _BANDS.items() if start <= int(str(count.maximum)))


def _banded(found: Found, nodes: Sequence[Node]) -> Found:
    def bands(rows: Rows, count: Field) -> pl.Series:
        labels = pl.Series(count.name, _bands(count), pl.Enum(_bands(count)))
        places = np.searchsorted([*_BANDS], rows.frame[count.name].to_numpy(), side="right") - 1
        return labels.gather(np.minimum(places, len(labels) - 1))

    return {
        node.name: replace(
            rows, frame=rows.frame.with_columns(bands(rows, each) for each in node.counts.values())
        )
        for node in nodes
        for rows in [found[node.name]]
    }


def _schema(fields: Sequence[Field], node: Node) -> Schema:
    return Schema((Field(UNIT, Kind.TEXT, Role.IDENTIFIER), *fields), UNIT, node.schema.max_rows)


def _table(node: Node, sides: Sequence[Found]) -> dict[str, Any]:
    fields = _fields(node)
    true, released = (_banded(side, [node])[node.name].frame for side in sides)
    return judge(true, released, fields, _schema(fields, node))


def _above(plan: LinkedPlan, node: Node) -> list[Node]:
    return [*map(plan.node, node.ancestors), node]


def _path(plan: LinkedPlan, node: Node) -> str:
    return " + ".join(each.title for each in _above(plan, node) if each.name != UNITS)


def _join(
    plan: LinkedPlan, node: Node, true: Mapping[str, pl.DataFrame], sides: Sequence[Found]
) -> dict[str, Any]:
    """A table beside its ancestors. That is the most that one row shows, so the attacks are made here."""
    fields = [
        replace(field, name=families.qualified(each, field.name), title=field.label, not_below="")
        for each in _above(plan, node)
        for field in _fields(each)
    ]

    def joined(found: Found) -> pl.DataFrame:
        return families.lineage(plan.nodes, _banded(found, plan.nodes), node.name)

    flat = Plan(_schema(fields, node), plan.cost, tuple(fields), {}, plan.forecast)
    rehearse = partial(_rehearsed, plan, true)
    return assess(
        joined(sides[0]), joined(sides[1]).drop(UNIT), flat, lambda rows: joined(rehearse(rows)).drop(UNIT)
    )


def _rehearsed(plan: LinkedPlan, true: Mapping[str, pl.DataFrame], members: pl.DataFrame) -> Found:
    """The whole method, on the units of `members`. Its rows are measured and dropped."""
    units = true[plan.tables[0].name][UNIT].unique().sort().gather(members[UNIT].unique()).implode()
    some = {name: rows.filter(pl.col(UNIT).is_in(units)) for name, rows in true.items()}
    release = drawing.draw(some, plan, Accountant(plan.price))
    return _gathered(plan, {name: rows for name, (_, rows) in release.tables.items()})


def likeness(cells: pl.Series, parents: Ints) -> float | None:
    """Of siblings paired at random: the correlation of their ranks, or Cohen's κ. None if too few."""
    order = np.lexsort((np.random.default_rng(0).random(len(parents)), parents))
    pairs = np.flatnonzero(np.diff(parents[order]) == 0)
    ranks = cells.rank().fill_null(0).to_numpy()[order]
    first, second = ranks[pairs], ranks[pairs + 1]
    if len(pairs) < _LEAST_PAIRS or not (np.ptp(first) and np.ptp(second)):
        return None
    if cells.dtype.is_numeric() or cells.dtype == pl.Date:
        return round(float(np.corrcoef(first, second)[0, 1]), 3)
    chance = ((np.unique(first, return_counts=True)[1] / len(first)) ** 2).sum()
    return round(float(((first == second).mean() - chance) / (1 - chance)), 3)


def _link(plan: LinkedPlan, node: Node, sides: Sequence[Found]) -> dict[str, Any]:
    parent = plan.node(str(node.parent))
    counts = [side[parent.name].frame[parent.counts[node.name].name].to_numpy() for side in sides]
    # Past 10, counts within a third of each other are taken as one, or chance alone would part them.
    cells = [
        np.where(each < 10, each, 2 + np.log(np.maximum(each, 1)) // 0.28).astype(np.int64) for each in counts
    ]
    true, released = (np.bincount(each, minlength=80) / max(len(each), 1) for each in cells)

    def both(figure: Any) -> dict[str, Any]:
        return dict(
            zip(("true", "released"), (figure(each) if len(each) else 0 for each in counts), strict=True)
        )

    alike: list[list[Any]] = [
        [
            field.label,
            *(likeness(side[node.name].frame[field.name], side[node.name].parents) for side in sides),
        ]
        for field in node.drawn
    ]
    return {
        "table": node.name,
        "title": node.title,
        "parent": parent.title,
        "distance": round(float(abs(true - released).sum() / 2), 6),
        "mean": both(lambda each: round(float(each.mean()), 2)),
        "childless": both(lambda each: round(float((each == 0).mean()), 4)),
        "most": both(lambda each: int(each.max())),
        "likeness": [
            {"column": title, "true": before, "released": after, "off": abs(before - after) > _UNLIKE}
            for title, before, after in alike
            if before is not None and after is not None
        ],
    }


def _warnings(link: dict[str, Any]) -> list[Message]:
    warnings = []
    if link["distance"] > _ROUGH:
        warnings.append(
            Message(
                "About %(distance)s of the parents would need another number of rows to match the truth.",
                distance=percent(link["distance"]),
            )
        )
    if unlike := [each["column"] for each in link["likeness"] if each["off"]]:
        warnings.append(
            Message(
                "Rows of one parent are not as alike as the true ones in: %(names)s.", names=", ".join(unlike)
            )
        )
    return warnings


def _verdict(
    tables: Sequence[tuple[Node, dict[str, Any]]],
    joins: Sequence[tuple[Node, dict[str, Any]]],
    warnings: Sequence[Message],
    quality: Quality,
) -> tuple[str, Message]:
    """A leak or a bad table spoils the release. A bad join leaves the tables of use."""
    risks = {report["risk"] for _, report in joins}
    if "high" in risks:
        return "reject", risk.LEAKS
    faults = [
        about(node, Message.from_json((report["faults"] or report["sentences"])[0]))
        for node, report in tables
        if report["quality"] == quality and (report["faults"] or quality is not Quality.GOOD)
    ]
    faults += warnings
    if quality in (Quality.POOR, Quality.UNKNOWN):
        return "reject", Message("Do not publish: its figures would mislead. %(fault)s", fault=faults[0])
    if "elevated" in risks:
        return "caution", risk.MAY_LEAK
    if faults:
        return "caution", Message("Publish only with a warning. %(fault)s", fault=faults[0])
    for _, report in joins:
        if report["quality"] != Quality.GOOD:
            return "caution", Message(
                "Each table is close to the true one, but figures from their join are rough."
            )
    verdict = min((report["verdict"] for _, report in joins), key=lambda each: each["advice"] == "publish")
    return verdict["advice"], Message.from_json(verdict["sentence"])
