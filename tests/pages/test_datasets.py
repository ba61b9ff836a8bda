from tests.release.catalog import test_holds as holds
from tests.release.catalog.people import BY_ROW, add_version, projects
from tests.world import fresh


def test_a_steward_finds_a_held_version_and_accepts_it(world, visit):
    dataset = world.dataset(rows=holds.grants(), schema=holds.SCHEMA)
    add_version(world, dataset, holds.LATER)
    steward = visit(world.steward)
    steward.sees("暂缓启用")
    steward.page.goto("/datasets/people")
    steward.follow("查看原因")
    steward.sees("“年度”")
    steward.press("仍然接受")
    steward.sees("v2")
    assert fresh(dataset).current.number == 2


def test_an_approver_sees_an_overlap_and_keeps_the_budgets_apart(world, visit):
    world.dataset("experts", rows=projects(range(100, 200)), schema=BY_ROW, population="专家")
    dataset = world.dataset(rows=projects(range(150, 250)), schema=BY_ROW, population="特派员")
    approver = visit(world.approver, "/datasets/people")
    approver.follow("涉及的主体群体")
    approver.sees("有 50 个主体同时属于“专家”")
    approver.fill({"主体群体": "专家", "理由": "另有法定依据"})
    approver.press("分开计算预算")
    approver.sees("决定两份预算分开计算：另有法定依据")
    assert fresh(dataset).population.slug == "特派员"
