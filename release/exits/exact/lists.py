"""The columns of public lists, as code lists for the schema editor."""

import polars as pl
from django.db.models import F

from gateway.errors import passes
from release.access.listings.terms import check_shared
from release.data.drafts.code_lists import CodeList
from release.exits.exact import serving
from release.exits.exact.models import Declaration
from release.tables.limits import MAX_CATEGORIES


def code_lists() -> dict[str, CodeList]:
    """Only those that name their list's rows, nearly one each, such as the universities."""
    found = {}
    current = Declaration.objects.filter(
        state=Declaration.State.ACTIVE, version__dataset__current=F("version")
    )
    for declaration in current.filter(version__dataset__descriptor__privacy__list=True):
        dataset = declaration.dataset
        if not passes(check_shared, dataset) or declaration.version.report["rows"] > MAX_CATEGORIES:
            continue
        for cells in serving.as_served(declaration, declaration.columns).select(pl.col(pl.String)):
            if 2 * len(names := serving.categories_in(cells)) > len(cells):
                title = f"{dataset.title} · {dataset.schema.label(cells.name)}"
                found[f"{dataset.slug}.{cells.name}"] = CodeList(title, names)
    return found
