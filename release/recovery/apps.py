from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import m2m_changed, post_save


class RecoveryConfig(AppConfig):
    name = "release.recovery"

    def ready(self) -> None:
        from accounts.approvals import actions as approvals
        from gateway.journal import watching
        from gateway.rotation.models import KeyState
        from release.credentials.models import Change
        from release.listings.models import Listing
        from release.recovery.checks import backups
        from release.recovery.replay import access, key_states, listings, registries
        from release.recovery.replay.running import RULES

        for rule in RULES.values():
            watching.register(rule)
        approvals.decided.connect(access.note_chains)
        m2m_changed.connect(access.note_holders, sender=access.Holder)
        post_save.connect(registries.note, sender=Change)
        post_save.connect(key_states.note, sender=KeyState)
        post_save.connect(listings.note, sender=Listing)
        checks.register(backups, "doctor", deploy=True)
