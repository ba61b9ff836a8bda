"""The live listings as a file."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.utils import timezone, translation
from django.utils.http import content_disposition_header

from gateway.audit import log
from gateway.errors import Forbidden, Invalid
from gateway.messages import Message
from gateway.web import files, rates
from release.access.listings.models import Listing
from release.data.datasets.permissions import is_known
from release.exits.catalogue import sheet
from release.exits.catalogue.entries import CatalogueEntry, with_budgets
from release.exits.catalogue.search import find
from release.tables.writing import to_csv, to_xlsx

# A large catalogue takes seconds to write, while the caller waits.
EXPORTS_AN_HOUR = 60
MEDIA_TYPES = {
    "xlsx": files.MEDIA_TYPES["xlsx"],
    "csv": files.MEDIA_TYPES["csv"],
    "jsonld": "application/ld+json",
    "ttl": "text/turtle; charset=utf-8",
}


def _outward(entry: CatalogueEntry) -> CatalogueEntry:
    """The file is made to be passed on, so it holds no schema that is on hold, whoever asks for it."""
    return replace(entry, shows_items=not (entry.dataset and entry.dataset.schema_on_hold))


def _write(listed: list[tuple[CatalogueEntry, Listing]], format: str) -> bytes:
    if format in ("xlsx", "csv"):
        return (to_xlsx if format == "xlsx" else to_csv)(sheet.table(listed))
    # Here, so that only a process that writes DCAT pays for loading rdflib.
    from release.exits.catalogue import dcat

    return dcat.write(listed, turtle=format == "ttl")


def export(*, actor: Any, format: str, **filters: Any) -> HttpResponse:
    if not is_known(actor):
        raise Forbidden("not_verified", Message("The catalogue opens once staff have verified your account."))
    if format not in MEDIA_TYPES:
        message = Message("The catalogue is exported as one of: %(formats)s.", formats=", ".join(MEDIA_TYPES))
        raise Invalid("unknown_format", message, field="format")
    too_many = Message("The catalogue can be exported %(limit)s times an hour.", limit=EXPORTS_AN_HOUR)
    key = f"catalogue:{actor.actor_id}"
    rates.take(key, rates.Limit(EXPORTS_AN_HOUR, rates.HOUR, "rate_limited", too_many))
    found = with_budgets(find(actor, **filters))
    listed = [(_outward(entry), entry.listing) for entry in found if entry.listing]
    # The platform knows each class and frequency by its Chinese name.
    with translation.override("zh-hans"):
        content = _write(listed, format)
    log.record(actor, "listing.exported", format=format, listings=len(listed))
    disposition = content_disposition_header(True, f"catalogue-{timezone.localdate()}.{format}")
    return HttpResponse(content, MEDIA_TYPES[format], headers={"Content-Disposition": disposition})
