from functools import partial

import pytest
from django.db import IntegrityError, transaction

from accounts.administration import staff
from accounts.approvals.models import Approval
from accounts.membership import actions as organizations
from accounts.partner_admin import actions as partners
from accounts.people.models import RoleRequest
from tests.gateway.helpers import CREDIT_CODE, at_once, decide, logged, problem, wrong_fields
from tests.world import fresh

pytestmark = pytest.mark.postgresql


def own_claim(world):
    details = {"organization_name": "示例公司", "kind": "enterprise", "credit_code": CREDIT_CODE}
    return world.admin, organizations.claim(actor=world.admin, **details)


def own_new_role(world):
    staff.propose_role(actor=world.admin, user=world.security, role="approver")
    return world.security, RoleRequest.objects.get()


def own_grant(world):
    return world.approver, world.dataset_grant(world.approver, world.dataset(), approved=False)


def own_publication(world, until):
    user = world.staff("both", "steward", "approver")
    return user, world.publication(world.dataset(by=user), by=user, until=until)


def grant_for_a_system_whose_secret_one_saw(world):
    user, partner = world.staff("both", "admin", "approver"), world.partner()
    partners.replace_secret(actor=user, partner=partner)
    partners.replace_secret(actor=world.admin, partner=partner)
    return user, world.lookup_grant(partner, approved=False)


def grant_for_a_system_of_ones_organization(world):
    partner = world.partner()
    world.organization(world.approver, partner.organization.credit_code)
    return world.approver, world.lookup_grant(partner, approved=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "situation",
    [
        own_claim,
        own_new_role,
        own_grant,
        pytest.param(partial(own_publication, until="submitted"), id="own_spend"),
        pytest.param(partial(own_publication, until="review"), id="own_review"),
        grant_for_a_system_whose_secret_one_saw,
        grant_for_a_system_of_ones_organization,
    ],
)
def test_nobody_decides_their_own_request(world, situation):
    user, target = situation(world)
    approval = Approval.objects.get(target_id=target.pk, state="pending")
    assert str(approval.id) not in world.api(user).get("/api/v1/approvals").text
    for step in ("approve", "reject"):
        assert problem(decide(world, user, target, step, "quality")) == (403, "own_request")
    portal, url = world.portal(user), f"/approvals/{approval.id}"
    button = {"approve": "", "step": "publish" if getattr(target, "state", "") == "review" else "approve"}
    assert "Nobody decides" in portal.post(portal.get(url).get("Location", url), button).text
    assert fresh(approval).state == "pending"

    colleague = world.staff("colleague", approval.kind.role)
    assert decide(world, colleague, target).json()["state"] == "approved"


def test_the_database_refuses_it_too(world):
    own_new_role(world)
    for decider in (world.admin.actor_id, world.security.actor_id, ""):
        with pytest.raises(IntegrityError), transaction.atomic():
            Approval.objects.update(state="approved", decider_id=decider)
    assert Approval.objects.update(state="approved", decider_id=world.auditor.actor_id) == 1


def test_each_decider_has_a_queue_of_their_own(world):
    world.person(verified=False)
    staff.propose_role(actor=world.admin, user=world.auditor, role="steward")
    for user, kinds in [(world.admin, ["identity"]), (world.security, ["role"]), (world.approver, [])]:
        assert [item["kind"] for item in world.api(user).get("/api/v1/approvals").json()["results"]] == kinds


def test_a_rejection_needs_a_reason_and_is_final(world):
    user = world.person(verified=False)
    admin, url = world.portal(world.admin), f"/approvals/{Approval.objects.get().id}"
    assert wrong_fields(decide(world, world.admin, user, "reject", " ")) == ["reason"]
    assert wrong_fields(admin.post(url, {"reject": ""})) == ["reason"]
    assert not logged("approval.rejected").exists()
    assert admin.post(url, {"reject": "", "reason": "No document shown."}).url == "/approvals"
    assert problem(decide(world, world.admin, user)) == (409, "wrong_state")
    assert (fresh(user).standing, Approval.objects.get().reason) == ("refused", "No document shown.")


def test_reading_a_persons_particulars_is_logged(world):
    user = world.person(verified=False)
    assert user.id_number in world.portal(world.admin).get(f"/approvals/{Approval.objects.get().id}").text
    assert logged("approval.read").values_list("actor_name", "target").get() == ("admin", user.actor_id)


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_of_decisions_at_once_one_stands(world):
    user = world.person(verified=False)
    urls = [f"/api/v1/approvals/{Approval.objects.get().id}/{step}" for step in ("approve", "reject") * 2]
    answers = at_once(*(partial(world.api(world.admin).post, url, {"reason": "Seen."}) for url in urls))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    outcome = (fresh(user).standing, [approval.state for approval in Approval.objects.all()])
    assert outcome in [("refused", ["rejected"]), ("unverified", ["approved", "pending"])]
