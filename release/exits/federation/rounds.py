"""The coordinator. All that it knows is in the database, so any process can carry a run on."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.partners.models import Partner
from gateway import vault
from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Conflict
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.workflow import lock
from release.exits.federation import labels
from release.exits.federation.actions import REVIEW, WORKFLOW
from release.exits.federation.models import Checkpoint, Party, Run, State, Update
from release.exits.federation.permissions import party_of
from release.privacy.federated import outcome
from release.privacy.federated import party as party_side
from release.privacy.federated.coordinator import Coordinator, accuracy, check_update


def _coordinator(run: Run) -> Coordinator:
    return Coordinator.from_json(run.terms, Checkpoint.objects.get(run=run).body)


def _owed(run: Run, party: Party) -> int | None:
    """The round that it should send now. Whenever it first comes, it begins with its introduction."""
    # A newcomer to the last round would pay for the whole run, and train nothing.
    if run.state != State.TRAINING or (run.round == run.terms.last_round and not party.sent):
        return None
    return next((number for number in (0, run.round) if number not in party.sent), None)


def assign(*, actor: Partner, run: Run) -> dict[str, Any]:
    """A party draws as soon as it is told to, so the charge is in the journal first."""
    assigned = _assign(actor, run)
    if assigned["round"] is not None:
        journal.flush()
    return assigned


@transaction.atomic
def _assign(actor: Partner, run: Run) -> dict[str, Any]:
    lock(run)
    party = party_of(actor, run)
    number, task = _owed(run, party), None
    if number:
        log.record(actor, "federation.task_given", run, round=number)
        task = _coordinator(run).task(number, party.updates.get(round=0).body).to_json()
    return {"state": run.state, "round": number, "task": task, "rounds_trained": party.rounds_trained}


@transaction.atomic
def receive(*, actor: Partner, run: Run, number: int, update: party_side.Update) -> dict[str, Any]:
    """A late update is counted as a loss but not used. Sending one again changes nothing."""
    lock(run)
    party = party_of(actor, run)
    digest = sm3.hex_digest(json.dumps(update, sort_keys=True))
    if earlier := party.updates.filter(round=number).first():
        if earlier.digest != digest:
            message = Message("This party has already sent a different update for this round.")
            raise Conflict("second_update", message)
        return {"round": number, "late": number in party.late}
    if run.charge_id is None or number > run.round or (number and 0 not in party.sent):
        raise Conflict("round_not_open", Message("This round is not open to this party yet."))
    check_update(run.terms, number, update, party.updates.get(round=0).body if number else None)
    late = run.state != State.TRAINING or number not in (0, run.round)
    party.updates.create(round=number, digest=digest, body=None if late else update)
    party.sent.append(number)
    party.late += [number] if late else []
    party.is_awaited = True
    party.save()
    log.record(actor, "federation.update_received", run, round=number, late=late, digest=digest)
    _nudge(run)
    return {"round": number, "late": late}


def _can_close(run: Run, parties: Sequence[Party]) -> bool:
    if run.deadline is None:
        return False
    missing = [party for party in parties if run.round not in party.sent]
    waits = any(party.is_awaited for party in missing) and timezone.now() < run.deadline
    return len(parties) - len(missing) >= run.quorum and not waits


def _nudge(run: Run) -> None:
    queued = Job.objects.filter(kind=ADVANCE.name, target_id=run.id, state=Job.State.QUEUED)
    if _can_close(run, list(run.parties.all())) and not queued.exists():
        jobs.enqueue(ADVANCE.name, run.id)


def nudge_overdue(**_: object) -> None:
    for run in Run.objects.filter(deadline__lte=timezone.now()):
        _nudge(run)


def _bodies(run: Run, number: int) -> dict[int, party_side.Update]:
    updates = Update.objects.filter(party__run=run, round=number).order_by("party")
    return {update.party_id: update.body for update in updates}


def _finish(run: Run, coordinator: Coordinator) -> None:
    run.package = vault.put(run.folder, labels.package(run, outcome.document(coordinator, run.progress)))
    WORKFLOW.take(None, run, "trained")
    approvals.submit(REVIEW, run, requester=run.requester, summary=run.title)


@transaction.atomic
def advance(run_id: UUID, progress: jobs.Progress) -> None:
    """Closes the open round, if it is ready. It draws nothing, so it is safe to run again."""
    run = Run.objects.select_for_update(no_key=True).get(id=run_id)
    if not _can_close(run, list(run.parties.all())):
        return
    terms, number, introductions = run.terms, run.round, _bodies(run, 0)
    updates = _bodies(run, number)
    run.parties.exclude(id__in=updates).update(is_awaited=False)
    log.record(None, "federation.round_closed", run, round=number, parties=len(updates))
    if number == 0:
        coordinator = Coordinator.begin(terms, list(introductions.values()))
    else:
        coordinator = _coordinator(run)
        answers = [(introductions[party], update) for party, update in updates.items()]
        run.progress.append(
            {"round": number, "parties": len(answers), "accuracy": accuracy(terms, number, answers)}
        )
        if number == terms.last_round:
            _finish(run, coordinator)
            return
        coordinator = coordinator.after(number, answers)
        Update.objects.filter(party__run=run, round=number).update(body=None)
    Checkpoint(run=run, body=coordinator.to_json()).save()
    run.round, run.deadline = number + 1, timezone.now() + timedelta(seconds=run.round_seconds)
    run.save()


def _give_up(run_id: UUID) -> None:
    run = Run.objects.select_for_update(no_key=True).get(id=run_id)
    if run.state == State.TRAINING:
        WORKFLOW.take(None, run, "failed")


ADVANCE = jobs.Kind("federation.advance", advance, _give_up, long=False)
