"""Random statements. `FUZZ=40` multiplies them, and `FUZZ_SEED=2` changes them."""

import contextlib
import json
import os
import random
import re
from dataclasses import replace

import polars as pl
import pytest

from gateway.errors import Refusal
from release.privacy import sql
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.sql import database
from release.privacy.sql.relations import Context
from release.privacy.sql.selects import Compiler
from release.privacy.sql.terms import Type
from release.privacy.sql.text import parse
from tests.audits import replay
from tests.release.privacy.sql import linked, neighbours
from tests.release.privacy.sql.grammar import Writer
from tests.release.privacy.sql.test_dialect import QUESTIONS

pytestmark = pytest.mark.slow
# What a random statement may rightly be refused for.
REASONS = "No row can pass|too many values|more than|At worst|too long"
REASONS += "|too many rows|stands where|not a date|Could not convert|cannot go by"
WORDS = """( ) , * . ' " ` [ ] - ; NULL 0 1e999 99999999999999999999 '' () DISTINCT ALL ANY OVER() AS BY NOT
    IN ON INTERVAL ROLLUP() VALUES(1) (SELECT) pid schools COUNT() MAX(age) UNION LATERAL ? :a @b $1 :: {0} 1.
    x.y.z"""


def seeds(count):
    first = 1_000_000 * int(os.environ.get("FUZZ_SEED", "0"))
    return range(first, first + count * int(os.environ.get("FUZZ", "1")))


def accepted(*texts, cost=linked.HUGE):
    try:
        plan = linked.planned(*texts, cost=cost)
    except Refusal as refusal:
        if not re.search(REASONS, str(refusal.message)):
            raise
        return None
    # Larger ones are slow, and are drawn by several threads, in no order that a replay could follow.
    return plan if sum(block.figures for block in plan.blocks) < 20_000 else None


def alone(seed):
    text = Writer(seed).statement()
    if plan := accepted(text):
        linked.assert_equal(linked.answers(plan)[0], text)
    return bool(plan)


def together(seed):
    texts = Writer(seed).related(4)
    if plan := accepted(*texts):
        for answer, text in zip(linked.answers(plan), texts, strict=True):
            linked.assert_equal(answer, text)
    return bool(plan)


def free(seed):
    """Whether some statement follows from the measurements of others."""
    texts, served = Writer(seed).related(9), False
    if not (plan := accepted(*texts[:3])):
        return False
    noisy, _ = replay.record(lambda tables: sql.measure(tables, plan, Spend(plan.cost)), linked.tables())
    stored = [sql.Measurement.from_json(json.loads(json.dumps(each.to_json()))) for each in sql.fit(noisy)]
    for text in texts[3:]:
        with contextlib.suppress(Refusal):
            linked.assert_equal(sql.answer(sql.read(text, linked.CATALOGUE), stored), text)
            served = True
    return served


def private(seed):
    writer = Writer(seed, wild=True)
    texts = writer.related(3) if seed % 4 == 0 else [writer.statement()]
    cost = Cost.parse(*writer.pick([(1, 0), (1, "1e-9"), (300, 0)]))
    if not (plan := accepted(*texts, cost=cost)):
        return False
    if plan.blocks:
        neighbours.assert_private(plan)
    json.dumps([each.to_json() for each in linked.answers(plan)], allow_nan=False)
    return True


