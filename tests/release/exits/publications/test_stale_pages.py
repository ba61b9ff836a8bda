import pytest

from tests.world import fresh


@pytest.mark.slow
@pytest.mark.parametrize("until", ["computing", "review", "published"])
def test_a_rejection_from_a_stale_page_says_what_happened_and_does_nothing(world, until):
    publication = world.publication(world.dataset(), until=until)
    sent = {"step": "reject", "reason": "Ask for fewer columns."}
    page = world.portal(world.approver).post(f"/publications/{publication.id}", sent).text
    assert "approved while you had this page open" in page
    assert sent["reason"] in page
    assert fresh(publication).state == until
