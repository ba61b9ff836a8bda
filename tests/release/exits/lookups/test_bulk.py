import csv
import io
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.utils import timezone

from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.access.grants import actions as grants
from release.exits.lookups import bulk, bulk_files, policies
from release.exits.lookups.models import BulkLookup, BulkPart, Receipt
from release.tables.reading import read_sheet
from tests.gateway.helpers import at_once
from tests.release.data.registries.office import (
    ANN,
    BO,
    CAI,
    Office,
    as_file,
    clock_at,
    refusal,
    table,
    workbook,
)
from tests.release.exits.lookups.test_lookups import ROWS, check
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import COMMISSIONER, PURPOSE, run_jobs

pytestmark = pytest.mark.postgresql
URL = "/api/v1/bulk-lookups"
TEN = table(*[ANN, BO] * 5, header="身份证号")


@pytest.fixture(autouse=True)
def loaded(office, monkeypatch):
    office.load(ROWS)
    monkeypatch.setattr(bulk, "PART_ROWS", 3)


def send(asker, content, headers=None, **more):
    sent = {"credential": COMMISSIONER, "purpose": PURPOSE, "file": as_file(content), **more}
    return asker.partner.post(URL, sent, "multipart", headers=headers)


def start(asker, content=TEN, **more):
    response = send(asker, content, **more)
    assert response.status_code == 202, response.json()
    return f"{URL}/{response.json()['id']}"


def turn():
    jobs.run(Job.objects.get(state="queued").id)


def answers(asker, url):
    run_jobs()
    return list(csv.DictReader(io.StringIO(asker.partner.get(f"{url}/download").content.decode("utf-8-sig"))))


def outcomes(asker, url):
    return [row["holds"] or row["error"] for row in answers(asker, url)]


def test_each_row_gets_what_a_single_lookup_gets_and_nothing_rests_in_clear(world):
    asker = Office(world, discloses=["name_check", "validity", "known"])
    rows = f"1,{ANN},张三,=A1", f"2,{ANN},李四", f"3,{BO},,,2010年6月1日", f"4,{CAI[:-2]}", f"5,{ANN},,,明天"
    url = start(
        asker, "名单\n" + table(*rows, header="序号,身份证号码,姓名,流水号,核验日期"), as_of="2021-01-01"
    )
    for _ in range(3):
        stored = [path.read_bytes() for path in Path(default_storage.location).rglob("*") if path.is_file()]
        assert stored and ANN.encode() not in b"".join(stored)  # noqa: PT018
        turn()
    told = answers(asker, url)
    assert [(row["row"], row["holds"] or row["error"], row["record_valid_from"]) for row in told] == [
        ("3", "true", "2020-01-01"),
        ("4", "false", ""),
        ("5", "true", "2010-01-01"),
        ("6", "invalid_identifier", ""),
        ("7", "invalid", ""),
    ]
    assert not told[0]["request_number"].startswith("=")
    facts = check(asker.partner, told[0]["receipt"], subject={"type": "resident_id", "id": ANN}).json()
    assert (facts["subject_matches"], facts["request_number"], facts["as_of"]) == (True, "=A1", "2021-01-01")
    job = asker.partner.get(url).json()
    assert (job["state"], job["counts"]) == ("done", {"yes": 2, "no": 1, "refused": 2})
    assert Event.objects.filter(detail__bulk=job["id"], address="127.0.0.1").count() == 3
    assert Event.objects.filter(action="lookup.bulk_downloaded").count() == 1
    assert not BulkPart.objects.exists()


def test_a_workbook_of_certificates_is_answered_with_a_workbook(world):
    asker = Office(world, discloses=["by_certificate"])
    url = start(asker, workbook(名单=[["证书编号", "姓名"], ["K2", "不查"], ["K1", "不查"]]), format="xlsx")
    run_jobs()
    frame = read_sheet(asker.partner.get(f"{url}/download").content).frame
    assert frame.select("Certificate number", "Holds it").rows() == [("K2", "Yes"), ("K1", "No")]
    assert "Name" not in frame.columns


def test_what_refuses_a_whole_file(office, monkeypatch):
    monkeypatch.setattr(bulk_files, "MAX_ROWS", 9)
    assert refusal(send(office, TEN, purpose="其他")) == (403, "purpose_not_granted")
    for content, code in {
        TEN: "too_many_rows",
        "身份证号\n": "empty_file",
        f"{ANN},张三\n{BO},李四\n": "missing_column",
        "证书编号\nK2\n": "by_certificate_not_granted",
    }.items():
        url = start(office, content)
        run_jobs()
        response = office.partner.get(url)
        assert (response.json()["state"], response.json()["error"]["code"]) == ("failed", code)
        assert ANN not in response.text
        assert refusal(office.partner.get(f"{url}/download")) == (409, "wrong_state")
    assert outcomes(office, start(office, f"{ANN}\n{BO}\n")) == ["true", "false"]


