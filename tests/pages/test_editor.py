from release.data.datasets.models import Dataset
from release.data.drafts.models import Draft
from tests.release.data.drafts.test_editor import ROWS
from tests.world import run_jobs


def test_a_steward_loses_nothing_typed_sees_a_forecast_and_is_asked_before_discarding(world, visit):
    draft = world.draft(ROWS, approximate_rows=None)
    steward = visit(world.steward, f"/drafts/{draft.id}")
    page = steward.page

    def of(column, label):
        return steward.reach(page.get_by_role("group", name=column).get_by_label(label))

    of("经费", "显示名称").press_sequentially("资助金额（万元）")
    steward.enter()
    of("性别", "类别，").press("Control+End")
    page.keyboard.type("\n未知")
    of("领域", "从数据中").check()
    steward.sees("约 102 人")
    steward.fill({"大致行数": "600", "隐私开销 ε": "0.01"})
    steward.sees("很可能一无所获")
    steward.fill({"已在何处公开": "年度报告"})
    steward.enter()
    assert (steward.asked, steward.field("已在何处公开").input_value()) == ([], "年度报告")
    assert (of("领域", "从数据中").is_checked(), steward.field("隐私开销 ε").input_value()) == (True, "0.01")

    of("资助金额", "从数据中").check()
    with page.expect_navigation():
        steward.press("声明已公开")
    run_jobs()
    page.reload()
    with page.expect_navigation():
        steward.press("完成并预览")
    run_jobs()
    assert Dataset.objects.get().schema.field("性别").categories == ("男", "女", "未知")

    page.goto(f"/drafts/{draft.id}")
    with page.expect_navigation():
        steward.press("放弃")
    assert (len(steward.asked), Draft.objects.get().state, Dataset.objects.count()) == (2, "discarded", 0)


def test_a_steward_declares_decimal_places_and_an_order(world, visit):
    rows = "已拨经费,总经费\n" + "".join(f"{n}.25,{n}.5\n" for n in range(40))
    steward = visit(world.steward, f"/drafts/{world.draft(rows).id}/values")

    def of(column, label):
        return steward.reach(steward.page.get_by_role("group", name=column).get_by_label(label))

    for column, other in (("已拨经费", "总经费"), ("总经费", "已拨经费")):
        for label, value in (("下限", "0"), ("上限", "500"), ("小数位数", "2")):
            of(column, label).fill(value)
        of(column, "不小于").select_option(label=other)
    steward.press("完成并预览")
    steward.sees("又回到它自己")
    of("已拨经费", "不小于").select_option("")
    with steward.page.expect_navigation():
        steward.press("完成并预览")
    run_jobs()
    fields = Dataset.objects.get().schema.fields
    assert [(each.decimals, each.not_below) for each in fields] == [(2, ""), (2, "已拨经费")]


def test_in_a_wide_table_the_other_column_is_typed_from_one_list(world, visit):
    names = [f"经费{n}" for n in range(22)]
    draft = world.draft(",".join(names) + "\n" + "".join(",".join([f"{n}.5"] * 22) + "\n" for n in range(40)))
    steward = visit(world.steward, f"/drafts/{draft.id}/values")
    box = steward.reach(steward.page.get_by_role("group", name="经费0").get_by_label("不小于"))
    assert box.evaluate("box => [...box.list.options].map(option => option.value)") == names
    box.fill("经费21")
    steward.press("保存")
    assert Draft.objects.get().columns[0].not_below == "经费21"
