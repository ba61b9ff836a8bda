"""Whose data a user may see and act on: their own, and that of each firm that they administer."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.organizations.models import Organization, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people.models import Standing, User
from gateway import identifiers, keys
from gateway.errors import Forbidden, NotFound, passes
from gateway.messages import Message
from release.data.registries import records
from release.data.registries.models import Credential, CredentialType

ME = "me"


@dataclass(frozen=True)
class Subject:
    type: str
    number: str = field(repr=False)
    name: str = field(repr=False)
    organization: Organization | None = None

    @cached_property
    def token(self) -> str:
        return keys.subject_token(self.number)

    @property
    def is_person(self) -> bool:
        return self.type == identifiers.RESIDENT_ID

    @property
    def key(self) -> str:
        """What stands for it in an address."""
        return str(self.organization.id) if self.organization else ME


def _is_verified(actor: User | Partner) -> bool:
    return isinstance(actor, User) and actor.is_active and actor.is_verified


def _may_be_a_persons(code: str) -> bool:
    """One number can pass both checks. It then has one token, under which the person's data lies too."""
    return code[6:8] in ("19", "20") and passes(identifiers.resident_id, code)


def _firms(user: User) -> list[Organization]:
    """A unit is no legal person, and its administrators do not speak for one."""
    found = organizations_of(user, OrgRole.ADMIN).filter(parent=None, standing=Standing.VERIFIED)
    return [firm for firm in found.order_by("name") if not _may_be_a_persons(firm.credit_code)]


def _firm(organization: Organization) -> Subject:
    return Subject(identifiers.USCC, organization.credit_code, organization.name, organization)


def subjects_of(actor: User | Partner) -> list[Subject]:
    if not (isinstance(actor, User) and _is_verified(actor)):
        return []
    own = [Subject(identifiers.RESIDENT_ID, actor.own_number, actor.name)] if actor.own_number else []
    return [*own, *map(_firm, _firms(actor))]


def has_subjects(user: User) -> bool:
    return _is_verified(user) and bool(user.own_number or _firms(user))


def subject_for(actor: User | Partner, whose: str) -> Subject:
    """`whose` is a `Subject.key`."""
    if not (isinstance(actor, User) and _is_verified(actor) and (actor.own_number or whose != ME)):
        message = Message("This is for people whose identity is verified, and for firms' administrators.")
        raise Forbidden("not_verified", message)
    if whose == ME:
        return Subject(identifiers.RESIDENT_ID, actor.own_number, actor.name)
    with suppress(ValueError, KeyError):
        return _firm({firm.id: firm for firm in _firms(actor)}[UUID(whose)])
    raise NotFound("unknown_subject", Message("You are not an administrator of that organization."))


def check_speaks_for(actor: User, subject: Subject) -> None:
    if subject_for(actor, subject.key).token != subject.token:
        raise Forbidden("forbidden", Message("This is someone else's data."))


def registries_for(subject: Subject) -> QuerySet[CredentialType]:
    """One that takes any code may have been filled with ID numbers or credit codes."""
    return CredentialType.objects.filter(subject_type__in=[subject.type, identifiers.CODE])


def holds_today(row: Credential) -> bool | None:
    """None while its registry gives no answers."""
    return None if row.credential_type.is_behind else row.holds_on(timezone.localdate())


def credentials_of(subject: Subject) -> list[Credential]:
    return [
        row
        for kind in registries_for(subject)
        for row in records.held_by(kind, subject.number).select_related("credential_type")
    ]
