"""Email about requests. It names the kind and gives a link: no person, no summary and no reason."""

from collections.abc import Iterable
from itertools import islice

from django.conf import settings
from django.urls import reverse

from accounts.approvals.models import Approval, Level, StandIn
from accounts.approvals.permissions import deciders
from accounts.organizations.models import OrgRole
from accounts.organizations.permissions import holders_of
from accounts.people.models import User
from gateway import mail
from gateway.messages import Message
from gateway.roles import Role

MOST_ADDRESSEES = 50


def _send(users: Iterable[User], subject: Message, path: str) -> None:
    if mail.is_set_up():
        link = settings.PUBLIC_URL.rstrip("/") + path
        body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=subject, link=link)
        for user in set(islice(users, MOST_ADDRESSEES)):
            mail.send(user, subject, body)


def _requester(approval: Approval) -> Iterable[User]:
    sort, _colon, id = approval.requester_id.partition(":")
    return User.objects.filter(id=id, is_active=True) if sort == "user" else []


def _page(approval: Approval) -> str:
    return reverse("approval", args=[approval.id])


def tell_deciders(level: Level) -> None:
    subject = Message("A request awaits your decision: %(kind)s", kind=level.approval.kind.title)
    _send(deciders(level), subject, _page(level.approval))


def tell_requester(approval: Approval) -> None:
    title = approval.kind.title
    if approval.state == Approval.State.PENDING:
        subject = Message("Your request has passed one more level: %(kind)s", kind=title)
    else:
        state = Approval.State(approval.state).label
        subject = Message("Your request has an answer: %(kind)s (%(state)s)", kind=title, state=state)
    _send(_requester(approval), subject, _page(approval))


def tell_of_vacancy(level: Level) -> None:
    subject = Message("Nobody is able to decide a request: %(kind)s", kind=level.approval.kind.title)
    staff = User.objects.filter(held_roles__role__in=[Role.ADMIN, Role.SECURITY], is_active=True)
    local = holders_of(level.organization, OrgRole.ADMIN) if level.organization else User.objects.none()
    _send([*local, *staff], subject, reverse("vacant_levels"))
    _send(_requester(level.approval), subject, _page(level.approval))


def tell_deputy(stand_in: StandIn) -> None:
    _send([stand_in.deputy], Message("You have been named as a stand-in"), reverse("stand_ins"))
