import base64
import shutil
import subprocess
import uuid
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from django.core.files.storage import storages
from django.utils import timezone

from gateway import keys
from gateway.audit import canonical, chain, chaining, checkpoints, checks, log
from gateway.audit.models import Batch, Event
from gateway.crypto import sm2, sm3
from gateway.crypto.keyring import Key, KeyRing, Purpose
from gateway.manifests import ticking
from release.tables.manifest import to_pem
from tests.gateway.audit.tools import (
    checked,
    latest_checkpoint,
    lose_checkpoints,
    problems,
    sealed,
    sql,
    undone,
)

pytestmark = [pytest.mark.django_db, pytest.mark.postgresql]


def test_an_entry_has_the_same_form_on_either_database():
    Event.objects.create(
        id=7,
        reference=uuid.UUID(int=10),
        at=datetime.fromisoformat("2027-01-01T08:00:00.120000+08:00"),
        actor_name="甲",
        action="x",
        detail={"bb": [1e23, 1e-07, -0.0, 2.0, 0.1, 10**30], "c": None, "a": {"z": True, "yy": "1.0"}},
    )
    form = (
        '[1,7,"","\\u7532","","","","x","","","0000000000000000000000000000000a",null,'
        '"2027-01-01T00:00:00.120000",{"a":{"yy":"1.0","z":true},'
        f'"bb":[{10**23},1e-07,0,2,0.1,{10**30}],"c":null}}]'
    )
    assert list(canonical.digests(0, 7)) == [(7, sm3.digest(form.encode()))]


def test_a_change_to_any_column_names_the_entry():
    _, id, _ = sealed(3)
    event = Event.objects.get(id=id)
    changes = dict.fromkeys(canonical.TEXTS, "x") | {
        "reference": uuid.uuid4(),
        "organization_id": uuid.uuid4(),
        "at": event.at + timedelta(microseconds=1),
        "detail": {"place": True},
    }
    assert {"id", *changes} == {field.name for field in Event._meta.fields}
    assert problems() == []
    for name, value in changes.items():
        with undone():
            Event.objects.filter(id=id).update(**{name: value})
            assert problems() == [f"Entry {id} of batch 1 was changed."], name
    sql("UPDATE audit_event SET at = %s WHERE id = %s", "infinity", id)
    assert problems() == [f"Entry {id} of batch 1 was changed."]


@pytest.mark.sqlite  # PostgreSQL keeps values, and not their spelling.
def test_an_entry_cannot_be_hidden_from_searches_by_respelling_it():
    (id,) = sealed()
    event = Event.objects.get(id=id)
    search = Event.objects.filter(at=event.at, reference=event.reference, detail__place=0)
    assert (search.count(), problems()) == (1, [])
    for change in (
        "at = replace(at, '-', '')",
        "at = CAST(at AS BLOB)",
        "reference = '-' || reference",
        """detail = '{"place": 1, "place": 0}'""",
    ):
        with undone():
            sql(f"UPDATE audit_event SET {change}")
            assert (search.count(), problems()) == (0, [f"Entry {id} of batch 1 was changed."]), change


def test_removed_and_inserted_entries_are_named():
    unused = log.record(None, "login.failed").id
    Event.objects.all().delete()
    _, last = sealed(2)
    log.record(None, "login.failed")
    Event.objects.filter(id=last).delete()
    Event.objects.bulk_create([Event(id=unused), Event(id=-1)])
    report = checked()
    assert problems(report) == [
        "Entry -1 was inserted before the start of the log.",
        f"Entry {unused} was inserted into batch 1.",
        f"Entry {last} of batch 1 was removed.",
    ]
    assert report.unsealed == 1


def test_batches_cannot_be_removed_reordered_or_edited():
    ids = [sealed()[0] for _ in range(3)]
    forged = "Batch %d was changed, moved, or made without this gateway's keys."
    with undone():
        Batch.objects.filter(number=2).delete()
        Event.objects.filter(id=ids[1]).delete()
        assert problems() == ["Batches 2 to 2 were removed."]
    with undone():
        for old, new in ((1, 9), (2, 1), (9, 2)):
            Batch.objects.filter(number=old).update(number=new)
        assert problems() == [forged % 1, forged % 2]
    with undone():
        Batch.objects.filter(number=2).update(marks=b"")
        assert problems() == ["Batch 2 or its entries are not as they were sealed."]
    for change in ({"elapsed": 10**9}, {"note": "{}"}, {"kind": "gap"}, {"sealed_at": timezone.now()}):
        with undone():
            Batch.objects.filter(number=2).update(**change)
            assert problems() == [forged % 2]


