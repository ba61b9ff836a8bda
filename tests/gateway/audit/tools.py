"""Shared by the tests of the seal and of oversight."""

import shutil
from contextlib import contextmanager

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from gateway.audit import chaining, checking, checkpoints, log
from gateway.audit.report import Report


@pytest.fixture(autouse=True)
def no_checkpoints():
    lose_checkpoints()


@pytest.fixture
def clock(monkeypatch):
    """Call it with a timedelta to move the clock."""
    moment = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: moment[0])
    return lambda step: moment.__setitem__(0, moment[0] + step)


def lose_checkpoints():
    shutil.rmtree(settings.HOME / "checkpoints", ignore_errors=True)


def sealed(count=1):
    """The ids of a new batch."""
    ids = [log.record(None, "login.failed", place=place).id for place in range(count)]
    chaining.seal()
    return ids


def latest_checkpoint():
    (found,) = checkpoints.latest().values()
    return found


def checked(given=None, signers=()):
    report = Report()
    checking.check_checkpoints(report, given or {}, signers)
    checking.check_chain(report)
    return report


def problems(report=None):
    return [str(problem) for problem in (report or checked()).problems]


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
