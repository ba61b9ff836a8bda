"""Each check of the fault run notices the breach that it is there for."""

from uuid import uuid4

import pytest
from django.core.files.storage import default_storage

from gateway.audit.models import Event
from gateway.jobs.models import Job
from release.exits.publications.models import Publication
from release.ledger.models import Budget, Entry
from tests.chaos import verdict
from tests.chaos.traffic import Told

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
        lambda told: told.datasets.add("vanished"),
        lambda told: default_storage.delete(Publication.objects.get().draw.package),
    ],
    "no_job_is_stuck": [lambda told: Job.objects.create(kind="draw", target_id=uuid4())],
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
