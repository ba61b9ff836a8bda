import time
from threading import Event

import pytest

from release.data.datasets import actions as datasets
from release.data.datasets import importing
from tests.gateway.helpers import at_once
from tests.release.data.datasets import changes
from tests.release.data.revisions.test_revisions import LEVEL
from tests.world import fresh, run_jobs


@pytest.mark.race
@pytest.mark.slow
@pytest.mark.postgresql(only=True)
def test_a_grant_is_approved_while_a_revision_is_applied(world, monkeypatch, transactional_db):
    dataset = world.dataset(rows=changes.text(changes.FIRST), schema=changes.GRANTS)
    grant, approver = world.dataset_grant(world.partner(), dataset, approved=False), world.approver
    monkeypatch.setattr(changes, "run_jobs", lambda: None)
    changes.revise(world, dataset, changes.wider(LEVEL))
    has_grant, is_storing = Event(), Event()
    confirm, compare = datasets.confirm, importing.overlaps.compare_unsaved

    def confirm_late(**terms):
        """The approver holds the grant, and asks for the dataset once the worker may have taken it."""
        has_grant.set()
        assert is_storing.wait(20)
        time.sleep(0.5)
        confirm(**terms)

    def then_store(*args):
        compare(*args)
        assert has_grant.wait(20)
        is_storing.set()

    monkeypatch.setattr(datasets, "confirm", confirm_late)
    monkeypatch.setattr(importing.overlaps, "compare_unsaved", then_store)
    at_once(lambda: world.approve(grant, approver), run_jobs)
    assert fresh(dataset).current.number == 2
    assert (fresh(grant).state, fresh(grant).columns) == ("active", changes.COLUMNS)
