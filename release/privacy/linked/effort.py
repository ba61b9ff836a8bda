"""The time and memory that a linked release takes with its evidence, from its plan and numbers of rows."""

from collections.abc import Mapping

from release.privacy import adaptive, effort
from release.privacy.evidence.risk import MAX_REHEARSED_ROWS
from release.privacy.linked import dealing, measuring
from release.privacy.linked.layout import UNITS
from release.privacy.linked.planning import LinkedPlan

# One relation in one sweep: whatever the rows, and for each of them.
_SWEEP, _SWEEP_ROW = 2e-4, 6e-8


def _dealing(plan: LinkedPlan, rows: Mapping[str, float]) -> float:
    width, seconds = sum(len(node.features) for node in plan.nodes), 0.0
    for (name, keys), price in plan.deals.items():
        own, size = len(plan.node(name).features), rows[name]
        relations = measuring.crosses_for(price, size, own * (width if keys else width - own))
        relations += 0 if keys else 2 * min(own, measuring.MOST_LIKENESSES)
        seconds += dealing.sweeps_for(size) * (relations + 2) * (_SWEEP + _SWEEP_ROW * size)
    return seconds


def seconds(plan: LinkedPlan, rows: Mapping[str, float]) -> float:
    """`rows` are by private table. Each table with no children has a rehearsal of the whole for its join."""
    rows = {UNITS: rows[plan.tables[0].name], **rows}
    leaves = [node for node in plan.nodes if not node.counts]
    parts = (min(0.5, MAX_REHEARSED_ROWS / max(rows[node.name], 1)) for node in leaves)
    runs = [rows, *({name: size * part for name, size in rows.items()} for part in parts)]
    return (
        sum(
            effort.run_seconds(adaptive.NAME, model, run[name])
            for (name, _), model in plan.models.items()
            for run in runs
        )
        + sum(_dealing(plan, run) for run in runs)
        + sum(effort.reading_seconds(node.schema, 3 * rows[node.name]) for node in plan.tables)
        + sum(effort.evidence_seconds(len(node.features) + 1, rows[node.name]) for node in plan.nodes)
        + sum(
            effort.evidence_seconds(sum(len(n.features) for n in plan.nodes), rows[node.name])
            for node in leaves
        )
    )


def bytes_per_row(plan: LinkedPlan) -> int:
    """Of the largest table, which is held with its ancestors' columns, and tallied by family."""
    return 400 + 40 * sum(len(node.features) + 1 for node in plan.nodes)
