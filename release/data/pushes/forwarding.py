"""The jobs that check a push, and hand it to its target in turn. A permit's lock guards all its pushes."""

from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.urls import reverse

from gateway import mail, vault
from gateway.audit import log
from gateway.errors import Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.workflow import lock
from release.data import staging
from release.data.datasets import actions as datasets
from release.data.pushes import faults
from release.data.pushes.models import Push, PushPermit
from release.data.sources.targets import DatasetTarget

State = Push.State
TROUBLED = (State.HELD, State.FAILED)
FORWARD_JOB = "push.forward"
# The states of a version, a change or a feed that a job is still working on.
_AT_WORK = ("importing", "checking", "applying", "queued")


def _tell_steward(push: Push) -> None:
    """Once for a run of troubles. The letter says nothing of the rows."""
    permit = push.permit
    before = permit.pushes.filter(created_at__lt=push.created_at).exclude(state=State.DISCARDED).first()
    if not (before and before.state in TROUBLED):
        subject = Message("A push needs your attention: %(title)s", title=str(permit.fed.title))
        link = settings.PUBLIC_URL + reverse("push_permit", args=[permit.id])
        body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=subject, link=link)
        mail.send(permit.steward, subject, body)


def close(push: Push, state: str, problem: dict[str, Any] | None = None) -> None:
    """Gives it a state in which it has no file."""
    push.state, push.problem, push.upload = state, problem, ""
    push.save()
    vault.keep_only(push.folder)
    if state in TROUBLED:
        _tell_steward(push)


def _is_checking(push: Push) -> bool:
    lock(push.permit)
    return Push.objects.filter(id=push.id, state=State.CHECKING).exists()


@transaction.atomic
def _refuse(id: UUID, refusal: Refusal = staging.BROKEN) -> None:
    if (push := Push.objects.filter(id=id).first()) and _is_checking(push):
        push.verdict, push.faults = Push.Verdict.REFUSED, refusal.to_json()
        close(push, State.FAILED, push.faults)
        log.record(None, "push.refused", push, code=refusal.code)
        jobs.enqueue(FORWARD_JOB, push.permit_id)


def _check(id: UUID, progress: jobs.Progress) -> None:
    """The verdict is stored before the target is touched, so not even its timing depends on the data."""
    if (push := Push.objects.filter(id=id, state=State.CHECKING).first()) is None:
        return
    try:
        found = faults.find(push)
    except Refusal as refusal:
        _refuse(id, refusal)
        return
    with transaction.atomic():
        if _is_checking(push):
            push.verdict, push.faults = Push.Verdict.RECEIVED, found and found.to_json()
            push.state = State.WAITING
            push.save()
            jobs.enqueue(FORWARD_JOB, push.permit_id)


def _settle(permit: PushPermit) -> Push | None:
    """Locks it, and learns what its target has done. Returns the push whose turn it is, if that is ready."""
    lock(permit)
    for push in permit.pushes.filter(state__in=Push.WITH_TARGET).reverse():
        state, problem = permit.fed.outcome(cast(UUID, push.made))
        # One that was held stays so until it has been taken.
        if state not in (push.state, State.APPLYING):
            close(push, state, problem)
    first = permit.pushes.filter(state__in=[*Push.OURS, State.APPLYING]).last()
    return first if first and first.state == State.WAITING else None


@transaction.atomic
def _deliver(push: Push) -> None:
    permit, upload = push.permit, push.as_upload()
    fed, whole = permit.fed, push.mode == Push.Mode.REPLACE
    for held in permit.pushes.filter(state=State.HELD) if whole else ():
        if held.made and fed.outcome(held.made)[0] == State.HELD:
            fed.discard(held.made)
    if isinstance(fed, DatasetTarget):
        push.made = datasets.add_version(
            actor=permit.steward, dataset=fed.dataset, upload=upload, mode=push.mode, is_delivery=True
        ).id
    else:
        push.made = fed.deliver(upload, whole=whole)
    close(push, State.APPLYING)
    log.record(None, "push.delivered", push, made=push.made)


@transaction.atomic
def _forward(id: UUID, progress: jobs.Progress) -> None:
    permit = PushPermit.objects.get(id=id)
    while push := _settle(permit):
        if permit.state != PushPermit.State.ACTIVE:  # A replay has ended it.
            close(push, State.DISCARDED)
            continue
        try:
            _deliver(push)
        except Refusal as refusal:
            if refusal.code == "feed_in_progress":  # Someone else's, so the clock tries again.
                return
            close(push, State.FAILED, refusal.to_json())


@transaction.atomic
def _give_up(id: UUID, refusal: Refusal = staging.BROKEN) -> None:
    if push := _settle(PushPermit.objects.get(id=id)):
        close(push, State.FAILED, refusal.to_json())


def wake(instance: Any, **_: object) -> None:
    """When a target has saved what it made of a push."""
    if instance.state not in _AT_WORK:
        for push in Push.objects.filter(made=instance.id, state__in=Push.WITH_TARGET):
            jobs.enqueue(FORWARD_JOB, push.permit_id)


def on_tick(**_: object) -> None:
    """Pushes have no schedule, so their targets' dates move daily. The rest is for what `wake` has missed."""
    for permit in PushPermit.objects.filter(state=PushPermit.State.ACTIVE).select_related("steward"):
        permit.fed.mark_day()
    unsettled = Push.objects.filter(state__in=[State.WAITING, *Push.WITH_TARGET])
    for permit in PushPermit.objects.filter(id__in=unsettled.values("permit")):
        with transaction.atomic():
            if _settle(permit):
                jobs.enqueue(FORWARD_JOB, permit.id)


CHECK = jobs.Kind("push.check", _check, give_up=_refuse, refuse=_refuse)
FORWARD = jobs.Kind(FORWARD_JOB, _forward, give_up=_give_up, refuse=_give_up, lane=jobs.Lane.IMPORTS)
