"""Declared data as a public table for SQL."""

from functools import partial

import polars as pl

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Conflict, Forbidden
from release.data.datasets.models import Dataset
from release.exits.exact import serving
from release.exits.exact.permissions import Access, access_to
from release.exits.queries.tables import Opened


def _rows(access: Access) -> pl.DataFrame:
    return access.narrow(serving.as_served(access.declaration, access.columns))


def of(access: Access) -> Opened:
    cut = [[grant.region_column, grant.regions] for grant in access.grants] if access.regions else []
    return Opened(
        access.declaration.version,
        access.columns,
        sorted(cut),
        rows=partial(_rows, access),
        notes=partial(serving.notes, access),
        count=partial(serving.count_against, access),
        record=partial(serving.record, access, "exact.answered"),
    )


def opened(actor: User | Partner, dataset: Dataset) -> Opened | None:
    try:
        return of(access_to(actor, dataset))
    except (Conflict, Forbidden):
        return None
