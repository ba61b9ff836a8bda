"""When a requester sees a draw move and end, and how large one may be. No true row has a say in either."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from gateway import deadlines
from release.privacy import effort
from release.privacy.method import Plan, Size
from release.publications.models import Draw

# With no size declared, the deadline starts from this many rows, and the noisy size lengthens it.
SMALL_TABLE = 2000
# A declared size is rough.
DECLARED_SLACK = 1.25
# The table is read whole, whatever the filter, and with any one person's rows beyond the limit.
LEAST_ROWS_READ = 1_000_000
# For the broker, the job's process, the journal and the signature.
OVERHEAD_SECONDS = 2
# An outcome needs this long to be queued, or it would be seen late by as much as it was ready late.
HANDOVER = timedelta(seconds=0.5)
# Of a job's memory. The rest is for the program and the table as it was read.
WORKING_SHARE = 2 / 3


def _allowed(method_name: str, plan: Plan, rows: float) -> timedelta:
    read = max(LEAST_ROWS_READ, DECLARED_SLACK * (plan.schema.approximate_rows or 0), rows)
    seconds = effort.reading_seconds(plan.schema, read) + effort.seconds(method_name, plan, rows)
    return deadlines.allowed(math.ceil(OVERHEAD_SECONDS + effort.SAFETY * seconds))


def _expected_rows(plan: Plan) -> float:
    return max(SMALL_TABLE, DECLARED_SLACK * (plan.schema.approximate_rows or 0))


def covered_rows(plan: Plan, size: Size) -> float:
    """How many rows the deadline is set for, once the noisy size is known."""
    rows = (size.rows + 2 * size.margin) * (plan.schema.max_rows if size.of_units else 1)
    return max(_expected_rows(plan), rows)


def with_room(method_name: str, plan: Plan) -> Plan:
    """The plan, told how many rows fit within a job's limits with some to spare."""
    rows = int(settings.JOB_MIB * 2**20 * WORKING_SHARE / effort.bytes_per_row(method_name, plan))
    while rows and _allowed(method_name, plan, rows).total_seconds() > settings.JOB_SECONDS:
        rows = rows * 9 // 10
    return replace(plan, most_rows=rows)


def booking(method_name: str, plan: Plan) -> dict[str, datetime | timedelta]:
    """A new draw's turn comes when a worker is free by the others' deadlines, and not by their true ends."""
    now, workers = timezone.now(), settings.LONG_JOBS_AT_ONCE
    ahead = Draw.objects.filter(state=Draw.State.COMPUTING).values_list("starts_at", "allowed")
    ends = sorted([*(start + allowed for start, allowed in ahead), *[now] * workers])
    return {"starts_at": ends[-workers], "allowed": _allowed(method_name, plan, _expected_rows(plan))}


def percent_shown(draw_id: UUID) -> int:
    """By the clock. It creeps on after the time allowed, which the noisy size may have lengthened."""
    start, allowed = Draw.objects.values_list("starts_at", "allowed").get(id=draw_id)
    share = max((timezone.now() - start) / allowed, 0)
    return int(90 * share if share <= 1 else 100 - 10 / share)


def deadline(draw: Draw, method_name: str, plan: Plan) -> timedelta:
    """Of a draw that has its result. An extract has no noisy size, so its own is taken to a power of 2."""
    size = Size(**draw.size) if draw.size else Size(2 ** draw.row_count.bit_length(), 0)
    return max(draw.allowed, _allowed(method_name, plan, covered_rows(plan, size)))


def due(draw: Draw, deadline: timedelta) -> datetime:
    """When an outcome that is ready now is shown. The operator is told of an overrun."""
    times = deadlines.multiple(deadline, timezone.now() + HANDOVER - draw.starts_at)
    if times > 1:
        deadlines.report_overrun("job", deadline, times)
    return draw.starts_at + times * deadline
