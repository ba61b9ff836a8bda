from release.data.connections.models import Connection
from tests.release.data.sources.business import PASSWORD, dataset, on_server, stored
from tests.world import run_jobs


def test_from_a_new_connection_to_a_dataset_that_follows_it(world, visit):
    projects, admin = dataset(world), visit(world.admin, "/connections")
    with on_server("mysql") as business:
        business.projects()
        admin.follow("新建连接")
        place = {"主机": business.url.host, "端口": str(business.url.port), "传输加密": "不加密"}
        account = {"数据库名或服务名": business.url.database, "数据库账号": business.url.database}
        named = {"名称": "项目库", "简称": "business", "数据库类型": "MySQL / MariaDB", "steward": True}
        admin.fill(named | place | account | {"数据库密码": PASSWORD})
        admin.enter()
        world.approve(Connection.objects.get(), world.security)
        admin.page.reload()
        admin.press("测试连接")
        admin.sees("账号登录成功")

        steward = visit(world.steward, "/datasets/projects")
        steward.follow("接入数据库")
        steward.fill(
            {"表或视图": "projects", "如何发现变化": "根据各行的修改时间列", "修改时间列或流水号列": "at"}
        )
        steward.enter()
        steward.sees("现有的列：code, year, field, amount, changed")
        steward.fill({"修改时间列或流水号列": "changed"})
        steward.enter()
        run_jobs()
        steward.sees("查看导入结果")
        assert stored(projects) == business.rows()

        business.run("UPDATE projects SET year = 2030, changed = '2026-02-01' WHERE code = 'P1'")
        with steward.page.expect_navigation():
            steward.press("立即同步")
        run_jobs()
        steward.sees("等待您处理")
        business.run("ALTER TABLE projects DROP amount")
        with steward.page.expect_navigation():
            steward.press("立即同步")
        run_jobs()
        steward.sees("数据源缺少数据集中的列：amount")
        steward.follow("修订表结构")
        steward.sees("永久删除这一列")
        steward.page.go_back()
        steward.follow("数据源")
        steward.follow("从数据库新建数据集")
        steward.fill({"名称": "新项目", "简称": "new", "表或视图": "projects"})
        steward.enter()
        run_jobs()
        steward.follow("描述各列")
        steward.page.wait_for_url("**/drafts/*")
