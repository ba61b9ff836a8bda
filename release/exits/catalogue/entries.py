"""The catalogue as one reader sees it: each resource, with its live listing if it has one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet, prefetch_related_objects
from django.urls import reverse
from django.utils.translation import gettext as _

from gateway.errors import passes
from gateway.web.templatetags.portal import amount
from release.access.listings.models import Listing, Resource, ResourceKind, SharingClass
from release.access.listings.permissions import visible_registries
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import may_see_schema, visible_datasets
from release.data.registries.models import CredentialType
from release.exits.catalogue.items import Item, items_of
from release.exits.exact.models import Declaration, Ground
from release.exits.rosters.permissions import check_names_people


@dataclass(frozen=True)
class CatalogueEntry:
    resource: Resource
    listing: Listing | None
    shows_items: bool
    # The listing of a view's source that is not shared, which overrides the view's own.
    unshared_source: Listing | None = None
    # The one in force, if any of its columns are served exactly.
    declaration: Declaration | None = None

    @property
    def dataset(self) -> Dataset | None:
        return self.resource if isinstance(self.resource, Dataset) else None

    @property
    def registry(self) -> CredentialType | None:
        return self.resource if isinstance(self.resource, CredentialType) else None

    @property
    def kind(self) -> ResourceKind:
        return ResourceKind.DATASET if self.dataset else ResourceKind.REGISTRY

    @property
    def slug(self) -> str:
        return self.resource.slug

    @property
    def url(self) -> str:
        return reverse("entry", args=[self.kind, self.slug])

    @property
    def name(self) -> str:
        return self.listing.name if self.listing else str(self.resource)

    @property
    def abstract(self) -> str:
        if self.listing:
            return self.listing.abstract
        return self.dataset.description if self.dataset else ""

    @property
    def sharing_class(self) -> SharingClass:
        ruling = self.unshared_source or self.listing
        return SharingClass(ruling.sharing_class) if ruling else SharingClass.CONDITIONAL

    @property
    def is_shared(self) -> bool:
        return self.sharing_class != SharingClass.NOT_SHARED

    @property
    def is_list(self) -> bool:
        return bool(self.dataset and self.dataset.schema.is_list)

    @cached_property
    def items(self) -> list[Item]:
        return items_of(self.resource) if self.shows_items else []

    @property
    def conditions(self) -> list[str]:
        """The conditions of use. They state today's budget, so that running out never comes unannounced."""
        ruling = self.unshared_source or self.listing
        if ruling and not self.is_shared:
            return [_("Not shared. Legal basis: %(basis)s") % {"basis": ruling.legal_basis}]
        if self.dataset and self.is_list:
            lines = _exact_terms(self.dataset, self.declaration) or [_("It is not being served.")]
            return [*lines, ruling.further_conditions] if ruling and ruling.further_conditions else lines
        if ruling is None:
            lines = [_("Each application is decided on its scope and purpose.")]
        elif self.sharing_class == SharingClass.UNCONDITIONAL:
            lines = [_("Any government department may apply. This does not open it to the public.")]
        else:
            lines = [
                _("Scope: %(scope)s") % {"scope": ruling.scope},
                _("Permitted purpose: %(purpose)s") % {"purpose": ruling.purpose},
            ]
        lines.append(_("Use is bound to the purpose of the grant. Misuse suspends the grant, then ends it."))
        if self.dataset:
            lines += [*_budget_terms(self.dataset), *_exact_terms(self.dataset, self.declaration)]
        else:
            lookups = _(
                "Lookups are exact and spend no privacy budget. "
                "The grant limits how many are made and what they disclose, and each is logged."
            )
            lines.append(lookups)
        return [*lines, ruling.further_conditions] if ruling and ruling.further_conditions else lines


