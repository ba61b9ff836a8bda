"""Masked extracts: real rows, two approvers, one recipient."""

import csv
import io

import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction

from accounts.approvals.models import Approval
from release.data.datasets.snapshots import read_rows
from release.exits.publications.models import Draw
from release.ledger.models import Charge
from release.operations.demo.records import credit_code, resident_id
from tests.release.exits.publications.calls import download, refusal, show, step
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import run_jobs

SCHEMA = {
    "fields": [
        {"name": "身份证号", "role": "identifier", "format": "resident_id"},
        {"name": "姓名", "role": "identifier"},
        {"name": "手机", "role": "identifier"},
        {"name": "年龄", "type": "integer", "role": "quasi", "constraints": {"minimum": 20, "maximum": 80}},
        {"name": "领域", "constraints": {"enum": ["农业", "信息", "医药"]}},
    ],
    "privacy": {"unit": "身份证号"},
}
PEOPLE = [(resident_id(n, 1980), f"张示例{n}", f"1380000{n:04}") for n in range(60)]
ROWS = "身份证号,姓名,手机,年龄,领域\n" + "".join(
    f"{','.join(person)},{25 + n // 2},{('农业', '信息', '医药')[n % 3]}\n" for n, person in enumerate(PEOPLE)
)


@pytest.fixture
def dataset(world):
    return world.dataset(rows=ROWS, schema=SCHEMA)


@pytest.fixture
def approvers(world):
    return world.api(world.approver), world.api(world.staff("second", "approver"))


def ask(api, **more):
    return api.post(
        "/api/v1/publications", {"dataset": "people", "method": "masked", "purpose": "遴选"} | more
    )


def release(api, approvers, **more):
    id = ask(api, **more).json()["id"]
    for approver in approvers:
        step(approver, id, "approve")
    run_jobs()
    assert step(approvers[0], id, "publish").json()["state"] == "published"
    return id


def rows(api, id):
    return list(csv.DictReader(io.StringIO(download(api, id).content.decode("utf-8-sig"))))


def test_no_row_is_read_until_two_different_people_approve(world, dataset, approvers):
    first, second = approvers
    id = ask(world.api(world.steward)).json()["id"]
    assert step(first, id, "approve").json()["state"] == "submitted"
    assert refusal(step(first, id, "approve")) == (403, "second_person_needed")
    assert first.get("/api/v1/approvals").json()["count"] == 0
    for approval in Approval.objects.filter(target_id=id):
        with pytest.raises(ValueError, match="two approvals"):
            read_rows(approval)
    with pytest.raises(IntegrityError), transaction.atomic():
        Approval.objects.filter(target_id=id).update(decider_id=world.approver.actor_id)
    assert step(second, id, "approve").json()["state"] == "computing"
    assert not Charge.objects.exists()


def test_it_reaches_only_the_named_recipient_and_says_everywhere_that_it_is_not_private(
    world, dataset, approvers
):
    partner, bystander = world.partner(), world.person()
    world.dataset_grant(bystander, dataset)
    steward, recipient = world.api(world.steward), world.api(partner)
    id = release(steward, approvers, recipient=partner.client_id)

    file = download(recipient, id)
    assert "NOT-DP" in file["Content-Disposition"]
    assert not any(value in file.content.decode() for person in PEOPLE for value in person)
    assert {row["姓名"] for row in rows(recipient, id)} == {"张*"}
    shown = show(recipient, id)
    assert (shown["differential_privacy"], shown["label"]["epsilon"]) == (False, None)
    assert shown["label"]["recipient"] == partner.name
    for page in (f"/publications/{id}", "/publications"):
        assert "Not differential privacy" in world.portal(world.steward).get(page).text

    assert show(world.api(world.auditor), id)["label"] is None
    for other in (steward, *approvers):
        assert refusal(download(other, id)) == (403, "not_recipient")
        assert other.get(f"/api/v1/publications/{id}/rows").status_code == 403
    assert download(world.api(bystander), id).status_code == 404


@pytest.mark.slow
def test_pseudonyms_hold_for_one_recipient_and_differ_between_two(world, dataset, approvers):
    steward = world.api(world.steward)
    one, other = world.person("one"), world.person("other")
    seen = [
        {
            row["身份证号"]
            for row in rows(
                world.api(who), release(steward, approvers, recipient=who.username, options=options)
            )
        }
        for who, options in ((one, {}), (one, {"k": 6}), (other, {}))
    ]
    assert len(seen[0]) == len(PEOPLE)
    assert seen[0] == seen[1]
    assert seen[0].isdisjoint(seen[2])


@pytest.mark.slow
def test_departments_behind_one_platform_get_their_own_extracts(world, dataset, approvers):
    platform, made = world.platform(), []
    for serial in (1, 2):
        department = platform.relaying_for(credit_code(serial, "11"))
        world.dataset_grant(department, dataset)
        api = world.api(department)
        made.append((api, release(api, approvers)))
    assert download(made[0][0], made[1][1]).status_code == 404
    assert download(world.api(platform), made[1][1]).status_code == 404
    first, second = ({row["身份证号"] for row in rows(api, id)} for api, id in made)
    assert len(first) == len(PEOPLE)
    assert first.isdisjoint(second)


def test_approvers_see_earlier_extracts_about_the_same_people(world, dataset, approvers):
    steward = world.api(world.steward)
    earlier = release(steward, approvers)
    world.dataset("more", rows=ROWS, schema=SCHEMA, population="people")
    page = world.portal(world.approver).get(f"/publications/{ask(steward, dataset='more').json()['id']}").text
    assert f"/publications/{earlier}" in page
    assert "The same recipient" in page
    assert earlier in ask(steward, dataset="more").json()["other_extracts"]


def test_a_recipient_cannot_approve_what_they_will_receive(world, dataset, approvers):
    id = ask(world.api(world.steward), recipient="approver").json()["id"]
    assert refusal(step(approvers[0], id, "approve")) == (403, "own_request")


def test_refusals(world, dataset):
    person, steward = world.person(), world.api(world.steward)
    world.person("unchecked", verified=False)
    assert refusal(ask(world.api(person))) == (403, "no_grant")
    world.dataset_grant(person, dataset)
    assert refusal(ask(world.api(person), recipient="steward")) == (403, "not_steward")
    assert refusal(ask(steward, epsilon="1")) == (400, "invalid_epsilon")
    assert refusal(ask(steward, recipient="unchecked")) == (400, "unknown_recipient")
    assert refusal(ask(steward, method="pca", epsilon="1", recipient="person")) == (400, "invalid_recipient")
    scheduled = {"dataset": "people", "method": "masked", "purpose": "遴选", "pace": "daily"}
    assert refusal(steward.post("/api/v1/series", scheduled)) == (400, "exact_method")


@pytest.mark.slow
def test_a_rejected_extract_does_not_bring_a_deleted_person_back(world, dataset, approvers):
    steward = world.api(world.steward)
    id = ask(steward).json()["id"]
    for approver in approvers:
        step(approver, id, "approve")
    run_jobs()
    approvers[0].post(f"/api/v1/publications/{id}/reject", {"reason": "other"})
    rejected = Draw.objects.get()
    have_deleted(world, world.person(id_number=PEOPLE[0][0]))
    assert not any(map(default_storage.exists, (rejected.rows, rejected.package)))
    assert world.portal(world.steward).get(f"/publications/{id}").status_code == 200
    again = release(steward, approvers)
    assert (rejected.row_count, len(rows(steward, again))) == (60, 59)
    have_deleted(world, world.person("next", id_number=PEOPLE[1][0]))
    assert len(rows(steward, again)) == 59, "What has been released stays."
