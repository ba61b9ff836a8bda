"""Making a backup while the gateway serves, and reading one through."""

import json
import os
import re
import tempfile
import zlib
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from gateway import keys, storage
from gateway.audit import log
from gateway.audit.models import Event
from gateway.crypto.private_files import sync_folder
from gateway.errors import Conflict, Invalid
from gateway.installation.models import Installation
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.setup.actions import check_initialized
from release.operations.backups import archive, tables
from release.operations.backups.archive import Kind

MADE = "backup.made"
ATTEMPTS = 5
# The end of a name in the vault, as a row holds it.
_NAMED = re.compile(rb'(/[0-9a-f-]{36}/[0-9a-f]{32})\\?"')


@dataclass(frozen=True)
class Manifest:
    began: str
    migrations: list[list[str]]
    key_ids: list[str]
    journal_number: int
    journal_entry_id: str

    @property
    def made_at(self) -> datetime:
        return datetime.fromisoformat(self.began)


@dataclass(frozen=True)
class Totals:
    rows: int
    files: int
    # Named by a row, but already gone from the store.
    lost_files: list[str]


def _key_ids() -> list[str]:
    return sorted(key.id for of_purpose in keys.held().keys.values() for key in of_purpose)


def _copy_files(out: archive.Writer) -> list[str]:
    copied = []
    for name in list(storage.walk("default")):
        try:
            file = default_storage.open(name)
        except FileNotFoundError:
            continue
        with file:
            out.add(Kind.FILE, name.encode())
            for chunk in file.chunks(archive.CHUNK_BYTES):
                out.add(Kind.CONTENT, chunk)
        copied.append(name)
    return copied


def _copy_rows(out: archive.Writer, source: BaseDatabaseWrapper) -> tuple[int, set[str]]:
    """How many, and the files that they name."""
    total, named = 0, set()
    for table in tables.describe(source):
        out.add_json(Kind.TABLE, asdict(table))
        for count, batch in tables.dump(source, table):
            total += count
            if table.name != Event._meta.db_table:
                named.update(_NAMED.findall(batch))
            out.add(Kind.ROWS, zlib.compress(batch, 1))
    return total, {name.decode() for name in named}


def write(file: BinaryIO) -> Totals:
    """The files go first, since one that is replaced before it is copied means starting again."""
    out, began = archive.Writer(file), timezone.now()
    with tables.snapshot() as source:
        migrations = tables.select(source, "SELECT app, name FROM django_migrations ORDER BY id")
        number, entry_id = tables.select(source, "SELECT number, entry_id FROM journal_head")[0]
        manifest = Manifest(began.isoformat(), [*map(list, migrations)], _key_ids(), number, entry_id)
        out.add_json(Kind.MANIFEST, asdict(manifest))
        copied = _copy_files(out)
        rows, named = _copy_rows(out, source)
    lost = named - {f"/{name.partition('/')[2]}" for name in copied}
    totals = Totals(rows, len(copied), sorted(lost))
    out.add_json(Kind.END, asdict(totals))
    return totals


def _write_whole(file: BinaryIO) -> Totals:
    """A file that two snapshots both name and both lack was not replaced meanwhile. It is lost."""
    lacking: set[str] = set()
    for _ in range(ATTEMPTS):
        file.seek(0)
        file.truncate()
        totals = write(file)
        if lacking.issuperset(totals.lost_files):
            return totals
        lacking = set(totals.lost_files)
    message = Message("Files kept being replaced while they were copied, so no backup was made. Try again.")
    raise Conflict("files_changing", message)


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def check_own_keys() -> None:
    check_initialized()
    if not Installation.objects.filter(key_ring_id=keys.held().id).exists():
        raise Conflict("wrong_keys", Message("This database was set up under other keys."))


def _check_ready(path: Path) -> None:
    check_own_keys()
    if not is_migrated():
        raise Conflict("not_migrated", Message("The database is not up to date. Run `shuzha init` first."))
    if path.exists():
        raise Conflict("file_exists", Message("%(path)s exists already.", path=path))
    if not path.parent.is_dir():
        raise Invalid("no_folder", Message("There is no folder %(path)s.", path=path.parent))
    if path.resolve().is_relative_to(Path(settings.MEDIA_ROOT).resolve()):
        raise Invalid("inside_files", Message("A backup cannot be kept among the files that it copies."))


def make(path: Path) -> Totals:
    """`path` appears only once it is whole."""
    _check_ready(path)
    journal.check_current()
    # So that the journal reaches back to this backup, whatever it has lost before.
    with transaction.atomic():
        journal.note("backup")
    journal.flush()
    facts = {"name": path.name, "journal_number": journal.head().number}
    descriptor, partial = tempfile.mkstemp(".partial", f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            totals = _write_whole(file)
            file.flush()
            os.fsync(file.fileno())
        Path(partial).rename(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    sync_folder(path.parent)
    log.record(None, MADE, **facts, bytes=path.stat().st_size, **asdict(totals))
    return totals


def check(file: BinaryIO) -> tuple[Manifest, Totals]:
    """Opens every chunk. It needs the key file, and no database."""
    found = {kind: body for kind, body in archive.records(file) if kind in (Kind.MANIFEST, Kind.END)}
    manifest = Manifest(**json.loads(found[Kind.MANIFEST]))
    if not set(manifest.key_ids) <= set(_key_ids()):
        message = Message("This backup needs keys that the key file lacks. Use its latest copy.")
        raise Conflict("wrong_keys", message)
    return manifest, Totals(**json.loads(found[Kind.END]))
