"""Writing to the log. Call `record` in the transaction of the act, and before anything is handed over."""

import re
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from django.db import models

from gateway import identifiers
from gateway.audit.models import Event
from gateway.errors import Invalid, passes
from gateway.messages import Message
from gateway.roles import Actor

client_address: ContextVar[str] = ContextVar("client_address", default="")


def name_of(target: models.Model) -> str:
    return f"{target._meta.model_name}:{target.pk}"


def end_department_of(party: object) -> str:
    """The credit code of the department that a relayed caller acts for, or that a thing belongs to."""
    return getattr(party, "end_department", "")


def entry(
    actor: Actor | None,
    action: str,
    target: models.Model | None = None,
    /,
    *,
    subject: str = "",
    end_department: str = "",
    **detail: Any,
) -> Event:
    """A row that is not written yet, for a caller that writes it together with another."""
    organization = getattr(actor, "acting_for", None)
    return Event(
        actor_id=actor.actor_id if actor else "",
        actor_name=actor.actor_name if actor else "",
        organization_id=organization.id if organization else None,
        organization_name=organization.full_name if organization else "",
        end_department=end_department or end_department_of(actor) or end_department_of(target),
        address=client_address.get(),
        action=action,
        target=name_of(target) if target else "",
        subject=subject,
        detail=detail,
    )


def record(actor: Actor | None, action: str, target: models.Model | None = None, /, **about: Any) -> Event:
    """`actor` is None for the gateway itself and for callers who are not logged in."""
    event = entry(actor, action, target, **about)
    event.save(force_insert=True)
    return event


def ids_acted_on(since: datetime, *actions: str) -> list[str]:
    """Rows do not say when their state last changed, but the log does."""
    targets = Event.objects.filter(action__in=actions, at__gte=since).values_list("target", flat=True)
    return [target.partition(":")[2] for target in targets.distinct()]


def check_no_id_number(text: str, *, field: str) -> None:
    """For free text on its way into the log, from which nothing can be taken out again."""
    if any(passes(identifiers.resident_id, run) for run in re.findall(r"\d{17}[\dXx]", text)):
        raise Invalid(
            "id_number_in_note", Message("The note goes into the log, so leave ID numbers out."), field=field
        )
