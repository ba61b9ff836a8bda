from release.publications.models import Publication
from tests.release.publications.test_titles import ROWS, SCHEMA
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
