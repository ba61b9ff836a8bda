from accounts.approvals.models import Approval
from release.data.datasets.models import Dataset
from release.operations.demo.records import credit_code
from tests.release.data.datasets import test_holds as holds
from tests.release.data.datasets.people import BY_ROW, add_version, projects
from tests.world import fresh, run_jobs


def send(visitor, button):
    with visitor.page.expect_navigation():
        visitor.press(button)
    run_jobs()
    visitor.page.reload()


def upload_version(steward, path, rows):
    path.write_text(rows)
    steward.follow("上传新版本")
    steward.fill({"数据文件": path})
    send(steward, "上传并预览")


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


def test_a_steward_is_asked_before_discarding_a_held_version(world, visit, tmp_path):
    dataset = world.dataset(rows=holds.grants(), schema=holds.SCHEMA)
    steward = visit(world.steward, "/datasets/people")
    upload_version(steward, tmp_path / "2026.csv", holds.grants("2026,航天,省级,900", rows=10))
    for reason in ("“年度”", "“领域”", "“金额”", "行数减少过半"):
        steward.sees(reason)
    send(steward, "放弃")
    assert (len(steward.asked), dataset.versions.first().state) == (1, "discarded")


def test_a_file_with_no_header_goes_through_the_editor_and_gets_a_new_version(world, visit, tmp_path):
    rows = "".join(f"{credit_code(n)},{n}.5\n" for n in range(1, 9))
    steward = visit(world.steward, f"/drafts/{world.draft(rows).id}")
    steward.reach(steward.page.get_by_label("显示名称").last).fill("经费")
    steward.enter()
    steward.fill({"下限": "0", "上限": "100"})
    send(steward, "完成并预览")
    send(steward, "确认导入")
    upload_version(steward, tmp_path / "more.csv", f"{rows}{credit_code(9)},9.5\n")
    send(steward, "确认导入")
    current = Dataset.objects.get().current
    assert (current.number, current.report["rows"]) == (2, 9)


def test_a_steward_reads_which_rows_repeat_and_removes_the_empty_dataset(world, visit):
    dataset = world.dataset(rows=projects(range(100, 110), of_one=3), schema=BY_ROW)
    steward = visit(world.steward, f"/datasets/imports/{dataset.versions.get().id}")
    steward.sees("12, 13, 14")
    steward.follow("‹ People")
    send(steward, "删除此数据集")
    assert (len(steward.asked), Dataset.objects.count()) == (1, 0)


def test_a_public_size_doubles_a_price_and_the_refusal_leads_to_a_raise(world, visit):
    world.dataset(rows=holds.grants(), schema=holds.SCHEMA, epsilon="3", population="项目")
    steward = visit(world.steward, "/datasets/people")
    steward.follow("声明大致行数")
    steward.fill({"大致行数": "100", "官方公布的行数": "100"})
    steward.enter()
    steward.follow("统计查询")
    steward.fill({"隐私开销 ε": "2"})
    steward.press("查看开销与精度")
    for said in ("ε 4", "“项目”", "两倍"):
        steward.sees(said)
    steward.follow("‹ People")
    steward.follow("预算使用明细")
    steward.page.get_by_text("追加预算", exact=True).click()
    steward.fill({"隐私预算 ε": "5", "理由": "年度报告需要"})
    send(steward, "提交申请")
    approver = visit(
        world.approver, page := f"/approvals/{Approval.objects.get(kind_name='budget_raise').id}"
    )
    send(approver, "批准")
    approver.page.goto(page)
    approver.sees("ε 3 → 5")
    assert Dataset.objects.get().budget.epsilon == 5
