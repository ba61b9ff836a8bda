from typing import Any

from django.db import transaction

from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.journal import writing as journal
from gateway.journal.models import Note
from gateway.journal.reading import Tail
from release.access.subjects.models import Petition
from release.data.datasets import journalling as dataset_journal
from release.data.datasets.models import Dataset
from release.exits.federation import models as federation
from release.exits.federation.states import WORKFLOW as RUN_WORKFLOW
from release.exits.queries.models import Answer, Inquiry
from release.exits.rosters.actions import outdate
from release.exits.surveys import responding
from release.ledger import journalling as ledger
from release.operations.backups.replay import access, deletions, key_states, listings, registries, sharing
from release.operations.backups.replay.outcome import Outcome

RULES = {rule.label: rule for rule in (*access.RULES, *sharing.RULES, listings.RULE, *deletions.RULES)}


@transaction.atomic
def _stop_work() -> int:
    """Whatever was paid for and unfinished may have been finished since. Doing it again would draw twice."""
    unfinished = list(Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING]))
    for job in unfinished:
        jobs.abandon(job)
    for run in federation.Run.objects.filter(state=federation.State.TRAINING):
        RUN_WORKFLOW.take(None, run, "failed")
    unanswered = Answer.objects.filter(tables__isnull=True)
    Inquiry.objects.filter(answer__in=unanswered).delete()
    return len(unfinished) + unanswered.delete()[0]


@transaction.atomic
def _replay_rows(noted: dict[str, Any]) -> int:
    rule, changed = RULES[noted["model"]], []
    for row in noted["rows"]:
        rows = rule.model._default_manager.filter(**row["key"])
        if rows.delete()[0] if noted["kind"] == "removed" else rule.apply(rows, row["key"], row["values"]):
            changed.append(row["key"].get("pk"))
    if changed:
        target = rule.model(pk=changed[0]) if changed[0] and len(changed) == 1 else None
        log.record(None, "backup.replayed", target, model=noted["model"], **{noted["kind"]: len(changed)})
    return len(changed)


def _replay_note(noted: dict[str, Any], tail: Tail, outcome: Outcome, erasures: deletions.Erasures) -> None:
    match noted["kind"]:
        case "charged":
            outcome.charges += ledger.replay(noted)
        case "changed" | "removed":
            outcome.changes += _replay_rows(noted)
            for row in noted["rows"] if RULES[noted["model"]].model is Petition else ():
                deletions.collect(erasures, row["values"])
        case "listed":
            outcome.changes += listings.replay(noted)
        case kind if kind in dataset_journal.KINDS:
            outcome.changes += dataset_journal.replay(noted)
        case "chains":
            access.replay_chains(noted)
            outcome.changes += 1
        case "restored":
            outcome.forked |= noted["back_to"] < tail.after
        case kind if kind in ("opened", "backup", key_states.KIND, *registries.KINDS):
            pass
        case unknown:
            raise ValueError(f"The journal holds a note of the kind {unknown}, from a later release.")


def replay(tail: Tail) -> Outcome:
    with journal.replaying():
        outcome, erasures = Outcome(tail.fault, jobs=_stop_work()), deletions.accepted()
        # Notes that were still waiting when the backup was made tell of what it holds already.
        held = {str(reference) for reference in Note.objects.values_list("reference", flat=True)}
        copied = set()
        for noted in tail.notes():
            if noted["reference"] in held:
                copied.add(noted["reference"])
            else:
                _replay_note(noted, tail, outcome, erasures)
        # In a pass of their own, since an import's notes are too large to keep.
        changes = (each for each in tail.notes() if each["kind"] in registries.KINDS)
        registries.replay((each for each in changes if each["reference"] not in held), are_all=not tail.fault)
        deletions.erase(erasures)
        outcome.erasures, outcome.registries = len(erasures), registries.behind()
        if tail.fault:
            ledger.write_off_all()
            responding.write_off_all()
            outdate(Dataset.objects.all())
        access.end_logins()
        Note.objects.filter(reference__in=copied).delete()
        key_states.replay(key_states.latest(each for each in tail.notes() if each["reference"] not in held))
    return outcome
