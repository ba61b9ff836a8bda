import json
import os
import shutil
import zipfile
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from gateway import keys, vault
from gateway.crypto import VerificationError
from gateway.crypto.keyring import KeyRing, Purpose
from gateway.installation.models import Installation, Letter
from gateway.jobs.models import Job
from gateway.journal.models import Note
from gateway.keys.models import Holder, KeyState, Resealing
from gateway.rotation import actions, checks, key_files, machines, reencryption, settling
from release.tables import manifest
from tests.gateway.helpers import logged, problem, set_clock
from tests.gateway.rotation.steps import activate, announce, left, run, status
from tests.gateway.test_nothing_in_clear import every_cell
from tests.release.data.registries.office import ANN, Office, table
from tests.world import run_jobs


def statuses(purpose):
    return [key["status"] for key in status()["keys"] if key["purpose"] == purpose]


def findings():
    every = (checks.key_file, checks.key_age, checks.key_rotation)
    return {found.id for check in every for found in check() if found.id}


def cut_short(*_, **__):
    raise OSError("cut short")


def test_a_key_is_not_written_under_until_it_is_current():
    ring, index = keys.ring(), keys.index("code", "1")
    run("stage", "files", "index")
    assert (statuses("files"), keys.index_forms("code", ["1"])) == (["current", "staged"], [(index,)])
    announced = actions.announce(purposes=list(Purpose))
    assert keys.refresh().current(Purpose.FILES) == ring.current(Purpose.FILES)
    old, new = keys.forms_of("code", "1")
    assert old == index == keys.index("code", "1")
    activate(announced)
    assert keys.forms_of("code", "1") == (new, old)
    assert keys.renewed_index(old) == keys.renewed_index(new) == keys.index("code", "1") == new
    run("retire", "index")
    assert keys.forms_of("code", "1") == (new,)


def test_a_process_asks_once_a_lease_and_then_follows(monkeypatch, django_assert_num_queries):
    announced, before = announce(Purpose.FILES), keys.ring()
    monkeypatch.setattr(keys, "monotonic", lambda: 0)
    assert keys.refresh() is before
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(keys, "refresh", keys.ring)
        actions.activate(key_ids=announced)
    with django_assert_num_queries(0):
        assert keys.ring() is before
    monkeypatch.setattr(keys, "monotonic", lambda: keys.LEASE_SECONDS)
    assert [keys.ring().current(Purpose.FILES).id] == announced


def test_a_machine_without_the_keys_answers_nothing_until_it_has_them(world, settings, tmp_path, monkeypatch):
    office, browser = Office(world), world.portal(world.admin)
    office.load(table(f"{ANN},2020-01-01"))
    question, partner, first = office.question(ANN), office.partner, settings.KEY_FILE
    shutil.copy(first, tmp_path / "elsewhere.json")
    run("rotate", "index", "sessions", "--wait")
    settings.KEY_FILE = tmp_path / "elsewhere.json"
    monkeypatch.setattr(keys, "_in_force", None)
    refused = partner.post("/api/v1/lookups", question)
    assert (*problem(refused), refused["Retry-After"]) == (503, "keys_missing", "5")
    assert browser.get("/account").status_code == 503
    assert findings() >= {"keys.E001"}
    assert "2" in run("import", first)
    assert office.answers(ANN) == "Y"
    assert browser.get("/account").status_code == 200


def test_a_running_process_outlasts_a_bad_copy_of_its_file(settings):
    ring = keys.ring()
    settings.KEY_FILE.write_text("{")
    assert keys.refresh() is ring
    with pytest.raises(CommandError, match="not a whole key file"):
        run("rotate")
    KeyRing.generate().save(settings.KEY_FILE)
    assert keys.refresh() is ring


