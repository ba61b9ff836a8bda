"""The Chinese guides' steps, on the demo. `FIGURES=docs/guides/figures` draws their figures again."""

import json
import os
import re
from pathlib import Path

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from release.operations.demo.records import Generator, resident_id
from release.tables.writing import to_xlsx
from tests.catalogue import ROOT, translations
from tests.journeys.visitor import Visitor
from tests.processes.installation import installation
from tests.release.exits.exact.schools import schools


@pytest.fixture(scope="module")
def log_in(browser, tmp_path_factory):
    with installation(tmp_path_factory.mktemp("guides")) as shuzha, shuzha.serving("demo") as url:
        users = json.loads((shuzha.home / "demo.json").read_bytes())["users"]
        yield lambda role: Visitor(browser, url, "zh-CN").log_in(**users[role])


def figure(visitor, name, showing):
    visitor.sees(showing)
    if folder := os.environ.get("FIGURES"):
        visitor.page.screenshot(path=Path(folder, f"{name}.png"))


def test_the_guides_quote_the_portals_own_words():
    said = set(translations().values())
    quoted = {
        words for page in ROOT.glob("docs/guides/*.md") for words in re.findall("「(.+?)」", page.read_text())
    }
    assert len(quoted) > 50
    assert quoted - said == set()


def test_a_steward_imports_a_registry(log_in, tmp_path):
    steward, file = log_in("steward"), tmp_path / "特派员.csv"
    lines = (f"{n},示例{'甲乙丙'[n - 1]},{resident_id(900 + n, 1975)},2024年3月1日\n" for n in (1, 2, 3))
    file.write_text("示例名单\n序号,姓名,身份证号码,选派日期\n" + "".join(lines), encoding="gb18030")
    steward.follow("资质名录")
    steward.follow("导入表格")
    steward.fill({"数据文件": file})
    steward.press("上传并预览")
    figure(steward, "registry", "逐行明细")
    steward.press("确认变更")
    steward.sees("已生效")


def test_a_steward_sends_a_public_list(log_in, tmp_path):
    steward, file = log_in("steward"), tmp_path / "示例高校名单.csv"
    file.write_text(schools())
    steward.follow("上传数据集")
    steward.page.get_by_role("radio", name="已经公开").check()
    steward.fill({"数据文件": file})
    steward.press("上传并预览")
    steward.fill({"公开出处": "示例网站，2025 年 6 月"})
    figure(steward, "list", "学校标识码")
    steward.press("提交审批")
    steward.sees("两名审批员同意后")


def test_a_spreadsheet_becomes_a_release(log_in, tmp_path):
    steward, approver, file = log_in("steward"), log_in("approver"), tmp_path / "示例专家名单.xlsx"
    experts = Generator(timezone.localdate()).experts(8000).rows["身份证号", "姓名", "市州", "性别", "年龄"]
    file.write_bytes(to_xlsx(experts))
    steward.follow("数据目录")
    steward.follow("上传数据集")
    steward.page.get_by_role("radio", name="涉及个人").check()
    steward.fill({"数据文件": file})
    figure(steward, "question", "已经公开")
    steward.press("上传并预览")
    figure(steward, "columns", "贵阳市")
    steward.press("继续")
    steward.fill({"大致行数": "8000"})
    steward.press("完成并预览")
    steward.press("确认导入")

    steward.follow("申请发布")
    figure(steward, "advice", "系统建议")
    steward.follow("申请合成数据表")
    steward.fill({"用途": "人才规划"})
    steward.press("查看所需预算和质量")
    steward.press("提高精度")
    steward.press("提交申请")

    approver.follow("审批")
    figure(approver, "inbox", "发布审批")
    approver.page.get_by_role("row").filter(has_text="示例专家名单").get_by_role("link").first.click()
    figure(approver, "request", "预计质量")
    approver.page.get_by_role("button", name="批准").click()
    figure(approver, "evidence", "结果质量")
    approver.press("发布")
    approver.sees("数据包")

    file.write_bytes(to_xlsx(experts.head(3000)))
    steward.follow("数据目录")
    steward.follow("示例专家名单")
    steward.follow("上传新版本")
    steward.fill({"数据文件": file})
    steward.page.locator("main form button").first.click()
    figure(steward, "held", "仍然接受")
    steward.press("放弃")


def test_an_analyst_asks_in_sql(log_in):
    analyst = log_in("person")
    page, editor = analyst.page, analyst.field("SQL")
    analyst.follow("SQL 查询")
    page.locator("summary", has_text="科技计划项目").click()
    editor.press_sequentially("SELECT ")
    analyst.press("立项年度")
    page.keyboard.type("，")
    analyst.press("计划类别")
    page.keyboard.type("，MAX(")
    analyst.press("资助金额（万元）")
    page.keyboard.type(") AS 经费\nFROM")
    analyst.press("demo-projects")
    page.keyboard.type("\nGROUP BY 1, 2")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".field.wrong .errorlist")).to_contain_text("请改查分位数")

    editor.fill(editor.input_value().replace("MAX", "SUM"))
    analyst.fill({"隐私开销 ε": "0.001"})
    analyst.press("运行")
    analyst.sees("不值得消耗预算")
    analyst.look()
    analyst.fill({"隐私开销 ε": "1"})
    expect(page.locator("#quote")).to_have_count(0)
    analyst.enter()
    analyst.press("消耗 ε 1，获取结果")
    expect(page.locator("#result polyline")).to_have_count(4)
    assert analyst.download("CSV").decode("utf-8-sig").startswith("立项年度,计划类别,经费,")
    assert json.loads(analyst.download("JSON"))["epsilon"] == "1"

    editor.fill(
        "SELECT 计划类别, SUM(资助金额（万元）) AS 经费 FROM demo-projects GROUP BY 1 ORDER BY 2 DESC"
    )
    analyst.fill({"隐私开销 ε": "0"})
    analyst.enter()
    page.locator("#question").evaluate("form => form.scrollIntoView()")
    figure(analyst, "sql", "免费：已付过开销")
    expect(page.locator("#history li")).to_have_count(2)

    listed = page.locator("summary", has_text="依托单位名录")
    listed.click()
    page.locator("details", has=listed).get_by_role("link", name="示例").click()
    analyst.press("前几行数据")
    analyst.press("运行")
    analyst.sees("示例高等院校000")
    analyst.look()


def test_an_administrator_sees_a_partner_and_an_auditor_the_log(log_in):
    admin, auditor = log_in("admin"), log_in("auditor")
    admin.follow("对接系统")
    admin.page.locator("main tbody a").first.click()
    figure(admin, "partner", "接入凭据")
    admin.follow("申请核验授权")
    figure(admin, "application", "法律依据")
    admin.follow("账号")
    admin.follow("添加工作人员")
    figure(admin, "staff", "角色")
    auditor.follow("审计日志")
    figure(auditor, "log", "立即校验")
