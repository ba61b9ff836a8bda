from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from gateway.jobs import actions
from gateway.jobs.models import Job
from gateway.policies import Exempt, Expiry, Replay, ReplayStep, Stage, Why

UNFINISHED = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])


def idle(cutoff: datetime) -> Q:
    """For another model's rows: those that are old, and that no job has worked on since."""
    jobs = Job.objects.filter(created_at__gte=cutoff) | UNFINISHED
    return Q(~Exists(jobs.filter(target_id=OuterRef("id"))), created_at__lt=cutoff)


@transaction.atomic
def _abandon(replay: Replay) -> None:
    for job in UNFINISHED.all():
        actions.abandon(job)
        replay.jobs += 1


def _finished(cutoff: datetime) -> QuerySet[Job]:
    return Job.objects.exclude(state__in=actions.UNFINISHED).filter(created_at__lt=cutoff)


FINISHED = Expiry("jobs", _("Finished jobs"), Job, "jobs", _finished)

POLICIES = [
    FINISHED,
    ReplayStep(Stage.STOP_WORK, _abandon, [Job]),
    Exempt(Job, erasure=Why.NO_SUBJECT, reconciliation=Why.NO_RESULT),
]
