"""A grant's columns and region. A request outside them is refused, never narrowed unasked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from release.access.grants.models import Grant
from release.access.grants.permissions import authority_over, grants_on
from release.data.datasets.models import Dataset
from release.privacy.accounting import Spend
from release.tables.schema import Schema


@dataclass(frozen=True)
class Use:
    """What a query or release reads: its columns, and its filter in the one spelling."""

    columns: Iterable[str]
    where: Mapping[str, Any]


def _labels(grant: Grant, names: Iterable[str]) -> str:
    return ", ".join(map(grant.dataset.schema.label, names))  # type: ignore[union-attr]


def _outside(grant: Grant, use: Use) -> list[str]:
    beyond = {*use.columns, *use.where} - {*grant.columns, grant.region_column}
    return sorted(beyond) if grant.columns else []


def _in_region(grant: Grant, use: Use) -> bool:
    asked = use.where.get(grant.region_column)
    return not grant.region_column or set(asked if isinstance(asked, list) else [asked]) <= {*grant.regions}


def _check(grant: Grant, uses: list[Use]) -> None:
    for use in uses:
        if outside := _outside(grant, use):
            message = Message(
                "Your grant does not cover %(names)s. It covers %(covered)s.",
                names=_labels(grant, outside),
                covered=_labels(grant, grant.columns),
            )
            raise Forbidden("outside_grant", message)
        if not _in_region(grant, use):
            message = Message(
                "Your grant covers only rows whose “%(name)s” is one of: %(regions)s. Add that filter.",
                name=_labels(grant, [grant.region_column]),
                regions=", ".join(grant.regions),
            )
            raise Forbidden("outside_grant", message)


def covers(grant: Grant, uses: list[Use]) -> bool:
    return all(_in_region(grant, use) and not _outside(grant, use) for use in uses)


def check_covered(held: list[Grant], uses: list[Use]) -> None:
    """`held` is what `grants_on` gives. One of them must cover all of `uses`."""
    if not held or any(covers(grant, uses) for grant in held):
        return
    # The one that lacks only its filter, if there is one, gives the advice that is easiest to follow.
    near = [each for each in held if not any(_outside(each, use) for use in uses)]
    if len(held) > 1 and not near:
        message = Message(
            "No one grant of yours covers all these columns. Keep to those of one: %(covered)s.",
            covered=" / ".join(dict.fromkeys(_labels(each, each.columns) for each in held)),
        )
        raise Forbidden("outside_grant", message)
    _check((near or held)[0], uses)


def grant_for(
    holder: User | Partner, dataset: Dataset, uses: list[Use], spend: Spend | None = None
) -> Grant | None:
    """As `authority_over`, but one grant must cover all of `uses`."""
    grant = authority_over(holder, dataset, spend, fits=lambda grant: covers(grant, uses))
    if grant and not covers(grant, uses):
        check_covered(grants_on(holder, dataset), uses)
    return grant


@dataclass(frozen=True)
class Offer:
    """What a form offers. `grants` is empty for the steward."""

    schema: Schema
    grants: list[Grant]

    @property
    def start(self) -> Grant | None:
        """The grant whose region is filled in, unless some grant covers all rows."""
        return self.grants[0] if self.grants and all(grant.region_column for grant in self.grants) else None


def offered(holder: User | Partner, dataset: Dataset) -> Offer:
    """The columns of all their grants. Each question must still keep within one."""
    grants = grants_on(holder, dataset)
    return Offer(narrowed(dataset.schema, grants), grants)


def narrowed(schema: Schema, grants: list[Grant]) -> Schema:
    if not (grants and all(grant.columns for grant in grants)):
        return schema
    covered = {schema.unit, *(name for grant in grants for name in (*grant.columns, grant.region_column))}
    return replace(schema, fields=tuple(f for f in schema.fields if f.name in covered), impossible=())


def _of_all_columns(dataset: Dataset) -> QuerySet[Grant]:
    return Grant.objects.filter(dataset=dataset, kind=Grant.Kind.SHARE, columns=[])


def lock_grants_of_all_columns(dataset: Dataset, **_: object) -> None:
    """Before the dataset, as whoever approves one does."""
    list(_of_all_columns(dataset).select_for_update(no_key=True).order_by("id").values_list("id"))


def keep_to_known_columns(dataset: Dataset, before: Schema, **_: object) -> None:
    """A grant of all the columns, or a request for one, is of those that there were."""
    # Identifiers count, old and new, since a declaration can serve them.
    known = [field.name for field in before.fields]
    _of_all_columns(dataset).update(columns=known)
