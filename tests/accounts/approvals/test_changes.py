import re

import pytest

from accounts.membership import joining
from release.access.budgets.actions import propose_raise
from release.privacy.cost import Cost
from tests.accounts.approvals.campus import approval_of, inbox, set_chain, walk
from tests.gateway.helpers import decide, problem, wrong_fields
from tests.world import fresh

pytestmark = pytest.mark.postgresql


def test_changing_a_grant_voids_its_approvals(world, campus, grant):
    student, before = world.api(campus.student), approval_of(grant)
    walk(grant, campus.dean)
    assert student.post(f"/api/v1/grants/{grant.id}/amend", {"epsilon": "4"}).json()["revision"] == 2
    assert (inbox(campus.dean), inbox(campus.rector)) == ([grant.id], [])
    rector = world.api(campus.rector)
    assert problem(rector.post(f"/api/v1/approvals/{before.id}/approve")) == (409, "wrong_state")
    assert rector.get(f"/api/v1/approvals/{before.id}").json()["terms"] == []
    states = [entry["state"] for entry in student.get(f"/api/v1/approvals/{before.id}").json()["timeline"]]
    assert states == ["submitted", "void", "withdrawn", "submitted", "pending", "waiting", "waiting"]
    assert student.get(f"/api/v1/approvals/mine?target_id={grant.id}").json()["count"] == 1


def test_each_tier_returns_once(world, campus, grant):
    student, order = world.api(campus.student), [campus.dean, campus.rector, world.approver]
    for place, user in enumerate(order):
        assert decide(world, user, grant, "return", "补充").json()["awaits_changes"]
        assert fresh(grant).state == "returned"
        student.post(f"/api/v1/grants/{grant.id}/amend", {})
        walk(grant, *order[:place])
        assert problem(decide(world, user, grant, "return", "再补")) == (409, "already_returned")
        walk(grant, user)
    assert fresh(grant).state == "active"


def test_a_release_is_returned_changed_and_charged_as_changed(world, dataset):
    publication = world.publication(dataset, until="submitted")
    steward, approver = world.api(world.steward), world.api(world.approver)
    url = f"/api/v1/publications/{publication.id}"
    assert problem(steward.post(f"{url}/amend", {"epsilon": "0.5"})) == (409, "wrong_state")
    returned = approver.post(f"{url}/return", {"reason": "ε 过大"}).json()
    assert (returned["state"], returned["reason"]) == ("returned", "ε 过大")
    assert problem(steward.post(f"{url}/amend", {"epsilon": "6"})) == (409, "budget_exhausted")
    changed = steward.post(f"{url}/amend", {"epsilon": "0.5"}).json()
    assert (changed["state"], changed["purpose"], changed["reason"]) == ("submitted", "研究", "")
    assert problem(approver.post(f"{url}/approve")) == (409, "terms_changed")
    assert approver.post(f"{url}/approve", {"revision": 2}).json()["state"] == "computing"
    assert steward.get("/api/v1/datasets/people").json()["budget"]["epsilon"]["spent"] == "0.5"
    assert problem(steward.post(f"{url}/amend", {})) == (409, "wrong_state")


def test_the_portal_changes_a_release_from_what_it_had(world, dataset):
    options = {"where": {"field": ["农业", "信息"], "age": {"gte": 30}}}
    publication = world.publication(dataset, until="submitted", options=options)
    steward, url = world.portal(world.steward), f"/publications/{publication.id}"
    world.portal(world.approver).post(url, {"step": "return", "reason": "ε 过大"})
    form = steward.get(f"{url}/amend").context["form"]
    sent = {field.name: field.value() for field in form if field.value() is not None} | {"epsilon": "0.5"}
    quoted = re.search(r'name="quoted" value="(\w+)"', steward.post(f"{url}/amend", sent).text)[1]
    assert steward.post(f"{url}/amend", sent | {"quoted": quoted}).url == url
    assert (fresh(publication).options, fresh(publication).cost) == (publication.options, Cost.parse("0.5"))
    world.portal(world.approver).post(url, {"step": "approve", "revision": "2"})
    assert fresh(publication).state == "computing"


def test_a_changed_raise_meets_the_chain_of_its_new_size(world, dataset):
    set_chain(world, "budget_raise", from_epsilon=Cost.parse("8").epsilon, security=True)
    asked = propose_raise(actor=world.steward, dataset=dataset, total=Cost.parse("6"), reason="不足")
    steward, url = world.api(world.steward), f"/api/v1/approvals/{asked.id}"
    world.api(world.approver).post(f"{url}/return", {"reason": "一次提够"})
    assert problem(world.api(world.approver).post(f"{url}/amend", {})) == (403, "forbidden")
    for field, value in (("epsilon", "1"), ("dataset", "other"), ("reason", [])):
        assert wrong_fields(steward.post(f"{url}/amend", {"terms": {field: value}})) == [field]
    again = steward.post(f"{url}/amend", {"terms": {"epsilon": "8"}, "note": "已改"}).json()
    assert (again["revision"], again["level"]["role"]) == (2, "security")
    assert problem(steward.post(f"{url}/amend", {})) == (409, "wrong_state")
    walk(dataset.raise_set.get(), world.security, world.approver)
    assert steward.get("/api/v1/datasets/people").json()["budget"]["epsilon"]["total"] == "8"


def test_a_request_to_join_is_returned_sent_again_and_given_up(world, campus):
    set_chain(world, "membership", unit=True)
    newcomer = world.person("newcomer")
    asked, portal = joining.apply(actor=newcomer, organization=campus.lab), world.portal(newcomer)
    world.portal(campus.dean).post(f"/approvals/{asked.id}", {"return": "", "reason": "请写学号"})
    assert "Requests returned to you" in portal.get("/").text
    again = portal.post(f"/approvals/{asked.id}/amend", {"note": "学号 2024"}).url
    assert "学号 2024" in world.portal(campus.dean).get(again).text
    portal.post(again, {"withdraw": ""})
    assert (inbox(campus.dean), portal.get(f"{again}/amend").status_code) == ([], 409)


def test_what_cannot_be_changed_is_not_returned(world):
    user = world.person(verified=False)
    assert problem(decide(world, world.admin, user, "return", "补充")) == (409, "not_returnable")
    assert world.api(user).get(f"/api/v1/approvals/{approval_of(user).id}").json()["terms"] == []
