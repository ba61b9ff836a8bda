from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.access.subjects.models import Petition
from release.access.subjects.permissions import Subject
from release.data.archives import subject_records
from release.data.archives.models import Feed, Work
from release.data.datasets.models import Version
from release.data.registries.models import Change
from release.data.suppression.models import Part
from release.oversight.subject_rights import requests
from release.oversight.subject_rights.erasure import datasets, files, registries

PAUSE_AFTER_FAILURE = timedelta(hours=1)

# Sent with `subject` and `parts`, in the transaction that completes a deletion, for other apps' data.
erasing = Signal()


def under_way() -> QuerySet[Petition]:
    return Petition.objects.filter(kind=Petition.Kind.DELETION, state=Petition.State.ACCEPTED)


def _erase(petition: Petition, subject: Subject) -> None:
    # An import that began before the bar was set may yet store them. Any that begins now leaves them out.
    if (
        Version.objects.filter(state=Version.State.IMPORTING).exists()
        or Change.objects.filter(state__in=registries.AT_WORK).exists()
        or Feed.objects.filter(state=Work.QUEUED).exists()
    ):
        raise files.Busy
    if Part.REGISTRIES in petition.parts:
        registries.erase(subject)
    if Part.ARCHIVES in petition.parts:
        subject_records.erase(actor=None, subject_token=subject.token)
    if Part.DATASETS in petition.parts:
        datasets.erase(petition, subject)


def _run(petition_id: UUID, progress: jobs.Progress) -> None:
    petition = under_way().filter(id=petition_id).first()
    if petition is None:
        return
    subject = Subject(**petition.identity)
    try:
        _erase(petition, subject)
    except files.Busy:
        return
    with transaction.atomic():
        if locked := under_way().select_for_update().filter(id=petition_id).first():
            erasing.send(sender=None, subject=subject, parts=locked.parts)
            requests.close(None, locked, Petition.State.DONE)


def _give_up(petition_id: UUID) -> None:
    """For now only: the request stays open, and `resume` comes back to it."""
    petition = Petition.objects.get(id=petition_id)
    log.record(None, "subject.deletion_interrupted", petition, subject=petition.subject)


def resume(**_: object) -> None:
    """Run by the scheduler, for deletions that waited for an import or were interrupted."""
    for petition_id in under_way().values_list("id", flat=True):
        last = Job.objects.filter(kind=ERASE.name, target_id=petition_id).latest("created_at")
        rested = last.state == Job.State.FAILED and last.created_at + PAUSE_AFTER_FAILURE <= timezone.now()
        if last.state == Job.State.DONE or rested:
            jobs.enqueue(ERASE.name, petition_id)


ERASE = jobs.Kind(requests.ERASE_JOB, run=_run, give_up=_give_up)
