"""The file itself: what comes through, and what is refused."""

import io
import os
from dataclasses import replace

import pytest
from django.apps import apps
from django.core import checks
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection

from accounts.people.models import User
from gateway import keys, storage, vault
from gateway.audit import log
from gateway.audit.models import Event
from gateway.crypto.keyring import Purpose
from gateway.errors import Refusal
from release.data.datasets.models import Version
from release.operations.backups import archive, backing_up, restoring, tables
from release.operations.backups.checks import backups
from tests.release.operations.backups.disaster import JOURNAL, ask, shuzha
from tests.release.oversight.subject_rights.calls import ME, listing
from tests.world import fresh

pytestmark = pytest.mark.postgresql
KEPT = ("ledger", "catalog", "credentials", "queries", "publications", "approvals", "grants")


def contents():
    models = [model for model in apps.get_models() if model._meta.app_label in KEPT]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def test_rows_files_and_counters_come_back_exactly_and_nothing_is_in_clear(disaster, world):
    dataset = world.dataset(epsilon="5.000001", delta="1e-7", accounting="zcdp")
    world.registry(listing(ME))
    answer = ask(world.api(world.steward), epsilon="0.123457").json()
    large = vault.put("drafts/large", content := os.urandom(archive.CHUNK_BYTES + 1))
    before, events = contents(), list(Event.objects.order_by("id").values())
    last_id = log.record(None, "backup.made").id
    Event.objects.filter(id=last_id).delete()
    path = disaster.back_up()
    assert path.stat().st_mode & 0o077 == 0
    assert "is whole" in shuzha("backup", "--check", path)
    for stored in (path, *filter(os.path.isfile, JOURNAL.rglob("*"))):
        assert not any(text in stored.read_bytes() for text in (b"steward", b"people", ME.encode()))

    disaster.restore(path)
    assert contents() == before
    assert list(Event.objects.order_by("id").values()[: len(events)]) == events
    assert Event.objects.get(action="backup.restored").id > last_id
    assert vault.get(large) == content
    api = world.api(fresh(world.steward))
    assert ask(api, epsilon="0.123457").json()["rows"] == answer["rows"]
    assert ask(api, dataset.slug, epsilon="0.1").status_code < 300


@pytest.mark.slow
def test_every_cut_flip_swap_and_addition_is_found(db):
    out = archive.Writer(file := io.BytesIO())
    ends = [file.tell()]
    for kind in (archive.Kind.ROWS, archive.Kind.ROWS, archive.Kind.END):
        out.add(kind, b"same")
        ends.append(file.tell())
    whole = file.getvalue()
    assert len(list(archive.records(io.BytesIO(whole)))) == 3
    spoilt = [
        whole + b"\0",
        whole[: ends[0]] + whole[ends[1] : ends[2]] + whole[ends[0] : ends[1]] + whole[ends[2] :],
        *(whole[:at] for at in range(len(whole))),
        *(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))),
    ]
    for content in spoilt:
        with pytest.raises(Refusal):
            list(archive.records(io.BytesIO(content)))


def test_a_restore_that_is_refused_or_interrupted_leaves_nothing_to_serve(disaster, world, monkeypatch):
    world.dataset()
    path = disaster.back_up()
    with pytest.raises(CommandError, match="exists already"):
        shuzha("backup", path)
    with pytest.raises(CommandError, match="not empty"):
        shuzha("restore", path)
    disaster.strike()
    (cut := disaster.folder / "cut").write_bytes(path.read_bytes()[:-1])
    with pytest.raises(CommandError, match="damaged or cut short"):
        shuzha("restore", cut)
    ours = keys.held()
    older = replace(ours, keys=ours.keys | {Purpose.FIELDS: []})
    for ring, cause in ((replace(ours, id="0" * 16), "other keys"), (older, "the key file lacks")):
        with monkeypatch.context() as patch:
            patch.setattr(keys, "held", lambda ring=ring: ring)
            with pytest.raises(CommandError, match=cause):
                shuzha("restore", path)
    assert not list(storage.walk("default"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(restoring, "replay", interrupt)
        with pytest.raises(KeyboardInterrupt):
            shuzha("restore", path)
    assert tables.is_empty()
    shuzha("restore", path)
    assert User.objects.filter(username="steward").exists()


def test_a_file_replaced_meanwhile_is_caught_up_with_and_a_lost_one_is_named(disaster, world, monkeypatch):
    version, copy_files = world.dataset().current, backing_up._copy_files

    def replace_first(out):
        if default_storage.exists(version.snapshot):
            new = vault.put(version.folder, vault.get(version.snapshot))
            Version.objects.update(snapshot=new)
            default_storage.delete(version.snapshot)
        return copy_files(out)

    monkeypatch.setattr(backing_up, "_copy_files", replace_first)
    disaster.restore(disaster.back_up())
    assert ask(world.api(fresh(world.steward))).status_code < 300
    default_storage.delete(lost := fresh(version).snapshot)
    with pytest.raises(CommandError, match=lost[-32:]):
        disaster.back_up()
    assert sorted(path.name for path in disaster.folder.iterdir()) == ["0.backup", "1.backup"]


@pytest.mark.slow
def test_a_backup_of_an_earlier_schema_goes_into_a_database_with_no_tables(disaster, world):
    dataset, everything = world.dataset(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE django_session")
        cursor.execute("DELETE FROM django_migrations WHERE app = 'sessions'")
    with (path := disaster.folder / "earlier").open("wb") as file:
        backing_up.write(file)
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for name in connection.introspection.table_names():
            cursor.execute(connection.SchemaEditorClass.sql_delete_table % {"table": f'"{name}"'})
    shuzha("restore", path)
    assert sorted(connection.introspection.table_names()) == sorted(everything)
    assert ask(world.api(fresh(world.steward)), dataset.slug).status_code == 200


def test_the_doctor_knows_of_the_last_backup(disaster):
    assert [found.level for found in backups()] == [checks.WARNING]
    disaster.back_up()
    assert [found.level for found in backups()] == [checks.INFO]
    JOURNAL.rename(disaster.folder / "moved")
    assert [found.level for found in backups()] == [checks.ERROR]
