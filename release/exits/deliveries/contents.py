"""What a delivery's front table should hold now: just what the gateway itself would serve."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import polars as pl
from django.conf import settings
from django.urls import reverse

from gateway.crypto import sm3
from gateway.errors import Conflict, Refusal
from gateway.messages import Message
from release.access.listings.terms import check_shared
from release.data import stored_tables
from release.data.datasets.models import Dataset
from release.exits.deliveries.layout import TYPES, Layout
from release.exits.deliveries.models import FrontDelivery
from release.exits.exact import serving
from release.exits.exact.models import Ground
from release.exits.exact.permissions import declaration_in_force
from release.exits.publications import parts
from release.exits.publications.models import Publication, State
from release.exits.series.actions import latest_edition


@dataclass(frozen=True)
class Content:
    # It changes whenever the rows may have, and is known without reading them.
    mark: str = ""
    # The page that has its label.
    url: str = ""
    rows: Callable[[], pl.DataFrame] = pl.DataFrame
    key: tuple[str, ...] = ()

    def in_layout(self, layout: Layout) -> tuple[pl.DataFrame, list[int]]:
        """The approved columns and no others, named by their places; and the places of the key."""
        rows, cells = self.rows(), {}
        for place, column in enumerate(layout.columns):
            found = rows.get_column(column.name, default=pl.repeat(None, rows.height, eager=True))
            if found.count() and not column.takes(found.dtype):
                message = Message(
                    "Column “%(name)s” now holds another kind of value, so the rows there are withdrawn. "
                    "End this delivery, and ask for one to a new table.",
                    name=column.name,
                )
                raise Conflict("columns_changed", message)
            cells[str(place)] = found.cast(TYPES[column.kind])
        names = [column.name for column in layout.columns]
        return pl.DataFrame(cells), [*map(names.index, self.key)] if {*self.key} <= {*names} else []


NOTHING = Content()


def _of_publication(publication: Publication) -> Content:
    if publication.is_extract:
        raise Conflict(
            "not_deliverable", Message("An extract of real rows goes only to its named recipient.")
        )
    if publication.state != State.PUBLISHED or publication.draw is None:
        raise Conflict("not_published", Message("Only what is published can be delivered."))
    if parts.of(publication.draw):
        message = Message(
            "Linked tables leave together, as a package or a workbook. A delivery fills one table."
        )
        raise Conflict("not_deliverable", message)
    for dataset in publication.datasets:
        check_shared(dataset)
    url = settings.PUBLIC_URL + reverse("publication", args=[publication.id])
    rows = partial(stored_tables.get, publication.draw.rows)
    return Content(f"publication:{publication.id}", url, rows)


def _of_list(dataset: Dataset) -> Content:
    declaration = declaration_in_force(dataset)
    if declaration.ground != Ground.PUBLIC:
        raise Conflict(
            "not_deliverable", Message("Only data that are declared public can be delivered exactly.")
        )
    check_shared(dataset)
    version = declaration.version
    # A subject's deletion gives a version new files.
    mark = f"declaration:{declaration.id}:{sm3.hex_digest(version.snapshot + version.identities)[:32]}"
    url = settings.PUBLIC_URL + reverse("declaration", args=[declaration.id])
    rows = partial(serving.as_served, declaration, declaration.columns)
    return Content(mark, url, rows, version.schema.primary_key)


def served(delivery: FrontDelivery) -> Content:
    """Raises the reason why there is none."""
    if delivery.series:
        return _of_publication(latest_edition(delivery.series))
    return _of_publication(delivery.publication) if delivery.publication else _of_list(delivery.dataset)


def wanted(delivery: FrontDelivery) -> Content:
    if delivery.state == FrontDelivery.State.ACTIVE:
        with suppress(Refusal):
            return served(delivery)
    return NOTHING
