"""Asking in Chinese, of a dataset whose columns have titles."""

import io

import polars as pl
import pytest
from playwright.sync_api import expect

from gateway.web.forms import PAGE_SIZE
from release.data.datasets import sizes
from release.ledger.models import Charge
from release.tables.reading import read_sheet
from tests.release.exits.exact.lists import declare

SCHEMA = {
    "fields": [
        {
            "name": "city",
            "title": "市州",
            "constraints": {"enum": ["贵阳", "遵义", "安顺"], "required": True},
        },
        {
            "name": "funds",
            "title": "经费（万元）",
            "type": "number",
            "constraints": {"minimum": 0, "maximum": 100},
        },
    ]
}
SQL = "或填写 SQL，代替以上选项"
QUOTE, ASK = "查看开销与精度", "获取查询结果"


@pytest.fixture
def dataset(world):
    return world.dataset(
        "awards", rows="city,funds\n" + "贵阳,20\n安顺,90\n" * 200, schema=SCHEMA, epsilon="9"
    )


def downloaded(content):
    return pl.read_csv(io.BytesIO(content))


def test_sql_or_the_choices_but_never_one_over_the_other(world, dataset, visit):
    visitor = visit(world.steward, "/datasets/awards/ask")
    visitor.page.get_by_text("只选部分行").click()
    visitor.fill(
        {
            "市州": "贵阳",
            SQL: "SELECT 市州，AVG（经费（万元）） FROM data WHERE 市州 IN （‘贵阳’，‘遵义’） GROUP BY 1",
        }
    )
    visitor.press(QUOTE)
    visitor.sees("请清空 SQL，或将以下各项恢复原状：市州。")
    expect(visitor.field("市州")).to_have_values(["贵阳"])
    assert not Charge.objects.exists()

    visitor.field("市州").select_option([])
    visitor.fill({"隐私开销 ε": "2"})
    visitor.enter()
    visitor.press(ASK)
    lines = visitor.page.locator("table.answers tr")
    expect(lines).to_contain_text(["市州", "贵阳", "遵义"])
    expect(lines).to_have_count(3)
    # One time in thousands, noise alone passes for rows.
    if "~" not in lines.last.inner_text():
        expect(lines.last).to_contain_text("人数太少")
        expect(lines.last.locator("svg")).to_have_count(0)
    table = downloaded(visitor.download("CSV"))
    assert table.columns[:4] == ["市州", "数值", "置信下限", "置信上限"]
    assert table["数值"][0] == pytest.approx(20, abs=5)


def test_every_earlier_answer_can_be_reached(world, dataset, visit):
    api = world.api(world.steward)
    api.post("/api/v1/datasets/awards/queries", {"statistic": "sum", "column": "funds", "epsilon": "1"})
    for _ in range(PAGE_SIZE):
        api.post("/api/v1/datasets/awards/queries", {"statistic": "count", "epsilon": "1"})
    visitor = visit(world.steward, "/datasets/awards/ask")
    visitor.follow("下一页")
    visitor.page.get_by_role("link", name="经费（万元）").click()
    visitor.sees("95% 置信区间")


def test_turning_the_historys_page_keeps_the_sql_that_is_typed(world, dataset, visit):
    api = world.api(world.steward)
    for name in ("最早", *["其后"] * PAGE_SIZE):
        api.post("/api/v1/sql", {"sql": f"SELECT COUNT(*) AS {name} FROM awards", "epsilon": "1"})
    visitor = visit(world.steward, "/sql")
    visitor.fill({"SQL": "WHERE 市州 ="})
    visitor.page.get_by_text("3 个取值").click()
    visitor.press("遵义")
    visitor.follow("下一页")
    visitor.sees("最早")
    expect(visitor.field("SQL")).to_have_value("WHERE 市州 = '遵义'")
    visitor.page.get_by_role("link", name="最早").click()
    visitor.sees("95% 置信区间")


def test_a_steward_is_asked_for_the_size_of_a_large_dataset(world, dataset, visit, monkeypatch):
    monkeypatch.setattr(sizes, "LEAST_ROWS", 100)
    visitor = visit(world.steward, "/datasets/awards")
    visitor.follow("更新大致行数")
    visitor.fill({"大致行数": "400"})
    visitor.enter()
    visitor.sees("预算使用明细")
    expect(visitor.page.get_by_text("查询时限")).to_have_count(0)


def test_exact_rows_and_answers_go_by_titles(world, dataset, visit):
    declare(world, dataset, ["city", "funds"])
    visitor = visit(world.steward, "/datasets/awards/exact")
    expect(visitor.page.locator("main th")).to_have_text(["市州", "经费（万元）"])
    with visitor.page.expect_download() as started:
        visitor.press("XLSX")
    assert "EXACT" not in started.value.suggested_filename
    assert read_sheet(started.value.path().read_bytes(), header_row=1).frame.width == 2

    visitor.page.goto("/datasets/awards/exact/ask")
    visitor.fill({SQL: "SELECT 市州，COUNT（*） FROM data WHERE 市州 ≠ ‘遵义’ GROUP BY 市州"})
    visitor.press(ASK)
    with visitor.page.expect_download() as started:
        visitor.press("CSV")
    table = downloaded(started.value.path().read_bytes())
    assert table.to_dict(as_series=False) == {"市州": ["贵阳", "安顺"], "精确值": [200, 200]}
