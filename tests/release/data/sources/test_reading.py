"""On real PostgreSQL and MariaDB servers."""

import pytest
from django.db import connection as own

from gateway.errors import Refusal
from gateway.installation.models import Installation
from release.data.sources import reading
from release.tables import limits
from tests.release.data.sources.business import PASSWORD, on_server

ALL = {"table": "projects", "query": "", "seconds": 10}


def read(connection, query, seconds=10):
    with reading.reader(connection, table="", query=query, seconds=seconds) as reader:
        return reader.rows(reader.columns)


def refusal(*args, **more):
    with pytest.raises(Refusal) as raised:
        read(*args, **more)
    assert PASSWORD not in str(raised.value)
    return raised.value.code


def test_cells_come_as_text_from_one_snapshot(world, server):
    connection, quote = server.connect(world), server.engine.dialect.identifier_preparer.initial_quote
    server.projects(3)
    odd = f"""SELECT ' 甲:x%, "乙" ' AS {quote}占比%{quote}, NULL AS b, CAST(1.50 AS DECIMAL(5, 2)) AS c,
        DATE '2026-02-03' AS d, 'a\x1fb' AS e -- a note"""
    assert read(connection, odd).to_dicts() == [
        {"占比%": '甲:x%, "乙"', "b": "", "c": "1.50", "d": "2026-02-03", "e": "a b"}
    ]
    lines = read(connection, "SELECT 'a\r\n\"b\",' AS x UNION ALL SELECT NULL UNION ALL SELECT '#'")
    assert lines["x"].to_list() == ['a\r\n"b",', "", "#"]
    with reading.reader(connection, **ALL) as reader:
        before = reader.rows(reader.columns)
        server.run("DELETE FROM projects WHERE amount = 0", "UPDATE projects SET amount = 9")
        assert reader.rows(reader.columns).equals(before)
        later = reader.rows(["code"], column="changed", since=before["changed"][1])
    assert (before.row(0), later["code"].to_list()) == (
        ("P0", "2026", "农业", "0", "2026-01-01 00:00:00"),
        ["P1", "P2"],
    )


def test_a_query_cannot_write_though_its_account_can(world, server):
    connection = server.connect(world)
    server.projects(3)
    body = {
        "postgresql": "LANGUAGE sql AS 'DELETE FROM projects; SELECT 1'",
        "mysql": "BEGIN DELETE FROM projects; RETURN 1; END",
    }
    server.run(f"CREATE FUNCTION wipe() RETURNS int {body[server.product]}")
    assert refusal(connection, "SELECT wipe() AS x") in ("source_failed", "source_refused")
    assert refusal(connection, "DELETE FROM projects") == "invalid_query"
    assert refusal(connection, "SELECT 1 AS x) t; COMMIT; DELETE FROM projects") == "invalid_query"
    assert refusal(connection, "WITH t AS (DELETE FROM projects RETURNING 1) SELECT 1") == "source_refused"
    assert refusal(connection, "SELECT * FROM absent") == "source_refused"
    assert len(server.rows()) == 3


def test_a_read_is_limited_in_time_and_rows(world, server, monkeypatch):
    connection = server.connect(world)
    server.projects()
    sleep = "pg_sleep" if server.product == "postgresql" else "SLEEP"
    assert refusal(connection, f"SELECT code, {sleep}(2) AS x FROM projects", seconds=1) == "time_limit"
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    monkeypatch.setattr(reading, "BATCH", 4)
    assert refusal(connection, "SELECT * FROM projects") == "source_too_large"


def test_an_account_that_reaches_files_follows_only_tables(world, server):
    server.projects(3)
    connection = server.connect(world, username=server.url.username, password=server.url.password or "")
    assert refusal(connection, "SELECT * FROM projects") == "account_too_powerful"
    with reading.reader(connection, **ALL) as reader:
        assert reader.rows(["code"]).height == 3
    for table in ("pg_authid", "pg_catalog.pg_stat_activity", "MySQL.user"):
        with pytest.raises(Refusal, match="own tables"), reading.reader(connection, **ALL | {"table": table}):
            pass


def test_a_server_that_cannot_prove_its_name_or_lacks_the_database_is_not_read(world, server):
    assert refusal(server.connect(world, encryption="verified"), "SELECT 1 AS x") == "database_unreachable"
    absent = server.connect(world, database=f"{server.url.database}_absent")
    assert refusal(absent, "SELECT 1 AS x") == "database_unreachable"


@pytest.mark.slow
def test_a_gateways_database_is_known_by_what_it_holds(world):
    with on_server("postgresql") as copy:
        copy.run(f"CREATE TABLE {own.ops.quote_name(Installation._meta.db_table)} (id int)")
        assert refusal(copy.connect(world), "SELECT 1 AS x") == "own_database"
