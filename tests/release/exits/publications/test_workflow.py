from datetime import date

import pytest

from accounts.approvals.models import Approval
from release.access.grants.models import Grant
from release.exits.publications.models import Ground, Publication
from release.ledger.models import Charge
from release.privacy.method import Method
from tests.release.exits.publications.calls import ask, budget, download, refusal, show, step, upload_version
from tests.world import fresh, run_jobs

STEPS = ("approve", "publish", "reject", "withdraw")
ALLOWED = {
    "submitted": {"approve": "computing", "reject": "rejected", "withdraw": "withdrawn"},
    "computing": {"withdraw": "withdrawn"},
    "review": {"publish": "published", "reject": "rejected", "withdraw": "withdrawn"},
    "published": {"withdraw": "withdrawn"},
    "rejected": {},
    "withdrawn": {},
    "failed": {},
}
NOTE = "Row 17 stands out"


@pytest.mark.slow
@pytest.mark.parametrize("state", ALLOWED)
def test_each_step_is_taken_or_refused_by_api_and_portal(world, monkeypatch, state):
    dataset, api, portal = world.dataset(), world.api(world.approver), world.portal(world.approver)
    ending = {"rejected": "reject", "withdrawn": "withdraw"}.get(state)
    if state == "failed":
        monkeypatch.setattr(Method, "run", lambda *_, **given: 1 / 0)
    for name in STEPS:
        for by_portal in (False, True):
            epsilon = f"0.{Publication.objects.count() + 1}"
            id = world.publication(dataset, epsilon=epsilon, until="submitted" if ending else state).id
            if ending:
                step(api, id, ending, "No.")
            allowed = name in ALLOWED[state]
            if by_portal:
                page = portal.post(f"/publications/{id}", {"step": name, "reason": "risk"})
                assert page.status_code == 302 if allowed else "cannot be done" in page.text
            else:
                expected = (200, None) if allowed else (409, "wrong_state")
                assert refusal(step(api, id, name, "risk")) == expected
            after = ALLOWED[state].get(name, state)
            assert show(api, id)["state"] == after
            assert download(api, id).status_code == (200 if after == "published" else 409)
            waiting = Approval.objects.filter(target_id=id, state="pending").count()
            assert waiting == (after in ("submitted", "review"))


def test_the_portal_sends_only_what_it_has_quoted(world):
    world.dataset()
    portal, path = world.portal(world.steward), "/datasets/people/release/pca"
    assert path in portal.get("/datasets/people/release").text
    sent = {"purpose": "研究", "epsilon": "1", "delta": "0", "columns": ["age", "field"]}
    page = portal.post(path, sent)
    assert "spends ε 1 of the ε 5" in page.text
    sent["quoted"] = page.context["quote"].question
    assert portal.post(path, sent | {"epsilon": "2"}).status_code == 200
    assert not Publication.objects.exists()
    assert portal.post(path, sent).url == f"/publications/{Publication.objects.get().id}"


def test_a_request_that_public_facts_refuse_costs_nothing(world):
    world.dataset()
    steward = world.api(world.steward)
    for fields, expected in (
        ({"method": "exact"}, (400, "unknown_method")),
        ({"dataset": "absent"}, (404, "unknown_dataset")),
        ({"options": {"seed": 1}}, (400, "invalid_options")),
        ({"options": {"columns": ["absent"]}}, (400, "invalid_options")),
        ({"method": "pca", "options": {"components": 99}}, (400, "invalid_options")),
        ({"options": []}, (400, "invalid")),
        ({"purpose": " "}, (400, "invalid")),
        ({"delta": "1"}, (400, "invalid_delta")),
    ):
        assert refusal(ask(steward, **fields)) == expected
    assert refusal(ask(world.api(world.partner()))) == (403, "no_grant")
    assert not Publication.objects.exists()


@pytest.mark.parametrize(("state", "name"), [("submitted", "approve"), ("review", "publish")])
def test_nobody_decides_their_own_request(world, state, name):
    both = world.staff("both", "steward", "approver")
    publication = world.publication(world.dataset(by=both), by=both, until=state)
    for attempt in (name, "reject"):
        assert refusal(step(world.api(both), publication.id, attempt, "risk")) == (403, "own_request")
    assert "own request" in world.portal(both).post(f"/publications/{publication.id}", {"step": name}).text
    assert step(world.api(world.steward), publication.id, name).status_code == 403
    assert fresh(publication).state == state


@pytest.mark.parametrize("name", ["reject", "withdraw"])
def test_an_ending_needs_a_reason_and_refunds_nothing(world, name):
    id, approver = world.publication(world.dataset(), until="review").id, world.api(world.approver)
    assert refusal(step(approver, id, name, " ")) == (400, "reason_required")
    assert step(approver, id, name, "quality").status_code == 200
    assert budget(approver)["spent"] == "1"


def test_a_request_keeps_the_version_that_it_was_made_on(world):
    dataset, steward = world.dataset(epsilon="10"), world.api(world.steward)
    id = ask(steward).json()["id"]
    upload_version(steward, "age,field\n" + "30,信息\n" * 200)
    run_jobs()
    step(world.api(world.approver), id, "approve")
    run_jobs()
    assert show(steward, id)["version"] == 1
    assert steward.get(f"/api/v1/publications/{id}/review").json()["true_rows"] == 300
    assert world.publication(dataset, until="computing").paid


