"""How many inputs a steward's usual tasks take, from their home page. Every click and filled field counts."""

import re

import polars as pl
import pytest
from django.utils import timezone

from release.operations.demo.records import Generator
from release.tables.reading import read_sheet
from release.tables.writing import to_xlsx
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.exact.schools import public_list, schools, wider
from tests.world import run_jobs


def home(steward):
    steward.page.goto("/")
    steward.inputs = 0


def has_no_jargon(visitor):
    text = visitor.page.locator("main").inner_text()
    return not any(word in text for word in ("ε", "δ", "差分隐私", "保护单位"))


def send(steward, button):
    """The page that follows polls until the job is done."""
    with steward.page.expect_navigation():
        steward.press(button)
    run_jobs()


def upload(steward, answer, file):
    home(steward)
    steward.follow("上传数据集")
    steward.reach(steward.page.get_by_role("radio", name=answer)).check()
    steward.fill({"数据文件": file})
    assert has_no_jargon(steward)
    send(steward, "上传并预览")


@pytest.mark.parametrize(
    "name", ["示例高校名单.csv", "moe_universities_2025.xls"], ids=["generated", "ministry"]
)
def test_a_public_list_takes_ten_and_its_next_file_two(world, visit, tmp_path, request, name):
    if name.endswith(".xls"):
        file = request.getfixturevalue("shared") / "data/official-files" / name
    else:
        (file := tmp_path / name).write_text(schools(), encoding="gb18030")
    steward, rows = visit(world.steward), read_sheet(file.read_bytes()).frame
    upload(steward, "已经公开", file)
    steward.fill({"公开出处": "教育部网站，2025 年 6 月"})
    assert has_no_jargon(steward)
    assert "下限" not in steward.page.locator("main").inner_text()
    send(steward, "提交审批")
    steward.sees("两名审批员同意后")
    assert has_no_jargon(steward)
    assert steward.inputs <= 10
    steward.look()

    for approver in map(visit, two_approvers(world)):
        approver.follow("审批")
        approver.page.get_by_role("row").filter(has_text=file.stem).get_by_role("link").first.click()
        approver.sees(rows["学校名称"][0])
        send(approver, "批准")
    reader = visit(world.person())
    reader.follow("数据目录")
    reader.follow(file.stem)
    reader.follow("浏览和下载")
    reader.sees(f"{rows.height:,}")

    newcomer = rows.head(1).with_columns(
        学校名称=pl.lit("新建学院"), 学校标识码=pl.lit("4199999999"), 所在地=pl.lit("新市")
    )
    (later := tmp_path / "下月.xlsx").write_bytes(to_xlsx(rows.vstack(newcomer)))
    home(steward)
    steward.fill({"此名单的新文件": later})
    send(steward, "更新名单")
    steward.sees("v2 已原样")
    assert steward.inputs == 2
    reader.page.reload()
    reader.sees(f"{rows.height + 1:,}")
    reader.look()


def test_a_table_of_people_takes_twenty_to_a_requested_bulletin(world, visit, tmp_path):
    steward, file = visit(world.steward), tmp_path / "评审专家.xlsx"
    file.write_bytes(to_xlsx(Generator(timezone.localdate()).experts(8000).rows))
    upload(steward, "涉及个人", file)
    steward.sees("贵阳市")
    assert has_no_jargon(steward)
    steward.press("继续")
    for column, label, typed in (
        ("领域", "类别，", "先进制造，电子信息，现代农业，其他"),
        ("单位类型", "类别，", "高等院校，科研院所，企业，其他"),
        ("论文数", "下限", "0"),
        ("论文数", "上限", "100"),
    ):
        steward.reach(steward.page.get_by_role("group", name=column).get_by_label(label)).press_sequentially(
            typed
        )
    steward.fill({"大致行数": "8000"})
    assert has_no_jargon(steward)
    send(steward, "完成并预览")
    steward.press("确认导入")
    steward.sees("数据集已就绪")
    assert has_no_jargon(steward)
    steward.follow("申请发布")
    steward.sees("统计数字")
    assert has_no_jargon(steward)
    steward.follow("编制统计公报")
    assert has_no_jargon(steward)
    steward.press("继续")
    steward.fill({"用途": "年度报告"})
    assert has_no_jargon(steward)
    steward.press("提交申请")
    steward.sees("尚未")
    steward.look()
    assert has_no_jargon(steward)
    assert steward.inputs <= 20
    # Under the default budget, Laplace noise would take 38%.
    assert float(re.search(r"剩余预算的 ([\d.]+)%", steward.page.inner_text("main"))[1]) < 5


def test_a_list_gains_a_column_from_a_file_that_two_approvers_pass(world, visit, tmp_path):
    public_list(world)
    (file := tmp_path / "下月.csv").write_text(wider().replace("民办", "联系 li@example.cn"))
    steward = visit(world.steward)
    steward.fill({"此名单的新文件": file})
    send(steward, "更新名单")
    steward.sees("1 处电子邮箱")
    steward.fill({"建校年份": True, "公开出处": "教育部网站，2025 年 7 月"})
    send(steward, "提交审批")
    steward.sees("“建校年份”是新添加的列")
    assert has_no_jargon(steward)
    for approver in map(visit, two_approvers(world)):
        approver.follow("审批")
        approver.page.get_by_role("row").filter(has_text="新文件审批").get_by_role("link").first.click()
        approver.sees("li@example.cn")
        send(approver, "批准")
    approver.follow("浏览和下载")
    approver.sees("1950")
