from functools import partial
from itertools import permutations

import pytest
from django.db import IntegrityError, transaction

from accounts.administration import staff
from accounts.people.models import HeldRole, RoleRequest, User
from gateway.errors import passes
from gateway.roles import ADMINISTRATORS
from tests.gateway.helpers import at_once, decide, log_in, logged, problem, wrong_fields
from tests.world import PASSWORD, fresh


def propose(world, user, role):
    return world.portal(world.admin).post(f"/users/{user.id}", {"role": role})


def change(world, by, user, **button):
    return world.portal(by).post(f"/users/{user.id}/change", button)


def test_founders_get_different_one_time_passwords(db, client):
    passwords = staff.create_first_accounts()
    assert len(set(passwords.values())) == 3
    for username, password in passwords.items():
        assert User.objects.get(username=username).roles == {username}
        refused = log_in(client, username, password, content_type="application/json")
        assert problem(refused) == (403, "password_change_required")


def test_new_staff_need_a_password_of_their_own_and_a_second_administrator(world):
    sent = {"username": "lin", "name": "林", "role": "steward"}
    shown = world.portal(world.admin).post("/users/new", sent, follow=True)
    one_time, client = shown.context["password"], world.portal()
    client.post("/login", {"username": "lin", "password": one_time})
    assert client.get("/").url == client.post("/organizations/new").url == "/password"
    client.post("/password", {"current_password": one_time, "new_password": PASSWORD, "again": PASSWORD})
    assert log_in(world.api(), "lin", one_time).status_code == 401
    assert client.get("/registries").status_code == 403
    assert decide(world, world.admin, RoleRequest.objects.get()).status_code == 404
    decide(world, world.security, RoleRequest.objects.get())
    assert client.get("/registries").status_code == 200
    assert logged("user.role_granted").get().actor_name == "security"


def test_a_rejected_role_is_not_held(world):
    user = world.person()
    propose(world, user, "approver")
    assert decide(world, world.security, RoleRequest.objects.get(), "reject", "Not staff.").status_code == 200
    assert not fresh(user).roles


def test_no_role_for_oneself_or_the_unverified(world):
    assert wrong_fields(propose(world, world.admin, "steward")) == ["__all__"]
    assert wrong_fields(propose(world, world.person(verified=False), "steward")) == ["role"]
    by_security = world.portal(world.security).post(f"/users/{world.auditor.id}", {"role": "steward"})
    assert wrong_fields(by_security) == ["__all__"]
    assert not RoleRequest.objects.exists()


def test_the_three_administrators_are_three_people(world):
    for role in ADMINISTRATORS:
        assert wrong_fields(propose(world, world.auditor, role)) == ["role"]
    for held, wanted in permutations(ADMINISTRATORS, 2):
        with pytest.raises(IntegrityError), transaction.atomic():
            HeldRole.objects.create(user=getattr(world, held), role=wanted)


def test_two_waiting_proposals_cannot_both_be_granted(world):
    user = world.person()
    for role in ("admin", "auditor"):
        propose(world, user, role)
    first, second = RoleRequest.objects.order_by("role")
    decide(world, world.security, first)
    assert problem(decide(world, world.security, second)) == (409, "role_conflict")
    assert fresh(user).roles == {"admin"}


def test_only_security_removes_a_role_and_it_goes_at_once(world):
    api = world.api(world.approver)
    assert change(world, world.admin, world.approver, remove_role="approver").status_code == 403
    assert api.get("/api/v1/approvals").status_code == 200
    change(world, world.security, world.approver, remove_role="approver")
    assert problem(api.get("/api/v1/approvals")) == (403, "role_required")
    assert change(world, world.security, world.approver, remove_role="approver").status_code == 400


@pytest.mark.parametrize("role", ["admin", "security", "auditor"])
def test_the_last_administrator_stays(world, role):
    last, spare = getattr(world, role), world.staff("spare", role)
    other = world.admin if role == "security" else world.security
    assert change(world, other, spare, disable="").status_code == 302
    assert change(world, other, last, disable="").status_code == 409
    assert change(world, world.security, last, remove_role=role).status_code == 409
    assert (fresh(last).is_active, fresh(last).roles) == (True, {role})


def test_nobody_disables_themselves(world):
    world.staff("spare", "admin")
    assert change(world, world.admin, world.admin, disable="").status_code == 403


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_two_administrators_cannot_disable_each_other_at_once(world):
    pairs = permutations([world.admin, world.staff("spare", "admin")])
    attempts = [partial(staff.set_active, actor=actor, user=user, active=False) for actor, user in pairs]
    assert sorted(at_once(*(partial(passes, attempt) for attempt in attempts))) == [False, True]
    assert User.objects.filter(held_roles__role="admin", is_active=True).count() == 1
