"""A column as the editor holds it, and the schema that the columns make."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from release.tables.amounts import unit_of
from release.tables.headers import UNNAMED
from release.tables.units import Unit


class Use(models.TextChoices):
    SKIP = "skip", _("Do not store")
    CATEGORY = "category", _("Category")
    INTEGER = "integer", _("Whole number")
    NUMBER = "number", _("Number")
    DATE = "date", _("Date")
    RESIDENT_ID = "resident_id", _("Identifier: ID number")
    USCC = "uscc", _("Identifier: credit code")
    NAME = "name", _("Identifier: name")
    PHONE = "phone", _("Identifier: phone")
    EMAIL = "email", _("Identifier: email")
    CODE = "code", _("Identifier: other")


class Source(models.TextChoices):
    TYPED = "typed", _("Typed")
    CODE_LIST = "code_list", _("From a public code list")
    DECLARED = "declared", _("Taken from the rows and declared public")
    DISCOVERED = "discovered", _("Found privately")


ATTRIBUTES = (Use.CATEGORY, Use.INTEGER, Use.NUMBER, Use.DATE)


def heading_of(name: str) -> str:
    """A column that the file does not name goes by its place."""
    return f"第{unnamed[1]}列" if (unnamed := UNNAMED.fullmatch(name)) else name


@dataclass(frozen=True)
class Column:
    name: str
    use: str
    title: str = ""
    quasi: bool = False
    required: bool = False
    # `enum`, or `minimum` and `maximum`. Empty until someone has said where they come from.
    domain: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    # On offer until the steward has seen it: a code list, or the bounds that the heading implies.
    code_list: str = ""
    offers_bounds: bool = False
    # Whatever the steward calls it, its values are never declared public.
    looks_identifying: bool = False
    # Ticked, to take its domain from the rows.
    from_rows: bool = False
    # Part of the primary key.
    key: bool = False
    # The dataset and column that it refers to, as `slug.column`.
    link: str = ""
    decimals: int | None = None
    not_below: str = ""

    @property
    def heading(self) -> str:
        return heading_of(self.name)

    @property
    def label(self) -> str:
        return self.title or self.heading

    @property
    def measure(self) -> Unit | None:
        return unit_of(self.title, self.name)

    @property
    def is_attribute(self) -> bool:
        return self.use in ATTRIBUTES

    @property
    def is_identifier(self) -> bool:
        return self.use != Use.SKIP and not self.is_attribute

    @property
    def shape(self) -> dict[str, Any]:
        """What made-up values keep, as far as its present use allows."""
        return {
            "decimals": self.decimals if self.use == Use.NUMBER else None,
            "notBelow": self.not_below or None if self.is_comparable(self) else None,
        }

    def is_comparable(self, other: "Column") -> bool:
        return any({self.use, other.use} <= uses for uses in ({Use.INTEGER, Use.NUMBER}, {Use.DATE}))

    def with_domain(self, domain: dict[str, Any], source: str) -> Self:
        return replace(self, domain=domain, source=source if domain else "")

    def foreign_key(self) -> dict[str, Any]:
        slug, _dot, column = self.link.partition(".")
        return {"fields": self.name, "reference": {"resource": slug, "fields": column}}

    def entry(self) -> dict[str, Any]:
        """Its entry in a Table Schema's `fields`."""
        entry: dict[str, Any] = {"name": self.name, "title": self.title, "type": "string"}
        if self.is_identifier:
            return entry | {"role": "identifier", "format": "default" if self.use == Use.CODE else self.use}
        return entry | {
            "type": "string" if self.use == Use.CATEGORY else self.use,
            "role": "quasi" if self.quasi else "sensitive",
            "constraints": {"required": self.required, **self.domain},
            **{key: value for key, value in self.shape.items() if value is not None},
        }