def test_the_unsigned_tail_cannot_be_made_afresh_without_the_keys(monkeypatch):
    sealed()
    (id,), real = sealed(), keys.ring()
    lose_checkpoints()
    Batch.objects.filter(number=2).delete()
    Event.objects.filter(id=id).update(action="login.succeeded")
    guessed = [Key(real.current(Purpose.RECEIPTS).id, b"guessed")]
    with monkeypatch.context() as forger:
        forger.setattr(keys, "ring", lambda: replace(real, keys=real.keys | {Purpose.RECEIPTS: guessed}))
        chain.append(chain.head(), Batch.Kind.ENTRIES, entries=canonical.chunk(id - 1, id, 1))
    chaining.seal()
    assert checkpoints.latest() == {}
    assert problems() == ["Batch 2 was changed, moved, or made without this gateway's keys."]


def test_a_cut_shows_even_after_the_sealer_has_sealed_over_it():
    sealed()
    (id,) = sealed()
    Batch.objects.filter(number=2).delete()
    Event.objects.filter(id=id).delete()
    (problem,) = problems()
    assert problem.startswith("The log was cut short: latest/checkpoint-")
    sealed()
    sealed()
    (problem,) = problems()
    assert problem.startswith("Batch 2 is not the one that kept/")


def test_a_checkpoint_kept_elsewhere_shows_a_cut_when_the_storage_is_lost_too():
    sealed()
    (id,) = sealed()
    given = {"mine.txt": latest_checkpoint().content.replace(b"\n", b"\r\n")}
    assert checked(given).ok
    lose_checkpoints()
    Batch.objects.filter(number=2).delete()
    Event.objects.filter(id=id).delete()
    assert "No checkpoint vouches" in str(checked().notes[0])
    assert "cut short: mine.txt" in problems(checked(given))[0]


def test_checkpoints_need_a_trusted_signature_and_outlive_rotation(monkeypatch):
    sealed()
    content, old, new = latest_checkpoint().content, keys.ring(), KeyRing.generate()
    public = sm2.public_key(new.current(Purpose.SIGNING).secret)
    untrusted = ["a does not bear the signature of a trusted key."]
    assert problems(checked({"a": content.replace(b'"last_id":', b'"last_id":1')})) == untrusted
    assert problems(checked({"a": content}, [public])) == untrusted
    assert problems(checked({"a": b"[]"})) == ["a is not a checkpoint."]
    rotated = replace(old, keys={purpose: old.keys[purpose] + new.keys[purpose] for purpose in Purpose})
    signers = [*keys.public_signing_keys(), public]
    monkeypatch.setattr(keys, "ring", lambda: rotated)
    monkeypatch.setattr(keys, "public_signing_keys", lambda: signers)
    sealed()
    assert latest_checkpoint().is_signed_by([public])
    assert problems(checked({"a": content})) == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs OpenSSL")
def test_openssl_verifies_a_checkpoint(tmp_path):
    sealed()
    statement, signature = latest_checkpoint().content.splitlines(keepends=True)
    (tmp_path / "signature").write_bytes(base64.b64decode(signature))
    (tmp_path / "key.pem").write_text(to_pem(keys.public_signing_keys()[-1]))
    command = [
        "openssl",
        "dgst",
        "-sm3",
        "-verify",
        "key.pem",
        "-sigopt",
        "distid:1234567812345678",
        "-signature",
        "signature",
    ]
    outcomes = [
        subprocess.run(command, input=text, cwd=tmp_path, capture_output=True, check=False).returncode
        for text in (statement, statement + b" ")
    ]
    assert outcomes == [0, 1]


def test_one_checkpoint_an_hour_is_kept(clock):
    for step in (0, 0, 1, 0):
        clock(timedelta(hours=step))
        sealed()
    chaining.seal()
    kept = [checkpoints.Checkpoint.parse(content).batch for _, content in checkpoints.stored("kept")]
    assert (kept, latest_checkpoint().batch, chaining.state().checkpoint.batch) == ([2], 4, 4)


def test_a_backlog_is_sealed_in_bounded_steps(monkeypatch):
    monkeypatch.setattr(chaining, "BATCH_SIZE", 4)
    Event.objects.bulk_create(Event() for _ in range(10))
    assert (chaining.seal(seconds=0), chaining.state().unsealed) == (4, 6)
    ticking.send(sender=None)
    report = checked()
    assert (report.ok, report.batches, report.entries, report.unsealed) == (True, 3, 10, 0)


def test_the_doctor_notices_what_falls_behind(clock, monkeypatch):
    def warnings():
        return [each.id for each in checks.sealing_keeps_up() + checks.checkpoint_is_recent() if each.id]

    def full(*args):
        raise OSError("full")

    sealed()
    clock(timedelta(hours=5))
    assert warnings() == []
    Event.objects.create(at=timezone.now() - timedelta(hours=1))
    assert warnings() == ["audit.W001"]
    with monkeypatch.context() as disk:
        disk.setattr(storages["checkpoints"], "save", full)
        with pytest.raises(OSError, match="full"):
            chaining.seal()
    clock(timedelta(hours=1))
    assert warnings() == ["audit.W002"]
    chaining.seal()
    assert warnings() == []
