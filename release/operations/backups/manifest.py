from django.db.models.signals import m2m_changed, post_save

from accounts.approvals import actions as approvals
from gateway.keys.models import KeyState
from gateway.manifests import Receiver
from gateway.monitoring.gauges import Source
from release.access.listings.models import Listing
from release.data.registries.models import Change
from release.operations.backups import gauges
from release.operations.backups.replay import access, key_states, listings, registries

MANIFEST = [
    Source(gauges.audit_log),
    Source(gauges.backups),
    Receiver(approvals.decided, access.note_chains),
    Receiver(m2m_changed, access.note_holders, access.Holder),
    Receiver(post_save, registries.note, Change),
    Receiver(post_save, key_states.note, KeyState),
    Receiver(post_save, listings.note, Listing),
]
