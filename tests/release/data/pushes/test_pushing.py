"""What a push does, and the little that its sender is told."""

import pytest

from gateway.audit.models import Event
from release.data.archives import feeding
from release.data.archives.sections import SECTIONS
from release.data.datasets import snapshots
from release.data.pushes import actions, forwarding
from release.data.pushes.models import Push
from release.data.registries import actions as registries
from release.data.registries.models import Change
from release.data.uploads import Upload
from tests.release.data.archives import office as archives
from tests.release.data.pushes.system import given_leave, held
from tests.release.data.registries.office import ANN, BO, CAI, Office, refusal, table
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import fresh, run_jobs

RECEIVED = {"state": "received", "faults": None}
SCHEMA = {
    "fields": [
        {"name": "code", "role": "identifier"},
        {"name": "age", "type": "integer", "constraints": {"minimum": 20, "maximum": 80}},
        {"name": "field", "constraints": {"enum": ["农业", "信息"]}},
    ],
    "primaryKey": ["code"],
    "privacy": {"unit": "code", "maxRows": 1},
}


def test_a_registry_takes_rows_and_files_and_the_answers_never_differ(world):
    system, office = given_leave(world), Office(world)
    assert system.push(file=table(*(f"{each},2020-01-01" for each in (ANN, BO, CAI))), mode="replace") == (
        RECEIVED,
        "applied",
    )
    assert system.push(held(ANN)) == (RECEIVED, "unchanged")
    assert system.push(deleted=[{"subject": BO}]) == (RECEIVED, "applied")
    assert system.push(held(ANN, valid_from="2021-01-01")) == (RECEIVED, "held")
    assert system.push(held(ANN), mode="replace") == (RECEIVED, "applied")
    assert "".join(map(office.answers, (ANN, BO, CAI))) == "Ynn"
    assert Push.objects.filter(state="discarded").count() == 1
    assert Event.objects.filter(action="push.received", actor_id=system.partner.actor_id).count() == 5
    assert not Push.objects.exclude(upload="").exists()


def test_faults_are_named_and_do_not_stop_a_revocation(world):
    system, office = given_leave(world), Office(world)
    system.push(held(ANN), held(BO))
    told, state = system.push(held("123", revoked_on=None), held(BO, revoked_on="2021-01-01"))
    assert (told["state"], len(told["faults"]["details"]), state) == ("received", 1, "held")
    assert office.answers(BO) == "n"
    assert "Pushes that need attention" in world.portal(world.steward).get("/").text

    registries.apply(actor=world.steward, change=Change.objects.get(state="preview"))
    run_jobs()
    assert Push.objects.first().state == "applied"
    told, state = system.push({"姓名": "甲"})
    assert (told["state"], told["faults"]["code"], state) == ("refused", "missing_column", "failed")


@pytest.mark.slow
def test_a_deleted_subject_leaves_what_is_held_and_does_not_return(world):
    system, office = given_leave(world), Office(world)
    system.push(held(ANN), held(BO))
    system.push(held(BO, scope="遵义"), held("123", scope=""), held(CAI, scope=""))
    have_deleted(world, world.person(id_number=BO))
    waiting = Change.objects.get(state="preview")
    assert waiting.as_upload().read().frame["subject"].to_list() == ["123", CAI]
    assert system.push(held(BO)) == (RECEIVED, "unchanged")
    assert office.records(BO) == []


def test_a_dataset_takes_pushes_in_order_and_keeps_its_keys_to_itself(world):
    dataset = world.dataset(rows="code,age,field\nA,30,农业\nB,40,信息\nC,50,信息\n", schema=SCHEMA)
    system = given_leave(world, "dataset", "people")

    def row(code, age):
        return {"code": code, "age": age, "field": "农业"}

    system.send(row("D", 60), mode="append")
    system.send(row("D", 61), row("A", 31))
    assert system.push(deleted=[{"code": "B"}]) == (RECEIVED, "applied")
    assert sorted(snapshots.contents(fresh(dataset).current).rows["age"]) == [31, 50, 61]
    assert system.push(file="code,age,field\nA,31,农业\n") == (RECEIVED, "unchanged")
    assert system.push(row("A", 20), mode="append") == (RECEIVED, "failed")
    assert system.push(row("A", 20), mode="replace") == (RECEIVED, "held")

    assert system.push(row("E", 20), row("E", 21))[0]["state"] == "refused"
    told, state = system.push(row("E", 20) | {"field": "医药"})
    assert (told["faults"]["code"], state) == ("rows_do_not_fit", "held")
    for mode, flag in (("replace", "1"), ("upsert", "0")):
        marked = f"code,age,field,#deleted\nA,31,农业,{flag}\n"
        assert system.push(file=marked, mode=mode)[0]["state"] == "refused"
    assert fresh(dataset).current.number == 4


def test_an_archive_takes_pushes_once_its_list_is_free(world):
    system, section = given_leave(world, "archive", archives.PROJECTS), SECTIONS[archives.PROJECTS]
    system.send(archives.project("P1"))
    assert system.push(archives.project("P2"), deleted=[{"id": "P1"}]) == (RECEIVED, "applied")
    assert [(each["id"], each["source"]) for each in archives.held()] == [("P2", "业务系统")]
    assert system.push(archives.project(year=1))[0]["state"] == "refused"

    sent = system.send(archives.project("P3")).json()
    forwarding.CHECK.run(sent["id"], None)
    feeding.send_file(actor=world.steward, section=section, upload=Upload(b"x"), source="业务系统")
    run_jobs()
    assert Push.objects.first().state == "waiting"
    forwarding.on_tick()
    run_jobs()
    assert (Push.objects.first().state, len(archives.held())) == ("applied", 2)


def test_a_push_sent_twice_acts_once(world):
    system, file = given_leave(world), table(f"{ANN},2020-01-01")
    assert system.send(file=file, key="a").json() == system.send(file=file, key="a").json()
    assert system.send(held(BO), key="b").json() == system.send(held(BO), key="b").json()
    assert refusal(system.send(file=table(f"{BO},2020-01-01"), key="a")) == (409, "idempotency_key_reused")
    unkeyed = system.api.post(f"{system.url}/rows", {"mode": "upsert", "rows": [held(BO)]})
    assert (refusal(unkeyed), Push.objects.count()) == ((400, "invalid_idempotency_key"), 2)


def test_bad_rows_and_floods_are_refused_at_once(world, monkeypatch):
    system = given_leave(world)
    for rows, more, code in [
        ([], {}, "invalid_rows"),
        ([held(ANN), held(BO, name="乙")], {}, "invalid_rows"),
        ([held(ANN, name=["甲"])], {}, "invalid_rows"),
        ([held(ANN, name="甲\x1f乙")], {}, "invalid_rows"),
        ([held(ANN) | {"#deleted": 1}], {}, "invalid_rows"),
        ([held(ANN)], {"deleted": [{"subjekt": BO}]}, "invalid_rows"),
        ([held(ANN)], {"mode": "append"}, "invalid_mode"),
        ([held(ANN)], {"mode": "replace", "deleted": [held(BO)]}, "invalid_mode"),
    ]:
        assert refusal(system.send(*rows, **more)) == (400, code), (rows, more)
    monkeypatch.setattr(actions, "MAX_BYTES", 100)
    monkeypatch.setattr(actions, "MAX_WAITING", 1)
    assert refusal(system.send(file="x" * 101)) == (413, "too_large")
    assert system.send(held(ANN)).status_code == 202
    assert (refusal(system.send(held(BO))), Push.objects.count()) == ((429, "too_many_pushes"), 1)