def test_a_file_sent_twice_is_one_job_and_a_grant_has_few(office, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_UNFINISHED", 1)
    assert len({start(office, headers={"Idempotency-Key": "1"}) for _ in range(2)}) == 1
    assert refusal(send(office, TEN)) == (409, "too_many_jobs")


def test_it_waits_for_the_grants_limits_and_leaves_room_for_live_lookups(world):
    asker = Office(world, per_minute=5, per_day=10)
    asker.partner.force_authenticate(asker.grant.partner)
    url = start(asker)
    turn()
    for moment, done, resumes in [("15:50:30", 4, "23:51:00"), ("15:51:00", 7, "00:00:00")]:
        with clock_at(f"2020-06-30T{moment}Z"):
            turn()
            assert asker.answers(ANN) == "Y"
        job = asker.partner.get(url).json()
        assert (job["state"], job["done"], job["resumes_at"][11:19]) == ("answering", done, resumes)
    assert outcomes(asker, url) == ["true", "false"] * 5
    assert not Event.objects.filter(action="lookup.refused").exists()


def after_first_part(monkeypatch, act):
    answer_part, calls = bulk._answer_part, []

    def interrupted(job):
        calls.append(job)
        if len(calls) == 2:
            act()
        return answer_part(job)

    monkeypatch.setattr(bulk, "_answer_part", interrupted)


def test_a_revocation_stops_the_next_part_and_holds_the_file_back(office, world, monkeypatch):
    url, acts = start(office), {"actor": world.approver, "grant": office.grant, "reason": "核查"}
    after_first_part(monkeypatch, lambda: grants.suspend(**acts))
    run_jobs()
    assert office.partner.get(url).json()["state"] == "stopped"
    assert refusal(office.partner.get(f"{url}/download")) == (403, "no_grant")
    grants.resume(**acts)
    assert outcomes(office, url) == ["true", "false", "true", *["no_grant"] * 7]


@pytest.mark.parametrize("code", ["cancelled", "no_grant", "invalid_token"])
def test_so_does_cancelling_or_revoking_the_system(office, monkeypatch, code):
    url, system = start(office), Partner.objects.filter(id=office.grant.partner_id)
    act = {
        "cancelled": lambda: office.partner.post(f"{url}/cancel"),
        "no_grant": lambda: system.update(is_active=False),
        "invalid_token": lambda: system.update(stamp=office.grant.id),
    }
    after_first_part(monkeypatch, act[code])
    run_jobs()
    job = BulkLookup.objects.get()
    assert (job.state, job.problem["code"], Receipt.objects.count()) == ("stopped", code, 3)


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_each_row_is_asked_once_through_a_crash_and_twin_workers(world, monkeypatch):
    monkeypatch.setattr(jobs, "_send", lambda *_: True)
    asker = Office(world, per_day=13)
    url = start(asker)
    turn()
    id = BulkLookup.objects.get().id
    with mock.patch.object(BulkLookup, "save", side_effect=OperationalError), pytest.raises(OperationalError):
        bulk.ANSWER.run(id, print)
    assert not Receipt.objects.exists()
    for kind in (bulk.ANSWER, bulk.WRITE):
        at_once(*[lambda kind=kind: kind.run(id, print)] * 3)
    receipts = [row["receipt"] for row in answers(asker, url)]
    assert (len(receipts), sorted(receipts)) == (10, sorted(Receipt.objects.values_list("text", flat=True)))
    assert len(default_storage.listdir(f"bulk-lookups/{id}")[1]) == 1


def test_only_its_system_and_that_systems_data_officers_see_it_until_it_expires(office, world):
    owner = world.person("owner")
    system, world.secrets["自有系统"] = partners.create(
        actor=owner, organization=world.organization(owner), name="自有系统"
    )
    grant, portal = world.lookup_grant(system), world.portal(owner)
    portal.post("/bulk-lookups", {"grant": office.grant.id, "file": as_file(TEN), "format": "csv"})
    assert not BulkLookup.objects.exists()
    page = portal.post("/bulk-lookups", {"grant": grant.id, "file": as_file(TEN), "format": "csv"}).url
    run_jobs()
    clients = world.api(system), world.api(owner), office.partner
    assert [client.get(f"/api/v1{page}/download").status_code for client in clients] == [200, 200, 404]
    assert Event.objects.get(action="lookup.bulk_started").actor_id == owner.actor_id
    (job,) = policies._old_answers(timezone.now() + timedelta(seconds=1))
    bulk.expire(job)
    assert portal.get(f"{page}/download").status_code == 409


def test_a_deletion_reaches_the_answers_that_are_kept(world, monkeypatch):
    asker, numbers = Office(world, discloses=["name", "by_certificate"]), "证书编号\nK2\n"
    finished, by_certificate, of_others = start(asker), start(asker, numbers), start(asker, f"{BO}\n")
    run_jobs()
    under_way, subject = start(asker), world.person("ann", id_number=ANN)
    turn()
    bulk._answer_part(BulkLookup.objects.get(state="answering"))
    Job.objects.filter(state="queued").delete()
    assert have_deleted(world, subject, ["registries"]).state == "done"
    for url in (finished, by_certificate):
        job = asker.partner.get(url).json()
        assert (job["state"], job["error"]["code"]) == ("expired", "answers_removed")
        assert not default_storage.listdir(f"bulk-lookups/{job['id']}")[1]
    assert outcomes(asker, of_others) == ["false"]
    bulk.ANSWER.run(BulkLookup.objects.get(state="answering").id, print)
    told = answers(asker, under_way)
    removed = ("", "", "answer_removed")
    assert [(row["subject"], row["record_name"], row["error"]) for row in told[:3]] == [
        removed,
        (BO, "", ""),
        removed,
    ]
    assert asker.partner.get(under_way).json()["counts"] == {"yes": 0, "no": 8, "refused": 2}
