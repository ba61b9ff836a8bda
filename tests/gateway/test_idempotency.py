from functools import partial

import pytest

from accounts.approvals.models import Approval
from release.exits.publications.models import Publication
from tests.gateway.helpers import at_once, logged, problem

REQUEST = {"dataset": "people", "method": "laplace", "epsilon": "1", "purpose": "研究"}


def send(client, key="first", body=REQUEST, url="/api/v1/publications"):
    return client.post(url, body, headers={"Idempotency-Key": key})


@pytest.fixture
def steward(world):
    world.dataset()
    return world.api(world.steward)


def test_a_repeat_gets_the_first_answer(steward):
    first, again = send(steward), send(steward, body=dict(reversed(REQUEST.items())))
    assert (again.status_code, again.json()) == (201, first.json())
    assert ("Idempotent-Replayed" in first, "Idempotent-Replayed" in again) == (False, True)
    assert problem(send(steward, body=REQUEST | {"epsilon": "2"})) == (409, "idempotency_key_reused")
    assert Publication.objects.count() == 1


def test_a_key_belongs_to_its_sender(world, steward):
    send(steward)
    assert problem(send(world.api(world.person()))) == (403, "no_grant")


def test_a_refusal_frees_the_key(steward):
    assert send(steward, body=REQUEST | {"epsilon": "-1"}).status_code == 400
    assert send(steward).status_code == 201


def test_malformed_keys_are_refused(steward):
    for key in ("", "k" * 201, "a\0b"):
        assert problem(send(steward, key)) == (400, "invalid_idempotency_key")
    assert not Publication.objects.exists()


@pytest.mark.parametrize("through", ["publications", "approvals"])
def test_a_repeated_approval_charges_once(world, through):
    publication = world.publication(world.dataset(), until="submitted")
    named = publication if through == "publications" else Approval.objects.get(target_id=publication.id)
    client, url = world.api(world.approver), f"/api/v1/{through}/{named.id}"
    assert [send(client, body={}, url=f"{url}/approve").status_code for _ in range(2)] == [200, 200]
    assert problem(send(client, body={}, url=f"{url}/reject")) == (409, "idempotency_key_reused")
    assert logged("budget.charged").count() == 1


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_twins_sent_at_once_act_once(world, steward):
    answers = at_once(*(partial(send, world.api(world.steward)) for _ in range(4)))
    created = str(Publication.objects.get().id)
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(201, created)}
    assert sum("Idempotent-Replayed" in answer for answer in answers) == 3
