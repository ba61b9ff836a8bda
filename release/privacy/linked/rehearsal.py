"""A linked release of a data package that one holds, with no ledger."""

from collections.abc import Mapping

from release.privacy.accountant import Accountant
from release.privacy.linked.drawing import Release, draw
from release.privacy.linked.families import with_unit
from release.privacy.linked.layout import Source
from release.privacy.linked.planning import LinkedPlan
from release.tables.packages import Resource


def sources_of(resources: Mapping[str, Resource]) -> dict[str, Source]:
    return {
        name: Source(each.schema, name, each.rows if each.public else None)
        for name, each in resources.items()
    }


def rehearse(resources: Mapping[str, Resource], plan: LinkedPlan) -> Release:
    tables = {node.name: with_unit(resources[node.name].rows, node.schema.unit) for node in plan.tables}
    return draw(tables, plan, Accountant(plan.price))
