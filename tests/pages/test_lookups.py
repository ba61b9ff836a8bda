from accounts.partner_admin import actions as partners
from release.access.grants.models import Grant
from release.tables.reading import read_sheet
from tests.release.data.registries.office import ANN, BO, Office, table
from tests.world import PURPOSE, run_jobs


def test_a_data_officer_applies_to_check_names_and_then_checks_a_list(world, visit, tmp_path):
    Office(world).load(table(f"{ANN},2020-01-01,,,,K1,张三", f"{BO},2020-01-01,,,,K2,李四"))
    owner = world.person("owner")
    partners.create(actor=owner, organization=world.organization(owner), name="自有系统")
    visitor = visit(owner, "/grants/new")
    visitor.fill(
        {"用途": PURPOSE, "使用场景": "申报审核", "使用范围": "审核处", "法律依据": "示例条例第一条"}
    )
    visitor.page.locator("[name=head_agreed]").check()
    ways = ("随号码提交的姓名或名称是否与持有者一致", "凭证书编号核验，无需持有者的证件号码")
    visitor.fill(dict.fromkeys(ways, True) | {"其中凭证书编号核验的次数": "50"})
    visitor.enter()
    visitor.sees("其中凭证书编号核验的次数")
    approver = visit(world.approver, f"/grants/{Grant.objects.get().id}")
    approver.sees(ways[1])
    grant = world.approve(Grant.objects.get(), world.approver)
    assert (grant.discloses, grant.certificates_per_day) == (["by_certificate", "name_check"], 50)

    rows = f"{ANN},张三,SL-1", f"{BO},王五,SL-2", "5201,赵六,SL-3"
    (listed := tmp_path / "名单.csv").write_text(table(*rows, header="身份证号,姓名,流水号"), "gbk")
    visitor.page.goto("/")
    visitor.follow("批量核验")
    visitor.fill({"待核验名单": listed})
    visitor.press("开始核验")
    visitor.sees("正在读取名单")
    visitor.look()
    run_jobs()
    visitor.sees("下载核验结果")
    answers = read_sheet(visitor.download("下载核验结果")).frame
    assert answers["是否持有"].to_list() == ["是", "否", ""]
    assert "身份证号" in answers["未能核验的原因"][2]

    visitor.page.goto("/receipts")
    visitor.fill({"调用方流水号": "SL-2"})
    visitor.enter()
    visitor.sees("已核对姓名或名称")
    assert answers["回执"][1] in visitor.page.inner_text("tbody")
    assert visitor.page.locator("tbody tr").count() == 1
    subject = visit(world.person("holder", id_number=BO))
    subject.sees(ways[0])
