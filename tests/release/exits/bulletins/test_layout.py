"""Answers as statistical tables, on the page's model and in the workbook."""

import io
import zipfile

import pytest
from django.utils import translation
from python_calamine import CalamineWorkbook

from release.exits.bulletins import layout, workbook

ABOUT = [("数据集", "项目 · 第 1 版")]


@pytest.fixture(autouse=True)
def _in_english():
    with translation.override("en"):
        yield


def stored(columns, rows, figures=1, margin=0, **more):
    """The last `figures` columns are figures."""
    kinds = [place >= len(columns) - figures for place in range(len(columns))]

    def moved(by):
        return [
            [cell + by if kind and cell is not None else cell for cell, kind in zip(row, kinds, strict=True)]
            for row in rows
        ]

    return {
        **{"title": "T", "notes": "", "unit": "", "sql": "SELECT 1", "across": []},
        **{"columns": columns, "figures": kinds, "totals": None, "hidden": None, "years": None},
        **{"rows": rows, "low": moved(-margin), "high": moved(margin)},
        "noisy": [[False] * len(columns) for _ in rows],
        **more,
    }


def grid(table):
    return [[*line.labels, *(cell.text for cell in line.cells)] for line in layout.lay_out(table, 1).lines]


def sheets(*tables, official=False, title="公报"):
    document = {"title": title, "year": 2024, "notes": "", "official": official, "tables": tables}
    content = workbook.build(document, ABOUT)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }, content


CROSSED = stored(
    ["city", "kind", "金额（万元）"],
    [["b", "x", 1], ["b", "y", 2], ["b", None, 3], ["a", "x", 4000], ["a", None, 4000], [None, "x", 4001]],
    totals=[[], [], [1], [], [1], [0]],
    across=["kind"],
    unit="万元",
)


def test_a_cross_table_leads_with_its_totals_and_keeps_its_order():
    table = layout.lay_out(CROSSED, 3)
    assert grid(CROSSED) == [["Total", "—", "4,001", "—"], ["b", "3", "1", "2"], ["a", "4,000", "4,000", "—"]]
    assert [[(each.text, each.start, each.width, each.height) for each in tier] for tier in table.head] == [
        [("Total", 0, 1, 2), ("By kind", 1, 2, 1)],
        [("x", 1, 1, 1), ("y", 2, 1, 1)],
    ]
    assert (table.name, table.caption) == ("Table 3", "Indicator: 金额　Unit: 万元")


@pytest.mark.parametrize(
    ("title", "years", "shown"),
    [
        ("T", [2024, 2024], "T (2024)"),
        ("T", [2020, 2024], "T (2020—2024)"),
        ("T 2024", [2024, 2024], "T 2024"),
    ],
)
def test_a_title_says_which_years_the_table_keeps_to(title, years, shown):
    assert layout.lay_out(CROSSED | {"title": title, "years": years}, 1).title == shown


ROLLED = [["a", "x", 1], ["a", None, 2], [None, None, 4], ["a", None, 3], [None, None, 4], [None, None, 7]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT t.city, kind AS k, COUNT(*) FROM my-data t GROUP BY ROLLUP (city, k)",
        "SELECT city, UPPER(kind), COUNT(*) FROM t GROUP BY 1, UPPER(kind) WITH ROLLUP ORDER BY city",
    ],
)
def test_subtotals_of_sql_are_told_from_missing_values(sql):
    assert grid(stored(["city", "kind", "n"], ROLLED, sql=sql)) == [
        ["Total", None, "7"],
        ["a", "Subtotal", "3"],
        ["a", "x", "1"],
        ["a", "(missing)", "2"],
        ["(missing)", "Subtotal", "4"],
        ["(missing)", "(missing)", "4"],
    ]


def test_a_null_that_could_be_either_says_so_unless_grouping_tells():
    sql, rows = "SELECT city, {}COUNT(*) AS n FROM t GROUP BY ROLLUP (city) ORDER BY n DESC", [9, 5, 4]
    plain = stored(["city", "n"], [*map(list, zip([None, "a", None], rows, strict=True))], sql=sql.format(""))
    assert [line[0] for line in grid(plain)] == ["(total or missing)", "a", "(total or missing)"]
    flagged = [[None, 1, 9], ["a", 0, 5], [None, 0, 4]]
    told = stored(["city", "g", "n"], flagged, sql=sql.format("GROUPING(city), "))
    assert grid(told) == [["Total", "9"], ["a", "5"], ["(missing)", "4"]]


def test_rows_that_their_labels_do_not_tell_apart_are_all_listed():
    rows = [["a", "x", 1], ["a", "x", 2]]
    assert grid(stored(["city", "kind", "n"], rows, across=["kind"])) == [["a", "x", "1"], ["a", "x", "2"]]


def test_a_missing_value_is_left_out_only_if_nobody_can_have_it():
    rows = {"columns": ["city", "n"], "rows": [["a", 0], [None, 0]], "totals": [[], []]}
    assert (len(grid(stored(**rows))), len(grid(stored(**rows, margin=3)))) == (1, 2)


def test_a_narrow_sheet_has_numbers_with_their_intervals_and_marks():
    noisy = [[False, False, False], [False, True, False]]
    table = stored(["年度", "n", "比重（%）"], [[2023, 1200, 99.56], [2024, 5, 0.44]], 2, 2, noisy=noisy)
    found, content = sheets(table)
    assert list(found) == ["Cover", "Contents", "Table 1"]
    assert found["Table 1"][4] == [2023, 1200, 1198, 1202, 99.56, 97.56, 101.56]
    assert "marked * is mostly noise" in found["Table 1"][6][0]
    assert found["Table 1"][6][0].endswith("Source: 项目 · 第 1 版")
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        assert all(each in parts.read("xl/styles.xml").decode() for each in ('0&quot;*&quot;"', '#,##0.0_ "'))
        assert 'ySplit="4"' in parts.read("xl/worksheets/sheet3.xml").decode()
        assert "location=\"'Table 1'!A1\"" in parts.read("xl/worksheets/sheet2.xml").decode()


def test_a_wide_sheet_has_its_intervals_below():
    table = stored(["city", "kind", "n"], [["a", kind, 10] for kind in "wxyz"], margin=2, across=["kind"])
    lines = [line for line in sheets(table)[0]["Table 1"] if line[0].startswith("a")]
    assert lines == [["a", *[10] * 4], ["a (lower)", *[8] * 4], ["a (upper)", *[12] * 4]]


def test_official_tables_say_on_every_sheet_that_they_are_exact():
    table = stored(["city", "n"], [["a", None], ["b", 7]], hidden=[[False, True], [False, False]])
    found, _ = sheets(table, official=True)
    assert found["Table 1"][3:5] == [["a", "× "], ["b", 7]]
    assert all("not protected by differential privacy" in str(found[name]) for name in ("Cover", "Table 1"))


@pytest.mark.parametrize("text", ["=1+1", "<r>&P</r>", "https://example.org", "007"])
def test_peoples_text_stays_text(text):
    found, content = sheets(stored([text, "n"], [[text, 1]], title=text), title=text)
    assert [text] * 4 == [
        found["Cover"][0][0],
        found["Contents"][2][1],
        *(found["Table 1"][at][0] for at in (2, 3)),
    ]
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())


def test_a_table_with_no_rows_or_no_figures_is_written():
    found, _ = sheets(stored(["city", "n"], [], across=["city"]), stored(["city"], [["a"]], 0))
    assert (found["Table 1"][2], found["Table 2"][3]) == (["city", "n"], ["a"])
