"""A dataset's page, which shows what each exit offers of it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.web.access import LOGGED_IN, admit
from release.access.budgets.statements import check_may_read
from release.access.grants.permissions import authority_over
from release.access.listings.terms import check_shared
from release.data.datasets import actions, overlaps, sizes
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import (
    dataset_named,
    is_steward_of,
    is_trusted_with,
    may_see_schema,
    visible_datasets,
)
from release.exits.catalogue.items import items_of
from release.exits.publications.permissions import visible_publications


def _links(user: User, found: Dataset) -> list[dict[str, Any]]:
    """Its own, then those that lead to it."""
    visible = visible_datasets(user)
    linked = [found, *visible.filter(descriptor__has_key="foreignKeys").exclude(id=found.id)]
    parents = {
        each.slug: each for each in visible.filter(slug__in=[link.table for link in found.schema.links])
    }
    return [
        {
            "child": child,
            "columns": [*map(child.schema.label, link.columns)],
            "parent": parent,
            "references": [*map(parent.schema.label, link.references)],
            "inherits": link.inherits,
        }
        for child in linked
        for link in child.schema.links
        if (parent := found if link.table == found.slug else parents.get(link.table))
        and found in (child, parent)
        and may_see_schema(user, child)
    ]


@admit(LOGGED_IN)
def dataset(request: UserRequest, slug: str) -> HttpResponse:
    user = request.user
    found = dataset_named(user, slug)
    context: dict[str, Any] = {
        "dataset": found,
        "is_steward": is_steward_of(user, found),
        "shows_schema": may_see_schema(user, found),
        "shows_spending": passes(check_may_read, user, found),
        "is_shared": passes(check_shared, found),
        "may_request": passes(authority_over, user, found),
        "publications": visible_publications(user).filter(version__dataset=found)[:10],
        "siblings": visible_datasets(user).filter(population__in=found.populations).exclude(id=found.id),
        "may_remove": passes(actions.check_may_remove, user, found),
        "links": _links(user, found),
        "primary_key": [*map(found.schema.label, found.schema.primary_key)],
        "unit": found.schema.unit and found.schema.label(found.schema.unit),
    }
    if is_trusted_with(user, found):
        waiting = found.versions.filter(state=Version.State.PREVIEW)
        context |= {
            "is_trusted": True,
            "is_outgrown": found.current and sizes.is_outgrown(found.current),
            "versions": found.versions.all()[:10],
            "held": [version for version in waiting if version.is_held],
            "overlaps": overlaps.last_found(found.current, found) if found.current else [],
        }
    if found.schema.is_list:
        return render(request, "catalogue/list.html", context | {"items": items_of(found)})
    return render(request, "catalogue/dataset.html", context)
