from release.data.archives.models import Record
from release.data.pushes.models import PushPermit
from tests.release.data.archives.office import PROJECTS, project
from tests.release.data.pushes.system import System, given_leave, held
from tests.release.data.registries.office import ANN, BO, Office
from tests.world import COMMISSIONER, run_jobs


def test_a_system_is_added_given_leave_held_and_stopped(world, visit):
    owner = world.person()
    world.organization(owner)
    manager = visit(owner)
    manager.follow("添加对接系统")
    manager.fill({"仅用于推送数据": True, "系统名称": "选派系统"})
    manager.enter()
    manager.sees("该系统仅用于推送数据")
    world.secrets["选派系统"] = manager.page.inner_text("#client-secret")
    manager.page.click("a.back")
    manager.sees("该系统仅用于推送数据")

    steward = visit(world.steward, f"/registries/{COMMISSIONER}")
    steward.follow("许可系统推送数据")
    steward.field("对接系统").select_option(index=1)
    steward.press("提交审批")
    steward.sees(f"/pushes/registry/{COMMISSIONER}/rows")
    approver = visit(world.approver, "/approvals")
    approver.follow("许可系统推送数据")
    approver.sees("科技特派员")
    with approver.page.expect_navigation():
        approver.press("批准")

    system, office = System(world, PushPermit.objects.get()), Office(world)
    system.push(held(ANN))
    system.push(held(BO), held("123"), deleted=[held(ANN)])
    steward.page.goto("/")
    steward.follow("选派系统 · 科技特派员")
    leave = steward.page.url
    steward.follow("查看导入")
    steward.sees("这些记录已暂缓")
    assert office.answers(ANN) + office.answers(BO) == "nn"
    with steward.page.expect_navigation():
        steward.press("确认变更")
    run_jobs()
    assert office.answers(BO) == "Y"

    steward.page.goto(leave)
    with steward.page.expect_navigation():
        steward.press("终止许可")
    assert system.send(held(ANN)).status_code == 403
    steward.page.click("a.back")
    steward.sees("科技特派员")


def test_a_steward_confirms_an_archive_list_that_was_cut_short(world, visit):
    system = given_leave(world, "archive", PROJECTS)
    system.push(*map(project, "123"))
    system.push(project("1"), mode="replace")
    steward = visit(world.steward, f"/push-permits/{system.permit.id}")
    steward.follow("查看导入")
    steward.sees("3 条记录中有 2 条")
    with steward.page.expect_navigation():
        steward.press("确认变更")
    run_jobs()
    assert Record.objects.count() == 1
