"""Noting changes to rows. `save` and `delete` are seen; a write in bulk calls `changed` or `removing`."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save

from gateway.journal.rules import Rule
from gateway.journal.writing import note
from gateway.manifests import declared

ROWS_IN_A_NOTE = 1000
_rules: dict[type[Model], Rule] = {}


def _values(row: Model, names: Iterable[str]) -> dict[str, Any]:
    return {name: attrgetter(name.replace("__", "."))(row) for name in names}


def _note(kind: str, rule: Rule, rows: list[dict[str, Any]]) -> None:
    for at in range(0, len(rows), ROWS_IN_A_NOTE):
        note(kind, model=rule.name, rows=rows[at : at + ROWS_IN_A_NOTE])


def changed(model: type[Model], rows: Iterable[Model], fields: Iterable[str] | None = None) -> None:
    """`fields` are those that were written, if not all were."""
    rule = _rules[model]
    written = None if fields is None else {name.removesuffix("_id") for name in fields}
    names = [
        name
        for name in rule.fields
        if written is None or name.partition("__")[0].removesuffix("_id") in written
    ]
    if names or written is None:
        noted = [
            {"key": _values(row, rule.key), "values": _values(row, names)} for row in filter(rule.only, rows)
        ]
        _note("changed", rule, noted)


def removing(rows: QuerySet[Any]) -> None:
    """Before they are deleted, for a model whose other deletions are no revocation."""
    rule = _rules[rows.model]
    _note("removed", rule, [{"key": key} for key in rows.values(*rule.key)])


def _saved(sender: type[Model], instance: Model, created: bool, update_fields: Any, **_: object) -> None:
    if _rules[sender].creations or not created:
        changed(sender, [instance], update_fields)


def _deleted(sender: type[Model], instance: Model, **_: object) -> None:
    rule = _rules[sender]
    _note("removed", rule, [{"key": _values(instance, rule.key)}])


def connect(**_: object) -> None:
    for rule in declared(Rule):
        _rules[rule.model] = rule
        if rule.fields:
            post_save.connect(_saved, sender=rule.model)
        if rule.deletions:
            post_delete.connect(_deleted, sender=rule.model)