def test_rotation_waits_for_every_running_machine():
    for name in ("second", "gone"):
        machines.note(name, keys.held().ids)
    Holder.objects.filter(name="gone").update(seen_at=timezone.now() - machines.SILENCE)
    with pytest.raises(CommandError, match="lack them: second\\."):
        run("rotate", "tokens")
    assert not KeyState.objects.exists()
    assert "second lacks" in run()
    machines.note("second", keys.held().ids)
    run("rotate")
    assert (statuses("tokens"), statuses("files")) == (["old", "current"], ["current"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "step"), [(os, "fsync"), (actions, "announce"), (settling, "wait"), (reencryption, "begin")]
)
def test_a_rotation_that_is_cut_short_loses_nothing_and_resumes(module, step, monkeypatch, settings):
    name = vault.put("a", b"kept")
    with monkeypatch.context() as crash:
        crash.setattr(module, step, cut_short)
        with pytest.raises(CommandError, match="cut short"):
            run("rotate")
    assert list(settings.KEY_FILE.parent.iterdir()) == [settings.KEY_FILE]
    assert statuses("files")[0] == "current"
    run("rotate", "--wait")
    run("retire")
    assert all(statuses(purpose) == ["retired", "current"] for purpose in Purpose)
    assert vault.get(name) == b"kept"


def test_the_job_works_in_slices_and_a_tick_resumes_it(monkeypatch):
    names = [vault.put(f"a/{n}", b"kept") for n in range(3)]
    Letter.objects.create(content="kept")
    monkeypatch.setattr(reencryption, "SLICE_SECONDS", 0)
    run("rotate", "files", "fields")
    Job.objects.all().delete()
    Note.objects.all().delete()  # Those of the rotation itself.
    next(reencryption.one_pass(Resealing.objects.get()))
    assert (left(), status()["resealing"]) == ({"files": 2, "fields": 1}, {"done": 1, "total": 4})
    for _ in range(2):
        reencryption.resume()
    assert Job.objects.count() == 1
    run_jobs()
    assert (left(), status()["resealing"], Job.objects.count()) == ({}, None, 4)
    assert {vault.get(name) for name in names} == {b"kept"}


def test_what_a_long_job_stores_late_is_waited_for():
    lease = timezone.now() + timedelta(minutes=1)
    importing = Job.objects.create(kind="import", target_id=uuid4(), state="running", overdue_at=lease)
    encrypted = Letter._meta.get_field("content").get_prep_value("late")
    run("rotate", "fields")
    run_jobs()
    with pytest.raises(CommandError, match="began before the rotation"):
        run("retire")
    Letter.objects.create(content="")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE installation_letter SET content = %s", [encrypted])
    importing.delete()
    reencryption.resume()
    run_jobs()
    run("retire")
    assert Letter.objects.get().content == "late"


def test_something_damaged_holds_up_only_its_own_key(settings, caplog):
    damaged, whole = vault.put("a", b"one"), vault.put("b", b"two")
    path = settings.MEDIA_ROOT / damaged
    path.write_bytes(path.read_bytes()[:-1])
    run("rotate", "files", "fields")
    for _ in range(reencryption.QUICK_PASSES + 1):
        run_jobs()
        reencryption.resume()
    assert (left(), Job.objects.count(), vault.get(whole)) == (
        {"files": 1},
        reencryption.QUICK_PASSES,
        b"two",
    )
    assert damaged in caplog.text
    assert "keys.E003" in findings()
    with pytest.raises(CommandError, match="Nothing was retired"):
        run("retire")
    assert statuses("fields") == ["old", "current"]


def test_an_older_database_needs_only_the_newest_file_or_its_copy(tmp_path):
    copy, token = tmp_path / "offline.json", keys.subject_token(ANN)
    encrypted = keys.ring().encrypt(Purpose.FIELDS, b"old", "backup")
    run("rotate", "--wait")
    run("retire")
    with pytest.raises(VerificationError):
        keys.ring().decrypt(Purpose.FIELDS, encrypted, "backup")
    secrets = [key.secret for own in keys.held().keys.values() for key in own]
    assert not [
        name for name, cell in every_cell() for key in secrets if key in cell or key.hex().encode() in cell
    ]
    run("export", copy)
    assert "5" in run("prune", copy)
    run("export", copy)
    KeyState.objects.all().delete()  # As a backup from before the rotation has it.
    with pytest.raises(CommandError, match="lacks a key"):
        run("status")
    run("import", copy)
    assert keys.refresh().decrypt(Purpose.FIELDS, encrypted, "backup") == b"old"
    assert "keys.W002" in findings()
    run("rotate")
    assert (statuses("subjects"), keys.subject_token(ANN)) == (["old", "current"], token)


