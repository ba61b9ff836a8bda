"""A deletion reaches the masked extracts that have not left."""

import pytest
from django.core.files.storage import default_storage

from accounts.approvals.models import Approval
from release.exits.publications.models import Ground, Publication
from tests.release.exits.exact.lists import PEOPLE, SCHEMA, as_csv, two_approvers
from tests.release.exits.publications.calls import show, step
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.postgresql


def extract(world, until):
    asked = {"dataset": "experts", "method": "masked", "purpose": "遴选"}
    id = world.api(world.steward).post("/api/v1/publications", asked).json()["id"]
    first, second = map(world.api, two_approvers(world))
    step(first, id, "approve")
    step(second, id, "approve")
    run_jobs()
    if until != "review":
        step(first, id, {"published": "publish", "rejected": "reject"}[until], reason="quality")
    return Publication.objects.get(id=id, state=until)


@pytest.fixture(autouse=True)
def dataset(world):
    fields = [field | {"role": "quasi"} if field["name"] == "年龄" else field for field in SCHEMA["fields"]]
    return world.dataset("experts", rows=as_csv(PEOPLE), schema=SCHEMA | {"fields": fields})


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [("review", "withdrawn"), ("rejected", "rejected")])
def test_one_that_has_not_left_is_dropped_and_made_anew_without_them(world, me, before, after):
    publication = extract(world, before)
    held = publication.draw
    have_deleted(world, me)
    assert (fresh(publication).state, default_storage.exists(held.rows)) == (after, False)
    assert not Approval.objects.filter(target_id=publication.id, state="pending").exists()
    assert extract(world, "published").draw.row_count == held.row_count - 1


def test_its_requester_reads_what_any_withdrawal_by_staff_says(world, me):
    publication = extract(world, "review")
    have_deleted(world, me)
    assert show(world.api(world.steward), publication.id)["reason"] == Ground.OTHER.label


def test_a_quote_does_not_tell_that_one_was_dropped(world, me):
    def quote():
        asked = {"dataset": "experts", "method": "masked"}
        return world.api(world.steward).post("/api/v1/publications/quote", asked).json()

    extract(world, "rejected")
    before = quote()
    have_deleted(world, me)
    assert (quote(), before["free"]) == (before, True)


def test_one_that_has_left_stays(world, me):
    publication = extract(world, "published")
    have_deleted(world, me)
    assert (fresh(publication).state, default_storage.exists(publication.draw.rows)) == ("published", True)
