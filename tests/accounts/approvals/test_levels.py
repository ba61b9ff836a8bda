from functools import partial

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.approvals import levels
from accounts.approvals.models import Level, Party
from accounts.organizations.models import Appointment
from accounts.people.models import User
from gateway.installation.models import Letter
from release.exits.publications import actions as publications
from release.exits.publications.quotes import read_cost
from release.ledger.models import Charge
from tests.accounts.approvals.campus import approval_of, inbox, route, set_chain, walk
from tests.gateway.helpers import at_once, decide, logged, problem
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.postgresql


def timeline(world, reader, target):
    return world.api(reader).get(f"/api/v1/approvals/{approval_of(target).id}").json()["timeline"]


@pytest.mark.slow
def test_a_grant_passes_its_unit_its_organization_and_the_department_in_turn(world, campus, grant):
    order = [campus.dean, campus.rector, world.approver]
    assert problem(decide(world, world.approver, grant)) == (409, "other_level")
    assert problem(decide(world, campus.rector, grant)) == (404, "not_found")
    for user in order:
        assert [each for each in order if inbox(each)] == [user]
        assert (fresh(grant).state, bool(fresh(grant).due_on)) == ("requested", user == world.approver)
        assert decide(world, user, grant, reason="同意").status_code == 200
    assert fresh(grant).state == "active"
    steps = [(entry["tier"], entry["by"]) for entry in timeline(world, campus.student, grant)]
    assert steps == [
        (None, "student"),
        ("unit", "dean"),
        ("organization", "rector"),
        ("department", "approver"),
    ]
    assert [event.detail["level"] for event in logged("approval.passed")] == [1, 2]


def test_a_rejection_at_any_level_is_final(world, campus, grant):
    assert decide(world, campus.dean, grant, "reject", "无关").json()["state"] == "rejected"
    assert (fresh(grant).state, fresh(grant).reason, inbox(campus.rector)) == ("rejected", "无关", [])


def test_nobody_decides_two_levels_and_the_database_agrees(world, campus, grant):
    campus.member(campus.dean, campus.university, "approver")
    walk(grant, campus.dean)
    assert (inbox(campus.dean), problem(decide(world, campus.dean, grant))) == (
        [],
        (403, "second_person_needed"),
    )
    approval = approval_of(grant)
    for user in (campus.dean, campus.student):
        for part in ("decider", "principal"):
            with pytest.raises(IntegrityError), transaction.atomic():
                Party.objects.create(
                    approval=approval, level=approval.level, actor_id=user.actor_id, part=part
                )
    with pytest.raises(IntegrityError), transaction.atomic():
        approval.levels.filter(is_last=True).update(state="skipped")


def test_an_organization_sees_terms_and_nothing_from_true_rows(world, campus, dataset):
    world.dataset_grant(campus.student, dataset)
    set_chain(world, "publication", organization=True)
    publication = world.publication(dataset, by=campus.student, until="submitted")
    asked, rector = approval_of(publication), world.portal(campus.rector)
    assert "ε 1, δ 0" in rector.get(f"/approvals/{asked.id}").text
    walk(publication, campus.rector)
    assert not Charge.objects.exists()
    walk(publication, world.approver)
    run_jobs()
    review = approval_of(publication)
    assert (review.kind_name, route(publication)) == ("publication_review", ["approver"])
    decide(world, world.approver, publication, "reject", "真实均值是 44.5")
    for path in (f"/approvals/{review.id}", f"/publications/{publication.id}"):
        assert rector.get(path).status_code == 404
    student = world.api(campus.student)
    seen = [
        rector.get(f"/approvals/{asked.id}"),
        student.get("/api/v1/approvals/mine"),
        student.get(f"/api/v1/approvals/{review.id}"),
        world.portal(campus.student).get(f"/publications/{publication.id}"),
    ]
    assert [(page.status_code, "真实均值" in page.text) for page in seen] == [(200, False)] * 4
    assert timeline(world, world.approver, publication)[-1]["reason"] == "真实均值是 44.5"


