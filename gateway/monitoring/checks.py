"""What `shuzha doctor` asks of the services that everything else stands on."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.core.checks import CheckMessage, Error, Info, Warning
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage, storages
from django.core.mail import get_connection
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext

from gateway import deadlines, keys, mail
from gateway.http_client import is_loopback
from gateway.installation.models import Installation, Letter
from gateway.jobs.actions import MAX_ATTEMPTS
from gateway.jobs.app import app
from gateway.jobs.models import Job
from gateway.monitoring import heartbeats
from gateway.monitoring.doctor import check, reason
from gateway.setup import migrating
from gateway.setup.actions import check_initialized

Findings = Iterator[CheckMessage]
GIB = 2**30
LONG_WAIT = timedelta(hours=1)
# Leases last 30 seconds, and so do the codes of second factors.
SKEW_NOTICED, SKEW_HARMFUL = 2, 10


@check
def database() -> Findings:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        yield Error(
            gettext("The database cannot be reached: %(why)s") % {"why": reason(error)},
            gettext("Start it, or correct DATABASE_URL and SHUZHA_HOME."),
        )
        return
    check_initialized()
    migrating.check_current()
    yield Info(gettext("The database answers, and its tables are up to date."))


@check
def key_match() -> Findings:
    if Installation.objects.filter(key_ring_id=keys.ring().id).exists():
        yield Info(gettext("The keys belong to this database."))
    else:
        yield Error(
            gettext("The keys do not belong to this database."),
            gettext("Put this installation's keys.json in SHUZHA_HOME, or correct DATABASE_URL."),
        )


@check
def clock() -> Findings:
    before = timezone.now()
    theirs = MigrationRecorder.Migration.objects.values_list(Now(), flat=True)[0]
    skew = max(before - theirs, theirs - timezone.now(), timedelta()).total_seconds()
    if skew < SKEW_NOTICED:
        yield Info(gettext("This machine's clock agrees with the database's."))
    else:
        yield (Warning if skew < SKEW_HARMFUL else Error)(
            gettext("This machine's clock is %(seconds)s s from the database's.") % {"seconds": round(skew)},
            gettext("Give every machine the same time server."),
        )


@check
def broker() -> Findings:
    try:
        with app.connection_for_write() as link:
            link.ensure_connection(max_retries=0)
        if settings.CELERY_BROKER_URL.startswith("filesystem"):
            settings.BROKER_FOLDER.stat()
    except Exception as error:  # Each transport has errors of its own.
        yield Error(
            gettext("The broker cannot be reached: %(why)s") % {"why": reason(error)},
            gettext("Start it, or correct CELERY_BROKER_URL. Jobs wait for it; lookups go on."),
        )
    else:
        yield Info(gettext("The broker answers."))


@check
def processes() -> Findings:
    for role, at in heartbeats.last_seen().items():
        if at and timezone.now() - at < heartbeats.SILENCE:
            yield Info(gettext("The %(role)s is alive.") % {"role": role})
        else:
            yield Error(
                gettext("The %(role)s has given no sign of life for two minutes.") % {"role": role},
                gettext(
                    "Start it and wait 30 s. Workers also look silent while the scheduler or broker is down."
                ),
            )


@check
def jobs() -> Findings:
    now = timezone.now()
    abandoned = Job.objects.filter(state=Job.State.RUNNING, overdue_at__lt=now - heartbeats.SILENCE).count()
    looping = Job.objects.filter(
        state=Job.State.RUNNING, attempts__gt=F("outages") + 2 * MAX_ATTEMPTS
    ).count()
    old = Job.objects.filter(state=Job.State.QUEUED, created_at__lt=now - LONG_WAIT)
    waiting = old.exclude(not_before__gt=now - LONG_WAIT).count()
    failed = Job.objects.filter(state=Job.State.FAILED, created_at__gte=now - timedelta(days=1)).count()
    if abandoned:
        yield Error(
            gettext("Jobs whose worker died, and that no other has taken up: %(count)s.")
            % {"count": abandoned},
            gettext("They go on by themselves once the scheduler, broker and workers run."),
        )
    if looping:
        yield Error(
            gettext("Jobs that can be neither finished nor given up: %(count)s.") % {"count": looping},
            gettext("The workers' log says where."),
        )
    if waiting:
        yield Warning(
            gettext("Jobs that have waited over an hour: %(count)s.") % {"count": waiting},
            gettext("If the workers are alive, add more."),
        )
    if failed:
        yield Warning(
            gettext("Jobs that failed in the last day: %(count)s.") % {"count": failed},
            gettext("The workers' log says where."),
        )
    if not (abandoned or looping or waiting or failed):
        yield Info(gettext("No job is stuck."))


@check
def storage() -> Findings:
    content = uuid4().bytes
    try:
        name = default_storage.save(f"doctor/{content.hex()}", ContentFile(content))
        try:
            with default_storage.open(name) as file:
                if file.read() != content:
                    raise OSError(gettext("A file came back changed."))
        finally:
            default_storage.delete(name)
    except OSError as error:
        yield Error(
            gettext("The file store does not work: %(why)s") % {"why": reason(error)},
            gettext("Check its space, its permissions and SHUZHA_FILES."),
        )
    else:
        yield Info(gettext("A file was stored, read back and deleted."))


@check
def buckets() -> Findings:
    for alias in ("default", "journal", "checkpoints"):
        if "bucket_name" not in settings.STORAGES[alias].get("OPTIONS", {}):
            continue
        store: Any = storages[alias]
        facts = {"bucket": store.bucket_name}
        if store.refuses_to_overwrite():
            yield Info(gettext("The bucket %(bucket)s refuses a write to a name that is taken.") % facts)
        else:
            yield Error(
                gettext("The bucket %(bucket)s lets a late write replace a file.") % facts,
                gettext("Turn its versioning off, correct SHUZHA_S3_DIALECT, or use a shared folder."),
            )


@check
def free_space() -> Findings:
    folders = [settings.HOME]
    if isinstance(default_storage, FileSystemStorage):
        folders.append(Path(default_storage.location))
    disks = {folder.stat().st_dev: folder for folder in reversed(folders) if folder.exists()}
    for folder in disks.values():
        free = shutil.disk_usage(folder).free / GIB
        said = gettext("%(folder)s has %(free)s GiB free.") % {"folder": folder, "free": f"{free:.1f}"}
        if free >= 5:
            yield Info(said)
        else:
            yield (Warning if free >= 1 else Error)(said, gettext("Add space: one upload can take 1 GiB."))


@check
def https() -> Findings:
    if urlsplit(settings.PUBLIC_URL).scheme == "https":
        yield Info(gettext("The public address uses https."))
    else:
        yield (Warning if is_loopback(settings.PUBLIC_URL) else Error)(
            gettext("The public address %(url)s does not use https.") % {"url": settings.PUBLIC_URL},
            gettext("Before other machines use it, put a TLS proxy in front and set SHUZHA_URL."),
        )


@check
def mail_server() -> Findings:
    if not mail.is_set_up():
        yield Warning(
            gettext("No mail server is set, so nobody is told of changes to their account."),
            gettext("Set SHUZHA_SMTP_URL if there is one."),
        )
        return
    try:
        with closing(get_connection()) as server:
            server.open()
    except OSError as error:
        yield Error(
            gettext("The mail server cannot be used: %(why)s") % {"why": reason(error)},
            gettext("Start it, or correct SHUZHA_SMTP_URL."),
        )
        return
    if retried := Letter.objects.filter(tries__gt=0).count():
        yield Warning(
            gettext("Letters that wait to be tried again: %(count)s.") % {"count": retried},
            gettext("The workers' log says why."),
        )
    else:
        yield Info(gettext("The mail server accepts a connection."))


check(deadlines.deadlines_were_met)
