"""A linked dataset from the editor, and the budget that it shares, up to an allowance past the ceiling."""

from playwright.sync_api import expect

from release.data.datasets.models import Dataset
from release.operations.demo.records import resident_id
from tests.world import run_jobs

PEOPLE = [resident_id(serial, 1980) for serial in range(300)]
SCHEMA = {
    "fields": [
        {"name": "身份证号", "role": "identifier", "identifierFormat": "resident_id"},
        {"name": "性别", "constraints": {"enum": ["男", "女"]}},
    ],
    "privacy": {"unit": "身份证号"},
}


def experts(world):
    rows = "身份证号,性别\n" + "".join(f"{id},{'男女'[n % 2]}\n" for n, id in enumerate(PEOPLE))
    return world.dataset("experts", rows=rows, schema=SCHEMA, epsilon="10", delta="1e-6", accounting="renyi")


def test_a_steward_links_a_spreadsheet_to_the_people_that_it_is_about(world, visit, tmp_path):
    parent, file = experts(world), tmp_path / "项目.csv"
    file.write_text(
        "项目编号,负责人,经费\n" + "".join(f"XM{n},{PEOPLE[n % 200]},{10 + n % 70}\n" for n in range(500))
    )
    steward = visit(world.steward, "/datasets")
    steward.follow("上传数据集")
    steward.fill({"名称": "项目", "简称": "projects", "大致行数": "500", "数据文件": file})
    with steward.page.expect_navigation():
        steward.press("上传并预览")
    run_jobs()
    steward.page.reload()

    def of(column, label):
        return steward.reach(steward.page.get_by_role("group", name=column).get_by_label(label))

    of("项目编号", "属于主键").check()
    of("负责人", "引用的数据集").select_option(label="Experts · 身份证号")
    steward.press("继续")
    of("经费", "下限").press_sequentially("0")
    of("经费", "上限").press_sequentially("100")
    with steward.page.expect_navigation():
        steward.press("完成并预览")
    run_jobs()
    steward.page.reload()
    with steward.page.expect_navigation():
        steward.press("确认导入")
    run_jobs()
    steward.page.goto("/datasets/projects")
    steward.sees("继承保护单位")
    dataset = Dataset.objects.get(slug="projects")
    assert (dataset.population, dataset.schema.unit) == (parent.population, "负责人")
    assert dataset.schema.max_rows > 1


def test_an_allowance_takes_two_approvers_and_shows_on_labels_and_to_the_people(world, visit):
    dataset, second = experts(world), world.staff("second", "approver")
    steward = visit(world.steward, "/datasets/experts/budget")
    steward.follow("申请特批额度")
    steward.fill({"特批额度 ε": "3", "理由": "年度公报"})
    steward.press("提交申请")
    steward.sees("特批额度至多为 ε 2。")
    steward.fill({"特批额度 ε": "2"})
    steward.press("提交申请")
    steward.sees("等待两名审批员")
    for user, turn in ((world.approver, "第一人"), (second, "第二人")):
        approver = visit(user, "/approvals")
        approver.follow(f"批准年度特批额度（{turn}）")
        approver.sees("ε 10 → 12")
        with approver.page.expect_navigation():
            approver.press("批准")
    steward.page.reload()
    steward.sees("下一次须等到明年")

    publication = world.publication(dataset)
    steward.look()
    steward.page.goto(f"/publications/{publication.id}")
    steward.sees("限额中含年度特批额度 ε 2")
    person = visit(world.person(id_number=PEOPLE[0]), "/subjects")
    row = person.page.get_by_role("row").filter(has_text="Experts").last
    expect(row.get_by_role("cell")).to_have_text(["Experts", "1", "12", "2"])
