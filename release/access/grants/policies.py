from django.db.models import QuerySet

from accounts.approvals.policies import end
from gateway.journal.rules import Rule, Values
from gateway.policies import Exempt, Why
from release.access.grants.models import Grant, Step

_IN_FORCE = (Grant.State.ACTIVE, Grant.State.SUSPENDED)
_STEPS = {
    Grant.State.ACTIVE: Step.Kind.RESUMED,
    Grant.State.SUSPENDED: Step.Kind.SUSPENDED,
    Grant.State.ENDED: Step.Kind.ENDED,
    Grant.State.REJECTED: Step.Kind.REJECTED,
}


def _grant(rows: QuerySet[Grant], key: Values, values: Values) -> bool:
    grant, state = rows.first(), values["state"]
    if grant is None or grant.state == state or grant.state in (Grant.State.ENDED, Grant.State.REJECTED):
        return False
    if grant.state not in _IN_FORCE and state in _IN_FORCE:
        if state == Grant.State.ACTIVE:  # Its approval is lost, and can be given again.
            return False
        state = Grant.State.ENDED
    end(rows, key, values | {"state": state})
    grant.refresh_from_db()
    grant.steps.create(kind=_STEPS[state], actor_name="shuzha restore", reason=grant.reason)
    return True


POLICIES = [
    Rule(Grant, ("state", "reason"), only=lambda grant: grant.state in _STEPS, apply=_grant),
    Exempt(Step, replay="The replay of its grant adds one."),
    Exempt(Grant, Step, erasure=Why.RECORD, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
