"""Who may. Whether the state allows is in `states`."""

from typing import Any

from django.db.models import Q, QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden, passes
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants.models import Grant
from release.access.grants.permissions import in_force
from release.access.grants.scope import covers, grant_for
from release.access.listings.terms import check_shared
from release.data.datasets.permissions import is_trusted_with
from release.exits.publications.genres import GENRES
from release.exits.publications.models import Publication, State, use_of

# A publication or a series, which is a layer above.
Asked = Any


def _granted(actor: User | Partner) -> Q:
    grants = list(in_force(actor).filter(kind=Grant.Kind.SHARE))
    limited = [grant for grant in grants if grant.columns or grant.region_column]
    whole = [grant.dataset_id for grant in grants if grant not in limited]
    out, is_bulletin = Publication.objects.filter(state=State.PUBLISHED), Q(method_name__in=list(GENRES))
    published = out.filter(
        ~is_bulletin, version__dataset__in=[grant.dataset_id for grant in limited]
    ).values_list("id", "version__dataset", "method_name", "options")
    within = [
        id
        for id, dataset_id, method, options in published
        if any(
            grant.dataset_id == dataset_id and covers(grant, [use_of(method, options)]) for grant in limited
        )
    ]
    bulletins = out.filter(is_bulletin, version__dataset__in=[grant.dataset_id for grant in grants])
    within += [
        each.id
        for each in bulletins.only("method_name", "reads")
        if passes(GENRES[each.method_name].check_may_read, actor, each)
    ]
    return (Q(version__dataset__in=whole) & ~is_bulletin) | Q(id__in=within)


def visible_publications(actor: User | Partner) -> QuerySet[Publication]:
    """One's own, extracts addressed to one, and private releases that a grant of one's own covers."""
    publications = Publication.objects.select_related("version__dataset", "user", "partner")
    if actor.roles & {Role.APPROVER, Role.AUDITOR}:
        return publications
    shared = ~Q(kind=Publication.Kind.EXTRACT) & _granted(actor)
    addressed = Q(**Publication.to(actor))
    visible = Q(**Publication.by(actor)) | (Q(state=State.PUBLISHED) & (shared | addressed))
    if Role.STEWARD in actor.roles:
        visible |= Q(version__dataset__steward=actor)
    return publications.filter(visible)


def is_concerned(actor: User | Partner, asked: Asked) -> bool:
    """Whether they may know who asked for it, and why."""
    return actor == asked.holder or Role.AUDITOR in actor.roles or is_trusted_with(actor, asked.dataset)


def is_trusted_with_all(actor: User | Partner, publication: Publication) -> bool:
    return all(is_trusted_with(actor, version.dataset) for version in publication.versions)


def check_may_download(actor: User | Partner, publication: Publication) -> None:
    if publication.is_extract and actor != publication.recipient:
        raise Forbidden("not_recipient", Message("An extract of real rows goes only to its named recipient."))
    if is_trusted_with_all(actor, publication):
        if check := publication.genre and publication.genre.check_trusted_may_read:
            check(actor, publication)
        return
    for version in publication.versions:
        check_shared(version.dataset)
    if publication.genre:
        publication.genre.check_may_read(actor, publication)
    # A recipient whom the steward named has the two approvals in place of a grant.
    elif not publication.is_extract or actor == publication.holder:
        grant_for(actor, publication.dataset, publication.uses)


def check_may_amend(actor: User | Partner, publication: Publication) -> None:
    if actor != publication.holder:
        raise Forbidden("forbidden", Message("Only the applicant may do this."))


def check_may_withdraw(actor: User | Partner, asked: Asked) -> None:
    if actor != asked.holder and not is_trusted_with(actor, asked.dataset):
        raise Forbidden(
            "forbidden", Message("Only the requester, the steward or an approver may withdraw this.")
        )


def may_read_label(actor: User | Partner, publication: Publication) -> bool:
    """An extract's label holds its exact number of rows."""
    may_know = actor == publication.recipient or is_trusted_with(actor, publication.dataset)
    return publication.state == State.PUBLISHED and (may_know or not publication.is_extract)
