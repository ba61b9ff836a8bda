from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from gateway import keys
from release.data import stored_tables
from release.data.datasets import cohorts, members, thinning
from release.data.joins.actions import create_view
from release.data.uploads import Upload
from release.operations.demo.records import resident_id
from release.operations.retention import actions
from tests.release.data.datasets.changes import (
    API,
    FIRST,
    GRANTS,
    delete,
    delivery,
    grant,
    send,
    stored,
    text,
)
from tests.release.exits.publications.calls import refusal
from tests.world import fresh, run_jobs

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow, pytest.mark.postgresql]


@pytest.fixture
def dataset(world, settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setattr(thinning, "LATEST", 1)
    return world.dataset(rows=text(FIRST), schema=GRANTS)


def thin(dataset, *months):
    """Dates the versions of it and its views: each on a further day, in these months of last year."""
    for each in (dataset, *dataset.views.all()):
        for day, (version, month) in enumerate(zip(each.versions.order_by("number"), months, strict=True), 2):
            at = datetime(timezone.now().year - 1, month, day, tzinfo=UTC) + timedelta(hours=each.is_view)
            each.versions.filter(id=version.id).update(created_at=at, ready_at=at)
    actions.remove_expired()
    return [version.number for version in dataset.versions.order_by("number") if version.snapshot]


def add(world, dataset, *people):
    return [send(world, dataset, [grant(person)], "append") for person in people]


def test_the_latest_and_each_month_s_last_keep_their_rows(world, dataset):
    add(world, dataset, *range(6, 11))
    assert actions.remove_expired()["daily-versions"] == 0
    assert thin(dataset, 11, 11, 12, 12, 12, 12) == [2, 5, 6]
    assert (default_storage.listdir(dataset.current.folder)[1], dataset.current.shards.count()) == ([], 0)
    assert len(stored(dataset)) == 11


def test_what_was_asked_is_still_answered_and_what_waits_keeps_its_rows(world, dataset):
    api, question = world.api(world.steward), "SELECT field, COUNT(*) FROM people GROUP BY field"
    batch = api.post(f"{API}/queries", {"statistic": "count", "epsilon": "1"}).json()
    rows = api.post("/api/v1/sql", {"sql": question, "epsilon": "1"}).json()["rows"]
    published = world.publication(dataset)
    add(world, dataset, 6)
    waiting = world.publication(dataset, until="submitted")
    add(world, dataset, 7, 8, 9)
    assert thin(dataset, *[12] * 5) == [2, 4, 5]
    free = {"sql": question + " ORDER BY field", "epsilon": "0", "versions": {"people": 1}}
    assert sorted(api.post("/api/v1/sql", free).json()["rows"], key=str) == sorted(rows, key=str)
    assert api.get(f"/api/v1/answers/{batch['id']}").json()["rows"] == batch["rows"]
    assert refusal(api.get(f"/api/v1/answers/{batch['id']}/losses")) == (409, "wrong_state")
    assert api.get(f"/api/v1/publications/{published.id}/download?format=csv").status_code == 200
    world.approve(waiting, world.approver)
    run_jobs()
    assert fresh(waiting).draw.rows
    token = keys.subject_token(resident_id(0, 1980))
    assert dataset.current_id in members.versions_holding(token)
    delete(0)
    assert not members.versions_holding(token)


def test_someone_who_has_left_is_still_erased_from_cohorts_and_views(world, dataset):
    cohorts.declare(actor=world.steward, dataset=dataset, column="year")
    codes = Upload("领域,门类\n农业,农学\n".encode())
    view = create_view(actor=world.steward, base=dataset, slug="view", title="View", codes=codes, on="field")
    run_jobs()
    send(world, dataset, delivery([], deleted=[grant(0)]), "upsert")
    add(world, dataset, 6, 7)
    assert thin(dataset, *[12] * 4) == [1, 2, 3, 4]  # The view's own go first.
    assert thin(dataset, *[12] * 4) == [3, 4]
    delete(0)
    kept = [stored_tables.get(name)["unit"] for name in cohorts.current(dataset).members]
    kept += [stored_tables.get(each.snapshot)["number"] for each in view.versions.exclude(snapshot="")]
    assert not any(keys.subject_token(resident_id(0, 1980)) in tokens.to_list() for tokens in kept)
