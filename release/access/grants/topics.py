"""What chains match on in a request for data, and what the deciders of their levels read of a grant."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Facts, Topic, Traits
from gateway.web.templatetags.portal import amount
from release.access.grants.models import Disclosure, Grant
from release.access.listings.models import Grade, Resource
from release.access.listings.terms import live_listing
from release.data.datasets.models import Dataset
from release.privacy.cost import Cost


def grade_of(resource: Resource) -> str | None:
    """The highest of its own and, for a view, its sources'. None if a source of its rows has no listing."""
    origins: list[Any] = resource.origins if isinstance(resource, Dataset) else [resource]
    listings = {each: live_listing(each) for each in {resource, *origins}}
    if not all(listings[origin] for origin in origins):
        return None
    return max((listing.grade for listing in listings.values() if listing), key=Grade.values.index)


def traits_of(resource: Resource, epsilon: Decimal | None, **more: Any) -> Traits:
    """Confirming a new population or schema means looking at the dataset, which a stand-in may not."""
    origins = resource.origins if isinstance(resource, Dataset) else []
    confirms = any(each.schema_on_hold or not each.population.confirmed_by_id for each in origins)
    return Traits(grade=grade_of(resource), epsilon=epsilon, in_person=confirms, **more)


def of_highest_grade(found: Iterable[Traits]) -> Traits:
    """An unknown grade meets every threshold."""
    return max(found, key=lambda traits: [*Grade.values, None].index(traits.grade))


def grade_in_words(resource: Resource) -> Any:
    return Grade(grade).label if (grade := grade_of(resource)) else ""


def cost_in_words(cost: Cost) -> str:
    return f"ε {amount(cost.epsilon)}, δ {amount(cost.delta)}"


def _traits(grant: Grant) -> Traits:
    return traits_of(grant.resource, grant.budget.epsilon if grant.budget else None, applicant=grant.holder)


def _extent(grant: Grant) -> Facts:
    if grant.kind == Grant.Kind.LOOKUP:
        told = [
            _("Yes or no, exactly, for one subject at a time"),
            *(Disclosure(name).label for name in grant.discloses),
        ]
        return [
            (_("Discloses"), " / ".join(map(str, told))),
            (_("Lookups a minute"), grant.per_minute),
            (_("Lookups a day"), grant.per_day),
            (_("Of those, by certificate number"), grant.certificates_per_day or ""),
        ]
    regions = ", ".join(grant.regions)
    share = cost_in_words(grant.budget.cost) if grant.budget else ""
    return [
        (_("Not differential privacy"), _("Real rows of the people who consent") if grant.is_roster else ""),
        (_("Columns"), ", ".join(grant.column_labels) or _("All of the columns")),
        (_("Region"), f"{grant.region_label}: {regions}" if regions else _("All of the rows")),
        (_("Share of the budget"), share),
    ]


def _terms(grant: Grant) -> Facts:
    return [
        (_("Holder"), grant.holder),
        (_("End department"), grant.end_department_name),
        (_("Data applied for"), grant.resource),
        (_("Data grade"), grade_in_words(grant.resource)),
        (_("Purpose"), grant.purpose),
        (_("Scenario of use"), grant.scenario),
        (_("Scope of use"), grant.use_scope),
        (_("How it is obtained"), grant.get_sharing_method_display()),
        (_("Legal basis"), f"{grant.get_basis_kind_display()} · {grant.basis}"),
        (_("Period of use"), f"{grant.starts_on or _('From approval')} ~ {grant.expires_on}"),
        *_extent(grant),
    ]


GRANTS = Topic(
    name="grant",
    title=_("Applications for grants"),
    kinds=["grant"],
    grades=Grade.choices,
    has_epsilon=True,
    traits=_traits,
    terms=_terms,
)
