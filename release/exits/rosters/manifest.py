from gateway.manifests import Receiver
from release.access.grants import actions as grants
from release.exits.rosters import actions, policies

MANIFEST = [
    actions.SECOND,
    Receiver(grants.changed, actions.follow_grant),
    *policies.POLICIES,
]
