"""The job that draws linked tables. The workflow of publications stores one result and delivers it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from gateway.jobs.actions import Progress
from release.data import stored_tables
from release.data.datasets.snapshots import read_linked
from release.exits.linked import quotes, sources
from release.exits.publications import drawing, parts
from release.exits.publications.models import Draw, Publication
from release.exits.queries import bills
from release.ledger.models import Charge
from release.privacy import linked
from release.privacy.accountant import Accountant
from release.privacy.evidence import minimum_size
from release.privacy.linked import reviewing
from release.privacy.linked.families import UNIT
from release.privacy.method import Size
from release.privacy.rows import limit
from release.tables.progress import stage

Tables = Mapping[str, pl.DataFrame]


def _true(charge: Charge, plan: linked.LinkedPlan) -> dict[str, pl.DataFrame]:
    tables = {}
    for version, (rows, units) in read_linked(charge).items():
        node = plan.node(version.dataset.slug)
        tables[node.name] = sources.with_public_keys(linked.with_unit(rows, node.schema.unit, units), node)
    return tables


def _limited(true: Tables, plan: linked.LinkedPlan) -> Tables:
    """Or one person with very many rows could make the job overrun."""
    return {name: limit(rows, UNIT, plan.node(name).schema.max_rows) for name, rows in true.items()}


def _evidence(
    draw: Draw, true: Tables, plan: linked.LinkedPlan, covered: Mapping[str, float]
) -> dict[str, Any]:
    size = Size(**draw.size or {})
    if minimum_size.looks_too_small(size, plan) or minimum_size.is_too_small(true[plan.tables[0].name], plan):
        return minimum_size.withheld()
    stored = stored_tables.get(draw.rows)
    released = {node.name: parts.unpacked(stored, draw, node.name) for node in plan.tables}
    kept = true if all(rows.height <= covered[name] for name, rows in true.items()) else _limited(true, plan)
    heights = (sum(rows.height for rows in side.values()) for side in (kept, true))
    return drawing.noting_limit(reviewing.review(kept, released, plan), *heights)


def _work(draw: Draw, publication: Publication, progress: Progress) -> None:
    charge, versions = Charge.objects.get(draw=draw), publication.versions
    public = sources.as_read(sources.public_tables(publication.holder, versions), publication.reads)
    plan = quotes.planned(versions, public, charge.cost, publication.options)
    true = _true(charge, plan)
    if not draw.rows:
        release = linked.draw(
            _limited(true, plan), quotes.with_room(plan), Accountant.of(charge.spend), stage(progress, 0, 0.6)
        )
        rows = parts.packed({name: table for name, (_, table) in release.tables.items()})
        notes = (*release.notes, *bills.notes_on(versions, None))
        result = parts.Parts(rows, facts=release.facts, notes=notes, size=release.size, tables=release.tables)
        draw = drawing.store(draw, publication, result)
    covered = quotes.covered_rows(versions)
    drawing.finish(draw, publication, lambda: _evidence(draw, true, replace(plan, most_rows=None), covered))


DRAW = drawing.job(quotes.LinkedQuote.JOB, _work)
