import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from accounts.approvals.models import Approval
from gateway import keys
from gateway.audit import log
from gateway.audit.models import Event
from release.access.grants import actions as grants
from release.access.subjects import consents
from release.access.subjects.models import Consent
from release.access.subjects.permissions import subject_for
from release.data.datasets import actions as datasets
from release.data.uploads import Upload
from release.exits.rosters import disclosure
from release.ledger.models import Charge
from release.operations.demo.records import credit_code
from tests.release.data.datasets.changes import revise
from tests.release.exits.exact.lists import (
    PEOPLE,
    SCHEMA,
    SHARED,
    apply_for_roster,
    as_csv,
    experts,
    open_roster,
    two_approvers,
)
from tests.release.exits.publications.calls import refusal
from tests.world import fresh, run_jobs

SIGNED = "2025-03-01"


@pytest.fixture
def dataset(world):
    return experts(world)


@pytest.fixture
def partner(world):
    return world.partner()


@pytest.fixture
def roster(world, partner, dataset):
    return open_roster(world, partner, dataset)


def at(roster, step):
    return f"/api/v1/{'grants' if step.startswith('consents') else 'rosters'}/{roster.grant_id}/{step}"


def decide(user, roster, given):
    consents.decide(actor=user, subject=subject_for(user, "me"), grant=roster.grant, given=given)


def sign(world, roster, numbers, day=SIGNED, **more):
    lines = [(row, PEOPLE[n][0], f"档案-{n}", day) for row, n in enumerate(numbers, start=1)]
    return consents.record(actor=world.steward, grant=roster.grant, lines=lines, **more)


def named(api, roster, **sent):
    return [int(row["姓名"][2:]) for row in api.post(at(roster, "rows"), sent).json()["results"]]


def test_it_takes_two_approvers(world, dataset, partner):
    api, (first, second) = world.api(partner), map(world.api, two_approvers(world))
    terms = {
        "dataset": "experts",
        "purpose": "遴选",
        "basis": "同意",
        "expires_on": str(timezone.localdate()),
    }
    assert refusal(api.post("/api/v1/rosters", terms | {"columns": ["身份证号"]})) == (400, "barred_column")
    assert refusal(api.post("/api/v1/rosters", terms | {"columns": []})) == (400, "invalid_columns")
    world.dataset()
    unitless = terms | {"dataset": "people", "columns": ["age"]}
    assert refusal(api.post("/api/v1/rosters", unitless)) == (409, "not_about_people")
    address = "/api/v1/rosters/" + api.post("/api/v1/rosters", terms | {"columns": SHARED}).json()["id"]
    assert refusal(api.post(f"{address}/rows")) == (403, "no_grant")
    assert first.post(f"{address}/approve").json()["state"] == "second_approval"
    assert refusal(api.post(f"{address}/rows")) == (409, "second_approval_needed")
    assert refusal(first.post(f"{address}/approve")) == (403, "second_person_needed")
    assert second.post(f"{address}/approve").json()["state"] == "active"
    assert api.post(f"{address}/rows").json()["count"] == 0
    assert (
        refusal(api.post("/api/v1/datasets/experts/queries", {"statistic": "count", "epsilon": "1"}))[0]
        == 403
    )


def test_the_second_approval_and_the_grant_end_together(world, dataset, partner):
    first, second = two_approvers(world)
    rejected, ended = (apply_for_roster(world, partner, dataset) for _ in range(2))
    for each in (rejected, ended):
        world.approve(each.grant, first)
    assert world.api(second).post(at(rejected, "reject"), {"reason": "列过多"}).json()["state"] == "ended"
    grants.end(actor=partner, grant=ended.grant, reason="不再需要")
    assert not Approval.objects.filter(state="pending").exists()


