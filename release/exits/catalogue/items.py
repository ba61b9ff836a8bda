"""A resource's data items. They come from its schema, never from its rows."""

from dataclasses import dataclass
from datetime import date

from django.db import models
from django.utils.translation import gettext_lazy as _

from gateway import identifiers
from release.access.listings.models import Resource
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.data.registries.reports import FIELD_TITLES
from release.tables.schema import Field, Kind, Role

SUBJECT_TITLES = {identifiers.RESIDENT_ID: _("ID number"), identifiers.USCC: _("Credit code")}


class ItemType(models.TextChoices):
    TEXT = "text", _("Text")
    CATEGORY = "category", _("Category")
    INTEGER = "integer", _("Whole number")
    NUMBER = "number", _("Number")
    DATE = "date", _("Date")
    BOOLEAN = "boolean", _("Yes or no")


@dataclass(frozen=True)
class Item:
    name: str
    title: str
    type: ItemType
    is_identifier: bool = False
    minimum: int | float | date | None = None
    maximum: int | float | date | None = None
    categories: tuple[str, ...] = ()


def _column(field: Field) -> Item:
    kind = ItemType.BOOLEAN if field.kind is Kind.CATEGORY and field.spellings else ItemType(field.kind.value)
    title, identifies = field.title or field.name, field.role is Role.IDENTIFIER
    return Item(field.name, title, kind, identifies, field.minimum, field.maximum, field.categories)


def _lookup_items(registry: CredentialType) -> list[Item]:
    """What a lookup takes, and the most that a grant can let it tell."""
    subject = SUBJECT_TITLES.get(registry.subject_type, _("Subject's code"))
    told = dict.fromkeys(("name", "number", "scope"), ItemType.TEXT)
    told |= dict.fromkeys(("valid_from", "valid_until"), ItemType.DATE)
    return [
        Item("subject", str(subject), ItemType.TEXT, is_identifier=True),
        Item("holds", str(_("Whether the credential is held")), ItemType.BOOLEAN),
        *(Item(name, str(FIELD_TITLES[name]), kind) for name, kind in told.items()),
    ]


def items_of(resource: Resource) -> list[Item]:
    return (
        [*map(_column, resource.schema.fields)] if isinstance(resource, Dataset) else _lookup_items(resource)
    )


def item_names(resource: Resource) -> list[str]:
    """Names and titles, without parsing a schema: a search reads every one in the catalogue."""
    if isinstance(resource, Dataset):
        return [field.get(key, "") for field in resource.descriptor["fields"] for key in ("name", "title")]
    return [item.title for item in _lookup_items(resource)]
