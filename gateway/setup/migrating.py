"""Whether the database's tables are those that this code expects, and who may change them."""

import fcntl
import gc
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder

from gateway.errors import Conflict
from gateway.messages import Message

LOCK = int.from_bytes(b"shuzha")


def _written() -> set[tuple[str, str]]:
    """By their file names, since loading them all would slow every start."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }


def is_empty() -> bool:
    return not connection.introspection.table_names()


def is_behind() -> bool:
    """Refuses a database that is ahead."""
    applied, written = set(MigrationRecorder(connection).applied_migrations()), _written()
    if unknown := applied - written:
        message = Message(
            "The database belongs to a later version of Shuzha (it has %(migration)s). Upgrade this machine.",
            migration=".".join(min(unknown)),
        )
        raise Conflict("schema_ahead", message)
    return applied != written


def check_current() -> None:
    if is_behind():
        message = Message("The database belongs to an earlier version of Shuzha. Run `shuzha init`.")
        raise Conflict("schema_behind", message)


def create_tables(database: BaseDatabaseWrapper) -> None:
    """As the models are today, all or none. Replaying every migration ends the same, in ten times as long.

    So a migration may change the rows that it finds, but is no place for the rows that every database needs.
    """
    models: list[Any] = [MigrationRecorder.Migration, *apps.get_models()]
    with database.schema_editor() as editor:
        for model in models:
            editor.create_model(model)
        with database.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO django_migrations (app, name, applied) VALUES (%s, %s, CURRENT_TIMESTAMP)",
                sorted(_written()),
            )


def bring_up_to_date() -> None:
    if is_empty():
        create_tables(connections[connection.alias])
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
    elif is_behind():
        gc.disable()  # Garbage collection of the models that each step builds takes a quarter of the time.
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
        finally:
            gc.enable()


@contextmanager
def alone() -> Iterator[None]:
    """Waits for any other process that is setting up this database. A lock ends with its holder."""
    if connection.vendor == "postgresql":
        # On a connection of its own, which nothing that happens meanwhile will close. The lock is a
        # transaction's, since a pooler would hand a session's on to someone else.
        holder = connection.copy()
        try:
            holder.set_autocommit(False)
            holder.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [LOCK])
            yield
        finally:
            holder.close()
    else:
        with (settings.HOME / "setup.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
