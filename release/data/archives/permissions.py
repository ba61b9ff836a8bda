"""Who may read an archive, and who may feed one."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.organizations.models import Organization, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import Standing, User
from gateway import keys
from gateway.audit.models import Event
from gateway.errors import Forbidden, NotFound
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.web.failures import NOT_FOUND
from release.data.archives.models import Feed, Permit
from release.data.archives.sections import ARCHIVES, ORGANIZATION, PERSON, Archive, Section

OPEN_FOR = timedelta(minutes=30)


@dataclass(frozen=True)
class Subject:
    """An archive that the caller has been found entitled to read."""

    archive: Archive
    token: str
    name: str = ""
    # The log's entry for the opening, if staff are reading.
    opening: Event | None = None


def oneself(actor: User | Partner) -> Subject:
    if not (isinstance(actor, User) and actor.own_number):
        raise Forbidden("not_verified", Message("An archive is shown once your identity has been verified."))
    return Subject(PERSON, keys.subject_token(actor.own_number), actor.name)


def administered(user: User) -> QuerySet[Organization]:
    """Legal persons only: a unit has no archive, and its administrator does not see the whole's."""
    return organizations_of(user, OrgRole.ADMIN).filter(parent=None, standing=Standing.VERIFIED)


def own_organization(actor: User | Partner, organization_id: UUID) -> Subject:
    if isinstance(actor, User) and (found := administered(actor).filter(id=organization_id).first()):
        return Subject(ORGANIZATION, keys.subject_token(found.credit_code), found.name)
    raise NotFound("not_found", NOT_FOUND)


def opened(actor: Any, reference: UUID) -> Subject:
    """By the log's own entry, so that no address names the subject and none works for anyone else."""
    require_role(actor, Role.STEWARD)
    event = Event.objects.filter(
        reference=reference, action="archive.opened", actor_id=actor.actor_id
    ).first()
    if event is None:
        raise NotFound("not_found", NOT_FOUND)
    if event.at + OPEN_FOR < timezone.now():
        raise Forbidden("opening_expired", Message("This archive has closed. Open it again to read on."))
    return Subject(ARCHIVES[event.detail["archive"]], event.subject, opening=event)


def subject_at(
    actor: User | Partner, organization: UUID | None = None, opening: UUID | None = None
) -> Subject:
    """Whose archive an address means."""
    if organization:
        return own_organization(actor, organization)
    return opened(actor, opening) if opening else oneself(actor)


def check_may_feed(actor: User | Partner, section: Section) -> None:
    if isinstance(actor, User):
        require_role(actor, Role.STEWARD)
        allowed = actor.is_active
    else:
        permit = Permit.objects.filter(partner=actor, state=Permit.State.ACTIVE).first()
        # A permit is for the system itself, not for whichever department it relays for.
        is_itself = actor.is_active and not actor.end_department
        allowed = is_itself and permit is not None and section.name in permit.section_names
    if not allowed:
        message = Message("The sender has no leave to feed the section “%(name)s”.", name=section.name)
        raise Forbidden("not_a_feeder", message)


def visible_feeds(actor: User | Partner) -> QuerySet[Feed]:
    feeds = Feed.objects.select_related("source__partner", "steward")
    if isinstance(actor, Partner):
        return feeds.none() if actor.end_department else feeds.filter(source__partner=actor)
    require_role(actor, Role.STEWARD)
    return feeds
