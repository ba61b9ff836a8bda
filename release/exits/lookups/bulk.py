"""A file of subjects, answered in parts at the pace that its grant allows.

A part's answers are stored by the transaction that counts and logs them, so no crash can ask a row twice.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone, translation

from accounts.membership.actions import represented_by
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import vault
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Refusal, TooLarge, TooOften
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.messages import Message
from gateway.workflow import lock, require
from release.access.grants.models import Grant
from release.access.grants.permissions import in_force_on
from release.data import staging
from release.data.registries import records
from release.data.uploads import Upload
from release.exits.lookups import bulk_files
from release.exits.lookups.actions import Desk, logging_refusal
from release.exits.lookups.bulk_files import Line
from release.exits.lookups.models import BULK, BulkLookup, BulkPart
from release.exits.lookups.permissions import grant_for, today, usable_grants
from release.tables.limits import MIB

State = BulkLookup.State
# The grant's live lookups wait for its counters while a part commits, so a part is small.
PART_ROWS = 250
# How long a job keeps a quick worker before others have their turn.
SECONDS_A_TURN = 3
MAX_UNFINISHED = 5
BROKEN = Refusal("bulk_failed", Message("The bulk lookup failed on our side. Send the file again."))
CANCELLED = Refusal("cancelled", Message("The bulk lookup was cancelled. The remaining rows were not asked."))


def _theirs(user: User, grant: str = "") -> Q:
    """For those who may read what their organization's systems were told, but for what a platform relays."""
    return Q(**{f"{grant}partner__organization__in": represented_by(user), f"{grant}end_department": ""})


def grants_of(user: User) -> QuerySet[Grant]:
    """Those under which they may start one in the portal."""
    held = in_force_on(today()).filter(_theirs(user), kind=Grant.Kind.LOOKUP, partner__is_active=True)
    return held.select_related("partner", "credential_type")


def visible_to(actor: User | Partner) -> QuerySet[BulkLookup]:
    found = BulkLookup.objects.select_related("grant__partner", "grant__credential_type", "author")
    if isinstance(actor, Partner):
        return found.filter(grant__partner=actor, grant__end_department=actor.end_department)
    return found.filter(_theirs(actor, "grant__"))


def _in_force(grant_id: UUID, partner: Partner, slug: str) -> Grant:
    """That grant as it is now."""
    for grant in usable_grants(partner, slug) if partner.is_active else ():
        if grant.id == grant_id:
            return grant
    raise Forbidden("no_grant", Message("You have no grant in force for this credential."))


def _holder(job: BulkLookup) -> Partner:
    return Partner.objects.get(id=job.grant.partner_id).relaying_for(job.grant.end_department)  # type: ignore[misc]


def start(
    *,
    actor: User | Partner,
    upload: Upload,
    credential: str,
    purpose: str,
    holder: Partner | None = None,
    as_of: date | None = None,
    format: str = "csv",
) -> BulkLookup:
    """A person names the system, the `holder`, under whose grant it is asked."""
    with logging_refusal(actor, credential):
        grant = grant_for(holder or actor, credential, purpose)
    if isinstance(actor, User) and not grants_of(actor).contains(grant):
        raise Forbidden("no_grant", Message("You have no grant in force for this credential."))
    if len(upload.content) > bulk_files.MAX_MIB * MIB:
        message = Message("The request is over the limit of %(limit)s MiB.", limit=bulk_files.MAX_MIB)
        raise TooLarge("file_too_large", message, field="file")
    job = BulkLookup(
        grant=grant,
        author=actor if isinstance(actor, User) else None,
        holder_stamp=(holder or actor).stamp,
        address=log.client_address.get(),
        language=translation.get_language() or settings.LANGUAGE_CODE,
        as_of=as_of or today(),
        format=format,
    )
    records.check_answers(job.kind)
    with staging.receiving(job, upload):
        lock(grant)
        if grant.bulk_lookups.filter(state__in=BulkLookup.UNFINISHED).count() >= MAX_UNFINISHED:
            message = Message(
                "This grant has %(limit)s bulk lookups under way. Wait for one, or cancel it.",
                limit=MAX_UNFINISHED,
            )
            raise Conflict("too_many_jobs", message)
        job.save()
        log.record(actor, "lookup.bulk_started", job, credential=job.kind.slug, purpose=grant.purpose)
        jobs.enqueue(READ.name, job.id)
    return job


def _read(job: BulkLookup, progress: jobs.Progress) -> None:
    columns, lines = bulk_files.read(job)
    with staging.storing(BULK, job, "read") as now:
        if now:
            starts = range(0, len(lines), PART_ROWS)
            parts = (BulkPart(job=now, start=at, lines=lines[at : at + PART_ROWS]) for at in starts)
            BulkPart.objects.bulk_create(parts, 20)
            now.columns, now.total = columns, len(lines)
            now.refused = sum(line.told is not None for line in lines)
            staging.close(BULK, None, now, "read")
            jobs.enqueue(ANSWER.name, job.id)


def _stored(result: dict | Refusal) -> dict:
    if isinstance(result, Refusal):
        return result.to_json()
    for record in result.get("records", ()):
        record.update({name: value.isoformat() for name, value in record.items() if isinstance(value, date)})
    return result


