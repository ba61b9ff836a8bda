"""Setting up a connection. It decides what the gateway calls and who reads it, so it takes two people."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, refusing_duplicates
from release.data.connections import drivers
from release.data.connections.models import Connection

State = Connection.State
WORKFLOW = Workflow(
    "connection.",
    {
        "confirmed": Transition([State.PROPOSED], State.ACTIVE),
        "rejected": Transition([State.PROPOSED], State.REJECTED, logged=False),
        "replaced": Transition(Connection.OPEN, State.ENDED, logged=False),
        "ended": Transition(
            Connection.OPEN, State.ENDED, Message("This set-up is neither in force nor proposed.")
        ),
    },
    about=lambda connection: (connection, {"slug": connection.slug}),
)
LABELS = {
    "title": _("Title"),
    "slug": _("Short name"),
    "product": _("Kind of database"),
    "host": _("Host"),
    "port": _("Port"),
    "database": _("Database or service name"),
    "username": _("Database account"),
    "password": _("Database password"),
    "encryption": _("Encryption in transit"),
    "takes_deliveries": _("Approved deliveries may be written to it"),
    "stewards": _("Stewards who may use it"),
}


def all_stewards() -> QuerySet[User]:
    return User.objects.filter(is_active=True, held_roles__role=Role.STEWARD).order_by("username")


def offered_to(steward: User) -> QuerySet[Connection]:
    return Connection.objects.filter(state=State.ACTIVE, stewards=steward).order_by("title")


def offered(steward: User, slug: str) -> Connection:
    if all_stewards().contains(steward) and (found := offered_to(steward).filter(slug=slug).first()):
        return found
    message = Message("No confirmed connection named “%(name)s” is offered to this steward.", name=slug)
    raise Invalid("connection_not_offered", message, field="connection")


def _close(actor: User, connection: Connection, step: str) -> None:
    approvals.withdraw(connection)
    connection.password = ""
    WORKFLOW.take(actor, connection, step)


def _password_goes_to(connection: Connection) -> tuple[object, ...]:
    return connection.product, connection.host, connection.port, connection.username, connection.encryption


def _stewards_named(usernames: Collection[str]) -> list[User]:
    found = list(all_stewards().filter(username__in=usernames))
    if strays := sorted(set(usernames) - {user.username for user in found}):
        message = Message("“%(name)s” is not a data steward.", name=strays[0])
        raise Invalid("unknown_steward", message, field="stewards")
    return found


@transaction.atomic
def propose(*, actor: User, stewards: Collection[str], **terms: Any) -> Connection:
    """It replaces any proposal under its slug. What is in force stays so until this is confirmed.

    A blank password keeps the present one, unless it would then be sent elsewhere or otherwise.
    """
    require_role(actor, Role.ADMIN)
    connection, offered_to = Connection(**terms), _stewards_named(stewards)
    connection.slug, connection.host = connection.slug.lower(), connection.host.lower()
    connection.port = connection.port or drivers.DRIVERS[connection.product].port
    drivers.check(connection)
    same = Connection.objects.filter(slug=connection.slug, state__in=Connection.OPEN)
    # The proposal is locked first, as by a decision on it.
    for earlier in same.select_for_update().order_by("-state"):
        if not connection.password and _password_goes_to(earlier) == _password_goes_to(connection):
            connection.password = earlier.password
        if earlier.state == State.PROPOSED:
            _close(actor, earlier, "replaced")
    message = Message("Another proposal has just been made. Read it first.")
    with refusing_duplicates(Conflict("proposed_meanwhile", message)):
        connection.save()
    connection.stewards.set(offered_to)
    approvals.submit(CONNECTION, connection, requester=actor, summary=connection.title)
    log.record(actor, "connection.proposed", connection, slug=connection.slug, host=connection.host)
    return connection


@transaction.atomic
def end(*, actor: User, connection: Connection) -> None:
    """Stopping needs no second person."""
    require_role(actor, Role.ADMIN, Role.SECURITY)
    WORKFLOW.begin(connection, "ended")
    _close(actor, connection, "ended")


def try_out(*, actor: User, connection: Connection) -> None:
    """Only once it is confirmed: one administrator alone cannot make the gateway call anything."""
    require_role(actor, Role.ADMIN, Role.SECURITY)
    with drivers.opened(connection, seconds=drivers.CONNECT_SECONDS):
        pass


def _in_force(slug: str) -> QuerySet[Connection]:
    return Connection.objects.filter(slug=slug, state=State.ACTIVE)


def _confirm(actor: User, connection: Connection) -> None:
    for earlier in _in_force(connection.slug).select_for_update():
        _close(actor, earlier, "replaced")
    WORKFLOW.take(actor, connection, "confirmed")


def _term(connection: Connection, name: str) -> str:
    if name == "stewards":
        return ", ".join(sorted(user.username for user in connection.stewards.all()))
    if name == "takes_deliveries":
        return str(_("Yes") if connection.takes_deliveries else _("No"))
    display = getattr(connection, f"get_{name}_display", None)
    return str(display() if display else getattr(connection, name))


def facts(connection: Connection) -> Facts:
    return [(label, _term(connection, name)) for name, label in LABELS.items() if name != "password"]


def _facts_to_confirm(connection: Connection) -> Facts:
    if connection.state != State.PROPOSED or not (present := _in_force(connection.slug).first()):
        return facts(connection)
    changed = [
        str(label) for name, label in LABELS.items() if _term(present, name) != _term(connection, name)
    ]
    return [(_("Differs from the set-up in force in"), " · ".join(changed) or "—"), *facts(connection)]


CONNECTION = Kind(
    name="connection",
    title=_("Confirm a database connection"),
    advice=_(
        "These stewards can bring in whatever this account can read. Check the address with the database's "
        "owner, and that the account can read only what is meant to be shared, and write only to tables of "
        "deliveries."
    ),
    role=Role.SECURITY,
    model=Connection,
    facts=_facts_to_confirm,
    keeps_facts=True,
    approve=_confirm,
    reject=lambda actor, connection, reason: _close(actor, connection, "rejected"),
)
