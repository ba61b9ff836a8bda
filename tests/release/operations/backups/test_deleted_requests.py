"""What a deleted person typed in a request does not come back."""

import pytest

from release.access.subjects.models import Petition
from tests.release.oversight.subject_rights.calls import ALL, ME, OWN, have_deleted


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