def kept_to(seed):
    """Whether it keeps to some rows. No other row, and no column that it does not name, may move it."""
    if not (plan := accepted(Writer(seed).statement())):
        return False
    scans, cut = plan.statements[0].scans, {}
    for name, rows in linked.raw().items():
        own = [scan for scan in scans if scan.source.name == name]
        kept, used = pl.lit(False), {linked.SCHEMAS[name].unit}.union(*(scan.used for scan in own))
        for scan in own:
            limits = {column: sql.allowed(scan, column) for column in scan.used}
            kept |= pl.all_horizontal(
                True, *(_among(*each) for each in limits.items() if each[1] is not None)
            )
        cut[name] = rows.filter(kept).with_columns(pl.exclude([*filter(None, used)]).reverse())
    whole, less = (
        replay.record(lambda tables: sql.measure(tables, plan, Spend(plan.cost)), each)[1]
        for each in (linked.tables(), linked.prepared(cut))
    )
    assert [each.exact.tolist() for each in whole] == [each.exact.tolist() for each in less], plan.statements[
        0
    ].text
    return any(cut[scan.source.name].height < linked.raw()[scan.source.name].height for scan in scans)


def _among(column, values):
    values = values.cast(pl.String) if values.dtype == pl.Boolean else values
    return pl.col(column).cast(values.dtype).is_in(values.implode(), nulls_equal=True)


def described(seed):
    """What the compiler says of an expression's values holds, and none raises an error at any row."""
    writer, context = Writer(seed, wild=True), Context(linked.CATALOGUE)
    rows = writer.linked()
    listed = [
        writer.term(type, replace(rows, unit=""), 3) for type in ("int", "int", "num", "text", "date", "bool")
    ]
    try:
        select = Compiler(context).query(
            parse(f"SELECT {', '.join(listed)} FROM {rows.sql}{writer.where(rows)}")
        )
    except Refusal:
        return False
    _, found = (
        database.on_true_rows(select.sql, {scan.alias: scan.frame(tables) for scan in context.scans})
        for tables in (neighbours.worlds()[1], linked.tables())
    )
    for text, term, column in zip(listed, select.terms, found.filter(pl.col("u") > 0), strict=False):
        assert term.nullable or not column.has_nulls(), f"{text} is null"
        if term.type in (Type.NUMBER, Type.DATE, Type.TEXT) and column.null_count() < len(column):
            sizes = column.str.len_chars() if term.type is Type.TEXT else column.to_physical()
            values = (values := sizes.cast(pl.Float64)).filter(values.is_finite())
            slack = 1e-9 * values.abs()
            assert ((values + slack >= term.low) & (values - slack <= term.high)).all(), (
                f"{text} is out of bounds"
            )
            assert not term.is_whole or (values % term.step == 0).filter(slack < 1e6).all(), (
                f"{text} is off its step"
            )
    return True


def spoiled(seed):
    """Whether it is refused. Nothing else may be raised."""
    dice = random.Random(seed)
    words, others = (
        re.findall(r"'[^']*'|\w+|\S", dice.choice(QUESTIONS).split(" === ")[0]) for _ in range(2)
    )
    for _ in range(dice.choice([1, 1, 2])):
        at, start = dice.randrange(1, len(words)), dice.randrange(len(others))
        put = dice.choice([[], [dice.choice(WORDS.split())], others[start : start + dice.randint(1, 6)]])
        words[at : at + dice.choice([0, 1, 1, 3])] = put
        words += ["1"] * (len(words) < 2)
    try:
        plan = linked.planned(re.sub(r"(?<=[<>!|:.]) (?=[=>|:])| (?=\.)|(?<=\.) ", "", " ".join(words)))
    except Refusal as refusal:
        # DuckDB may object to a pattern, or to a second value, but never to the compiled SQL.
        assert not re.search("Binder|Parser|Catalog|INTERNAL", str(refusal.message))  # noqa: PT017
        return True
    if 0 < sum(block.figures for block in plan.blocks) < 20_000:
        linked.answers(plan)
    return False


# How many of each, and the least share of them that must be of the kind that it is after.
CHECKS = {
    alone: (60, 0.8),
    together: (10, 0.6),
    free: (10, 0.3),
    private: (12, 0.6),
    kept_to: (15, 0.05),
    described: (40, 0.7),
    spoiled: (300, 0.6),
}


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_random_statements(check):
    count, least = CHECKS[check]
    found = [*map(check, seeds(count))]
    assert sum(found) >= least * len(found)
