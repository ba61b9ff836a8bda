"""Any SELECT on public tables, and nothing beyond them."""

import json
from dataclasses import replace

import pytest

from gateway.errors import Invalid
from release.privacy import sql
from release.privacy.sql import database
from tests.release.privacy.sql import linked

SECRET = "not for anybody"


def answered(text, catalogue=linked.CATALOGUE):
    statement = sql.read(text, catalogue)
    assert statement.is_public
    return sql.answer(statement)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM schools",
        "SELECT name, budget FROM schools WHERE tier > 1 ORDER BY budget DESC, no LIMIT 3",
        "SELECT DISTINCT province FROM schools ORDER BY 1",
        "SELECT MIN(founded), MAX(name), COUNT(DISTINCT tier), SUM(budget), MEDIAN(no) FROM schools",
        "SELECT a.no, b.no FROM schools a FULL JOIN schools b ON a.no = b.no + 5 ORDER BY 1, 2",
        "SELECT RANK() OVER (ORDER BY tier), (SELECT COUNT(*) FROM schools WHERE no < s.no) FROM schools s",
        "SELECT 1 + 1, 'a', NULL",
    ],
)
def test_rows_are_exact_and_need_no_other_process(text):
    answer = answered(text)
    assert sql.read(text, linked.CATALOGUE).select
    linked.assert_equal(answer, text, ordered="ORDER BY" in text.rpartition(")")[2])
    assert answer.low == answer.rows == answer.high
    assert not any(map(any, answer.noisy))


@pytest.mark.slow
@pytest.mark.parametrize(
    "question",
    [
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i, MD5(name), "
        "DATE_TRUNC('year', founded) FROM n JOIN schools ON no = i",
        "SELECT `tier`, GROUP_CONCAT(code ORDER BY no SEPARATOR '、') FROM schools GROUP BY 1"
        " === SELECT tier, STRING_AGG(code, '、' ORDER BY no) FROM schools GROUP BY 1",
    ],
)
def test_what_the_compiler_lacks_is_answered_too(question):
    text, _, reference = question.partition(" === ")
    linked.assert_equal(answered(text), text, reference)


@pytest.mark.slow
def test_any_value_is_json():
    text = "SELECT MAP([DATE '2020-01-01'], ['a'::BLOB]), 'nan'::REAL, NOW(), INTERVAL 1 DAY FROM schools"
    assert json.dumps(answered(text).to_json(), allow_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "attempt",
    [
        "SELECT t.* FROM schools, READ_TEXT('@/secret.csv') t",
        "SELECT t.* FROM schools, '@/secret.csv' t",
        "SELECT t.* FROM schools, GLOB('@/*') t",
        "SELECT t.* FROM schools, QUERY_TABLE('peo' || 'ple') t",
        "SELECT GETENV('SHUZHA_TEST_SECRET') FROM schools",
        "SELECT 1 FROM schools; COPY schools TO '@/written.csv'",
        "SELECT 1 FROM schools, ENABLE_LOGGING(storage = 'file', storage_path = '@/written.csv')",
    ],
)
def test_nothing_else_is_in_reach(attempt, tmp_path, monkeypatch):
    (tmp_path / "secret.csv").write_text(f"a\n{SECRET}\n")
    monkeypatch.setenv("SHUZHA_TEST_SECRET", SECRET)
    with pytest.raises(Invalid) as refused:
        answered(attempt.replace("@", str(tmp_path)))
    assert SECRET not in str(refused.value.message)
    assert [each.name for each in tmp_path.iterdir()] == ["secret.csv"]


def test_a_private_table_keeps_a_statement_from_running_as_it_stands():
    with pytest.raises(Invalid, match="MD5"):
        sql.read("SELECT MD5(name) FROM schools, people", linked.CATALOGUE)


@pytest.mark.slow
def test_only_the_columns_of_its_schema_are_there():
    whole = linked.CATALOGUE["schools"]
    narrow = {"schools": replace(whole, schema=replace(whole.schema, fields=whole.schema.fields[:2]))}
    assert answered("SELECT COLUMNS(*) FROM schools", narrow).columns == ["code", "no"]
    assert answered("SELECT * FROM schools", narrow).columns == ["code", "no"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("SELECT SUM(HASH(range)) FROM schools, RANGE(1000000000000)", "seconds"),
        ("SELECT LENGTH(REPEAT(name, 400000000)) FROM schools", "seconds|Memory"),
        ("SELECT no FROM schools, RANGE(40000)", "250,000 rows"),
    ],
)
def test_limits_stop_it(text, reason, monkeypatch):
    monkeypatch.setattr(database, "MAX_SECONDS", 1 if "SUM" in text else 20)
    with pytest.raises(Invalid, match=reason):
        answered(text)