def test_out_of_province_experts_in_a_field(world, partner, roster):
    sign(world, roster, range(18))
    where = [{"column": "领域", "value": "信息"}, {"column": "省份", "op": "!=", "value": "贵州"}]
    page = world.api(partner).post(at(roster, "rows") + "?page_size=3", {"where": where}).json()
    assert page["results"] == [
        dict(zip(SHARED, (PEOPLE[n][1], *PEOPLE[n][4:]), strict=True)) for n in (4, 7, 13)
    ]
    assert (page["count"], page["exact"], page["differential_privacy"]) == (4, True, False)
    assert world.api(partner).post(at(roster, "rows") + "?page=2", {"where": where}).status_code == 404
    logged = Event.objects.filter(action="roster.disclosed")
    assert sorted(event.subject for event in logged) == sorted(
        keys.subject_token(PEOPLE[n][0]) for n in (4, 7, 13)
    )
    assert not Charge.objects.exists()


def test_nothing_depends_on_those_who_did_not_consent(world, dataset, partner, roster):
    sign(world, roster, range(6))
    api = world.api(partner)
    filters = [None, "省份=北京", "领域=信息", "领域=", "年龄>=30", "姓名=专家20", {"领域": "航天"}]

    def seen():
        return [
            (r.status_code, r.json()) for r in (api.post(at(roster, "rows"), {"where": w}) for w in filters)
        ]

    before = seen()
    assert [status for status, _ in before] == [200, 200, 200, 200, 403, 400, 400]
    others = [(*person[:3], 99, "航天", "") for person in PEOPLE[20:]]
    version = datasets.add_version(
        actor=world.steward, dataset=dataset, upload=Upload(as_csv(others + PEOPLE[5::-1]).encode())
    )
    run_jobs()
    datasets.accept(actor=world.steward, version=fresh(version))  # Held, for values outside the schema.
    assert fresh(dataset).current.number == 2
    assert seen() == before
    assert refusal(api.post(at(roster, "rows"), {"领域": "信息"})) == (400, "invalid")


def test_a_person_consents_sees_who_received_their_row_and_withdraws(world, partner, roster):
    api, person = world.api(partner), world.api(world.person(id_number=PEOPLE[4][0]))
    own = f"/api/v1/subjects/me/consents/{roster.grant_id}"
    (offered,) = person.get("/api/v1/subjects/me/consents").json()["results"]
    assert (offered["state"], offered["grant"]["columns"]) == ("none", SHARED)
    assert person.post(f"{own}/give").json()["state"] == "given"
    sign(world, roster, [5])
    assert named(api, roster) == [4, 5]
    (told,) = person.get("/api/v1/subjects/me/disclosures").json()["results"]
    assert (told["recipient"], told["columns"], told["kind"]) == (partner.name, SHARED, "roster")
    assert person.post(f"{own}/withdraw").json()["state"] == "withdrawn"
    assert named(api, roster) == [5]
    today = str(timezone.localdate())
    sign(world, roster, [4], today, given=False)
    assert sign(world, roster, [6, 4], today) == consents.Recorded(1, [2])
    assert (named(api, roster), Consent.objects.get(given=False).source) == ([5, 6], "self")
    person.post(f"{own}/give")
    assert named(api, roster) == [4, 5, 6]


@pytest.mark.slow
def test_consent_is_to_one_recipient_purpose_and_set_of_columns(world, dataset, partner, roster):
    user = world.person(id_number=PEOPLE[4][0])
    decide(user, roster, given=True)
    api, other = world.api(partner), world.partner("另一平台")
    assert named(world.api(other), open_roster(world, other, dataset)) == []
    assert named(api, open_roster(world, partner, dataset, purpose="商业推广")) == []
    wider = open_roster(world, partner, dataset, columns=[*SHARED, "手机"])
    assert named(api, wider) == []
    by_region = {"columns": ["姓名"], "region_column": "省份", "regions": ["四川"]}
    assert named(api, open_roster(world, partner, dataset, **by_region)) == [4]
    narrow = open_roster(world, other, dataset, columns=["姓名"])
    decide(user, narrow, given=True)
    assert named(world.api(other), open_roster(world, other, dataset, **by_region)) == []
    renewal = open_roster(world, partner, dataset, columns=["姓名"])
    assert named(api, renewal) == [4]
    decide(user, renewal, given=False)
    assert sign(world, wider, [4, 5]).overruled == [1]
    assert (named(api, roster), named(api, renewal)) == ([5], [5])
    assert api.post(at(wider, "rows")).json()["results"][0]["手机"] == PEOPLE[5][2]


