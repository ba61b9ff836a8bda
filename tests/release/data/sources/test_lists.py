"""Registries and archives."""

import pytest
from django.urls import reverse

from gateway import keys
from gateway.errors import Refusal
from release.data.archives.models import Record
from release.data.registries import actions as registries
from release.data.registries.records import current
from release.data.suppression.models import Part, Suppression
from tests.release.data.archives.office import ME, PROJECTS
from tests.release.data.registries.office import ANN, BO, CAI, Office
from tests.release.data.sources.business import finish, follow, sync
from tests.world import COMMISSIONER

COLUMNS = "身份证号 text, 证书编号 text, 起始日期 text, 撤销日期 text, op text, serial int"
BY_STAMP = {"mode": "changed_at", "order_column": "serial"}
BY_FLAGS = {"mode": "exchange", "order_column": "serial", "flag_column": "op"}


def enter(business, serial, subject, flag="I", revoked=""):
    business.run(f"CREATE TABLE IF NOT EXISTS people ({COLUMNS})")
    cells = f"'{subject}', 'TP{subject[-6:]}', '2020-01-01', '{revoked}', '{flag}', {serial}"
    business.run(f"INSERT INTO people VALUES ({cells})")


def holders(office):
    return [subject for subject in (ANN, BO, CAI) if office.ask(subject).json()["holds"]]


@pytest.mark.parametrize("terms", [{}, BY_STAMP], ids=["whole", "changed_at"])
def test_a_registry_follows_a_table_and_keeps_its_revocations_and_deletions(world, business, terms):
    office = Office(world)
    enter(business, 1, ANN)
    enter(business, 2, BO)
    source = follow(world, "registry", COMMISSIONER, table="people", **terms)
    assert (holders(office), sync(source).state) == ([ANN, BO], "unchanged")
    business.run(f"UPDATE people SET 撤销日期 = '2021-01-01', serial = 3 WHERE 身份证号 = '{BO}'")
    last = sync(source)
    assert (last.state, last.counts["rows"], holders(office)) == ("applied", 1 if terms else 2, [ANN])

    Suppression.objects.create(subject=keys.subject_token(CAI), part=Part.REGISTRIES)
    enter(business, 4, CAI)
    business.run(f"UPDATE people SET 撤销日期 = '', serial = 5 WHERE 身份证号 = '{BO}'")
    sync(source)
    assert holders(office) == [ANN]


def test_a_registry_follows_an_exchange_table(world, business):
    office = Office(world)
    enter(business, 1, ANN)
    enter(business, 2, BO)
    with pytest.raises(Refusal) as raised:
        follow(world, "registry", COMMISSIONER, table="people", **BY_FLAGS)
    assert raised.value.field == "key_columns"
    source = follow(world, "registry", COMMISSIONER, table="people", key_columns=["证书编号"], **BY_FLAGS)
    enter(business, 3, BO, "D")
    enter(business, 4, CAI)
    assert (sync(source).state, holders(office)) == ("applied", [ANN, CAI])
    assert sync(source).state == "unchanged"


def test_a_revocation_applies_though_a_row_is_there_twice(world, business):
    office = Office(world)
    enter(business, 1, ANN)
    enter(business, 2, BO)
    source = follow(world, "registry", COMMISSIONER, table="people", **BY_STAMP)
    enter(business, 3, ANN)
    business.run(f"UPDATE people SET 撤销日期 = '2021-01-01', serial = 4 WHERE 身份证号 = '{BO}'")
    assert (sync(source).counts["whole"], holders(office)) == (True, [ANN])


def test_an_archives_list_follows_a_query(world, business):
    query = f"""SELECT code AS 记录编号, '{ME}' AS 身份证号, 2020 AS 年度, '刺梨保鲜' AS 项目名称,
        '省部级' AS 级别, '主持' AS 本人角色, '在研' AS 状态,
        amount AS "经费（万元）", changed FROM projects"""
    terms = {"name": "项目台账", "query": query, "mode": "changed_at", "order_column": "changed"}
    source = follow(world, "archive", PROJECTS, **terms)
    assert (Record.objects.count(), sync(source).state) == (20, "unchanged")
    business.run("UPDATE projects SET amount = 500, changed = '2026-02-01' WHERE amount = 1")
    assert sync(source).counts == {"whole": False, "rows": 1, "deleted": 0}
    business.run("DELETE FROM projects WHERE amount = 2")
    sync(source)
    assert sorted(each.values["funding"] for each in Record.objects.all()) == [0, *range(3, 20), 500]


@pytest.mark.parametrize(
    ("edit", "sent"),
    [
        (f"DELETE FROM people WHERE 身份证号 = '{BO}'", (0, 1)),
        ("DELETE FROM people WHERE 证书编号 = 'second'", (1, 0)),
        (f"UPDATE people SET 起始日期 = '2020-02-01' WHERE 身份证号 = '{BO}'", (1, 0)),
        (f"UPDATE people SET 起始日期 = '有误' WHERE 身份证号 = '{BO}'", (1, 0)),
        (f"UPDATE people SET 身份证号 = '有误' WHERE 身份证号 = '{BO}'", (1, 1)),
        ("UPDATE people SET 证书编号 = 'third' WHERE 证书编号 = 'second'", (2, 0)),
        (f"DELETE FROM people WHERE 身份证号 <> '{CAI}'", (0, 2)),
    ],
    ids=["holder", "one of two", "start", "faulty start", "faulty number", "certificate", "most"],
)
def test_a_key_that_vanishes_sends_its_holders_rows_and_acts_as_all_rows_would(world, business, edit, sent):
    for serial, subject in enumerate((ANN, BO, CAI)):
        enter(business, serial, subject)
    business.run(f"INSERT INTO people VALUES ('{ANN}', 'second', '2021-01-01', '', 'I', 0)")
    kinds = [
        registries.create_type(actor=world.steward, slug=slug, title=slug, subject_type="resident_id")
        for slug in ("some", "all")
    ]
    some = follow(world, "registry", "some", table="people", **BY_STAMP)
    every = follow(world, "registry", "all", table="people")
    business.run(edit)
    for counts in ({"whole": False, "rows": sent[0], "deleted": sent[1]}, None):
        last = sync(some)
        assert counts in (None, last.counts)
        assert last.state == sync(every).state
        columns = ("subject_index", "valid_from", "revoked_on", "particulars")
        ours, theirs = (sorted(map(str, current(kind).values_list(*columns))) for kind in kinds)
        assert ours == theirs


def test_an_archives_faulty_row_holds_the_sync_and_keeps_its_record(world, business):
    query = f"""SELECT code AS 记录编号, '{ME}' AS 身份证号, year AS 年度, '刺梨保鲜' AS 项目名称,
        '省部级' AS 级别, '主持' AS 本人角色, '在研' AS 状态, amount AS "经费（万元）" FROM projects"""
    source, api = follow(world, "archive", PROJECTS, name="项目台账", query=query), world.api(world.steward)
    business.run("UPDATE projects SET year = 3, amount = 900 WHERE amount = 1")
    business.run("UPDATE projects SET amount = 500 WHERE amount = 2")
    held = sync(source)
    assert (held.state, source.trouble, sync(source).made) == ("held", "held", held.made)
    assert "Row 2, 年度" in world.portal(world.steward).get(reverse("archive_feed", args=[held.made])).text
    assert api.post(f"/api/v1/archives/feeds/{held.made}/confirm").status_code == 202
    assert (finish(source).state, sync(source).state) == ("applied", "unchanged")
    assert sorted(each.values["funding"] for each in Record.objects.all()) == [0, 1, *range(3, 20), 500]
