"""Who may see a survey, answer it, and read its results."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.organizations.models import ANCESTORS
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import identifiers, keys
from gateway.errors import Forbidden, NotFound
from gateway.messages import Message
from gateway.roles import Role
from release.data.registries.models import Credential
from release.exits.surveys.models import Audience, Participation, Round, State, Survey

Caller = User | Partner
NOTHING = Q(pk__in=[])
REVIEWERS = (Role.APPROVER, Role.AUDITOR)


def can_respond(actor: Caller) -> bool:
    """One response a person rests on the ID number, which staff accounts lack."""
    return isinstance(actor, User) and bool(actor.own_number)


def _invitations(actor: Caller) -> Q:
    if not (isinstance(actor, User) and can_respond(actor)):
        return NOTHING
    places = [
        above.id for place in organizations_of(actor).select_related(ANCESTORS) for above in place.lineage
    ]
    forms = keys.forms_of(identifiers.RESIDENT_ID, actor.id_number)
    on_file = Credential.objects.filter(subject_index__in=forms, retired_by=None).defer("particulars")
    held = [each.credential_type_id for each in on_file if each.holds_on(timezone.localdate())]
    return (
        Q(audience=Audience.EVERYONE)
        | Q(audience=Audience.ORGANIZATION, organization__in=places)
        | Q(audience=Audience.CREDENTIAL, credential_type__in=held)
    )


def invited_to(actor: Caller) -> QuerySet[Survey]:
    return Survey.objects.filter(_invitations(actor), round__gt=0)


def participations_of(actor: Caller) -> QuerySet[Participation]:
    if isinstance(actor, User) and can_respond(actor):
        return Participation.objects.filter(respondent=keys.subject_token(actor.id_number))
    return Participation.objects.none()


def oversees(actor: Caller, survey: Survey) -> bool:
    if Role.STEWARD in actor.roles and survey.steward_id == actor.id:
        return True
    return survey.fixed_design is not None and not actor.roles.isdisjoint(REVIEWERS)


def collects(actor: Caller, survey: Survey) -> bool:
    return isinstance(actor, Partner) and not actor.end_department and survey.collector_id == actor.id


def visible_surveys(actor: Caller) -> QuerySet[Survey]:
    seen = _invitations(actor) & Q(round__gt=0)
    seen |= Q(public_results=True, id__in=Round.objects.filter(is_open=False).values("survey"))
    if Role.STEWARD in actor.roles:
        seen |= Q(steward=actor.id)
    if not actor.roles.isdisjoint(REVIEWERS):
        seen |= Q(fixed_design__isnull=False)
    if isinstance(actor, Partner) and not actor.end_department:
        seen |= Q(collector=actor, state__in=[State.APPROVED, State.OPEN, State.CLOSED])
    return Survey.objects.filter(seen).select_related("organization", "credential_type", "collector")


def has_surveys(user: User) -> bool:
    return not user.roles.isdisjoint([Role.STEWARD, *REVIEWERS]) or visible_surveys(user).exists()


def survey_for(actor: Caller, id: UUID) -> Survey:
    if survey := visible_surveys(actor).filter(id=id).first():
        return survey
    raise NotFound("unknown_survey", Message("There is no such survey, or it is not open to you."))


def check_oversees(actor: Caller, survey: Survey) -> None:
    if not oversees(actor, survey):
        raise Forbidden("forbidden", Message("Only the survey's steward, approvers and auditors see this."))


def check_steward(actor: Caller, survey: Survey) -> None:
    if Role.STEWARD not in actor.roles or survey.steward_id != actor.id:
        raise Forbidden("forbidden", Message("Only the survey's steward may do this."))


def check_invited(actor: Caller, survey: Survey) -> None:
    if not invited_to(actor).contains(survey):
        raise Forbidden("not_in_audience", Message("You are not among those whom this survey asks."))


def check_collects(actor: Caller, survey: Survey) -> None:
    if not collects(actor, survey):
        raise Forbidden("not_the_collector", Message("Only the system named in the survey may send batches."))


def check_may_read(actor: Caller, round: Round) -> None:
    if round.is_open or not round.survey.public_results:
        check_oversees(actor, round.survey)