def test_each_end_department_is_a_recipient_of_its_own(world, dataset):
    platform = world.platform()
    first, second = (platform.relaying_for(credit_code(n, "11")) for n in (1, 2))
    mine, theirs = (open_roster(world, holder, dataset) for holder in (first, second))
    sign(world, mine, [1])
    assert (named(world.api(first), mine), named(world.api(second), theirs)) == ([1], [])
    assert world.api(second).post(at(mine, "rows")).status_code == 404
    (told,) = (
        world.api(world.person(id_number=PEOPLE[1][0]))
        .get("/api/v1/subjects/me/disclosures")
        .json()["results"]
    )
    assert told["end_department"] == first.end_department


def test_region_rate_and_suspension(world, dataset, partner):
    roster = open_roster(world, partner, dataset, region_column="省份", regions=["四川"], per_day=2)
    sign(world, roster, range(9))
    api = world.api(partner)
    assert named(api, roster) == [3, 4, 5]
    file = api.post(at(roster, "download"), {"where": "领域=信息"})
    assert file.content.decode("utf-8-sig").splitlines() == ["姓名,领域,省份", "专家04,信息,四川"]
    assert "NOT-DP" in file["Content-Disposition"]
    assert Event.objects.filter(action="roster.disclosed").count() == 4
    assert refusal(api.post(at(roster, "rows"))) == (429, "quota_exceeded")
    grants.suspend(actor=world.approver, grant=roster.grant, reason="核查")
    assert refusal(api.post(at(roster, "rows"))) == (403, "no_grant")


def test_nobody_is_named_unless_all_are_logged(world, partner, roster, monkeypatch):
    sign(world, roster, range(3))
    api, record = world.api(partner), log.record
    monkeypatch.setattr(disclosure, "MAX_PEOPLE_IN_FILE", 2)
    assert refusal(api.post(at(roster, "download"))) == (400, "too_many_people")

    def full_after_two(*args, **detail):
        if Event.objects.filter(action="roster.disclosed").count() == 2:
            raise OSError("The disk is full.")
        return record(*args, **detail)

    monkeypatch.setattr(log, "record", full_after_two)
    api.raise_request_exception = False
    assert api.post(at(roster, "rows")).status_code == 503
    assert not Event.objects.filter(action="roster.disclosed").exists()


def test_papers_are_recorded_all_or_none_with_bad_rows_named(world, partner, roster):
    steward, tomorrow = world.api(world.steward), timezone.localdate() + timedelta(days=1)
    good = [f"{PEOPLE[0][0]},档案-1,2025年3月1日", f"{PEOPLE[1][0]},档案-2,2025/3/2"]
    bad = [
        "5.2E+17,档案-3,2025-03-01",
        good[0],
        f"{PEOPLE[2][0]},,{SIGNED}",
        f"{PEOPLE[3][0]},档案-4,{tomorrow}",
    ]

    def send(lines, header="身份证号,凭证编号,签署日期"):
        file = SimpleUploadedFile("a.csv", "\n".join([header, *lines]).encode("gb18030"))
        return steward.post(at(roster, "consents/import"), {"file": file}, format="multipart")

    refused = send(good + bad)
    assert refusal(refused) == (400, "invalid_consents")
    assert re.findall(r"Row (\d)", refused.text) == ["4", "5", "6", "7"]
    assert PEOPLE[0][0] not in refused.text
    assert "签署日期" in send(good, "身份证号,凭证编号,备注").json()["detail"]
    assert not Consent.objects.exists()
    assert send(good).json() == {"recorded": 2, "overruled": []}
    found = steward.post(at(roster, "consents/search"), {"id_number": PEOPLE[1][0]}).json()
    assert (found["state"], found["evidence"], found["signed_on"]) == ("given", "档案-2", "2025-03-02")

    paper = {"id_number": PEOPLE[0][0], "evidence": "撤回-1", "signed_on": "2025-04-01"}
    assert (
        steward.post(at(roster, "consents"), {"people": [paper], "withdrawn": True}).json()["recorded"] == 1
    )
    assert send(good).json() == {"recorded": 1, "overruled": [2]}
    api = world.api(partner)
    assert named(api, roster) == [1]
    sign(world, roster, [0], "2025-04-02")
    assert named(api, roster) == [0, 1]


