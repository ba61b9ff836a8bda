"""Noting changes to rows. `save` and `delete` are seen; a write in bulk calls `changed` or `removing`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save

from gateway.journal.writing import note

ROWS_IN_A_NOTE = 1000


@dataclass(frozen=True)
class Watch:
    model: type[Model]
    fields: tuple[str, ...] = ()
    # What names a row for good. A counted id does not, since a restore hands it out again.
    key: tuple[str, ...] = ("pk",)
    only: Callable[[Any], object] = lambda row: True
    creations: bool = False
    deletions: bool = False
    # What the journal calls the model, if it has been renamed.
    released_as: str = ""

    @property
    def label(self) -> str:
        return self.released_as or self.model._meta.label_lower


_watches: dict[type[Model], Watch] = {}


def _values(row: Model, names: Iterable[str]) -> dict[str, Any]:
    return {name: attrgetter(name.replace("__", "."))(row) for name in names}


def _note(kind: str, watch: Watch, rows: list[dict[str, Any]]) -> None:
    for at in range(0, len(rows), ROWS_IN_A_NOTE):
        note(kind, model=watch.label, rows=rows[at : at + ROWS_IN_A_NOTE])


def changed(model: type[Model], rows: Iterable[Model], fields: Iterable[str] | None = None) -> None:
    """`fields` are those that were written, if not all were."""
    watch = _watches[model]
    written = None if fields is None else {name.removesuffix("_id") for name in fields}
    names = [
        name
        for name in watch.fields
        if written is None or name.partition("__")[0].removesuffix("_id") in written
    ]
    if names or written is None:
        noted = [
            {"key": _values(row, watch.key), "values": _values(row, names)}
            for row in filter(watch.only, rows)
        ]
        _note("changed", watch, noted)


def removing(rows: QuerySet[Any]) -> None:
    """Before they are deleted, for a model whose other deletions are no revocation."""
    watch = _watches[rows.model]
    _note("removed", watch, [{"key": key} for key in rows.values(*watch.key)])


def _saved(sender: type[Model], instance: Model, created: bool, update_fields: Any, **_: object) -> None:
    if _watches[sender].creations or not created:
        changed(sender, [instance], update_fields)


def _deleted(sender: type[Model], instance: Model, **_: object) -> None:
    watch = _watches[sender]
    _note("removed", watch, [{"key": _values(instance, watch.key)}])


def register(watch: Watch) -> None:
    _watches[watch.model] = watch
    if watch.fields:
        post_save.connect(_saved, sender=watch.model)
    if watch.deletions:
        post_delete.connect(_deleted, sender=watch.model)
