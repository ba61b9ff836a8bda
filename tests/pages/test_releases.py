from decimal import Decimal
from unittest.mock import patch

from release.data.datasets.models import Dataset
from release.exits.publications.models import Ground, Publication
from release.privacy.evidence import minimum_size
from release.privacy.registry import METHODS
from tests.release.exits.publications.test_titles import ROWS, SCHEMA
from tests.world import fresh, run_jobs


def test_a_model_is_requested_reviewed_and_downloaded_by_titles(world, visit):
    world.dataset(rows=ROWS, schema=SCHEMA)
    steward = visit(world.steward, "/datasets/people/release")
    steward.follow("使用此方法 逻辑回归模型")
    steward.fill({"用途": "规划研究", "预测目标": "领域"})
    steward.press("查看所需预算和质量")
    steward.press("提交申请")
    steward.sees("尚未")
    publication = Publication.objects.get()
    world.approve(publication, world.approver)
    run_jobs()

    approver = visit(world.approver, f"/publications/{publication.id}")
    approver.sees("“领域”")
    approver.agrees = False
    approver.press("驳回")
    assert (len(approver.asked), fresh(publication).state) == (1, "review")
    approver.press("发布")
    assert approver.download("CSV").decode("utf-8-sig").startswith("预测类别,列名,数值,系数")


def test_a_reason_typed_while_the_page_polls_is_kept(world, visit):
    publication = world.publication(world.dataset(), until="computing")
    steward = visit(world.steward, f"/publications/{publication.id}")
    steward.page.locator("#withdraw summary").click()
    steward.fill({"理由": "申请有误"})
    for _ in range(2):
        with steward.page.expect_response(f"**/publications/{publication.id}"):
            pass
    steward.press("撤回")
    steward.sees("已撤回")
    assert (fresh(publication).reason, len(steward.asked)) == ("申请有误", 1)


def test_a_class_of_too_few_people_is_settled_with_no_report(world, visit):
    world.dataset(rows=ROWS, schema=SCHEMA | {"privacy": SCHEMA["privacy"] | {"approximateRows": 600}})
    options = {"where": "zzage>=79"}
    publication = world.publication(Dataset.objects.get(), options=options, epsilon="0.1", until="submitted")
    approver = visit(world.approver, f"/publications/{publication.id}")
    approver.sees("600")
    approver.press("批准并扣减 ε 0.1")
    approver.sees("计算中")
    with patch.object(minimum_size, "_DOUBT", 8):  # So that noise cannot lift it.
        run_jobs()
    approver.page.get_by_text("已驳回").first.wait_for()
    assert fresh(publication).ground == Ground.TOO_FEW


def test_a_stale_rejection_does_nothing_and_a_fresh_one_takes_a_fixed_reason(world, visit):
    publication = world.publication(world.dataset(), until="submitted")
    approver = visit(world.approver, f"/publications/{publication.id}")
    approver.page.locator("main [name=reason]").press_sequentially("请减少列数")
    world.approve(publication, world.staff("second", "approver"))
    run_jobs()
    approver.press("驳回")
    approver.sees("请减少列数")
    assert fresh(publication).state == "review"
    approver.page.locator("main [name=reason]").select_option("quality")
    approver.press("驳回")
    approver.sees("已驳回")
    assert fresh(publication).ground == Ground.QUALITY


def test_a_standing_publication_says_why_it_stopped(world, visit):
    series = world.series(world.dataset(epsilon="1.5"))
    visit(world.steward, f"/series/{series.id}").sees("预算")
    assert series.state == "stopped"


def test_every_method_is_reached_from_a_goal_and_its_accuracy_is_set_without_epsilon(world, visit):
    world.dataset(rows=ROWS, schema=SCHEMA)
    steward = visit(world.steward, "/datasets/people/release")
    assert steward.page.locator("main details a.button").count() == len(METHODS)
    steward.follow("申请合成数据表")
    steward.fill({"用途": "规划研究"})
    steward.press("查看所需预算和质量")
    steward.sees("剩余预算的 20%")
    steward.press("节省预算")
    steward.sees("剩余预算的 10%")
    steward.press("提交申请")
    steward.sees("尚未")
    assert Publication.objects.get().epsilon == Decimal("0.5")
