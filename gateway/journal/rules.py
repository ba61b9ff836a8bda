"""Which changes to a model's rows are noted, and how a replay repeats them.

What takes something away is replayed. Rights given since the backup are lost, and asked for again.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet

Values = dict[str, Any]
# Takes the rows with the noted key (maybe none), the key and the values. Returns whether it changed anything.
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


def only_losses(**losses: Collection[object]) -> Apply:
    """Each of these fields is copied only if it has one of the values that take something away."""

    def apply(rows: QuerySet[Any], key: Values, values: Values) -> int:
        kept = {name: value for name, value in values.items() if value in losses.get(name, [value])}
        return rows.update(**kept) if kept else 0

    return apply


def unchanged(rows: QuerySet[Any], key: Values, values: Values) -> int:
    """For what is noted only so that a copy of the database that lacks it is seen to be old."""
    return 0


@dataclass(frozen=True)
class Rule:
    model: type[Model]
    fields: tuple[str, ...] = ()
    # What names a row for good. A counted id does not, since a restore hands it out again.
    key: tuple[str, ...] = ("pk",)
    only: Callable[[Any], object] = lambda row: True
    creations: bool = False
    deletions: bool = False
    apply: Apply = copy
    # What the journal calls the model, if it has been renamed.
    released_as: str = ""

    @property
    def name(self) -> str:
        return self.released_as or self.model._meta.label_lower
