"""`shuzha ask --suppress`, judged from its output alone."""

import json
from io import StringIO
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from django.core.management import CommandError, call_command

from release.privacy.official import tables
from tests.release.privacy.official import firms
from tests.release.privacy.official.reader import cells_of, exposed


@pytest.fixture
def ask(tmp_path):
    def run(rows, *statements, options=()):
        package = firms.write(tmp_path, rows) if isinstance(rows, list) else rows
        (tmp_path / "tables.sql").write_text(";\n".join(statements))
        call_command(
            "ask", package, tmp_path / "tables.sql", "--suppress", *options, stdout=(out := StringIO())
        )
        return json.loads(out.getvalue())

    return run


def select(keys, figure="SUM(rd)", rest="", by=None):
    grouped = f" GROUP BY {by or ', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join([*keys, figure])} AS v FROM firms {rest}{grouped}"


def spellings(keys):
    """The same cells, as one CUBE, as ROLLUPs, and as separate statements."""
    subsets = [each for size in range(len(keys) + 1) for each in combinations(keys, size)]
    turned = [keys[at:] + keys[:at] for at in range(len(keys))]
    return {
        "cube": [(keys, select(keys, by=f"CUBE({', '.join(keys)})"))],
        "rollups": [(each, select(each, by=f"ROLLUP({', '.join(each)})")) for each in turned],
        "separate": [(each, select(each)) for each in subsets],
    }


def printed(ask, source, rows, asked):
    answers = ask(source, *(text for _, text in asked))
    return [
        cell
        for (keys, _), answer in zip(asked, answers, strict=True)
        for cell in cells_of(rows, answer, keys, "v")
    ]


def leaks(rows, cells, also=(), column="rd"):
    values = [row[column] if column else 1 for row in rows]
    return exposed([row["firm"] for row in rows], values, cells, also)


def where(rows, **values):
    return np.array([values.items() <= row.items() for row in rows])


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["cube", "separate"])
def test_real_firms_meet_the_target(ask, shared, spelling):
    folder = shared / "data/linked/firms"
    rows = pl.read_csv(folder / "firms.csv", schema_overrides={"industry": pl.String}).to_dicts()
    cells = printed(ask, folder, rows, spellings(("year", "industry", "sp500"))[spelling])
    values = np.array([row["rd"] for row in rows])
    hidden = [values[members].sum() for members, figure in cells if figure is None]
    assert len(cells) == 390
    assert 18 < len(hidden) <= 80
    assert sum(hidden) <= 0.01 * 8 * values.sum()
    assert not leaks(rows, cells)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "spelling"), [(0, "cube"), (1, "rollups"), (2, "separate")])
def test_generated_tables_expose_nobody(ask, seed, spelling):
    rows = firms.generated(seed, firms=45, years=[2024, 2025])
    cells = printed(ask, rows, rows, spellings(("year", "industry", "park"))[spelling])
    assert 0 < sum(figure is None for _, figure in cells) < len(cells) / 2
    assert all(figure == 0 for members, figure in cells if not members.any())
    assert not leaks(rows, cells)


def even(**lone):
    """Firms of like size in every industry and district, and one that differs by `lone`."""
    rows = firms.generated(firms=49, years=[2025])
    for number, row in enumerate(rows):
        row |= {
            "industry": "abc"[number % 3],
            "district": "pqrs"[number % 4],
            "park": "out",
            "rd": 100 + number,
        }
    rows[-1] |= lone
    return rows


def test_the_reader_finds_a_cell_that_is_hidden_alone():
    rows = even(industry="d")
    values = np.array([row["rd"] for row in rows])
    shown = [where(rows), *(where(rows, industry=each) for each in "abc")]
    cells = [*((members, values[members].sum()) for members in shown), (where(rows, industry="d"), None)]
    assert leaks(rows, cells) == [4]


@pytest.mark.parametrize(
    "second",
    [
        select(["industry"], rest="WHERE park = 'out'"),
        select(["industry"], "SUM(CASE WHEN park = 'in' THEN 0 ELSE rd END)"),
        select(["industry"], "SUM(rd * 2) FILTER (WHERE park <> 'in') / 2"),
        select(["industry"], rest="JOIN districts USING (district) WHERE city <> 'z' AND park = 'out'"),
    ],
)
def test_a_filter_that_leaves_out_one_firm_does_not_give_it_away(ask, second):
    rows = even(park="in")
    whole, part = ask(rows, select(["industry"]), second)
    cells = [*cells_of(rows, whole, ["industry"], "v")]
    cells += cells_of(rows, part, ["industry"], "v", lambda row: row["park"] == "out")
    assert sum(figure is None for _, figure in cells) == 1
    assert not leaks(rows, cells, [where(rows, park="in")])


