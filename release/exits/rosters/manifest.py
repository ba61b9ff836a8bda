from accounts.approvals import actions as approvals
from gateway.manifests import Receiver
from release.access.grants import actions as grants
from release.exits.rosters import actions

MANIFEST = [
    actions.SECOND,
    Receiver(approvals.decided, actions.ask_second),
    Receiver(grants.changed, actions.follow_grant),
]
