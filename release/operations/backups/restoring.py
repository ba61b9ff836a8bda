"""A restore is one transaction, tables and all, so one that is interrupted leaves an empty database."""

import json
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import BinaryIO, Literal

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from gateway import keys
from gateway.audit import log
from gateway.audit.gaps import declare_gap
from gateway.errors import Conflict, Invalid
from gateway.journal import entries, reading
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.policies import Replay
from gateway.rotation import replay as key_states
from release.operations.backups import archive, backing_up, tables
from release.operations.backups.archive import Kind
from release.operations.backups.replaying import replay

RESTORED = "backup.restored"


def _tail(number: int, entry_id: str, *, without_journal: bool) -> reading.Tail:
    tail = reading.tail(number, entry_id)
    if not (tail.fault or all(map(key_states.are_held, key_states.latest(tail.notes()).values()))):
        tail = replace(tail, fault=Message("The key file lacks keys that have come into use since."))
    if tail.fault and not without_journal:
        message = Message(
            "%(fault)s Nothing was changed. With --without-journal the restore goes on, but every budget "
            "counts as exhausted, and deletions and revocations since the backup may be lost.",
            fault=tail.fault,
        )
        raise Conflict("journal_incomplete", message)
    with journal.reaching():
        entries.probe()
    return tail


def _check_foreign_keys(when: Literal["IMMEDIATE", "DEFERRED"]) -> None:
    """PostgreSQL alters no table while checks are pending, and a migration leaves new keys immediate."""
    if connection.vendor == "postgresql" and connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute(f"SET CONSTRAINTS ALL {when}")


def _make_tables(migrations: set[tuple[str, str]]) -> None:
    """As they were when the backup was made."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if not migrations <= set(graph.nodes):
        raise Invalid("later_release", archive.LATER_RELEASE)
    if not (tables.is_empty() and set(executor.loader.applied_migrations) <= migrations):
        message = Message("The database is not empty. Name a new one, and do not run `shuzha init` on it.")
        raise Conflict("not_empty", message)
    last_of_each_app = [
        key
        for key in sorted(migrations)
        if not any(
            child.key in migrations and child.key[0] == key[0] for child in graph.node_map[key].children
        )
    ]
    if migrations != set(executor.loader.applied_migrations):
        executor.migrate(last_of_each_app)
        _check_foreign_keys("DEFERRED")


def _store(name: str, chunks: Iterator[bytes]) -> None:
    # What passes through the temporary file is still encrypted.
    with tempfile.SpooledTemporaryFile(16 * archive.CHUNK_BYTES) as spool:
        for chunk in chunks:
            spool.write(chunk)
        spool.seek(0)
        default_storage.delete(name)
        default_storage.save(name, File(spool))


def _load(file: BinaryIO) -> None:
    opened = 0

    def section(record: archive.Record) -> int:
        nonlocal opened
        opened += record[0] not in (Kind.CONTENT, Kind.ROWS)
        return opened

    for _, records in groupby(archive.records(file), section):
        kind, heading = next(records)
        bodies = (body for _, body in records)  # noqa: B031
        if kind is Kind.FILE:
            _store(heading.decode(), bodies)
        elif kind is Kind.TABLE:
            tables.begin(table := tables.Table(**json.loads(heading)))
            for body in bodies:
                tables.load(table, zlib.decompress(body))
    connection.check_constraints()


def _migrate() -> None:
    if not backing_up.is_migrated():
        _check_foreign_keys("IMMEDIATE")
        call_command("migrate", verbosity=0, skip_checks=True)
        _check_foreign_keys("DEFERRED")
    keys.refresh()


@transaction.atomic
def _finish(tail: reading.Tail, outcome: Replay, made_at: datetime | None) -> None:
    facts = {"made_at": made_at, "charges": outcome.charges, "changes": outcome.changes}
    log.record(None, RESTORED, **facts, erasures=len(outcome.erasures), journal_complete=tail.fault is None)
    journal.take_over(tail.last, tail.last_id, back_to=tail.after)


def restore(file: BinaryIO, *, without_journal: bool = False) -> tuple[backing_up.Manifest, Replay]:
    manifest, _ = backing_up.check(file)
    tail = _tail(manifest.journal_number, manifest.journal_entry_id, without_journal=without_journal)
    try:
        # SQLite can change tables inside a transaction only if its foreign keys were turned off before.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _make_tables({(app, name) for app, name in manifest.migrations})
            _load(file)
            _migrate()
            declare_gap(backup_made_at=manifest.made_at)
            outcome = replay(tail)
            connection.check_constraints()
            _finish(tail, outcome, manifest.made_at)
    except (DataError, IntegrityError) as error:
        # The first line names the column or the rule. Later ones may quote a row.
        cause = str(error).partition("\n")[0]
        message = Message(
            "The database refused the backup's rows, and is still empty: %(cause)s", cause=cause
        )
        raise Conflict("rows_refused", message) from None
    return manifest, outcome


def catch_up(*, without_journal: bool = False) -> Replay:
    """For a database that was put back by other means. It stays behind the journal until this has ended.

    One that is level with the journal needs it too, for what was unfinished in it.
    """
    backing_up.check_own_keys()
    _migrate()
    head = journal.head()
    tail = _tail(head.number, head.entry_id, without_journal=without_journal)
    declare_gap(backup_made_at=None)
    # In no transaction: an erasure deletes files, which a rollback would not bring back.
    outcome = replay(tail)
    _finish(tail, outcome, None)
    return outcome


def begin_new_journal() -> None:
    """On the operator's word that the journal alone was lost, and the database is the one that was in use."""
    backing_up.check_own_keys()
    number = journal.head().number
    if entries.last_number() >= number:
        raise Conflict("journal_present", Message("The journal is not lost. Nothing was changed."))
    with transaction.atomic():
        log.record(None, "backup.journal_begun", entries_lost=number)
        journal.take_over(number, "", back_to=number)
