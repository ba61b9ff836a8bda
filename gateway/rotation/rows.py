"""Bringing stored rows under the current keys, beside whatever else is writing them."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import IntegrityError, connection, models, transaction
from django.db.models import Count, Q, QuerySet

from gateway import keys
from gateway.crypto import VerificationError
from gateway.crypto.keyring import Purpose
from gateway.rotation import columns
from gateway.rotation.columns import Column

logger = logging.getLogger(__name__)
BATCH = 500


def count(purpose: Purpose) -> Counter[str]:
    """How many values there are under each key."""
    found: Counter[str] = Counter()
    for model, own in columns.by_model().items():
        for column in (each for each in own if each.purpose is purpose):
            marks = model._base_manager.order_by().annotate(key_mark=column.mark).values("key_mark")
            for mark, number in marks.annotate(number=Count("*")).values_list("key_mark", "number"):
                if mark:
                    found[column.key_id(mark)] += number
    return found


def _old_marks(own: Sequence[Column]) -> dict[Column, list[str | bytes]]:
    ring = keys.ring()
    # An announced index key comes after the current one, and nothing is under it yet.
    old = {
        Purpose.INDEX: ring.layers[: ring.layers.index(ring.current(Purpose.INDEX))],
        Purpose.FIELDS: ring.keys[Purpose.FIELDS][:-1],
    }
    return {each: [each.mark_of(key) for key in old[each.purpose]] for each in own if old[each.purpose]}


def _behind(rows: QuerySet[Any], marks: dict[Column, list[str | bytes]]) -> QuerySet[Any]:
    named = {f"key_mark_{at}": column for at, column in enumerate(marks)}
    any_old = Q(*((f"{name}__in", marks[column]) for name, column in named.items()), _connector=Q.OR)
    return rows.alias(**{name: column.mark for name, column in named.items()}).filter(any_old).order_by("pk")


def _renewed(column: Column, stored: Any, old: list[str | bytes], pk: object) -> Any:
    if not stored or stored[: len(old[0])] not in old:
        return stored
    try:
        return column.renewed(stored)
    except VerificationError:
        logger.error("%s of row %s is damaged, and stays under its old key.", column.field, pk)
        return stored


def _rewrite(rows: QuerySet[Any], marks: dict[Column, list[str | bytes]]) -> int:
    """`rows` are locked as they are read, so no other write falls between reading and writing."""
    meta, quote = rows.model._meta, connection.ops.quote_name
    assignments = ", ".join(f"{quote(column.field.column)} = %s" for column in marks)
    update = f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE {quote(meta.pk.column)} = %s"  # noqa: S608
    with transaction.atomic(), connection.cursor() as cursor:
        values = [
            [
                *(_renewed(each, value, marks[each], pk) for each, value in zip(marks, stored, strict=True)),
                meta.pk.get_db_prep_value(pk, connection),
            ]
            for pk, *stored in rows.values_list("pk", *(column.stored for column in marks))
        ]
        cursor.executemany(update, values)
    return len(values)


def _batches(behind: QuerySet[Any]) -> Iterator[list[Any]]:
    rest = behind
    while batch := list(rest.values_list("pk", flat=True)[:BATCH]):
        yield batch
        rest = behind.filter(pk__gt=batch[-1])


def _renew_batch(model: type[models.Model], batch: list[Any], marks: dict[Column, list[str | bytes]]) -> int:
    # It never waits for a row, so it cannot deadlock with a user's write. A later pass takes the rest.
    free = model._base_manager.filter(pk__in=batch).select_for_update(no_key=True, skip_locked=True)
    try:
        return _rewrite(free, marks)
    except IntegrityError:
        if len(batch) > 1:
            return sum(_renew_batch(model, [pk], marks) for pk in batch)
        logger.error("A row of %s has a twin under the current index key.", model._meta.label)
        return 0


def count_behind() -> int:
    marks = {model: _old_marks(own) for model, own in columns.by_model().items()}
    return sum(_behind(model._base_manager.all(), old).count() for model, old in marks.items() if old)


def renew() -> Iterator[int]:
    """One pass over every table. Yields how many rows each transaction took."""
    for model, own in columns.by_model().items():
        if marks := _old_marks(own):
            for batch in _batches(_behind(model._base_manager.all(), marks)):
                yield _renew_batch(model, batch, marks)


def align(rows: QuerySet[Any]) -> None:
    """Brings these rows' indexes under the current key now, so that they can be compared with each other."""
    if len(keys.ring().keys[Purpose.INDEX]) == 1:
        return
    if marks := _old_marks(
        [each for each in columns.by_model()[rows.model] if each.purpose is Purpose.INDEX]
    ):
        for batch in _batches(_behind(rows, marks)):
            _rewrite(rows.model._base_manager.filter(pk__in=batch).select_for_update(no_key=True), marks)


def matching(rows: QuerySet[Any], field: str, index: str) -> QuerySet[Any]:
    """Those with the same index, whichever key each is under. Where the identifier is known, search by it."""
    if len(keys.ring().keys[Purpose.INDEX]) == 1:
        return rows.filter(**{field: index})
    wanted, stored = keys.renewed_index(index), rows.values_list("pk", field).iterator()
    return rows.filter(pk__in=[pk for pk, each in stored if keys.renewed_index(each) == wanted])
