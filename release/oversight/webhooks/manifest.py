from accounts.approvals import actions as approvals
from accounts.sso import submitting
from gateway.manifests import Receiver, ticking
from release.access.grants import actions as grants
from release.exits.publications import states as publications
from release.exits.series import actions as series
from release.oversight.webhooks import actions, delivering, events, policies, views

MANIFEST = [
    actions.ALLOW,
    actions.ALLOW_INSTEAD,
    delivering.SEND,
    Receiver(ticking, delivering.dispatch),
    Receiver(grants.changed, events.grant_changed),
    Receiver(publications.stepped, events.publication_stepped),
    Receiver(series.closed, events.series_closed),
    Receiver(submitting.stepped, events.business_request_stepped),
    Receiver(approvals.decided, events.request_decided),
    views.SECTION,
    *policies.POLICIES,
]
