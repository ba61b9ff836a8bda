import os
import subprocess
import sys
from datetime import date

import pytest

from gateway.calendars import workdays

pytestmark = pytest.mark.django_db
day = date.fromisoformat


@pytest.mark.parametrize(
    ("start", "days", "last"),
    [
        ("2025-03-03", 1, "2025-03-04"),
        ("2025-03-07", 1, "2025-03-10"),
        ("2025-03-08", 1, "2025-03-10"),
        # In 2025, 1 to 8 October were off, and Sunday 28 September and Saturday 11 October were worked.
        ("2025-09-26", 1, "2025-09-28"),
        ("2025-09-30", 1, "2025-10-09"),
        ("2025-09-26", 10, "2025-10-16"),
        # The arrangement for 2019 had Saturday 29 December 2018 worked, and the Monday after it off.
        ("2018-12-28", 1, "2018-12-29"),
        ("2018-12-28", 2, "2019-01-02"),
    ],
)
def test_working_days_follow_the_official_arrangement(start, days, last):
    assert workdays.after(day(start), days) == day(last)


def test_an_operator_supplies_a_year_that_is_not_known(settings):
    assert (workdays.is_arranged(2025), workdays.is_arranged(2075)) == (True, False)
    assert not workdays.is_working_day(day("2075-10-01"))
    assert workdays.after(day("2075-11-07"), 1) == day("2075-11-08")
    settings.EXTRA_HOLIDAYS, settings.EXTRA_WORKING_DAYS = {day("2075-11-08")}, {day("2075-11-10")}
    assert workdays.after(day("2075-11-07"), 1) == day("2075-11-10")
    assert workdays.is_arranged(2075)


@pytest.mark.slow
@pytest.mark.parametrize(
    "environment",
    [
        {"SHUZHA_HOLIDAYS": "2028-02-30"},
        {"SHUZHA_CONDITIONAL_REPLY_DAYS": "-1"},
        {"SHUZHA_HOLIDAYS": "2028-01-24, 2028-01-25", "SHUZHA_WORKING_DAYS": "2028-01-25"},
    ],
)
def test_a_bad_setting_is_refused_by_name(environment, tmp_path):
    env = os.environ | environment | {"SHUZHA_HOME": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", "import gateway.settings"], env=env, capture_output=True, text=True
    )
    assert all(name in run.stderr.splitlines()[-1] for name in environment)
