from tests.release.data.sources.business import on_server
from tests.release.exits.deliveries.platform import Platform
from tests.release.exits.exact.schools import public_list
from tests.world import run_jobs


def test_a_public_list_is_delivered_and_withdrawn(world, visit):
    public_list(world)
    with on_server("postgresql") as database:
        platform, steward = Platform(world, database), visit(world.steward, "/datasets/schools")
        steward.follow("报送到前置库")
        steward.fill({"前置表": "cd_batches", "接收方": "省数据共享交换平台", "用途": "高校名单共享"})
        steward.enter()
        steward.sees("重复")
        steward.fill({"前置表": "shared", "“学校名称”在前置表中的列名": "xxmc"})
        steward.enter()
        steward.sees("学校名称 → xxmc")

        approver = visit(world.approver, "/approvals")
        approver.page.get_by_role("link").filter(has_text="报送").last.click()
        approver.sees("无须授权")
        with approver.page.expect_navigation():
            approver.press("批准")
        run_jobs()
        steward.page.reload()
        steward.sees("已送达")
        assert len(platform.rows()) == len(database.run("SELECT DISTINCT xxmc FROM shared")) == 40

        with steward.page.expect_navigation():
            steward.press("结束报送")
        run_jobs()
        steward.sees("已终止")
        assert platform.rows() == []
