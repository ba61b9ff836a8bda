"""Asking for a delivery, deciding on it, and ending it."""

import json
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind, Topic, Traits
from accounts.people.models import User
from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import lock, refusing_duplicates
from release.access.grants.topics import of_highest_grade, traits_of
from release.access.listings.models import Grade
from release.data.connections import actions as connections
from release.data.connections.models import Connection
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_steward, is_trusted_with
from release.exits.deliveries import contents, sending
from release.exits.deliveries.layout import Layout
from release.exits.deliveries.models import WORKFLOW, FrontDelivery
from release.exits.publications.models import Publication
from release.exits.series.models import Series

Deliverable = Publication | Series | Dataset
READERS = (Role.STEWARD, Role.APPROVER, Role.AUDITOR, Role.SECURITY)


def visible(actor: User) -> QuerySet[FrontDelivery]:
    found = FrontDelivery.objects.select_related("dataset", "connection")
    return found if actor.roles & {*READERS} - {Role.STEWARD} else found.filter(dataset__steward=actor)


def naming(what: Deliverable) -> dict[str, Any]:
    """The fields by which a delivery names it."""
    return {
        "dataset": what if isinstance(what, Dataset) else what.dataset,
        "publication": what if isinstance(what, Publication) else None,
        "series": what if isinstance(what, Series) else None,
    }


def offered_to(steward: User) -> QuerySet[Connection]:
    return connections.offered_to(steward).filter(takes_deliveries=True)


def _datasets(delivery: FrontDelivery) -> list[Dataset]:
    asked = delivery.publication or delivery.series
    return asked.datasets if asked else [delivery.dataset]


def check_may_deliver(actor: User, what: Deliverable) -> contents.Content:
    delivery = FrontDelivery(**naming(what))
    for dataset in _datasets(delivery):
        check_steward(actor, dataset)
    return contents.served(delivery)


def _place(over: Connection, table: str) -> str:
    """The same with or without the schema that a database would take by default."""
    schema, _, name = table.casefold().rpartition(".")
    is_default = schema in ("public", "main", over.database.casefold(), over.username.casefold())
    return sm3.hex_digest(json.dumps([*over.place, name if is_default else table.casefold()]))


def _mixes_tables(over: Connection, layout: Layout) -> bool:
    """Whether one of its two tables serves another delivery as the other kind."""
    changes, batches = _place(over, layout.table), _place(over, layout.batch_table)
    others = FrontDelivery.objects.filter(state__in=FrontDelivery.OPEN).select_related("connection")
    return any(
        each.place == batches or _place(each.connection, each.layout.batch_table) == changes
        for each in others
    )


def request(
    *,
    actor: User,
    what: Deliverable,
    connection: str,
    recipient: str,
    purpose: str,
    columns: Mapping[str, str] | None = None,
    **names: str,
) -> FrontDelivery:
    """It calls nobody. Its columns are those that are served now, and later ones are never added."""
    content, over = check_may_deliver(actor, what), connections.offered(actor, connection)
    if not over.takes_deliveries:
        message = Message("This connection is only for reading.")
        raise Invalid("connection_only_reads", message, field="connection")
    layout = Layout.of(content.rows().schema, columns or {}, **names)
    taken = Conflict("table_taken", Message("Another delivery writes to this table."), field="table")
    if _mixes_tables(over, layout):
        raise taken
    with refusing_duplicates(taken):
        delivery = FrontDelivery.objects.create(
            **naming(what),
            steward=actor,
            connection=over,
            place=_place(over, layout.table),
            terms=layout.to_json(),
            recipient=recipient,
            purpose=purpose,
        )
        log.record(actor, "delivery.requested", delivery, dataset=delivery.dataset.slug, recipient=recipient)
        approvals.submit(DELIVERY, delivery, requester=actor, summary=str(delivery))
    return delivery


def _approve(actor: User, delivery: FrontDelivery) -> None:
    contents.served(delivery)
    sending.connection_of(delivery)
    connections.offered(delivery.steward, delivery.connection.slug)
    WORKFLOW.take(actor, delivery, "approved")
    sending.queue(delivery)


def check_may_manage(actor: User, delivery: FrontDelivery) -> None:
    if Role.SECURITY not in actor.roles and not is_trusted_with(actor, delivery.dataset):
        message = Message("Only the steward, an approver or a security administrator may do this.")
        raise Forbidden("forbidden", message)


@transaction.atomic
def retry(*, actor: User, delivery: FrontDelivery) -> None:
    check_may_manage(actor, delivery)
    WORKFLOW.begin(delivery, "retried")
    WORKFLOW.move(delivery, "retried", retry_at=timezone.now())
    sending.queue(delivery)


@transaction.atomic
def end(*, actor: User, delivery: FrontDelivery) -> None:
    """Its rows are first withdrawn, since nobody would tell of a later withdrawal."""
    check_may_manage(actor, delivery)
    lock(delivery)
    if delivery.state == FrontDelivery.State.REQUESTED:
        approvals.withdraw(delivery)
        WORKFLOW.take(actor, delivery, "ended", rows_left=False)
    else:
        delivery.retry_at = timezone.now()
        WORKFLOW.take(actor, delivery, "ending")
        sending.queue(delivery)


def check_can_abandon(delivery: FrontDelivery) -> None:
    if not (delivery.state == FrontDelivery.State.ENDING and delivery.problem):
        raise Conflict("wrong_state", Message("Only a withdrawal that has failed can be given up."))


@transaction.atomic
def abandon(*, actor: User, delivery: FrontDelivery) -> None:
    """For a front database that is gone. Its owner has to be told by other means."""
    check_may_manage(actor, delivery)
    lock(delivery)
    check_can_abandon(delivery)
    WORKFLOW.take(actor, delivery, "ended", rows_left=True)


def facts(delivery: FrontDelivery) -> Facts:
    asked, over, layout = delivery.publication or delivery.series, delivery.connection, delivery.layout
    if delivery.series:
        follows = _("A standing publication: the latest edition, and every later one")
    elif delivery.publication:
        exact = delivery.publication.is_exact
        follows = _("Official tables, which are exact") if exact else _("One publication")
    else:
        follows = _("Exact public data: this version, and every later one that is declared public")
    names = (each.name + (f" → {each.front}" if each.front != each.name else "") for each in layout.columns)
    return [
        (_("Title"), (asked or delivery.dataset).title),
        (_("What is delivered"), follows),
        (_("Columns"), ", ".join(names)),
        (_("Recipient"), delivery.recipient),
        (_("Purpose"), delivery.purpose),
        (_("Database connection"), " · ".join(filter(None, [over.title, over.host, over.database]))),
        (_("Front table"), layout.table),
        (_("Table of batches"), layout.batch_table),
    ]


def _traits(delivery: FrontDelivery) -> Traits:
    return of_highest_grade(traits_of(dataset, None) for dataset in _datasets(delivery))


DELIVERY = Kind(
    name="delivery",
    title=_("Approve a delivery to a front database"),
    advice=_(
        "Whoever can read that table gets these rows, with no grant and no entry in this log. A withdrawal "
        "is marked there, but cannot call back what has been copied."
    ),
    role=Role.APPROVER,
    model=FrontDelivery,
    facts=facts,
    keeps_facts=True,
    approve=_approve,
    reject=lambda actor, delivery, reason: WORKFLOW.take(actor, delivery, "rejected"),
)
DELIVERIES = Topic(
    name="delivery",
    title=_("Deliveries to front databases"),
    kinds=[DELIVERY.name],
    grades=Grade.choices,
    traits=_traits,
)