@pytest.mark.slow
def test_a_repeated_question_is_free_and_identical_however_spelled(world):
    dataset, partner = world.dataset(epsilon="1", delta="1e-6"), world.partner()
    world.dataset_grant(partner, dataset, "0.1")
    api, approver = world.api(partner), world.api(world.approver)
    first = download(api, world.publication(dataset).id).content
    for epsilon, more in (
        (1, {}),
        ("1.000", {"options": {"columns": ["field", "age", "age"]}}),
        ("10e-1", {"options": {"columns": "field, age", "weights": "age:3,field:3"}}),
        (1.0, {"options": {"weights": {"age": 1}, "columns": None}, "delta": "1e-7", "dataset": "PEOPLE"}),
    ):
        id = ask(api, epsilon, **more).json()["id"]
        approved = step(approver, id, "approve").json()
        assert (approved["state"], approved["charged"]) == ("review", False)
        step(approver, id, "publish")
        assert download(api, id).content == first
    assert Charge.objects.count() == 1
    assert refusal(ask(api, options={"columns": ["age"]})) == (409, "budget_exhausted")
    assert refusal(ask(world.api(world.partner("无授权")))) == (403, "no_grant")


@pytest.mark.parametrize(("state", "name"), [("computing", "withdraw"), ("review", "reject")])
def test_ending_a_request_does_not_buy_a_second_draw(world, state, name):
    dataset = world.dataset()
    first = world.publication(dataset, until=state)
    step(world.api(world.approver), first.id, name, "quality")
    assert world.publication(dataset).draw_id == first.draw_id
    assert Charge.objects.count() == 1


def test_an_idempotency_key_repeats_the_first_answer(world):
    world.dataset()
    steward = world.api(world.steward)
    assert ask(steward, "9", key="k").status_code == 409
    first, again = ask(steward, key="k"), ask(steward, key="k")
    assert (again.status_code, again.json()) == (201, first.json())
    assert refusal(ask(steward, "2", key="k")) == (409, "idempotency_key_reused")
    assert Publication.objects.count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reject", "withdraw"])
@pytest.mark.parametrize(("sent", "told"), [(NOTE, Ground.OTHER), ("risk", Ground.RISK)])
def test_after_review_the_requester_is_told_only_a_fixed_reason(world, name, sent, told):
    dataset, person = world.dataset(), world.person()
    world.dataset_grant(person, dataset)
    id = world.publication(dataset, by=person, until="review").id
    step(world.api(world.approver), id, name, sent)
    page = world.portal(person).get(f"/publications/{id}").text
    assert show(world.api(person), id)["reason"] == told.label
    assert str(told.label) in page
    assert NOTE not in page
    assert (sent == NOTE) == (NOTE in world.portal(world.approver).get(f"/publications/{id}").text)


def test_before_any_result_the_reason_is_free_text(world):
    id = world.publication(world.dataset(), until="submitted").id
    step(world.api(world.approver), id, "reject", "Ask for fewer columns.")
    assert show(world.api(world.steward), id)["reason"] == "Ask for fewer columns."


@pytest.mark.slow
def test_nothing_from_the_true_rows_reaches_a_requester(world):
    rows = "age,field,unlisted\n" + "30,农业,x\n" * 4320 + "30,undeclared-crop,x\n"
    dataset, person = world.dataset(rows=rows), world.person()
    world.dataset_grant(person, dataset)
    api, portal, approver = world.api(person), world.portal(person), world.api(world.approver)
    id = ask(api, "0.2").json()["id"]
    secrets = ("undeclared-crop", "unlisted", "true_rows", "True rows", "Measured quality", "Rows read")
    pages = ["/", "/datasets", "/datasets/people", "/publications", f"/publications/{id}"]
    calls = [*pages[1:], f"/publications/{id}/review", "/datasets/people/versions"]
    pages.append(f"/datasets/imports/{dataset.current_id}")
    for advance in (lambda: step(approver, id, "approve"), run_jobs, lambda: step(approver, id, "publish")):
        assert show(api, id)["label"] is None
        assert api.get(f"/api/v1/publications/{id}/rows").status_code == 409
        advance()
        seen = [portal.get(path).text for path in pages] + [api.get(f"/api/v1{path}").text for path in calls]
        if show(api, id)["state"] != "published":  # The noisy count may hit the true one.
            assert "4,321" not in "".join(seen)
        assert [secret for secret in secrets if secret in "".join(seen)] == []
    trusted = world.portal(world.approver).get(f"/publications/{id}").text
    assert all(words in trusted for words in ("4,321", "True rows", "Measured quality"))
    assert "True rows" not in world.portal(world.auditor).get(f"/publications/{id}").text


def test_others_see_a_publication_only_once_published_and_not_its_purpose(world):
    dataset, partner = world.dataset(), world.partner()
    world.dataset_grant(partner, dataset)
    id, api = world.publication(dataset, until="review").id, world.api(partner)
    assert show(api, id)["code"] == "not_found"
    step(world.api(world.approver), id, "publish")
    assert (show(api, id)["state"], show(api, id)["purpose"]) == ("published", None)
    assert step(api, id, "withdraw", "Mine now.").status_code == 403
    assert download(world.api(world.partner("无授权")), id).status_code == 404


@pytest.mark.slow
@pytest.mark.parametrize("lapse", [{"expires_on": date(2020, 1, 1)}, {"state": "ended"}])
def test_a_lapsed_grant_stops_approvals_and_downloads(world, lapse):
    dataset, partner = world.dataset(), world.partner()
    world.dataset_grant(partner, dataset)
    api, published = world.api(partner), world.publication(dataset, by=partner).id
    waiting = ask(api, "0.5").json()["id"]
    Grant.objects.update(**lapse)
    assert refusal(step(world.api(world.approver), waiting, "approve")) == (409, "requester_lapsed")
    for answer in (download(api, published), api.get(f"/api/v1/publications/{published}/rows"), ask(api)):
        assert refusal(answer) == (403, "no_grant")
    assert budget(api)["spent"] == "1"