def test_no_decider_of_a_chain_gives_the_second_approval_of_real_rows(world, dataset):
    set_chain(world, "publication", approvers=1)
    early, late = world.staff("early", "approver"), world.staff("late", "approver")
    question = {
        "dataset": dataset,
        "method": "masked",
        "cost": read_cost("masked", 0, 0),
        "options": {"k": 5},
    }
    extract = walk(
        publications.request(actor=world.steward, purpose="核查", **question), early, world.approver
    )
    assert (approval_of(extract).kind_name, route(extract)) == ("extract_second", ["approver"])
    assert problem(decide(world, early, extract)) == (403, "second_person_needed")
    assert walk(extract, late).state == "computing"


def test_a_unit_with_nobody_else_to_decide_leaves_it_to_the_organization(world, campus, dataset):
    set_chain(world, unit=True)
    assert route(world.dataset_grant(campus.dean, dataset, approved=False)) == ["示例公司", "approver"]
    set_chain(world, organization=True, from_grade="general")
    own = world.dataset_grant(campus.dean, dataset, approved=False)
    assert [entry["state"] for entry in timeline(world, campus.dean, own)[1:]] == [
        "skipped",
        "pending",
        "waiting",
    ]


def test_a_vacant_level_is_told_of_and_handed_over_but_never_skipped(world, campus, grant):
    walk(grant, campus.dean)
    url, security = f"/api/v1/approvals/{approval_of(grant).id}/hand-over", world.api(world.security)
    assert security.post(url, {"reason": "无人"}).status_code == 404
    Appointment.objects.filter(membership__user=campus.rector, role="approver").delete()
    assert timeline(world, campus.student, grant)[2]["vacant"]
    levels.watch()
    for user, count in ((campus.rector, 1), (world.admin, 1), (campus.dean, 0)):
        assert world.api(user).get("/api/v1/approvals/vacant").json()["count"] == count
    assert "nobody is able to decide: 1" in world.portal(campus.rector).get("/").text
    assert problem(security.post(url, {})) == (400, "reason_required")
    assert security.post(url, {"reason": "无人"}).json()["level"]["tier"] == "department"

    walk(grant, world.approver)
    assert (fresh(grant).state, approval_of(grant).level.is_vacant) == ("requested", True)
    assert problem(security.post(url, {"reason": "无人"})) == (409, "not_vacant")
    second = world.staff("second", "approver")
    levels.watch()
    assert not Level.objects.filter(is_vacant=True).exists()
    assert walk(grant, second).state == "active"


def test_mail_reaches_whose_turn_it_is_and_tells_nothing(world, campus, grant, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    for user in (campus.student, campus.dean, campus.rector, world.approver):
        User.objects.filter(id=user.id).update(email=f"{user.username}@example.org")
    decide(world, campus.dean, grant, reason="机密理由")
    decide(world, campus.rector, grant, "reject", "机密理由")
    letters = [letter.content for letter in Letter.objects.all()]
    assert sorted(letter["to"].partition("@")[0] for letter in letters) == ["rector", "student", "student"]
    for letter in letters:
        text = letter["subject"] + letter["body"]
        assert f"/approvals/{approval_of(grant).id}" in text
        assert not any(secret in text for secret in ("机密理由", "student", "dean", "示例", "People"))


def test_the_lists_take_as_many_queries_for_many_requests_as_for_one(world, campus, grant, dataset):
    dean, student = world.portal(campus.dean), world.portal(campus.student)
    visits = [
        (dean, "/approvals"),
        (world.api(campus.dean), "/api/v1/approvals"),
        (student, "/approvals/mine"),
    ]

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert all("People" in client.get(path).text for client, path in visits)
        return len(made)

    queries()
    before = queries()
    for _ in range(3):
        world.dataset_grant(campus.student, dataset, approved=False)
    assert queries() == before


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_one_person_approving_twice_at_once_passes_one_level(world, dataset):
    set_chain(world, approvers=1)
    grant = world.dataset_grant(world.person(), dataset, approved=False)
    url = f"/api/v1/approvals/{approval_of(grant).id}/approve"
    answers = at_once(*(partial(world.api(world.approver).post, url, {}) for _ in range(2)))
    assert sorted(answer.status_code for answer in answers) == [200, 403]
    assert (fresh(grant).state, approval_of(grant).level.position) == ("requested", 2)
