from gateway.manifests import Receiver
from gateway.schedule import ticking
from release.exits.federation import actions, rounds, views

MANIFEST = [
    actions.SPEND,
    actions.REVIEW,
    actions.RUNS,
    rounds.ADVANCE,
    Receiver(ticking, rounds.nudge_overdue),
    views.MENU,
]
