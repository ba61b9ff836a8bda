"""What `shuzha doctor` says of the keys."""

import stat
from typing import Any

from django.conf import settings
from django.core import checks
from django.utils import timezone
from django.utils.translation import gettext

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.errors import Refusal
from gateway.keys.models import Holder, KeyState, Resealing
from gateway.rotation import reencryption, status
from gateway.translation import say

Findings = list[checks.CheckMessage]


@checks.register("doctor", deploy=True)
def key_file(**_: Any) -> Findings:
    try:
        keys.refresh()
    except Refusal as refusal:
        return [checks.Error(say(refusal.message), id="keys.E001")]
    if (mode := stat.S_IMODE(settings.KEY_FILE.stat().st_mode)) & 0o077:
        text = gettext("Others than its owner may read or change the key file (mode %(mode)s).")
        return [checks.Error(text % {"mode": f"{mode:o}"}, f"chmod 600 {settings.KEY_FILE}", id="keys.E002")]
    return [checks.Info(gettext("The key file is private, and holds every key in use."))]


@checks.register("doctor", deploy=True)
def key_age(**_: Any) -> Findings:
    limit = timezone.now() - settings.KEY_LIFE
    aged = [
        purpose
        for purpose in Purpose
        for each in status.of(purpose)
        if each.status == KeyState.State.CURRENT and each.since and each.since < limit
    ]
    facts = {"days": settings.KEY_LIFE.days, "purposes": ", ".join(aged)}
    if aged:
        text = gettext("These keys have been in use for over %(days)s days: %(purposes)s.") % facts
        return [checks.Warning(text, f"shuzha keys rotate {' '.join(aged)}", id="keys.W001")]
    return [checks.Info(gettext("No key has been in use for over %(days)s days.") % facts)]


@checks.register("doctor", deploy=True)
def key_rotation(**_: Any) -> Findings:
    found: Findings = []
    if begun := status.unfinished():
        text = gettext("New keys are not in use yet: %(purposes)s.") % {"purposes": ", ".join(begun)}
        found.append(checks.Warning(text, "shuzha keys rotate", id="keys.W002"))
    if work := Resealing.objects.first():
        if work.failed_passes >= reencryption.QUICK_PASSES:
            text = gettext("Some files or rows could not be brought under the current keys.")
            found.append(checks.Error(text, "shuzha keys reseal", id="keys.E003"))
        else:
            text = gettext("Files and rows are being brought under the current keys.")
            found.append(checks.Warning(text, "shuzha keys status", id="keys.W003"))
    elif old := KeyState.objects.filter(state=KeyState.State.OLD).exclude(purpose=Purpose.PSEUDONYMS):
        purposes = " ".join(dict.fromkeys(state.purpose for state in old))
        text = gettext("Old keys have not been retired.")
        found.append(checks.Warning(text, f"shuzha keys retire {purposes}", id="keys.W004"))
    copied = Holder.objects.filter(name=Holder.OFFLINE).values_list("key_ids", flat=True).first() or []
    if any(key.made_at and key.id not in copied for own in keys.held().keys.values() for key in own):
        text = gettext("No offline copy has been checked since the newest keys were made.")
        found.append(checks.Warning(text, "shuzha keys export FILE", id="keys.W005"))
    return found or [checks.Info(gettext("No key rotation is unfinished."))]