@pytest.mark.slow
def test_the_portal_from_application_to_withdrawal(world, dataset):
    holder, person = world.portal(world.person("holder")), world.portal(world.person(id_number=PEOPLE[35][0]))
    terms = {
        "columns": SHARED,
        **dict.fromkeys(("purpose", "scenario", "use_scope", "basis"), "评审专家遴选"),
        "sharing_method": "interface",
        "expires_on": timezone.localdate(),
        "per_minute": 30,
        "per_day": 100,
    }
    address = holder.post("/datasets/experts/roster", terms)["Location"]
    first, second = map(world.portal, two_approvers(world))
    first.post(address, {"approve": ""})
    second.post(re.search(r'href="(/approvals/[^"]+)"', second.get(address).text)[1], {"approve": ""})
    assert "Search the roster" in holder.get(address).text
    sheet = "身份证号,凭证编号,签署日期\n" + "".join(f"{each[0]},档案,{SIGNED}\n" for each in PEOPLE[:32])
    sent = {"file": SimpleUploadedFile("a.csv", sheet.encode())}
    assert (
        "Papers recorded: 32"
        in world.portal(world.steward).post(f"{address}/consents", sent, follow=True).text
    )
    own = address.replace("grants", "subjects/me/consents")
    assert "Withdraw my consent" in person.post(own, {"give": ""}, follow=True).text
    assert "专家00" not in holder.get(f"{address}/roster").text
    assert "专家35" not in holder.post(f"{address}/roster").text
    assert "Nobody has asked about you." in person.get("/").text
    assert "专家35" in holder.post(f"{address}/roster", {"page": 2}).text
    assert "<strong>示例甲</strong>" in person.get("/").text
    person.post(own)
    assert "专家35" not in holder.post(f"{address}/roster", {"page": 2}).text


def drop(world, dataset, *names):
    revise(world, dataset, SCHEMA | {"fields": [f for f in SCHEMA["fields"] if f["name"] not in names]})


def test_a_dropped_column_leaves_its_rows_its_headings_and_the_log(world, dataset):
    holder = world.person()
    sign(world, roster := open_roster(world, holder, dataset), [0])
    drop(world, dataset, "领域")
    found = world.api(holder).post(at(roster, "rows"), {}).json()
    assert found["results"] == [{"姓名": "专家00", "省份": "贵州"}]
    page = world.portal(holder).post(f"/grants/{roster.grant_id}/roster", {})
    logged = Event.objects.filter(action=disclosure.DISCLOSED).first().detail["columns"]
    assert page.context["columns"] == logged == found["columns"] == ["姓名", "省份"]


@pytest.mark.parametrize(
    "terms", [{"columns": ["省份"]}, {"columns": ["姓名"], "region_column": "省份", "regions": ["贵州"]}]
)
def test_it_names_nobody_once_its_region_or_all_its_columns_are_dropped(world, partner, dataset, terms):
    sign(world, roster := open_roster(world, partner, dataset, **terms), [0, 3])
    drop(world, dataset, "省份")
    refused = world.api(partner).post(at(roster, "rows"), {})
    assert (refused.status_code, refused.json()["code"]) == (409, "column_dropped")
