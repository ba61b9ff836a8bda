"""Backing up, losing the database and the files, and restoring, by the real commands."""

import io
import shutil
from itertools import count

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from gateway import keys
from gateway.audit import chaining
from gateway.installation.models import Installation
from release.operations.backups import restoring
from release.oversight.verifying import verify

JOURNAL = settings.HOME / "journal"
COUNT = {"statistic": "count", "epsilon": "1"}


def shuzha(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()))
    return out.getvalue()


def entry_files():
    return sorted(JOURNAL.glob("*/entries/*/*"))


def ask(api, slug="people", **question):
    api.raise_request_exception = False
    return api.post(f"/api/v1/datasets/{slug}/queries", COUNT | question)


def check_proof():
    """What `shuzha audit verify` checks: the chain, its checkpoints, and the ledger against the log."""
    chaining.seal()
    report = verify()
    assert report.ok, report


class Disaster:
    def __init__(self, folder):
        self.folder, self.serials = folder, count()
        Installation.objects.create(id=1, key_ring_id=keys.ring().id)

    def back_up(self):
        chaining.seal()
        shuzha("backup", path := self.folder / f"{next(self.serials)}.backup")
        return path

    def strike(self):
        with transaction.atomic(), connection.cursor() as cursor:
            for table in set(connection.introspection.table_names()) - {"django_migrations"}:
                cursor.execute(f'DELETE FROM "{table}"')
        shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)

    def put_back(self, path):
        """As `pg_restore` would, with no replay."""
        self.strike()
        with path.open("rb") as file, transaction.atomic():
            restoring._load(file)

    def restore(self, path, *flags):
        self.strike()
        said = shuzha("restore", path, *flags)
        check_proof()
        return said
