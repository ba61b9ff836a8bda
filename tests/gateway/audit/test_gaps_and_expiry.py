import runpy
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from gateway.audit import chain, chaining, checkpoints, expiry, gaps
from gateway.audit.models import Batch, Event
from gateway.manifests import tidying
from gateway.settings import audit as audit_settings
from tests.gateway.audit.tools import checked, latest_checkpoint, problems, sealed, undone

pytestmark = pytest.mark.django_db
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def go_back_to(number):
    Event.objects.filter(id__gt=Batch.objects.get(number=number).last_id).delete()
    Batch.objects.filter(number__gt=number).delete()


def test_a_restore_is_reported_as_a_gap_and_excuses_nothing_later(clock):
    sealed()
    backup = timezone.now()
    clock(HOUR)
    sealed()
    lost = latest_checkpoint()
    go_back_to(1)
    assert not checked().ok
    clock(-2 * HOUR)
    gaps.declare_gap(backup_made_at=backup)
    chaining.seal()
    report = checked({"mine": lost.content})
    assert problems(report) == []
    assert "in batch 2 (restored from a backup)" in str(report.notes[0])
    assert str(report.notes[0]).endswith("lost entries: 2.")
    assert lost.content in dict(checkpoints.stored("kept")).values()
    # By the clock this is within the gap.
    clock(1.5 * HOUR)
    sealed()
    go_back_to(3)
    assert "cut short" in problems()[0]


def test_a_restore_does_not_excuse_a_cut_made_before_the_backup(clock):
    sealed()
    sealed()
    go_back_to(1)
    clock(HOUR)
    gaps.declare_gap(backup_made_at=timezone.now())
    assert not checked().ok
    gaps.declare_gap(backup_made_at=None, reason="failover")
    assert checked().ok


def test_a_second_restore_of_one_backup_accounts_for_both_lost_tails(clock):
    sealed()
    backup = timezone.now()
    for _ in range(2):
        clock(HOUR)
        sealed()
        go_back_to(1)
        gaps.declare_gap(backup_made_at=backup)
        chaining.seal()
    assert problems() == []


def test_a_gap_cannot_be_declared_from_the_database_alone():
    sealed()
    sealed()
    go_back_to(1)
    gaps.declare_gap(backup_made_at=None)
    Batch.objects.filter(kind="gap").update(mac="0" * 64)
    report = checked()
    assert len(report.problems) == 2
    assert not any("gap" in str(note) for note in report.notes)


@pytest.fixture
def years(clock, monkeypatch):
    """Lets time pass as a running gateway sees it, in longer steps."""
    monkeypatch.setattr(chain, "LONGEST_STEP", 300 * DAY)

    def wait(steps):
        for _ in range(steps):
            clock(290 * DAY)
            sealed()

    return wait


def test_old_batches_expire_whole_and_the_chain_still_verifies(years):
    old = sealed(3)
    years(4)
    expiry.remove_expired()
    assert Event.objects.count() == 7
    years(1)
    with undone():
        Event.objects.filter(id=old[0]).update(action="changed")
        expiry.remove_expired()
        assert Event.objects.filter(id__in=old).count() == 3
    tidying.send(sender=None)
    assert (Event.objects.filter(id__in=old).count(), expiry.boundary()) == (0, (1, old[-1]))
    report = checked()
    assert (problems(report), str(report.notes[0])) == ([], "The entries of batches 1 to 1 have expired.")
    with undone():
        Event.objects.create(id=old[0])
        assert problems() == [f"Entry {old[0]} was inserted before the start of the log."]
    Event.objects.order_by("id").first().delete()
    assert "of batch 2 was removed" in problems()[0]


def test_a_clock_that_jumps_expires_nothing(clock):
    sealed()
    for step in (4000 * DAY, HOUR, -4000 * DAY, DAY, -DAY, DAY, 4000 * DAY):
        clock(step)
        sealed()
        expiry.remove_expired()
    assert Event.objects.count() == 8
    assert chain.head().elapsed == (DAY + HOUR).total_seconds()


def test_removal_before_three_years_shows_even_if_the_gateway_did_it(years, settings):
    sealed()
    years(2)
    settings.AUDIT_KEEP_DAYS = 30
    expiry.remove_expired()
    assert problems() == ["The entries of batch 1 were removed before their time."]


def test_a_shorter_period_is_refused(monkeypatch):
    monkeypatch.setenv("SHUZHA_AUDIT_KEEP_DAYS", "1095")
    with pytest.raises(ImproperlyConfigured, match="SHUZHA_AUDIT_KEEP_DAYS"):
        runpy.run_path(audit_settings.__file__)
