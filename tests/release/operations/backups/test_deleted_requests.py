"""What a deleted person typed in a request does not come back."""

import pytest

from release.access.subjects.models import Petition
from release.data.datasets import snapshots
from release.exits.exact.models import NamedRow
from tests.release.exits.exact.schools import public_list
from tests.release.oversight.subject_rights.calls import ALL, ME, OWN, have_deleted
from tests.world import fresh


@pytest.mark.slow
@pytest.mark.parametrize("deleted_before", [True, False])
def test_a_request_that_was_open_in_the_backup(disaster, world, deleted_before):
    me = world.person(id_number=ME)
    api = world.api(me)
    id = api.post(f"{OWN}/requests", {"kind": "correction", "parts": ALL, "details": ME}).json()["id"]
    if deleted_before:
        have_deleted(world, me)
    path = disaster.back_up()
    api.post(f"{OWN}/requests/{id}/withdraw")
    if not deleted_before:
        have_deleted(world, me)

    disaster.restore(path)
    assert Petition.objects.values_list("state", "details").get(id=id) == ("withdrawn", "")


def test_a_row_that_was_removed_from_a_public_list_is_removed_again(disaster, world):
    dataset, person = public_list(world, "姓名,单位\n示例甲,一院\n示例乙,二院\n"), world.person()
    before = disaster.back_up()
    have_deleted(world, person)
    world.approve(NamedRow.objects.get(), world.approver)
    disaster.restore(before)
    assert snapshots.contents(fresh(dataset).current).rows.rows() == [("示例乙", "二院")]
