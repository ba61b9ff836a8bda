"""The job that brings files, encrypted fields and indexes under the current keys.

It keeps no list: whatever is left names its own key. So it can stop anywhere, and run twice at once.
"""

from collections.abc import Iterator
from time import monotonic
from uuid import UUID

from django.db import transaction

from gateway import keys
from gateway.audit import log
from gateway.crypto.keyring import Purpose
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.keys.models import Resealing
from gateway.rotation import files, rows, settling

PURPOSES = (Purpose.FILES, Purpose.FIELDS, Purpose.INDEX)
# After this long, the jobs that have queued meanwhile get their turn.
SLICE_SECONDS = 30
# What is left after this many passes is damaged rather than busy, and is tried only hourly.
QUICK_PASSES = 3


def begin() -> Resealing:
    """In place of any that is under way, whose progress was toward other keys."""
    Resealing.objects.all().delete()
    return Resealing.objects.create()


def _old_file_keys() -> list[str]:
    return [key.id for key in keys.ring().keys[Purpose.FILES][:-1]]


def _is_anything_left() -> bool:
    old = _old_file_keys()
    return bool(rows.count_behind() or (old and files.count().keys() & old))


def _steps(work: Resealing) -> Iterator[None]:
    names = files.names() if _old_file_keys() else []
    if work.total is None:
        work.settled = settling.is_settled(*PURPOSES)
        work.done, work.total, work.last_file = 0, len(names) + rows.count_behind(), ""
    for name in names:
        if name > work.last_file:
            files.renew(name)
            work.done, work.last_file = work.done + 1, name
            yield
    for taken in rows.renew():
        work.done += taken
        yield


def _store(work: Resealing) -> bool:
    """False if it has been finished, or replaced by a later rotation's."""
    names = ("done", "total", "last_file", "settled", "failed_passes")
    return bool(Resealing.objects.filter(id=work.id).update(**{name: getattr(work, name) for name in names}))


def one_pass(work: Resealing) -> Iterator[float]:
    """Goes on from where it stopped, and yields the share that is done."""
    keys.refresh()
    for _ in _steps(work):
        if not _store(work):
            return
        yield work.share
    if work.settled and not _is_anything_left():
        with transaction.atomic():
            if Resealing.objects.filter(id=work.id).delete()[0]:
                log.record(None, "keys.resealed")
        return
    work.total, work.failed_passes = None, work.failed_passes + work.settled
    _store(work)


def _run(work_id: UUID, progress: jobs.Progress) -> None:
    if work := Resealing.objects.filter(id=work_id).first():
        until = monotonic() + SLICE_SECONDS
        for share in one_pass(work):
            progress(share)
            if monotonic() >= until:
                jobs.enqueue(JOB.name, work_id)
                return


def _queue(work: Resealing | None) -> None:
    live = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    if work and not live.filter(target_id=work.id).exists():
        jobs.enqueue(JOB.name, work.id)


def resume(**_: object) -> None:
    work = Resealing.objects.filter(failed_passes__lt=QUICK_PASSES).first()
    if work and (work.total is not None or settling.is_settled(*PURPOSES)):
        _queue(work)


def retry(**_: object) -> None:
    _queue(Resealing.objects.first())


def _give_up(work_id: UUID) -> None:
    Resealing.objects.filter(id=work_id).update(failed_passes=QUICK_PASSES)


JOB = jobs.Kind(settling.REENCRYPT, _run, _give_up)
