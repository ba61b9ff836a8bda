"""Compiling, approving and reading both kinds of bulletin, in Chinese."""

import io
import os
from pathlib import Path

from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from release.exits.publications.models import Publication
from release.ledger.models import Charge
from release.privacy.bulletins import proposals
from tests.journeys.test_guides import figure
from tests.release.exits.bulletins import awards
from tests.world import run_jobs

SEND, SAVE = "提交申请", "保存此表"


def workbook(visitor, name):
    content = visitor.download("工作簿（XLSX）")
    if folder := os.environ.get("SCREENSHOTS"):
        Path(folder, f"{name}.xlsx").write_bytes(content)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in sheets}


def requoted(visitor, values):
    with visitor.page.expect_response(lambda answer: "hx-request" in answer.request.headers):
        visitor.fill(values)
        visitor.page.keyboard.press("Tab")
    expect(visitor.page.locator(".htmx-request, .htmx-settling")).to_have_count(0)


def test_a_yearly_bulletin_is_shaped_approved_read_and_run_again(world, visit, monkeypatch):
    monkeypatch.setattr(proposals, "TABLES", 6)
    awards.load(world, 12_000)
    steward = visit(world.steward, "/datasets/awards")
    steward.follow("编制统计公报")
    steward.press("继续")
    lines = steward.page.locator("table.draft tbody tr")
    expect(lines).to_have_count(6)
    requoted(steward, {"报告年度": "2023"})
    accuracy = lines.nth(3).locator("td").nth(2)
    before = accuracy.inner_text()
    requoted(steward, {"表4的权重": "最重要"})
    expect(accuracy).not_to_have_text(before, use_inner_text=True)

    steward.page.evaluate("scrollTo(0, 0)")
    figure(steward, "bulletin", "预计精度")
    steward.look()
    lines.nth(3).get_by_role("button", name="修改").click()
    steward.page.get_by_text("合并“市州”的类别").click()
    steward.fill({"毕节": True, "铜仁": True, "其他表中的这些列也照此分段或合并": True})
    steward.press(SAVE)
    steward.sees("请填写合并后的名称")
    steward.fill({"第 1 组合并后的名称": "其他市州"})
    steward.enter()
    expect(steward.field("表4的权重")).to_have_value("16.0")
    steward.press(SEND)
    expect(steward.page.locator(".field.wrong")).to_contain_text("用途")
    steward.fill({"用途": "年度统计发布"})
    steward.press(SEND)
    steward.sees("尚未")
    assert not Charge.objects.exists()

    approver = visit(world.approver, f"/publications/{Publication.objects.get().id}")
    approver.sees("预计精度")
    approver.press("批准并扣减 ε 1")
    approver.sees("计算中")
    run_jobs()
    approver.sees("各表与真实值的对比")
    approver.press("发布")
    approver.sees("在线阅读")

    steward.follow("统计公报")
    steward.follow("2023年科技统计公报")
    cities = ["合计", "贵阳", "遵义", "安顺", "其他市州"]
    for number in (3, 4):
        expect(steward.page.locator(f"#table-{number} tbody th")).to_have_text(cities)
    steward.sees("按市州分的数量（2023年）")
    steward.sees("“其他市州”包括毕节、铜仁")
    expect(steward.page.locator("#table-1 svg polyline")).to_be_visible()
    interval = steward.page.locator("#table-3 td small").first
    expect(interval).to_be_visible()
    steward.look()
    steward.fill({"在数字下方显示 95% 置信区间": False})
    expect(interval).to_be_hidden()
    total = workbook(steward, "private")["表3"][4]
    assert total[0] == "合计"
    assert f"{total[1]:,.0f}" == steward.page.locator("#table-3 td span").first.inner_text()
    assert Charge.objects.count() == 1

    steward.press("申请 2024 年公报")
    expect(steward.page.locator("h1")).to_have_text("2024年科技统计公报")
    steward.sees("待审批")


def test_official_tables_are_picked_or_written_and_say_that_they_are_exact(world, visit):
    awards.load(world, 300)
    steward = visit(world.steward, "/bulletins")
    steward.follow("Awards")
    for choice in ("空白公报", "官方统计表"):
        steward.page.get_by_label(choice).check()
    steward.press("继续")
    steward.press("添加统计表")
    steward.fill({"统计指标": "经费（万元）：求和", "按哪一列限定报告年度": "不限定，统计历年全部数据"})
    steward.fill({"行分组": "市州", "第二层行分组": "年龄", "列分组": "领域"})
    steward.page.get_by_text("将“年龄”分段").click()
    steward.fill({"年龄的分段点": "40，50"})
    steward.press(SAVE)
    steward.press("用 SQL 添加")
    sql = 'SELECT year AS 年度, COUNT(*) AS "项目数（项）" FROM awards GROUP BY ROLLUP (yaer)'
    steward.fill({"表名": "历年项目数", "SQL": sql})
    steward.press(SAVE)
    expect(steward.page.locator(".field.wrong")).to_contain_text("yaer")
    steward.fill({"SQL": sql.replace("yaer", "year")})
    steward.press(SAVE)
    steward.fill({"用途": "年度统计发布"})
    steward.press(SEND)
    steward.sees("尚未")

    address = f"/publications/{Publication.objects.get().id}"
    for approver in (world.approver, world.staff("second", "approver")):
        deciding = visit(approver, address)
        deciding.press("批准")
    deciding.sees("计算中")
    run_jobs()
    deciding.sees("核查通过")
    deciding.page.get_by_text("推算范围最窄的敏感单元格").first.click()
    deciding.press("发布")
    deciding.sees("在线阅读")

    steward.page.reload()
    steward.sees("未采用差分隐私保护")
    steward.sees("本表为历年累计")
    expect(steward.page.locator("#table-1 tbody")).to_contain_text("×")
    expect(steward.page.locator("#table-2 tbody tr").first).to_have_text("合计 300")
    sheets = workbook(steward, "official")
    assert sheets["表2"][3] == ["合计", 300]
    assert "未采用差分隐私保护" in str(sheets["封面"])
    assert not Charge.objects.exists()
