import pytest

from accounts.approvals import actions as approvals
from gateway import keys
from gateway.audit.models import Event
from gateway.errors import Conflict, Forbidden
from release.data.archives import feeding, permits, subject_records
from release.data.archives.models import Feed, Permit, Record
from release.data.archives.sections import SECTIONS
from release.data.uploads import Upload
from tests.gateway.test_nothing_in_clear import every_cell
from tests.release.data.archives.office import (
    FIRM,
    HEADER,
    ME,
    OTHER,
    PROJECTS,
    YEAR,
    feed,
    feed_file,
    feeder,
    held,
    outcome,
    project,
    send,
)
from tests.world import fresh, run_jobs

ROW = f"P1,{ME},2020,刺梨保鲜,省部级,主持,在研,30,\n"


def test_a_source_adds_repeats_changes_moves_and_removes_by_its_own_ids(world):
    api = world.api(feeder(world))

    def sent(*records):
        return outcome(send(api, *records).json()["counts"])

    assert sent(project(), project("P2")) == {"added": 2}
    assert sent(project(funding=30.0, level="省部级", subject=f" {ME.lower()}")) == {"unchanged": 1}
    assert sent(project(status="completed"), project("P2", OTHER)) == {"changed": 2}
    assert [record["values"]["status"] for record in held()] == ["completed"]
    assert [record["id"] for record in held(OTHER)] == ["P2"]
    removal = {"id": "P1", "action": "remove"}
    assert (sent(removal), sent(removal), held()) == ({"removed": 1}, {"absent": 1}, [])


def test_one_source_cannot_touch_or_see_anothers(world):
    first, second = world.api(feeder(world)), world.api(feeder(world, name="另一系统"))
    made = send(first, project()).json()["id"]
    assert outcome(send(second, {"id": "P1", "action": "remove"}).json()["counts"]) == {"absent": 1}
    assert outcome(feed(world, project(title="别的"), source="项目系统").counts) == {"added": 1}
    assert send(second, project(), source="项目系统").json()["code"] == "not_your_source"
    assert [record["values"]["title"] for record in held()] == ["刺梨保鲜", "别的"]
    assert [api.get(f"/api/v1/archives/feeds/{made}").status_code for api in (first, second)] == [200, 404]
    assert second.get("/api/v1/archives/feeds").json()["count"] == 1


def test_every_bad_row_is_named_and_nothing_is_applied(world):
    bad = [
        project("A", subject=ME[:17] + ("1" if ME[17] == "0" else "0")),
        project("B", subject=FIRM),
        project("C", year=YEAR + 2),
        project("D", level="宇宙级"),
        project("E", funding=-1),
        project("F", funding=True),
        project("G", title=" "),
        project("H", title=["x"]),
        project("I", fnding=3),
        project("J", action="delete"),
        project("P1"),
        project("K", funding=10**400),
    ]
    refused = send(world.api(feeder(world)), project(), *bad)
    columns = "subject subject year level funding funding title title fnding action id funding"
    assert [error["detail"].partition(":")[0] for error in refused.json()["errors"]] == [
        f"Row {row}, {column}" for row, column in enumerate(columns.split(), 2)
    ]
    assert ME[:17] not in refused.text
    assert not Record.objects.exists()


def test_a_call_has_a_limit_and_a_steward_names_the_list(world):
    api = world.api(world.steward)
    assert send(api, *[{}] * 1001, source="台账").status_code == 413
    assert send(api, project()).json()["code"] == "invalid_source"
    assert send(api, project(), source="Ledger").json()["source"] == "ledger"
    assert outcome(send(api, project(), source="LEDGER ").json()["counts"]) == {"unchanged": 1}


