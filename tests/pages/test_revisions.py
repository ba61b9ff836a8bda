from accounts.approvals.models import Approval
from tests.pages.test_datasets import send
from tests.release.data.datasets.changes import COLUMNS, FIRST, GRANTS, grant, stored, text
from tests.world import run_jobs


def test_a_held_file_leads_to_the_editor_and_is_imported_once_an_approver_agrees(world, visit, tmp_path):
    dataset = world.dataset(rows=text(FIRST), schema=GRANTS)
    new = (*grant(7, year=2026, field="航空航天"), "是")
    (path := tmp_path / "2026.csv").write_text(text([new], [*COLUMNS, "是否结题"]))
    steward = visit(world.steward, "/datasets/people")
    steward.follow("上传新版本")
    steward.fill({"数据文件": path, "把其中的行追加到现有数据": True})
    send(steward, "上传并预览")
    steward.sees("新增行数")
    steward.follow("修订表结构")
    steward.sees("“领域”")
    assert "航空航天" not in steward.page.content()

    def part(name):
        return steward.page.get_by_role("group", name=name)

    part("年度").get_by_role("spinbutton", name="上限").fill("2026")
    part("年度").get_by_label("上限随日历更新").select_option(label="到当年为止")
    part("领域").get_by_label("公共代码表").select_option("high_tech_fields")
    part("金额").get_by_label("永久删除这一列").check()
    steward.fill({"文件中的列名": "是否结题"})
    steward.press("添加一列")
    steward.fill({"理由": "2026 年度申报指南"})
    steward.press("提请审批")
    steward.sees("请填写这一列的取值")
    part("是否结题").get_by_role("textbox").fill("是\n否")
    steward.look()
    steward.press("提请审批")
    steward.sees("已提请审批")

    approver = visit(world.approver, f"/approvals/{Approval.objects.get(kind_name='schema_revision').id}")
    for said in ("“领域”新增类别：电子信息", "新增列“是否结题”", "随日历", "“金额”将被永久删除"):
        approver.sees(said)
    approver.press("批准")
    run_jobs()
    kept = sorted([*((*row[:4], None) for row in FIRST), (*new[:4], "是")])
    assert stored(dataset, [*COLUMNS[:4], "是否结题"]) == kept
