from datetime import date, datetime
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval, Level
from accounts.people.models import HeldRole
from release.access.subjects.models import Petition
from tests.gateway.helpers import decide, logged, problem, set_clock, wrong_fields
from tests.release.exits.exact.lists import declare, experts
from tests.release.oversight.subject_rights.calls import ALL, ME, OWN, have_deleted
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.postgresql
DELETION = {"kind": "deletion", "parts": ALL}


def test_a_correction_is_followed_until_it_is_carried_out(world, me):
    portal, steward = world.portal(me), world.portal(world.steward)
    assert wrong_fields(portal.post("/subjects/me/correction", {"parts": ["registries"]})) == ["details"]
    page = portal.post("/subjects/me/correction", {"parts": ["registries"], "details": "应为<b>乙县"}).url
    petition = Petition.objects.get()
    work = f"/subject-requests/{petition.id}"
    assert work in steward.get("/").text
    assert "Only an accepted correction" in steward.post(work, {"outcome": "已更正"}).text
    decide(world, world.approver, petition, reason="属实")
    assert (fresh(petition).state, portal.post(page).status_code) == ("accepted", 409)
    assert ME in steward.get(work).text
    steward.post(work, {"outcome": "已改为乙县"})
    assert all(text in portal.get(page).text for text in ("属实", "已改为乙县", "应为&lt;b&gt;乙县"))
    assert (fresh(petition).state, fresh(petition).identity) == ("done", None)
    assert ME not in steward.get(work).text
    assert logged("subject.request_read").count() == 3


def test_a_deletion_takes_what_they_typed_in_their_requests(world, me):
    api, steward = world.api(me), world.api(world.steward)

    def ask(kind):
        sent = {"kind": kind, "parts": ALL, "details": f"我是{me.name}，{ME}"}
        return Petition.objects.get(id=api.post(f"{OWN}/requests", sent).json()["id"])

    def readable():
        return [ME in steward.get(f"/api/v1/subject-requests/{each.id}").text for each in asked]

    asked = corrected, still_open, deletion = ask("correction"), ask("correction"), ask("deletion")
    decide(world, world.approver, corrected)
    steward.post(f"/api/v1/subject-requests/{corrected.id}/complete", {"outcome": f"已改为 {ME}"})
    decide(world, world.approver, deletion)
    assert readable() == [True, True, True]
    run_jobs()
    assert readable() == [False, True, False]
    asked += (later := ask("correction"),)
    for each in (still_open, later):
        api.post(f"{OWN}/requests/{each.id}/withdraw")
    assert readable() == [False, False, False, True]


def reasons():
    return {each.reason for model in (Petition, Approval, Level) for each in model.objects.all()}


def test_a_deletion_strikes_their_name_and_number_from_the_reasons(world, me):
    sent = world.api(me).post(f"{OWN}/requests", {"kind": "correction", "parts": ALL, "details": "有误"})
    approval = Approval.objects.get(target_id=sent.json()["id"])
    approvals.reject(actor=world.approver, approval=approval, reason=f"{me.name}（{ME}）的记录无误")
    assert any(ME in reason for reason in reasons())
    have_deleted(world, me)
    assert reasons() - {""} == {"***（***）的记录无误", "无保存义务"}


def test_upgrading_empties_the_requests_of_those_deleted_before(world, me):
    done, other = have_deleted(world, me), world.api(world.person("other"))
    other.post(f"{OWN}/requests/{other.post(f'{OWN}/requests', DELETION).json()['id']}/withdraw")
    Petition.objects.update(details=ME)
    Level.objects.filter(approval__target_id=done.id).update(reason=f"同意删除{me.name}")
    import_module("release.access.subjects.migrations.0002_forget_words_of_the_deleted").forget(apps, None)
    assert {each == done: each.details for each in Petition.objects.all()} == {True: "", False: ME}
    assert Level.objects.get(approval__target_id=done.id).reason == "同意删除***"


def test_a_refusal_gives_reasons_and_a_request_can_be_withdrawn(world, me):
    api = world.api(me)
    for bad, field in (
        ({"parts": []}, "parts"),
        ({"kind": "correction"}, "details"),
        ({"kind": "x"}, "kind"),
    ):
        assert wrong_fields(api.post(f"{OWN}/requests", DELETION | bad)) == [field]
    first = api.post(f"{OWN}/requests", DELETION).json()["id"]
    assert problem(api.post(f"{OWN}/requests", DELETION)) == (409, "already_requested")
    assert api.post(f"{OWN}/requests/{first}/withdraw").json()["state"] == "withdrawn"
    assert not Approval.objects.filter(state="pending").exists()
    second = Petition.objects.get(id=api.post(f"{OWN}/requests", DELETION).json()["id"])
    assert problem(decide(world, world.approver, second, "reject")) == (400, "reason_required")
    decide(world, world.approver, second, "reject", "依法须保存")
    told = api.get(f"{OWN}/requests/{second.id}").json()
    assert (told["state"], told["reason"], told["due_on"]) == ("rejected", "依法须保存", None)
    assert not api.get(OWN).json()["barred_from_registries"]


def test_the_deadline_is_in_working_days(world, me, monkeypatch):
    def on(day):
        set_clock(monkeypatch, timezone.make_aware(datetime.fromisoformat(f"{day}T09:00")))

    world.api(me).post(f"{OWN}/requests", DELETION)
    on("2025-09-26")
    Petition.objects.update(created_at=timezone.now())
    # National Day is 1 to 8 October, and 28 September and 11 October are worked.
    assert Petition.objects.get().due_on == date(2025, 10, 16)
    on("2025-10-16")
    assert not Petition.objects.get().is_overdue
    on("2025-10-17")
    assert Petition.objects.get().is_overdue


def test_the_decider_is_told_where_a_deletion_will_show(world, me):
    declare(world, experts(world))
    id = world.api(me).post(f"{OWN}/requests", DELETION).json()["id"]
    approver = world.api(world.approver)
    assert [each["subject"] for each in approver.get("/api/v1/subject-requests").json()["results"]] == [
        "person"
    ]
    facts = approver.get(f"/api/v1/subject-requests/{id}").json()["facts"]
    assert {"name": "Shared exactly, so readers will see that rows went", "value": "Experts"} in facts


def test_a_firms_other_administrator_does_not_decide_its_request(world, me):
    firm, colleague = world.organization(me), world.person("colleague")
    firm.membership_set.create(user=colleague, standing="verified").appointments.create(role="admin")
    HeldRole.objects.create(user=colleague, role="approver")
    world.api(me).post(f"/api/v1/subjects/{firm.id}/requests", DELETION)
    assert problem(decide(world, colleague, Petition.objects.get())) == (403, "own_request")
    assert Petition.objects.get().state == "submitted"