@pytest.mark.parametrize("keys", [[], ["district"]])
def test_a_total_less_several_of_its_parts_does_not_give_away_the_rest(ask, keys):
    rows = even(industry="d")
    for row in rows[::5]:
        row["park"] = "in"
    parts = [{}, {"park": "in"}, {"industry": "a"}, {"park": "out"}, {"industry": "b"}, {"industry": "c"}]
    tests = ["".join(f"WHERE {name} = '{value}'" for name, value in part.items()) for part in parts]
    cells = [
        cell
        for part, answer in zip(parts, ask(rows, *(select(keys, rest=each) for each in tests)), strict=True)
        for cell in cells_of(rows, answer, keys, "v", lambda row, part=part: part.items() <= row.items())
    ]
    assert not leaks(rows, cells, [where(rows, industry="d")])


def test_two_groupings_that_differ_by_one_firm_do_not_give_it_away(ask):
    rows = even()
    for row in rows[:-1]:
        row |= {"park": "in" if row["district"] == "p" else "out"}
    rows[-1] |= {"district": "p", "park": "out"}
    cells = printed(ask, rows, rows, [([key], select([key])) for key in ("park", "district")])
    assert not leaks(rows, cells, [where(rows, district="p", park="out")])


def test_a_lookup_is_a_margin_of_what_it_looks_up(ask):
    rows = [row for row in even() if row["district"] != "p" or row["firm"] == "F0"]
    for row in rows:
        row["city"] = "y" if row["district"] == "s" else "x"
    by_city = select(["city"], rest="JOIN districts USING (district)")
    cells = printed(ask, rows, rows, [(["district"], select(["district"])), (["city"], by_city)])
    assert sum(figure is None for _, figure in cells) == 2
    assert not leaks(rows, cells)


def test_counts_are_protected_and_units_are_counted_once(ask):
    rows = [row | {"year": year} for row in even(industry="d") for year in (2024, 2025)]
    text = (
        "SELECT industry, COUNT(*) AS n, COUNT(DISTINCT firm) AS firms FROM firms GROUP BY ROLLUP(industry)"
    )
    (answer,) = ask(rows, text)
    assert all(n == (firms and 2 * firms) for _, n, firms in answer["rows"])
    assert answer["rows"][3:] == [["d", None, None], ["e", 0, 0], [None, 98, 49]]
    assert not leaks(rows, [*cells_of(rows, answer, ["industry"], "n")], column=None)


def test_rows_that_round_to_zero_from_either_side_are_one_cell(ask):
    (answer,) = ask(rows := even(), "SELECT ROUND(profit / 100), SUM(rd) FROM firms GROUP BY 1")
    assert answer["rows"] == [[-1, 0], [0, sum(row["rd"] for row in rows)], [1, 0]]


def test_what_is_derived_is_right_or_null(ask):
    rows = firms.generated(1)
    figures = {
        "rd": "SUM(rd)",
        "sales": "SUM(sales)",
        "n": "COUNT(*)",
        "mean": "AVG(rd)",
        "scaled": "SUM(rd / 10)",
        "ratio": "SUM(rd) / NULLIF(SUM(sales), 0)",
        "margin": "SUM(sales - rd)",
        "share": "SUM(rd) / (SELECT SUM(rd) FROM firms)",
        "growth": "SUM(rd) / LAG(SUM(rd)) OVER (PARTITION BY industry ORDER BY year)",
        "granted": "AVG(grants)",
    }
    listed = ", ".join(f"{sql} AS {name}_" for name, sql in figures.items())
    (answer,) = ask(rows, f"SELECT industry, year, {listed} FROM firms GROUP BY 1, 2 ORDER BY rd_ DESC")
    assert answer["low"] == answer["high"] == answer["rows"]
    assert not np.any(answer["noisy"])
    found = {
        (industry, year): dict(zip(figures, rest, strict=True)) for industry, year, *rest in answer["rows"]
    }
    sums = [each["rd"] for each in found.values()]
    assert None in sums
    assert sums == sorted(sums, key=lambda each: (each is None, -(each or 0)))
    total = sum(row["rd"] for row in rows)
    for (industry, year), each in found.items():
        rd, sales, before = each["rd"], each["sales"], found.get((industry, year - 1), {}).get("rd")
        expected = dict.fromkeys(["mean", "scaled", "ratio", "margin", "share", "growth"])
        if rd is not None:
            expected |= {"scaled": rd / 10, "share": rd / total, "growth": rd / before if before else None}
            expected |= {"mean": rd / each["n"] if each["n"] else None}
            expected |= (
                {} if sales is None else {"margin": sales - rd, "ratio": rd / sales if sales else None}
            )
        assert {name: each[name] for name in expected} == pytest.approx(expected)
    grants = [row["grants"] for row in rows if (row["industry"], row["year"]) == ("a", 2024)]
    assert found["a", 2024]["granted"] == pytest.approx(
        np.mean([each for each in grants if each is not None])
    )