def test_the_offline_copy_is_checked_key_by_key(tmp_path, settings):
    copy = tmp_path / "offline.json"
    assert "holds every key" in run("export", copy)
    new = run("stage", "files").split()[1]
    for step in ("check", "prune"):
        with pytest.raises(CommandError, match=f"lacks these keys: {new}"):
            run(step, copy)
    run("export", copy)
    assert copy.stat().st_mode & 0o777 == settings.KEY_FILE.stat().st_mode & 0o777 == 0o600
    assert logged("keys.exported").count() == 2
    stored = json.loads(copy.read_bytes())
    stored["keys"]["index"][0]["secret"] = "00" * 32
    copy.write_text(json.dumps(stored))
    KeyRing.generate().save(other := tmp_path / "other.json")
    (junk := tmp_path / "junk").write_bytes(b"\xff[]")
    faults = {
        copy: "disagree",
        other: "another installation",
        junk: "not a whole",
        settings.KEY_FILE: "itself",
    }
    for path, fault in faults.items():
        before = path.read_bytes(), settings.KEY_FILE.read_bytes()
        for step in ("check", "export", "import", "prune"):
            with pytest.raises(CommandError, match=fault):
                run(step, path)
        assert (path.read_bytes(), settings.KEY_FILE.read_bytes()) == before


def test_a_lost_key_file_comes_back_from_its_copy(tmp_path, settings):
    run("rotate", "fields")
    run("export", tmp_path / "offline.json")
    ring = keys.ring()
    settings.KEY_FILE = tmp_path / "new" / "keys.json"
    run("import", tmp_path / "offline.json")
    assert keys.refresh() == ring


def test_bad_input_changes_nothing(settings):
    before = settings.KEY_FILE.read_bytes()
    with pytest.raises(CommandError, match="'file' is none of"):
        run("rotate", "tokens", "file")
    Installation.objects.update(key_ring_id="another")
    for step in ("stage", "rotate", "retire", "reseal", "status"):
        with pytest.raises(CommandError, match="not set up with these keys"):
            run(step)
    assert settings.KEY_FILE.read_bytes() == before


def test_the_doctor_follows_a_rotation_to_its_end(settings, tmp_path, monkeypatch):
    assert findings() == set()
    settings.KEY_FILE.chmod(0o644)
    assert findings() == {"keys.E002"}
    settings.KEY_FILE.chmod(0o600)
    set_clock(monkeypatch, timezone.now() + timedelta(days=366))
    assert findings() == {"keys.W001"}
    key_files.stage(purposes=Purpose)
    assert findings() == {"keys.W001", "keys.W002", "keys.W005"}
    run("export", tmp_path / "offline.json")
    run("rotate")
    assert findings() == {"keys.W003"}
    run_jobs()
    assert findings() == {"keys.W004"}
    run("retire")
    assert findings() == set()


def test_a_package_is_refused_once_its_signing_key_is_known_to_have_leaked(tmp_path):
    package, pem = tmp_path / "package.zip", tmp_path / "key.pem"
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("data.csv", "1")
    package.write_bytes(manifest.sign(package.read_bytes(), keys.ring().current(Purpose.SIGNING).secret))
    pem.write_text(manifest.to_pem(keys.public_signing_keys()[-1]))
    run("rotate", "signing")
    run("retire", "signing")
    call_command("verify", package)
    run("retire", "signing", "--leaked")
    for options in ({}, {"key": pem}):
        with pytest.raises(CommandError, match="has leaked"):
            call_command("verify", package, **options)
