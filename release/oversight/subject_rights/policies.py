"""Deleting again after a restore. The journal knows a subject by token alone, and never by number."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.approvals.policies import end
from gateway.audit import log
from gateway.jobs import policies as jobs
from gateway.journal.rules import Rule, Values
from gateway.manifests import Receiver
from gateway.policies import Exempt, Hold, Replay, ReplayStep, Stage, Why
from release.access.subjects.models import Petition
from release.data.datasets.erasure import rows_found
from release.data.suppression.erasure import erasers
from release.oversight.subject_rights.deletion import note_datasets, under_way
from release.oversight.subject_rights.redaction import forget_words
from release.oversight.subject_rights.requests import suppress

_GRANTED = (Petition.State.ACCEPTED, Petition.State.DONE)


def _petition(rows: QuerySet[Petition], key: Values, values: Values) -> int:
    """An accepted deletion counts as done, because this replay carries it out."""
    state = values["state"]
    if values["kind"] == Petition.Kind.DELETION and state in _GRANTED:
        state = Petition.State.DONE
        suppress(values["subject"], values["parts"])
    elif state in Petition.OPEN:
        return 0
    ending_now = rows.filter(state__in=Petition.OPEN)
    ended = end(ending_now, key, {"state": state, "identity": None, "closed_at": timezone.now()})
    forget_words(values["subject"])
    return ended


def _find_deletions(replay: Replay) -> None:
    """Those that the backup caught half way, before a note closes them, and those granted since."""
    for subject, parts in under_way().values_list("subject", "parts"):
        replay.erasures[subject].update(parts)
    for noted in replay.notes():
        for values in (row["values"] for row in noted["rows"]) if noted.get("model") == _RULE.name else ():
            if values["kind"] == Petition.Kind.DELETION and values["state"] in _GRANTED:
                replay.erasures[values["subject"]].update(values["parts"])


def _erase_again(replay: Replay) -> None:
    for eraser in erasers():
        if tokens := {token for token, parts in replay.erasures.items() if eraser.part in parts}:
            eraser.by_tokens(tokens)
    with transaction.atomic():
        under_way().update(state=Petition.State.DONE, identity=None, closed_at=timezone.now())
        for token, parts in replay.erasures.items():
            # Also where the request for deletion is itself later than the backup.
            forget_words(token, just_deleted=True)
            log.record(None, "backup.replayed", subject=token, erased=sorted(parts))


_RULE = Rule(Petition, ("state", "kind", "subject", "parts"), apply=_petition)

POLICIES = [
    _RULE,
    ReplayStep(Stage.STOP_WORK, _find_deletions),
    ReplayStep(Stage.ERASE, _erase_again),
    Receiver(rows_found, note_datasets),
    # A deletion under way goes by its latest job.
    Hold(jobs.FINISHED, Q(target_id__in=Petition.objects.filter(state=Petition.State.ACCEPTED).values("id"))),
    Exempt(Petition, erasure="Closing a deletion redacts all the subject's requests.", retention=Why.RECORD),
    Exempt(Petition, reconciliation=Why.NO_RESULT),
]
