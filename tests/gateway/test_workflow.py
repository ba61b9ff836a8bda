from dataclasses import replace

import pytest

from gateway.audit.models import Event
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.workflow import Transition, Workflow, require
from release.access.grants.models import Grant

OVER = Message("This grant is already over.")
FLOW = Workflow(
    "grant.",
    {
        "suspended": Transition(["active"], "suspended"),
        "resumed": Transition(["suspended"], "active", logged=False),
        "numbered": Transition(["active"]),
        "ended": Transition(["active", "suspended"], "ended", OVER),
    },
)


@pytest.fixture
def grant(world):
    return world.dataset_grant(world.partner(), world.dataset())


def stored(grant):
    return Grant.objects.values_list("state", "purpose").get(id=grant.id)


def logged():
    actions = [f"grant.{step}" for step in FLOW.steps]
    return list(Event.objects.filter(action__in=actions).values_list("action", "detail"))


def test_a_step_saves_the_row_and_is_logged_unless_it_says_not(world, grant):
    grant.purpose = "another"
    FLOW.take(world.approver, grant, "suspended", days=3)
    assert stored(grant) == ("suspended", "another")
    FLOW.take(world.approver, grant, "resumed")
    FLOW.take(world.approver, grant, "numbered")
    assert stored(grant) == ("active", "another")
    assert sorted(logged()) == [("grant.numbered", {}), ("grant.suspended", {"days": 3})]


@pytest.mark.parametrize(
    "act", [FLOW.begin, FLOW.move, lambda grant, step: FLOW.take(None, grant, step)], ids=range(3)
)
def test_a_step_goes_by_the_stored_state_and_a_refused_one_writes_nothing(grant, act):
    Grant.objects.update(state="ended")
    before, grant.purpose = stored(grant), "another"
    assert FLOW.allows(grant, "ended")
    with pytest.raises(Conflict) as refused:
        act(grant, "ended")
    assert (refused.value.code, refused.value.message) == ("wrong_state", OVER)
    assert (stored(grant), logged()) == (before, [])


def test_a_refusal_names_the_state_by_default(grant):
    with pytest.raises(Conflict, match=f"in the state “{grant.get_state_display()}”"):
        FLOW.check(grant, "resumed")
    require(grant, OVER)
    with pytest.raises(Conflict, match="already over"):
        require(None, OVER)


def test_a_stage_refines_the_state(grant):
    grant.expires_on = grant.expires_on.replace(year=2000, day=1)
    assert FLOW.allows(grant, "suspended")
    assert not replace(FLOW, stage="stage").allows(grant, "suspended")


def test_a_move_writes_only_what_it_is_given_and_logs_nothing(grant):
    purpose, grant.purpose = grant.purpose, "another"
    FLOW.move(grant, "suspended", basis="A law")
    assert (stored(grant), Grant.objects.get().basis, logged()) == (("suspended", purpose), "A law", [])


def test_an_update_passes_over_rows_in_other_states(grant):
    rows = Grant.objects.all()
    assert [FLOW.update(rows, "suspended", purpose=purpose) for purpose in ("first", "second")] == [1, 0]
    assert stored(grant) == ("suspended", "first")


def test_a_workflow_chooses_its_field_the_logs_target_and_what_follows(grant):
    seen = []
    flow = Workflow(
        "grant.",
        {"numbered": Transition(["statutory_duty"], "consent")},
        field="basis_kind",
        about=lambda row: (row.dataset, {"revision": row.revision}),
        after=lambda row: seen.append(Grant.objects.get(id=row.id).basis_kind),
    )
    flow.take(None, grant, "numbered")
    event = Event.objects.get(action="grant.numbered")
    assert (seen, event.detail, grant.state) == (["consent"], {"revision": 1}, "active")
    assert event.target.endswith(str(grant.dataset_id))
