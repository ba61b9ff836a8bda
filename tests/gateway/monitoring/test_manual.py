"""The commands are taken from docs/reference/running/operations.md, as they stand there."""

import io
import re
import shlex
import sys
from datetime import date, datetime
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from accounts.people import emails
from accounts.people.models import HeldRole, Reset
from gateway import cli
from gateway.calendars import checks as calendar
from gateway.calendars import workdays
from gateway.calendars.models import Arrangement
from gateway.monitoring import heartbeats
from tests.accounts.conftest import mailbox  # noqa: F401
from tests.gateway.helpers import ID_NUMBER, decide, log_in, logged, set_clock
from tests.world import fresh

MANUAL = (Path(__file__).parents[3] / "docs/reference/running/operations.md").read_text()


def steps(heading):
    section = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [shlex.split(line) for line in re.findall(r"^ *shuzha (.+)$", section, re.MULTILINE)]


def run(arguments, out=None):
    out = out or io.StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue()


@pytest.fixture(autouse=True)
def _afresh(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    yield
    workdays.loaded.cache_clear()


@pytest.mark.django_db(transaction=True)
def test_upgrading(world, installed):
    with connection.schema_editor() as editor:  # As a release without this table left the database.
        editor.delete_model(Arrangement)
    MigrationRecorder(connection).record_unapplied("calendars", "0001_initial")
    migrate, examine = steps("Upgrading")
    before = io.StringIO()
    try:
        with pytest.raises(CommandError):
            run(examine, before)
    finally:
        run(migrate)
    assert (
        "FAULT  The database belongs to an earlier version of Shuzha. Run `shuzha init`." in before.getvalue()
    )
    for role in heartbeats.ROLES:
        heartbeats.heartbeat(role)
    assert "ok     The database answers, and its tables are up to date." in run(examine)


def test_resetting_a_password_without_email(world, api):
    person = world.person()
    asked = {"password": True, "reason": "Seen in person"}
    password = (
        world.api(world.admin).post(f"/api/v1/users/{person.id}/reset", asked).json()["one_time_password"]
    )
    assert log_in(api, "person", password).status_code == 401
    decide(world, world.security, Reset.objects.get())
    assert world.portal().post(
        "/login", {"username": "person", "password": password}, follow=True
    ).redirect_chain[-1] == ("/password", 302)


def test_recovering_the_last_administrator(world, installed, api, mailbox):  # noqa: F811
    world.enrol(world.admin)
    for user in (world.admin, world.security):
        emails.set_address(fresh(user), f"{user.username}@example.org")
    thief, roles = world.portal(world.admin), set(HeldRole.objects.values_list("user", "role"))
    for _ in range(5):
        log_in(api, "admin", "forgotten")
    (recover,) = steps("Recovering the last administrator")
    password = run(recover).split()[-1]

    assert thief.get("/").url.startswith("/login")
    entered = world.portal().post("/login", {"username": "admin", "password": password}, follow=True)
    assert entered.redirect_chain[-1] == ("/password", 302)
    assert (fresh(world.admin).has_factor, fresh(world.admin).email) == (False, "")
    assert set(HeldRole.objects.values_list("user", "role")) == roles
    assert logged("user.recovered").get().detail["reason"] == recover[-1]
    told = {letter["To"] for letter in mailbox.take() if recover[-1] in letter.get_content()}
    assert told == {"admin@example.org", "security@example.org"}
    assert all(recover[-1] in world.portal(user).get("/").text for user in (world.security, world.auditor))


def test_recovery_is_for_one_administrator(world, installed):
    def recover(username, *more):
        return run(["recover_administrator", username, "--reason", "Lost", *more])

    steward = world.steward
    with pytest.raises(CommandError, match="admin, auditor, security"):
        recover("steward")
    with pytest.raises(CommandError, match="reason"):
        recover("admin", "--reason", " ")
    with pytest.raises(CommandError, match="leave ID numbers out"):
        recover("admin", "--reason", f"已核验身份证{ID_NUMBER}")
    world.enrol(world.admin)
    recover("admin", "--keep-factor")
    assert fresh(world.admin).has_factor
    with pytest.raises(CommandError, match="--another"):
        recover("security")
    assert fresh(world.security).password == world.security.password
    recover("security", "--another")
    assert [event.detail["another"] for event in logged("user.recovered")] == [False, True]
    assert "recovered" not in world.portal(steward).get("/").text


@pytest.mark.django_db(transaction=True)
def test_loading_next_year_s_holidays(installed):
    load, show = steps("Loading next year's holidays")
    run(load)
    assert run(show).splitlines()[1] == "Weekend days worked: 01-23 02-05 05-06 10-14"
    assert workdays.after(date(2028, 1, 21), 3) == date(2028, 2, 2)
    run([*load, "--off", "2027-12-31"])
    assert workdays.after(date(2027, 12, 30), 1) == date(2028, 1, 4)
    run([*show, "--forget"])
    assert workdays.after(date(2027, 12, 30), 1) == date(2027, 12, 31)
    assert (logged("calendar.loaded").count(), logged("calendar.forgotten").count()) == (2, 1)


def test_the_doctor_wants_next_year_s_holidays_by_december(db, monkeypatch):
    Arrangement.objects.create(year=2075, days_off=[], days_worked=[])
    workdays.loaded.cache_clear()
    for moment, warned in (
        ("2075-11", [False, False]),
        ("2075-12", [False, True]),
        ("2076-01", [True, False]),
    ):
        set_clock(monkeypatch, datetime.fromisoformat(f"{moment}-15T00:00Z"))
        assert [bool(finding.hint) for finding in calendar.holidays()] == warned


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (["--off", "02-30"], "is not a day"),
        (["--off", "10-08..10-01"], "is not a day"),
        (["--off", "2029-01-01"], "not in 2028"),
        (["--off", "10-14"], "both off and worked"),
        (["--work", "10-13"], "Saturday or Sunday"),
        (["--forget"], "not both"),
        (None, "statutory holidays are missing: 2028-01-25"),
    ],
)
def test_a_slip_in_the_holidays_loads_nothing(slip, cause, installed):
    load, show = steps("Loading next year's holidays")
    with pytest.raises(CommandError, match=cause):
        run([*load, *slip] if slip else [*show, "--off", "01-01", "--work", "01-23"])
    assert not Arrangement.objects.exists()


def test_retention_s_dry_run(installed):
    (look,) = steps("Retention")
    assert run(look).endswith("Nothing was removed.\n")


def test_help_lists_the_product_s_commands_and_the_side_doors_are_shut(monkeypatch):
    listed = re.findall(r"^  (\w+) +\S", cli.help_text(), re.MULTILINE)
    assert {"init", "serve", "doctor", "holidays", "retention", "recover_administrator"} <= set(listed)
    assert "makemigrations" not in listed
    for door in ("createsuperuser", "changepassword", "flush", "dumpdata", "loaddata", "runserver"):
        monkeypatch.setattr(sys, "argv", ["shuzha", door, "--help"])
        with pytest.raises(SystemExit, match=f"Shuzha has no `{door}`"):
            cli.main()
