from gateway.manifests import Receiver, ticking
from release.exits.federation import actions, policies, rounds, views

MANIFEST = [
    actions.SPEND,
    actions.REVIEW,
    actions.RUNS,
    rounds.ADVANCE,
    Receiver(ticking, rounds.nudge_overdue),
    views.MENU,
    *policies.POLICIES,
]