def _stop(actor: User | Partner | None, job: BulkLookup, why: Refusal) -> None:
    """What was answered has been logged as told, so it still gets its file."""
    job.problem, job.resumes_at = why.to_json(), None
    BULK.take(actor, job, "stopped", code=why.code)
    jobs.enqueue(WRITE.name, job.id)


@transaction.atomic
def _answer_part(asked: BulkLookup) -> bool:
    """Whether there is more to do at once."""
    if not (job := staging.locked(_in(State.ANSWERING), asked.id)):
        return False
    holder = _holder(asked)
    grant = _in_force(job.grant_id, holder, asked.kind.slug)
    if holder.stamp != job.holder_stamp:
        raise Forbidden("invalid_token", Message("The system's credentials were revoked."))
    part = job.parts.filter(is_done=False).earliest("start")
    lines = [Line(*line) for line in part.lines]
    places = [at for at, line in enumerate(lines) if line.told is None]
    type = asked.kind.subject_type if "subject" in job.columns else records.CERTIFICATE
    results = Desk(holder, grant, job.id).answer([bulk_files.question(type, lines[at]) for at in places])
    wait = 0
    for at, result in zip(places, results, strict=True):
        if isinstance(result, TooOften):
            wait = result.retry_after
            continue
        lines[at] = lines[at]._replace(told=_stored(result))
        if isinstance(result, Refusal):
            job.refused += 1
        elif result["holds"]:
            job.yes += 1
        else:
            job.no += 1
    job.parts.filter(id=part.id).update(lines=lines, is_done=not wait)
    job.resumes_at = timezone.now() + timedelta(seconds=wait) if wait else None
    job.save(update_fields=["yes", "no", "refused", "resumes_at"])
    if job.done == job.total:
        BULK.move(job, "answered")
        jobs.enqueue(WRITE.name, job.id)
    return job.done < job.total and not wait


def _answer(asked: BulkLookup, progress: jobs.Progress) -> None:
    address, until = log.client_address.set(asked.address), time.monotonic() + SECONDS_A_TURN
    try:
        while (began := time.monotonic()) < until and _answer_part(asked):
            if connection.vendor == "sqlite":  # It has one writer at a time, and no queue for the others.
                time.sleep(time.monotonic() - began)
    finally:
        log.client_address.reset(address)
    with transaction.atomic():
        # An attempt that died just after this point has queued the next turn already.
        queued = Job.objects.filter(kind=ANSWER.name, target_id=asked.id, state=Job.State.QUEUED)
        if (job := staging.locked(_in(State.ANSWERING), asked.id)) and not queued.exists():
            jobs.schedule(ANSWER.name, job.id, job.resumes_at or timezone.now())


def _write(job: BulkLookup, progress: jobs.Progress) -> None:
    parts = job.parts.order_by("start").values_list("lines", flat=True)
    lines = [Line(*line) for part in parts for line in part]
    with translation.override(job.language):
        answers = vault.put(job.folder, bulk_files.write(job, lines))
    step = "written_in_part" if job.problem else "written"
    with staging.storing(BULK, job, step) as now:
        if now:
            now.parts.all().delete()
            BULK.move(now, step, answers=answers)


def _fail(job: BulkLookup, why: Refusal, actor: User | Partner | None = None) -> None:
    if job.state == State.ANSWERING and why is not BROKEN:
        _stop(actor, job, why)
        return
    job.problem, job.resumes_at = why.to_json(), None
    job.parts.all().delete()
    staging.close(BULK, actor, job, "failed", code=why.code)


def _in(state: str) -> QuerySet[BulkLookup]:
    return BulkLookup.objects.filter(state=state)


def _job(verb: str, state: str, work: Callable[..., None], **how: Any) -> jobs.Kind:
    return replace(staging.job(f"{verb}_bulk_lookup", _in(state), work, _fail, BROKEN), **how)


READ = _job("read", State.READING, _read, lane=jobs.Lane.FILES)
ANSWER = _job("answer", State.ANSWERING, _answer, long=False)
WRITE = _job("write", State.WRITING, _write, lane=jobs.Lane.FILES)


@transaction.atomic
def cancel(*, actor: User | Partner, job: BulkLookup) -> None:
    lock(job)
    require(job.may_be_cancelled, Message("This bulk lookup has nothing left to ask."))
    jobs.stop(job.id)
    _fail(job, CANCELLED, actor)


def download(*, actor: User | Partner, job: BulkLookup) -> tuple[bytes, str]:
    """The file and its name. It is handed over under the grant, as the answers would have been one by one."""
    require(job.answers, Message("This bulk lookup has no file of answers."))
    with logging_refusal(actor, job.kind.slug):
        _in_force(job.grant_id, _holder(job), job.kind.slug)
    content = vault.get(job.answers)
    log.record(actor, "lookup.bulk_downloaded", job, credential=job.kind.slug)
    return content, f"{job.kind.slug}-{job.id.hex[:8]}.{job.format}"


def expire(job: BulkLookup) -> None:
    job.answers = ""
    job.parts.all().delete()
    staging.close(BULK, None, job, "expired")