def test_leave_takes_a_second_person_and_covers_named_sections_only(world):
    both, partner = world.staff("both", "steward", "approver"), world.platform()
    api, proposal = world.api(partner), {"client_id": partner.client_id, "sections": [PROJECTS]}
    permit = Permit.objects.get(id=world.api(both).post("/api/v1/archives/feeders", proposal).json()["id"])
    assert world.api(both).post("/api/v1/archives/feeders", proposal).json()["code"] == "already_proposed"
    assert send(api, project()).json()["code"] == "not_a_feeder"
    with pytest.raises(Forbidden):
        world.approve(permit, both)
    world.approve(permit, world.approver)
    assert send(api, project()).status_code == 200
    assert send(api, project(), section="person-papers").status_code == 403
    assert send(world.api(partner.relaying_for(FIRM)), project()).status_code == 403

    other = permits.propose(actor=both, client_id=partner.client_id, sections=["person-papers"])
    world.approve(other, world.approver)
    assert (fresh(permit).state, send(api, project()).status_code) == ("ended", 403)


def test_ending_leave_stops_a_waiting_file_and_a_steward_can_clear_that_source_alone(world):
    partner = feeder(world)
    feed(world, project())
    send(world.api(partner), project("P9"))
    upload, permit = Upload((HEADER + ROW).encode()), Permit.objects.get()
    waiting = feeding.send_file(actor=partner, section=SECTIONS[PROJECTS], upload=upload)
    with pytest.raises(Forbidden):
        permits.end(actor=world.security, permit=permit, remove_records=True)
    permits.end(actor=world.security, permit=permit)
    run_jobs()
    assert (fresh(waiting).problem["code"], len(held())) == ("not_a_feeder", 2)
    permits.end(actor=world.steward, permit=permit, remove_records=True)
    assert [record["source"] for record in held()] == ["台账"]


def test_a_withdrawn_proposal_leaves_the_inbox(world):
    permit = permits.propose(actor=world.steward, client_id=world.partner().client_id, sections=[PROJECTS])
    assert approvals.awaiting(world.approver).count() == 1
    permits.end(actor=world.steward, permit=permit)
    assert approvals.awaiting(world.approver).count() == 0


def test_a_later_feed_cannot_overtake_a_file_and_a_job_may_run_twice(world):
    upload = Upload((HEADER + ROW).encode())
    waiting = feeding.send_file(actor=world.steward, section=SECTIONS[PROJECTS], upload=upload, source="台账")
    with pytest.raises(Conflict):
        feed(world, project())
    run_jobs()
    feed(world, project(title="改名"))
    feeding.READ_FILE.run(waiting.id, lambda share: None)
    assert [record["values"]["title"] for record in held()] == ["改名"]
    assert Feed.objects.count() == Event.objects.filter(action="archive.fed").count() == 2


def test_an_erased_subject_does_not_come_back_with_the_same_records(world):
    feed(world, project(), project("P2", OTHER))
    token = keys.subject_token(ME)
    assert subject_records.erase(actor=world.steward, subject_token=token) == 1
    assert Event.objects.filter(action="archive.erased", subject=token).count() == 1
    assert outcome(feed(world, project(), project("P2", OTHER)).counts) == {"withheld": 1, "unchanged": 1}
    assert outcome(feed(world, project(status="completed")).counts) == {"withheld": 1}
    assert outcome(feed(world, project("Q7"), source="新台账").counts) == {"withheld": 1}
    feed(world, {"id": "P1", "action": "remove"})
    assert outcome(feed(world, project()).counts) == {"withheld": 1}
    assert held() == []
    assert outcome(feed(world, project("P1", OTHER), project("P3", title="新项目")).counts) == {"added": 2}


def test_no_number_id_or_text_rests_in_clear(world, settings):
    feed(world, project(id="KEY-2291"))
    feed_file(world, HEADER + ROW)
    feed_file(world, HEADER + ROW.replace("省部级", "刺梨"))
    files = [path.read_bytes() for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]
    everything = b"".join([*(cell for _, cell in every_cell()), *files])
    assert "台账".encode() in everything
    for secret in (ME[:17], "刺梨", "KEY-2291"):
        assert secret.encode() not in everything
        assert secret.encode("unicode_escape") not in everything
