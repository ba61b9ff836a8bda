"""The ways in which a noted row is put right. Each is given the rows with its key, which may be none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway.journal.watching import Watch

Values = dict[str, Any]
# Takes the rows, their key and the noted values. Returns whether it changed anything.
Apply = Callable[[QuerySet[Any], Values, Values], object]


def copy(rows: QuerySet[Any], key: Values, values: Values) -> int:
    return rows.update(**values)


def revive(rows: QuerySet[Any], key: Values, values: Values) -> bool:
    """Makes the row if need be, unless what it belongs to is missing from the backup too."""
    for field in rows.model._meta.concrete_fields:
        owner = field.related_model if field.attname in key else None
        if owner and not owner._default_manager.filter(pk=key[field.attname]).exists():
            return False
    rows.model._default_manager.update_or_create(**key, defaults=values)
    return True


def end(rows: QuerySet[Any], key: Values, values: Values) -> int:
    """Nobody is to approve it afterwards."""
    for row in rows:
        approvals.withdraw(row)
    return rows.update(**values)


def author(user_id: str) -> User:
    """For a row that needs one. The first account stands in for one that the backup lacks."""
    return User.objects.filter(id=user_id).first() or User.objects.earliest("created_at")


@dataclass(frozen=True)
class Rule(Watch):
    apply: Apply = copy


def ending(model: type[Model], *states: str, also: tuple[str, ...] = (), apply: Apply = end) -> Rule:
    """For what is over for good once it is in one of these states."""
    return Rule(model, ("state", *also), only=lambda row: row.state in states, apply=apply)