def _budget_terms(dataset: Dataset) -> list[str]:
    budgets = dataset.budgets
    limit = _(
        "Private answers and releases draw on a privacy budget of at most ε %(epsilon)s, δ %(delta)s, "
        "which all requesters share, as do datasets about the same people. "
        "Once it is spent there are no new ones."
    ) % {name: amount(min(getattr(budget, name) for budget in budgets)) for name in ("epsilon", "delta")}
    if until := max((str(budget.lasts_until) for budget in budgets if budget.has_horizon), default=""):
        paced = _("The budget is freed month by month until %(day)s, so a request may have to wait.")
        return [limit, paced % {"day": until}]
    return [limit]


def _exact_terms(dataset: Dataset, declaration: Declaration | None) -> list[str]:
    lines = []
    if declaration:
        fields = map(dataset.schema.field, declaration.columns)
        terms = (
            _(
                "These columns are already public, so every verified account and partner system may "
                "read them without a grant: %(columns)s."
            )
            if declaration.ground == Ground.PUBLIC
            else _("These columns are not personal data, and holders of a grant may read them: %(columns)s.")
        )
        how = _(
            "Until the next version they are served exactly, and spend no privacy budget. Reads are logged."
        )
        how = _("Reads are logged.") if declaration.stands else how
        lines += [terms % {"columns": ", ".join(field.title or field.name for field in fields)}, how]
    if passes(check_names_people, dataset):
        lines.append(
            _(
                "A roster gives exact rows of the people who consent, and spends no privacy budget. "
                "It needs two approvers, and each person can see who received their row."
            )
        )
    return lines


def _declarations() -> QuerySet[Declaration]:
    """Those of earlier versions have lapsed."""
    current = Dataset.objects.values("current")
    return Declaration.objects.filter(state=Declaration.State.ACTIVE, version__in=current).defer("reason")


def declaration_of(resource: Resource) -> Declaration | None:
    return (
        _declarations().filter(version__dataset=resource).first() if isinstance(resource, Dataset) else None
    )


def _entries(
    actor: Any,
    resources: Iterable[Resource],
    listings: Iterable[Listing],
    declarations: Iterable[Declaration],
) -> list[CatalogueEntry]:
    live = {listing.dataset_id or listing.credential_type_id: listing for listing in listings}
    unshared = {
        key: listing for key, listing in live.items() if listing.sharing_class == SharingClass.NOT_SHARED
    }
    declared: dict[Any, Declaration] = {declaration.version_id: declaration for declaration in declarations}

    def entry(resource: Resource) -> CatalogueEntry:
        if not isinstance(resource, Dataset):
            return CatalogueEntry(resource, live.get(resource.id), shows_items=True)
        sources = resource.sources.all() if resource.is_view else ()
        return CatalogueEntry(
            resource,
            live.get(resource.id),
            shows_items=may_see_schema(actor, resource),
            unshared_source=next((unshared[source.id] for source in sources if source.id in unshared), None),
            declaration=declared.get(resource.current_id),
        )

    return [*map(entry, resources)]


def catalogue(actor: Any) -> list[CatalogueEntry]:
    """Datasets, newest first, then registries. Pass those that are to be shown through `with_budgets`."""
    datasets = list(visible_datasets(actor).select_related(None))
    prefetch_related_objects([dataset for dataset in datasets if dataset.is_view], "sources")
    live = Listing.objects.filter(state=Listing.State.LIVE).defer("reason")
    return _entries(actor, [*datasets, *visible_registries(actor)], live, _declarations())


def with_budgets(entries: Iterable[CatalogueEntry]) -> list[CatalogueEntry]:
    """Loads what only showing them needs, which for the whole catalogue would cost more than the search."""
    shown = list(entries)
    datasets = [entry.dataset for entry in shown if entry.dataset]
    origins = [origin for dataset in datasets for origin in dataset.origins]
    prefetch_related_objects(datasets, "current")
    prefetch_related_objects(origins, "budget", "population__budget", "also_in__budget")
    return shown


def entry_of(actor: Any, resource: Resource) -> CatalogueEntry:
    live = Listing.objects.filter(state=Listing.State.LIVE)
    if isinstance(resource, Dataset):
        live = live.filter(dataset__in=[resource, *resource.sources.all()])
    else:
        live = live.filter(credential_type=resource)
    return _entries(actor, [resource], live, filter(None, [declaration_of(resource)]))[0]
