"""A registry that a restore has left behind gives no answer, rather than a false one."""

import shutil
from unittest import mock

import pytest

from release.data.pushes import permits
from release.data.registries import lost_records, replay
from release.operations.backups import restoring
from tests.release.data.pushes.system import given_leave, held
from tests.release.data.registries.office import ANN, BO, CAI, Office, refusal, table
from tests.release.operations.backups.disaster import JOURNAL
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import COMMISSIONER, PURPOSE, fresh

BEHIND = (409, "registry_behind")
FIRST, LATER = table(f"{ANN},2020-01-01"), table(f"{BO},2020-01-01", f"{CAI},2020-01-01")


@pytest.fixture
def office(disaster, world):
    office = Office(world)
    office.load(FIRST)
    assert office.answers(ANN) == "Y"
    return office


def log_in(office):
    world = office.world
    office.steward, office.partner = world.api(fresh(world.steward)), world.api(fresh(office.grant.partner))


def correct(office, subject, **fields):
    (record,) = office.records(subject)
    return office.steward.post(f"{office.url}/records/{record.pop('id')}", record | fields).json()


@pytest.mark.slow
def test_no_route_answers_until_every_lost_record_is_back(disaster, office, world):
    me = world.person(id_number=ANN)
    proof = world.api(me).post("/api/v1/subjects/me/proofs", {"credential": COMMISSIONER}).json()
    path = disaster.back_up()
    office.load(LATER)

    assert f"{COMMISSIONER} gives no answers" in disaster.restore(path)
    log_in(office)
    own = world.api(fresh(me))
    batch = {"credential": COMMISSIONER, "purpose": PURPOSE, "subjects": [{"type": "resident_id", "id": BO}]}
    assert refusal(office.ask(BO)) == refusal(office.ask(ANN)) == BEHIND
    assert refusal(office.partner.post("/api/v1/lookups/batch", batch)) == BEHIND
    assert refusal(own.post("/api/v1/subjects/me/proofs", {"credential": COMMISSIONER})) == BEHIND
    assert world.api().post("/api/v1/proofs/check", {"code": proof["url"]}).status_code == 404
    assert [each["holds"] for each in own.get("/api/v1/subjects/me").json()["credentials"]] == [None]

    office.load(FIRST)
    office.load(table(f"{BO},2020-01-01"))
    assert refusal(office.ask(CAI)) == BEHIND
    mending = office.load(LATER)
    assert "".join(map(office.answers, (ANN, BO, CAI))) == "YYY"
    office.step(mending, "rollback")
    assert refusal(office.ask(CAI)) == BEHIND


@pytest.mark.slow
def test_changes_of_dates_are_repeated_and_what_was_undone_is_not_missed(disaster, office, world):
    gone = world.person(id_number=BO)
    path = disaster.back_up()
    correct(office, ANN, revoked_on="2024-01-01")
    correct(office, ANN, revoked_on="2022-01-01")
    office.step(correct(office, ANN, name="张三"), "rollback")
    office.load(LATER)
    office.steward.post(f"{office.url}/records/{office.records(CAI)[0]['id']}/remove")
    have_deleted(world, gone)

    disaster.put_back(path)
    with mock.patch.object(restoring, "_finish", side_effect=OSError), pytest.raises(OSError):  # noqa: PT011
        restoring.catch_up()
    assert restoring.catch_up().registries == []
    log_in(office)
    assert (
        office.answers(ANN, "2021-12-31", "2022-01-01") + office.answers(BO) + office.answers(CAI) == "Ynnn"
    )
    assert len(office.records(ANN)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["merge", "replace"])
def test_the_lost_file_alone_does_not_undo_a_later_revocation(disaster, office, mode):
    path = disaster.back_up()
    office.load(LATER)
    correct(office, BO, revoked_on="2022-01-01")

    disaster.restore(path)
    log_in(office)
    office.load(LATER, mode=mode)
    assert refusal(office.ask(BO)) == BEHIND
    correct(office, BO, revoked_on="2022-01-01")
    assert office.answers(BO, "2021-12-31", "2022-01-01") == "Yn"


@pytest.mark.slow
def test_a_journal_without_traces_needs_the_whole_list(disaster, office):
    """As earlier releases wrote it."""
    path = disaster.back_up()
    with mock.patch.object(lost_records, "note"):
        office.load(LATER)

    disaster.restore(path)
    log_in(office)
    office.load(LATER)
    assert replay.behind() == [COMMISSIONER]
    office.load(FIRST + LATER.partition("\n")[2], mode="replace")
    assert office.answers(BO) == "Y"


def test_without_the_journal_a_steward_must_vouch_for_it(disaster, office):
    path = disaster.back_up()
    shutil.rmtree(JOURNAL)

    disaster.restore(path, "--without-journal")
    log_in(office)
    assert refusal(office.ask(ANN)) == BEHIND
    url = f"{office.url}/complete"
    assert refusal(office.steward.post(url, {"reason": f"已核对 {ANN}"})) == (400, "id_number_in_note")
    assert office.steward.post(url, {"reason": "备份后未导入"}).json()["is_behind"] is False
    assert office.answers(ANN) == "Y"


@pytest.mark.slow
def test_what_a_held_push_revoked_stays_revoked_and_its_leave_stays_ended(disaster, office, world):
    system = given_leave(world)
    path = disaster.back_up()
    assert system.push(held("123"), deleted=[held(ANN)])[1] == "held"
    permits.end(actor=world.steward, permit=system.permit)

    disaster.restore(path)
    log_in(office)
    assert (office.answers(ANN), fresh(system.permit).state) == ("n", "ended")
