"""Each check of the fault run notices the breach that it is there for."""

from copy import copy
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from django.db import transaction

from gateway.audit import log
from gateway.audit.models import Event
from gateway.jobs.models import Job
from release.data.registries.models import Credential
from release.exits.deliveries import actions as deliveries
from release.exits.deliveries.models import Batch
from release.exits.publications.models import Draw, Publication
from release.exits.queries.models import Answer, Measurement
from release.ledger.models import Budget, Entry
from tests.chaos import exchange, exchange_verdict, office, verdict
from tests.chaos.callers import BULLETIN, FOLLOWING, SETTLED, Told
from tests.release.data.sources.business import in_a_file
from tests.release.exits.deliveries.platform import tick

BREACHES = {
    "no_budget_is_overspent": [lambda told: Budget.objects.update(epsilon_spent=0)],
    "no_result_lacks_a_charge": [lambda told: Entry.objects.all().delete()],
    "no_charge_has_two_results": [lambda told: next(iter(told.answers.values())).append("another")],
    "no_disclosure_lacks_its_audit_row": [
        lambda told: Event.objects.filter(action="publication.downloaded").delete(),
        lambda told: told.receipts.add("unlogged"),
    ],
    "no_acknowledged_write_is_lost": [
        lambda told: Publication.objects.update(state="failed"),
        lambda told: Draw.objects.update(comparison=None),
        lambda told: told.datasets.add("vanished"),
        lambda told: default_storage.delete(Publication.objects.get().draw.package),
    ],
    "no_job_is_stuck_or_given_up": [
        lambda told: Job.objects.create(kind="draw", target_id=uuid4()),
        lambda told: Job.objects.update(state="failed"),
    ],
    "no_answer_is_wrong": [lambda told: told.statuses.update([500])],
}


@pytest.fixture
def told(world):
    id, api = str(world.publication(world.dataset()).id), world.api(world.steward)
    answer = api.post("/api/v1/datasets/people/queries", {"statistic": "count", "epsilon": "0.1"}).json()
    assert api.get(f"/api/v1/publications/{id}/download?format=csv").status_code == 200
    return Told(
        answers={answer["id"]: ["one"]}, downloads={id: ["one"]}, steps={id: "publish"}, datasets={"people"}
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "breach"), [(name, each) for name, all in BREACHES.items() for each in all])
def test_a_breach_is_noticed(told, name, breach):
    check = getattr(verdict, name)
    assert list(check(told)) == []
    breach(told)
    assert list(check(told))


def each_is_noticed(told, check, *breaches):
    """One by one, on the same department, which is slow to make."""
    for breach in breaches:
        assert list(check(told)) == []
        with transaction.atomic():
            breach(changed := copy(told))
            assert list(check(changed))
            transaction.set_rollback(True)


def measure_again(told):
    measurement = Measurement.objects.get()
    measurement.id = uuid4()
    measurement.save(force_insert=True)


@pytest.mark.slow
def test_a_second_charge_draw_or_answer_is_noticed(world):
    office.settle(world)
    bulletin, api = Publication.objects.get(), world.api(world.steward)
    told = Told(bulletins={bulletin.id})

    def charge_a_free_one(told):
        told.free_inquiries = {api.post("/api/v1/sql", {"sql": FOLLOWING[0], "epsilon": "0"}).json()["id"]}
        assert list(verdict.no_free_answer_is_charged_or_changes(told)) == []
        Answer.objects.update(charge=bulletin.draw.charge)

    each_is_noticed(told, verdict.no_bulletin_is_charged_or_drawn_twice, measure_again)
    each_is_noticed(
        told,
        verdict.no_free_answer_is_charged_or_changes,
        charge_a_free_one,
        lambda told: setattr(told, "free_answers", {"SELECT": {"one", "another"}}),
    )
    asked = {"statistic": "mean", "column": "age", "epsilon": "1"}
    assert api.post(f"/api/v1/datasets/{SETTLED}/queries", asked).status_code == 200
    assert list(verdict.no_bulletin_is_charged_or_drawn_twice(told))
    assert list(verdict.no_free_answer_is_charged_or_changes(told))


def test_a_row_that_is_looked_up_twice_or_shares_a_receipt_is_noticed(world):
    def answer(told):
        log.record(world.admin, "lookup.answered", bulk="job")

    answer(None), answer(None)
    each_is_noticed(
        Told(bulk_receipts={"job": ["one", "two"]}),
        verdict.each_row_of_a_bulk_lookup_is_answered_once,
        answer,
        lambda told: setattr(told, "bulk_receipts", {"job": ["one", "one"]}),
    )


@pytest.mark.slow
def test_a_difference_from_the_source_or_in_the_front_database_is_noticed(world):
    with in_a_file() as database:
        database.connect(world, takes_deliveries=True)
        office.follow_and_deliver(world, told := Told(business=database, front=database), "business")
        release = world.publication(world.dataset(), method="bulletin", options=BULLETIN)
        terms = exchange.DELIVERY | {"connection": "business", "table": "released"}
        delivery = deliveries.request(actor=world.steward, what=release, **terms)
        told.deliveries.add(world.approve(delivery, world.approver).id)
        tick()
        each_is_noticed(
            told,
            exchange_verdict.no_row_of_a_source_is_lost_or_doubled,
            lambda told: setattr(told, "certified", [1]),
        )
        each_is_noticed(
            told,
            exchange_verdict.no_revocation_is_undone_or_made_up,
            lambda told: setattr(told, "revoked", [0]),
            lambda told: Credential.objects.update(revoked_on=exchange.REVOKED),
        )
        each_is_noticed(
            told,
            exchange_verdict.each_batch_arrives_once_and_reconciles,
            lambda told: Batch.objects.update(state="void"),
            lambda told: Event.objects.filter(action="delivery.released").delete(),
        )
        each_is_noticed(
            told,
            exchange_verdict.each_front_table_ends_as_what_is_served,
            lambda told: Publication.objects.update(state="withdrawn"),
        )
        database.run(
            "INSERT INTO public_projects SELECT cd_batch + 1, cd_id, 'I', cd_time, code, amount "
            "FROM public_projects WHERE code = 'P1'"
        )
        assert list(exchange_verdict.each_batch_arrives_once_and_reconciles(told))
        assert list(exchange_verdict.each_front_table_ends_as_what_is_served(told))
        database.run(exchange.new_project(20))
        assert list(exchange_verdict.no_row_of_a_source_is_lost_or_doubled(told))
