"""Figures about the whole installation, read from the database at each scrape.

None may depend on a dataset's rows, or name a person.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import Error
from django.db.models import Count, Min, Q
from django.db.models.functions import Coalesce
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from gateway import manifests
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.monitoring import heartbeats

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    read: Callable[[], Iterable[Gauge]]


def age(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else 0


def timestamp(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _by(label: str, name: str, meaning: str, figures: dict[str, float]) -> Gauge:
    gauge = Gauge(name, meaning, labels=[label])
    for key, figure in sorted(figures.items()):
        gauge.add_metric([key], figure)
    return gauge


def _jobs() -> Iterator[Gauge]:
    queued, running = (
        Q(state=Job.State.QUEUED) & ~Q(not_before__gt=timezone.now()),
        Q(state=Job.State.RUNNING),
    )
    failed = Q(state=Job.State.FAILED, created_at__gte=timezone.now() - timedelta(days=1))
    rows: Iterable[Any] = (
        Job.objects.filter(queued | running | failed)
        .values("kind")
        .annotate(
            queued=Count("id", filter=queued),
            running=Count("id", filter=running),
            failed=Count("id", filter=failed),
            oldest=Min(Coalesce("not_before", "created_at"), filter=queued),
        )
    )
    zeros = dict.fromkeys(jobs.KINDS, 0.0)
    for state, meaning in (
        ("queued", "Jobs waiting for a worker."),
        ("running", "Jobs that a worker has taken."),
        ("failed", "Jobs made in the last 24 hours that failed for good."),
    ):
        yield _by("kind", f"shuzha_jobs_{state}", meaning, zeros | {row["kind"]: row[state] for row in rows})
    waits = zeros | {row["kind"]: age(row["oldest"]) for row in rows}
    yield _by("kind", "shuzha_job_wait_seconds", "How long the oldest queued job has waited.", waits)


def _processes() -> Iterator[Gauge]:
    seen = {role: timestamp(at) for role, at in heartbeats.last_seen().items()}
    yield _by("role", "shuzha_last_seen_timestamp_seconds", "The last sign of life, or 0.", seen)


class Installation(Collector):
    def collect(self) -> Iterator[Gauge]:
        """What can be read is reported, since an outage is when it is wanted most."""
        unread = 0
        for source in (_jobs, _processes, *(each.read for each in manifests.declared(Source))):
            try:
                yield from source()
            except Error:  # The rest would each wait for the database in turn.
                yield Gauge("shuzha_database_up", "Whether the database answered this scrape.", 0)
                return
            except Exception:
                logger.exception("Some metrics could not be read.")
                unread += 1
        yield Gauge("shuzha_database_up", "Whether the database answered this scrape.", 1)
        yield Gauge("shuzha_metrics_unread", "Groups of metrics that could not be read.", unread)
