"""Whether what an application asks for makes sense. Only public facts decide it."""

from collections.abc import Collection, Sequence
from decimal import Decimal, InvalidOperation

from django.conf import settings
from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden, Invalid
from gateway.messages import Message
from gateway.web.templatetags.portal import amount
from release.access.grants.models import Disclosure, Grant
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import may_see_schema
from release.ledger.actions import SHARE_TOO_LARGE
from release.privacy.cost import Cost
from release.tables.schema import Field, Kind

DEFAULT_PER_MINUTE, DEFAULT_PER_DAY, MAX_RATE = 120, 10_000, 100_000_000
DEFAULT_CERTIFICATES = 200

# The terms that an applicant states, and may amend, by the kind of grant.
COMMON = (
    *("purpose", "basis_kind", "basis", "scenario", "use_scope", "sharing_method", "head_agreed"),
    *("starts_on", "expires_on", "platform_number", "end_department_name"),
)
OF_LOOKUPS = ("discloses", "per_minute", "per_day", "certificates_per_day")
OF_SHARES = ("columns", "region_column", "regions", "epsilon", "delta")
AMENDABLE: dict[str, tuple[str, ...]] = {
    Grant.Kind.LOOKUP: COMMON + OF_LOOKUPS,
    Grant.Kind.SHARE: COMMON + OF_SHARES,
    # A roster always rests on consent.
    Grant.Kind.ROSTER: (*(name for name in COMMON if name != "basis_kind"), "columns"),
}


def check_known(sent: Collection[str], known: Collection[str]) -> None:
    for name in sent:
        if name not in known:
            raise Invalid(
                "invalid", Message("This kind of grant has no such term. Leave it out."), field=name
            )


def _is_zero(typed: object) -> bool:
    try:
        return Decimal(str(typed)).is_zero()
    except InvalidOperation:
        return False


def parse_share(epsilon: object, delta: object = 0) -> Cost:
    """Unlike a price, a share may be nothing. It then reaches only what is free."""
    if not _is_zero(epsilon):
        return Cost.parse(epsilon, delta)
    if not _is_zero(delta):
        raise Invalid("invalid_delta", Message("A share with no ε has no δ either."), field="delta")
    return Cost(Decimal(0))


def check_share(dataset: Dataset, share: Cost) -> None:
    for name in ("epsilon", "delta"):
        if getattr(share, name) > (most := min(getattr(budget, name) for budget in dataset.budgets)):
            message = Message(
                "A share cannot exceed the dataset's budget. Ask for %(most)s or less.", most=amount(most)
            )
            raise Invalid(SHARE_TOO_LARGE, message, field=name)


def region_fields(dataset: Dataset) -> list[Field]:
    return [field for field in dataset.schema.attributes if field.kind is Kind.CATEGORY]


def settle(actor: User | Partner, grant: Grant) -> None:
    """Refuses terms that cannot hold, and gives each list one spelling."""
    _check_period(grant)
    if grant.end_department_name and not grant.end_department:
        message = Message("Only an application that an exchange platform relays has an end department.")
        raise Invalid("invalid", message, field="end_department_name")
    grant.discloses = sorted(set(grant.discloses))
    asked = grant.certificates_per_day or DEFAULT_CERTIFICATES
    grant.certificates_per_day = (
        min(asked, grant.per_day) if Disclosure.BY_CERTIFICATE in grant.discloses else 0
    )
    if grant.dataset and (grant.columns or grant.region_column or grant.regions):
        # Otherwise the refusals below would tell what is in a schema that nobody has released.
        if not may_see_schema(actor, grant.dataset):
            message = Message("The columns are shown once an approver has confirmed them.")
            raise Forbidden("schema_on_hold", message, field="columns")
        grant.columns = [_name_of(grant.dataset, typed) for typed in grant.columns]
        grant.region_column = grant.region_column and _name_of(grant.dataset, grant.region_column)
        _settle_columns(grant, grant.dataset)
        _settle_region(grant, grant.dataset)


def _name_of(dataset: Dataset, typed: str) -> str:
    """A column may be given by its title."""
    field = dataset.schema.find(typed)
    return field.name if field else typed


def _check_period(grant: Grant) -> None:
    today = timezone.localdate()
    latest = today + settings.LONGEST_GRANT
    if not today <= grant.expires_on <= latest:
        message = Message("A grant ends between today and %(latest)s.", latest=latest.isoformat())
        raise Invalid("invalid_expiry", message, field="expires_on")
    if grant.starts_on and not today <= grant.starts_on <= grant.expires_on:
        message = Message("A grant starts between today and its last day.")
        raise Invalid("invalid_start", message, field="starts_on")


def _first_unknown(asked: Sequence[str], declared: Sequence[str]) -> str | None:
    known = set(declared)
    return next((name for name in asked if name not in known), None)


def _in_order(asked: Sequence[str], declared: Sequence[str]) -> list[str]:
    wanted = set(asked)
    return [name for name in declared if name in wanted]


def _settle_columns(grant: Grant, dataset: Dataset) -> None:
    """Only a roster asks for identifiers. A request for all columns keeps those that a revision listed."""
    had = Grant.objects.filter(id=grant.id).values_list("columns", flat=True).first() or []
    schema = dataset.schema
    names = [f.name for f in schema.fields if grant.is_roster or f in schema.attributes or f.name in had]
    if (unknown := _first_unknown(grant.columns, names)) is not None:
        message = Message("The dataset has no column “%(name)s” that this grant could cover.", name=unknown)
        raise Invalid("unknown_column", message, field="columns")
    grant.columns = _in_order(grant.columns, names)


def _settle_region(grant: Grant, dataset: Dataset) -> None:
    if not (grant.region_column or grant.regions):
        return
    field = next((field for field in region_fields(dataset) if field.name == grant.region_column), None)
    if field is None:
        message = Message("A region needs one of the dataset's category columns.")
        raise Invalid("invalid_region", message, field="region_column")
    if not grant.regions:
        raise Invalid("invalid_region", Message("Name at least one region."), field="regions")
    if (unknown := _first_unknown(grant.regions, field.categories)) is not None:
        message = Message(
            "“%(value)s” is not a declared value of %(column)s.", value=unknown, column=field.label
        )
        raise Invalid("invalid_region", message, field="regions")
    grant.regions = _in_order(grant.regions, field.categories)
