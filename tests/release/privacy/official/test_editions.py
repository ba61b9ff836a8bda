"""Official tables that come after others."""

import json
from dataclasses import asdict, replace

import pytest

from gateway.errors import Conflict, Invalid
from release.privacy import sql
from release.privacy.official import tables
from release.privacy.official.editions import Edition
from release.privacy.official.problem import Settings
from release.privacy.sql.rehearsal import Package
from release.tables.packages import read_package
from tests.release.privacy.official import firms
from tests.release.privacy.official.reader import cells_of
from tests.release.privacy.official.test_asking import even, leaks, select, where

TOTAL, BY_INDUSTRY = select([]), select(["industry"])


@pytest.fixture
def issue(tmp_path):
    """Each call counts those before it."""
    earlier = []

    def run(rows, period, *texts, version=None, settings=None, **facts):
        package = Package(read_package(firms.write(tmp_path, rows)))
        source = replace(package.catalogue["firms"], stamp=version or period, **facts)
        catalogue = package.catalogue | {"firms": source}
        statements = [sql.read(text, catalogue) for text in texts]
        rule = settings or Settings()
        found = tables.protect(statements, package.tables(statements), rule, period, earlier, catalogue)
        earlier.append(Edition(**json.loads(json.dumps(asdict(found.edition)))))
        return found

    return run


def test_a_later_total_does_not_give_away_an_earlier_hidden_cell(issue):
    rows = even(industry="d")
    assert issue(rows, "2025", BY_INDUSTRY).hidden[0][3] == [False, True]
    later = issue(rows[::-1], "2025", TOTAL)
    assert (later.answers[0].rows, later.evidence["earlier"]) == ([[None]], 1)


def test_a_later_table_hides_more_because_of_an_earlier_total(issue):
    rows = even(industry="d")
    first, second = (issue(rows, "2025", text).answers[0].to_json() for text in (TOTAL, BY_INDUSTRY))
    cells = [*cells_of(rows, first, [], "v"), *cells_of(rows, second, ["industry"], "v")]
    assert [figure is None for _, figure in cells].count(True) == 2
    assert not leaks(rows, cells)


def test_tables_count_that_share_rows_only_through_others(issue):
    rows = [row | {"year": year} for row in even() for year in (2023, 2024, 2025)]
    for years in ("2023", "2023, 2024", "2024, 2025"):
        last = issue(rows, years, select([], rest=f"WHERE year IN ({years})"))
    assert last.evidence["earlier"] == 2
    assert issue(rows, "2026", select([], rest="WHERE year = 2026")).evidence["earlier"] == 0


def test_an_appended_year_is_published_beside_the_last(issue):
    old, by_year = firms.generated(years=[2024]), select(["year"], by="ROLLUP(year)")
    first = issue(old, "2024", by_year)
    second = issue(old + firms.generated(1, years=[2025]), "2025", by_year)
    assert second.evidence["earlier"] == 1
    assert second.answers[0].rows[1] == first.answers[0].rows[1]
    assert not any(map(any, second.hidden[0]))


def test_one_appended_firm_is_not_the_difference_of_two_totals(issue):
    rows = even(year=2026)
    issue(rows[:-1], "2025", TOTAL)
    assert issue(rows, "2026", TOTAL).answers[0].rows == [[None]]


@pytest.mark.parametrize("period", ["2025", "2026"])
@pytest.mark.parametrize(
    "text", [TOTAL, select(["district"], "COUNT(*)"), select([], "COUNT(*)", "WHERE year = 2025")]
)
@pytest.mark.parametrize("change", [lambda rows: rows[1:], lambda rows: [*rows, rows[0] | {"firm": "new"}]])
def test_rows_that_differ_by_one_firm_are_refused_under_any_name(issue, period, text, change):
    issue(even(), "2025", text)
    with pytest.raises(Conflict, match="“2025” counted have since been changed"):
        issue(change(even()), period, text, version="other")


def test_a_deletion_is_seen_in_a_single_count(issue):
    issue(even(), "2025", select([], "COUNT(*)"))
    with pytest.raises(Conflict, match="since been changed"):
        issue(even()[1:], "2026", select([], "COUNT(*)"), version="2025")


def test_a_revised_year_stops_only_the_tables_that_touch_it(issue):
    rows = firms.generated()
    issue(rows, "2024", select([], rest="WHERE year = 2024"))
    rows[1]["rd"] += 1
    assert issue(rows, "2025", select([], rest="WHERE year = 2025")).evidence["earlier"] == 0
    with pytest.raises(Conflict, match="“2024” counted"):
        issue(rows, "2025", select(["year"], rest="WHERE year >= 2024"))


@pytest.mark.parametrize("restamped", ["a", "abcd"])
def test_rows_are_still_the_same_when_another_of_their_dates_moves_on(issue, monkeypatch, restamped):
    filed = firms.field("filed", "integer", minimum=2020, maximum=2030)
    monkeypatch.setitem(firms.SCHEMA, "fields", [*firms.SCHEMA["fields"], filed])
    rows, part = even(industry="d"), select([], rest="WHERE year = 2025 AND industry = 'a'")
    issue([row | {"filed": 2025} for row in rows], "2025", select(["industry"], rest="WHERE year = 2025"))
    rows = [row | {"filed": 2025 + (row["industry"] in restamped)} for row in rows]
    with pytest.raises(Conflict, match="“2025” counted have since been changed"):
        issue(rows[1:], "2026", part)
    assert issue(rows, "2026", select([], rest="WHERE year = 2025")).answers[0].rows == [[None]]


def test_new_figures_in_place_of_the_old_are_a_new_period_but_not_the_same_one(issue):
    issue(firms.generated(0), "2025", TOTAL)
    with pytest.raises(Conflict, match="since been changed"):
        issue(firms.generated(1), "2025", TOTAL, version="other")
    assert issue(firms.generated(1), "2026", TOTAL).evidence["earlier"] == 0


def test_the_rule_and_the_summed_columns_bind_later_tables(issue):
    issue(even(), "2025", TOTAL)
    with pytest.raises(Conflict, match="at least 3 units in a cell, and 10%"):
        issue(even(), "2025", BY_INDUSTRY, settings=Settings(percent=5))
    with pytest.raises(Invalid, match="“rd” is summed"):
        issue(even(), "2025", select([], "COUNT(*)", "WHERE rd > 140"))


def test_a_public_number_of_rows_is_a_known_total(issue):
    rows = even(industry="d")
    answer = issue(rows, "2025", select(["industry"], "COUNT(*)"), official_rows=49).answers[0].to_json()
    assert not leaks(rows, [*cells_of(rows, answer, ["industry"], "v"), (where(rows), 49)], column=None)


def test_the_evidence_names_the_closest_cells_and_holds_no_figure(issue):
    found = issue(even(industry="d", rd=123.4), "2025", TOTAL, select(["industry"], "AVG(rd)"))
    amounts = next(each for each in found.evidence["measures"] if each["name"] == "rd")
    assert amounts["closest"] == [
        {"table": 1, "key": ["d"], "few": True, "need": 10, "below": 100, "above": 100}
    ]
    assert (amounts["cells"], amounts["sensitive"], amounts["hidden"]) == (5, 1, 2)
    assert "123.4" not in json.dumps([found.evidence, asdict(found.edition)])
    # The mean of an empty cell is null too, but not hidden.
    assert (found.answers[1].rows[3:], found.hidden[1][3:]) == (
        [["d", None], ["e", None]],
        [[False, True], [False, False]],
    )
