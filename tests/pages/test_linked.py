"""Asking for linked tables, reviewing them and taking them away, in Chinese."""

import io

from python_calamine import CalamineWorkbook

from release.exits.publications import actions
from release.exits.publications.models import Publication
from tests.release.exits.linked.office import load
from tests.release.privacy.linked.packages import hurry
from tests.world import run_jobs


def test_people_leave_with_their_grants(world, visit, monkeypatch):
    hurry(monkeypatch)
    load(world, 400)
    steward = visit(world.steward, "/datasets/grants/release")
    steward.follow("申请关联表")
    steward.fill({"用途": "人才项目研究", "Papers": False, "年龄": False})
    steward.press("查看所需预算和质量")
    steward.sees("真实键值")
    steward.sees("集中在少数行")
    steward.press("提高精度")
    steward.look()
    steward.press("提交申请")
    publication = Publication.objects.get()
    assert publication.options["columns"] == {"people": ["所", "rank"], "grants": ["field", "amount"]}

    actions.send_back(actor=world.approver, publication=publication, reason="请加上年龄")
    steward.page.reload()
    steward.follow("修改申请")
    assert not steward.field("Papers").is_checked()
    steward.fill({"年龄": True})
    steward.press("查看所需预算和质量")
    steward.press("提交申请")

    approver = visit(world.approver, f"/publications/{publication.id}")
    approver.press("批准并扣减 ε 2")
    run_jobs()
    approver.page.reload()
    approver.sees("每条主记录下的行数")
    approver.look()
    approver.page.get_by_text("关联后的表及攻击测试").click()
    approver.look()
    approver.press("发布")

    steward = visit(world.steward, f"/publications/{publication.id}")
    steward.look()
    book = CalamineWorkbook.from_filelike(io.BytesIO(steward.download("XLSX（每表一个工作表）")))
    assert book.sheet_names == ["People", "Grants", "Institutes", "隐私标签"]
    assert "经费（万元）" in steward.download("CSV Grants").decode()
    steward.follow("筛选数据行 People")
    steward.follow("Grants")
    steward.fill({"经费（万元）（不低于）": "1"})
    steward.press("显示")
    steward.sees("B0")
    steward.look()
