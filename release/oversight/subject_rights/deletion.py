from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.access.subjects.models import Petition
from release.data.suppression import files
from release.data.suppression.erasure import DeletedSubject, erasers
from release.oversight.subject_rights import list_rows, requests

PAUSE_AFTER_FAILURE = timedelta(hours=1)


def under_way() -> QuerySet[Petition]:
    return Petition.objects.filter(kind=Petition.Kind.DELETION, state=Petition.State.ACCEPTED)


def note_datasets(token: str, datasets: QuerySet[Any], **_: object) -> None:
    for petition in under_way().filter(subject=token):
        petition.datasets.add(*datasets)


def _erase(petition: Petition) -> None:
    if any(eraser.is_busy() for eraser in erasers()):
        raise files.Busy
    subject = DeletedSubject(petition.identity["type"], petition.identity["number"], petition.subject)
    for eraser in erasers():
        if eraser.part not in petition.parts:
            continue
        if eraser.by_number:
            eraser.by_number(subject)
        else:
            eraser.by_tokens({subject.token})


def _run(petition_id: UUID, progress: jobs.Progress) -> None:
    petition = under_way().filter(id=petition_id).first()
    if petition is None:
        return
    try:
        _erase(petition)
    except files.Busy:
        return
    list_rows.ask(petition)
    if list_rows.are_undecided(petition):
        return
    with transaction.atomic():
        if locked := under_way().select_for_update().filter(id=petition_id).first():
            requests.close(None, locked, Petition.State.DONE)


def _give_up(petition_id: UUID) -> None:
    """For now only: the request stays open, and `resume` comes back to it."""
    petition = Petition.objects.get(id=petition_id)
    log.record(None, "subject.deletion_interrupted", petition, subject=petition.subject)


def resume(**_: object) -> None:
    """Run by the scheduler, for deletions that waited for an import or were interrupted."""
    for petition_id in [each.id for each in under_way() if not list_rows.are_undecided(each)]:
        last = Job.objects.filter(kind=ERASE.name, target_id=petition_id).latest("created_at")
        rested = last.state == Job.State.FAILED and last.created_at + PAUSE_AFTER_FAILURE <= timezone.now()
        if last.state == Job.State.DONE or rested:
            jobs.enqueue(ERASE.name, petition_id)


ERASE = jobs.Kind(requests.ERASE_JOB, run=_run, give_up=_give_up, lane=jobs.Lane.IMPORTS)
