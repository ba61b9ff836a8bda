"""When a requester sees a draw move and end, and how large one may be. No true row has a say in either."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from gateway import deadlines
from release.exits.publications.genres import GENRES
from release.exits.publications.models import Draw
from release.privacy import effort
from release.privacy.method import Plan, Size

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


def with_slack(seconds: float) -> timedelta:
    """The deadline of a job whose work takes this long on the reference machine."""
    return deadlines.allowed(math.ceil(OVERHEAD_SECONDS + effort.SAFETY * seconds))


def _allowed(method_name: str, plan: Plan, rows: float) -> timedelta:
    read = max(LEAST_ROWS_READ, DECLARED_SLACK * (plan.schema.approximate_rows or 0), rows)
    return with_slack(effort.reading_seconds(plan.schema, read) + effort.seconds(method_name, plan, rows))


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


def allowed_for(method_name: str, plan: Plan) -> timedelta:
    return _allowed(method_name, plan, _expected_rows(plan))


def next_turn() -> datetime:
    """A new draw's turn comes when a worker is free by the others' deadlines, and not by their true ends."""
    now, workers = timezone.now(), settings.LONG_JOBS_AT_ONCE
    ahead = Draw.objects.filter(state=Draw.State.COMPUTING).values_list("starts_at", "allowed")
    ends = sorted([*(start + allowed for start, allowed in ahead), *[now] * workers])
    return ends[-workers]


def percent_shown(draw_id: UUID) -> int:
    """By the clock. It creeps on after the time allowed, which the noisy size may have lengthened."""
    start, allowed = Draw.objects.values_list("starts_at", "allowed").get(id=draw_id)
    share = max((timezone.now() - start) / allowed, 0)
    return int(90 * share if share <= 1 else 100 - 10 / share)


def deadline(draw: Draw) -> timedelta:
    """Once its work is over. An extract has no noisy size, so its own is taken to a power of 2."""
    if not draw.rows or (method_name := draw.publications.earliest("created_at").method_name) in GENRES:
        return draw.allowed
    size = Size(**draw.size) if draw.size else Size(2 ** draw.row_count.bit_length(), 0)
    return max(draw.allowed, _allowed(method_name, draw.plan, covered_rows(draw.plan, size)))


def _turn(draw: Draw) -> datetime:
    """As booked, or later if the deadlines ahead have lengthened. It can move until they have passed."""
    now, workers = timezone.now(), settings.LONG_JOBS_AT_ONCE
    unshown = Q(state=Draw.State.COMPUTING)
    ahead = Draw.objects.filter(unshown | Q(due_at__gt=draw.starts_at), starts_at__lt=draw.starts_at)
    ends = [
        max(due_at or now, now) if state == Draw.State.COMPUTING else due_at or now
        for state, due_at in ahead.values_list("state", "due_at")
    ]
    return sorted([*ends, *[draw.starts_at] * workers])[-workers]


def earliest(draw: Draw, deadline: timedelta) -> datetime:
    """The first multiple that allows it a whole deadline after its turn.

    Any sooner, and whether it was ready would tell when the work of those ahead had truly ended.
    """
    return deadlines.due(draw.starts_at, deadline, _turn(draw) + deadline)


def due(draw: Draw, deadline: timedelta) -> datetime:
    """When an outcome that is ready now is shown. The operator is told of an overrun."""
    first = earliest(draw, deadline)
    ready = deadlines.due(draw.starts_at, deadline, timezone.now() + HANDOVER)
    if ready > first:
        deadlines.report_overrun("job", deadline, 1 + (ready - first) // deadline)
    return max(first, ready)
