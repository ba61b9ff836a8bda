from datetime import timedelta

import pytest
from django.utils import timezone

from gateway import deadlines

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize(
    ("took", "shown"), [(-1, 3), (0, 3), (0.001, 3), (3, 3), (3.001, 6), (6, 6), (31, 33)]
)
def test_work_is_shown_at_the_first_multiple_of_its_deadline_that_has_not_passed(took, shown):
    start = timezone.now()
    assert deadlines.due(start, 3 * SECOND, start + took * SECOND) == start + shown * SECOND


def test_a_slower_installation_stretches_every_deadline(settings):
    settings.DEADLINE_PERCENT = 250
    assert deadlines.allowed(2) == 5 * SECOND


def test_an_overrun_reaches_the_log_the_metrics_and_the_doctor_for_a_day(db, caplog, monkeypatch):
    assert [finding.level for finding in deadlines.deadlines_were_met()] == [20]
    deadlines.report_overrun("answer", SECOND, 2)
    deadlines.report_overrun("job", SECOND, 3)
    assert [record.levelname for record in caplog.records] == ["WARNING", "WARNING"]
    assert [gauge.samples[0].value for gauge in deadlines.gauges()] == [2]
    assert [finding.level for finding in deadlines.deadlines_were_met()] == [30]
    now = timezone.now()
    for hours, counted in ((22, 2), (24, 0)):
        monkeypatch.setattr(timezone, "now", lambda hours=hours: now + timedelta(hours=hours))
        assert deadlines.recent_overruns() == counted