REFUSED = {
    select(["industry"], "COALESCE(SUM(rd), 0)"): "“v” would be wrong",
    select(["industry"], "SUM(rd) / SUM(SUM(rd)) OVER ()"): "“v” would be wrong",
    select(["industry"], "RANK() OVER (ORDER BY SUM(rd))"): "“v” would be wrong",
    select(["industry"], "CASE WHEN SUM(rd) > 5 THEN 'large' ELSE 'small' END"): "“v” would be wrong",
    select(["industry"], "GREATEST(SUM(rd), SUM(sales))"): "“v” would be wrong",
    f"SELECT SUM(v) AS total FROM ({select(['industry'])}) AS t": "“total” would be wrong",
    select(["industry"]) + " HAVING SUM(rd) > 100": "HAVING",
    select(["industry"]) + " ORDER BY v DESC LIMIT 1": "LIMIT",
    select([], "MEDIAN(rd)"): "quantile",
    select([], "STDDEV(rd)"): "this use of “rd”",
    select([], "SUM(LEAST(rd, 100))"): "this use of “rd”",
    select([], "SUM(profit)"): "“profit” can be negative",
    select([], rest="WHERE rd > 100"): "“rd” is summed",
    select([], "SUM(CASE WHEN rd > 100 THEN rd END)"): "“rd” is summed",
    select([], "COUNT(NULLIF(rd, 100))"): "“rd” is summed",
    "SELECT FLOOR(rd / 1000), COUNT(*) FROM firms GROUP BY 1": "“rd” is summed",
    select([], rest="WHERE firm IN (SELECT firm FROM firms WHERE rd > 100)"): "in place of a subquery",
    "SELECT SUM(a.rd) FROM firms a JOIN firms b USING (firm)": "each once",
    "SELECT SUM(s) FROM (SELECT firm, SUM(rd) AS s FROM firms GROUP BY firm) AS t": "each once",
}


@pytest.mark.slow
def test_what_the_audit_cannot_cover_is_refused_and_the_rest_is_answered(ask):
    kept = select([], "SUM(rd) + SUM(profit)", "WHERE rd > 0 AND profit >= 0")
    *refusals, answer = ask(rows := even(), *REFUSED, kept)
    for refusal, (text, cause) in zip(refusals, REFUSED.items(), strict=True):
        assert (refusal.get("code"), cause in refusal.get("detail", "")) == ("not_auditable", True), text
    assert answer["rows"] == [[sum(row["rd"] + row["profit"] for row in rows if row["profit"] >= 0)]]


def test_a_total_is_not_summed_beside_its_parts(ask):
    rows = [row | {"sales": round(row["rd"] + (row["grants"] or 0), 1)} for row in firms.generated()]
    (refusal,) = ask(rows, "SELECT SUM(rd), SUM(grants), SUM(sales) FROM firms")
    assert "follows from the others" in refusal["detail"]
    assert "rows" in ask(rows, "SELECT SUM(rd) + SUM(grants) FROM firms")[0]


def test_too_many_cells_are_refused(ask, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 8)
    answers = ask(even(), select(["industry"]), select(["district"]))
    assert ["8 cells in all" in each["detail"] for each in answers] == [True, True]


def test_a_failed_audit_gives_no_figure(ask, monkeypatch):
    monkeypatch.setattr(tables, "choose", lambda problem: ([set() for _ in problem.tables], {}))
    assert [each["code"] for each in ask(even(industry="d"), select(["industry"]))] == ["audit_failed"]


def test_no_price_is_taken(ask):
    with pytest.raises(CommandError, match="takes no --epsilon"):
        ask(even(), select([]), options=["--epsilon", "1"])
