from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals.models import StandIn
from accounts.organizations.models import Appointment, Membership
from tests.accounts.approvals.campus import approval_of, inbox, walk
from tests.gateway.helpers import decide, logged, problem, set_clock, wrong_fields
from tests.world import fresh

pytestmark = pytest.mark.postgresql
STAND_INS = "/api/v1/approvals/stand-ins"


def days(first, last):
    today = timezone.localdate()
    return {"starts_on": str(today + timedelta(days=first)), "ends_on": str(today + timedelta(days=last))}


def test_a_stand_in_uses_up_both_people(world, campus, grant):
    deputy = campus.member("deputy", campus.university, "approver")
    campus.member(campus.dean, campus.university, "approver")
    clerk = campus.member("clerk", campus.university)
    campus.stand_in(campus.dean, deputy)
    campus.stand_in(deputy, clerk)
    assert (inbox(deputy), inbox(clerk)) == ([grant.id], []), "What is lent cannot be lent on."
    walk(grant, deputy)
    assert logged("approval.passed").get().detail["for"] == campus.dean.actor_id
    for user, code in (
        (deputy, "second_person_needed"),
        (campus.dean, "second_person_needed"),
        (clerk, "principal_barred"),
    ):
        assert (inbox(user), problem(decide(world, user, grant))) == ([], (403, code))
    assert "deputy stands in for dean" in world.portal(campus.student).get(f"/grants/{grant.id}").text


def test_a_stand_in_decides_neither_persons_own_request(world, campus, grant, dataset):
    campus.stand_in(campus.dean, campus.student)
    assert (inbox(campus.student), problem(decide(world, campus.student, grant))) == (
        [],
        (403, "own_request"),
    )
    campus.member("vice_dean", campus.school, "approver")
    deans = world.dataset_grant(campus.dean, dataset, approved=False)
    assert (inbox(campus.student), problem(decide(world, campus.student, deans))) == (
        [],
        (403, "principal_barred"),
    )


def test_it_lasts_while_its_days_the_role_and_the_membership_do(world, campus, grant, monkeypatch):
    deputy, now = campus.member("deputy", campus.lab), timezone.now()
    sent = {"deputy": "deputy", "organization": campus.university.id} | days(1, 2)
    assert world.api(campus.dean).post(STAND_INS, sent).json()["state"] == "scheduled"
    for day, due in ((0, []), (3, []), (1, [grant.id]), (2, [grant.id])):
        set_clock(monkeypatch, now + timedelta(days=day))
        assert inbox(deputy) == due
    Membership.objects.filter(user=deputy).update(standing="refused")
    assert inbox(deputy) == []
    Membership.objects.filter(user=deputy).update(standing="verified")
    Appointment.objects.filter(membership__user=campus.dean).delete()
    assert inbox(deputy) == []


def test_a_bad_stand_in_is_refused_and_the_administrator_ends_one(world, campus):
    dean, outsider = world.api(campus.dean), world.person("outsider")
    sent = {"deputy": "student", "organization": campus.university.id} | days(0, 5)
    for field, change in [
        *(("deputy", {"deputy": name}) for name in ("dean", "outsider", "nobody")),
        ("starts_on", days(-1, 1)),
        ("ends_on", days(2, 1)),
        ("ends_on", days(0, 90)),
    ]:
        assert wrong_fields(dean.post(STAND_INS, sent | change)) == [field]
    end = f"{STAND_INS}/{dean.post(STAND_INS, sent).json()['id']}/end"
    assert problem(dean.post(STAND_INS, sent | days(5, 6))) == (409, "overlap")
    assert world.api(outsider).post(end).status_code == 404
    assert world.api(campus.rector).post(end).json()["state"] == "ended"


def test_an_approvers_stand_in_needs_security_and_never_sees_true_rows(world, dataset):
    deputy, approver = world.staff("deputy", "steward"), world.api(world.approver)
    assert wrong_fields(approver.post(STAND_INS, {"deputy": "auditor"} | days(0, 1))) == ["deputy"]
    approver.post(STAND_INS, {"deputy": "deputy"} | days(0, 1))
    confirming = world.dataset_grant(world.person(), dataset, approved=False)
    in_review = world.publication(dataset, until="review")
    asked = world.publication(dataset, until="submitted", epsilon="0.5")
    assert inbox(deputy) == []
    walk(StandIn.objects.get(), world.security)
    assert inbox(deputy) == [asked.id]
    for target in (confirming, in_review):
        assert decide(world, deputy, target).status_code == 404
    page, portal = f"/approvals/{approval_of(asked).id}", world.portal(deputy)
    assert "as the stand-in of approver" in portal.get(page).text
    portal.post(page, {"approve": ""})
    assert fresh(asked).state == "computing"
