"""A steward's work on a registry, and what partners and subjects see of it."""

from accounts.partner_admin import actions as partners
from release.data.registries import admitted_codes, lost_records
from release.data.registries.models import CredentialType, LostRecord
from tests.release.data.registries.office import ANN, BO, FIRM, Office, table
from tests.release.oversight.subject_rights.calls import look_up
from tests.world import COMMISSIONER, run_jobs

REGISTRY = f"/registries/{COMMISSIONER}"


def find(visitor):
    visitor.page.goto(REGISTRY)
    visitor.fill({"身份证号码或统一社会信用代码": ANN})
    visitor.enter()
    visitor.page.get_by_role("cell").get_by_role("link", name="更正", exact=True).click()


def work(visitor):
    visitor.page.wait_for_load_state()
    run_jobs()
    visitor.page.reload()


def test_a_correction_an_overlapping_row_and_a_removal(world, visit):
    office, listed = Office(world), table(f"{ANN},2020-01-01,,,甲县,,张三", f"{BO},2020-01-01")
    first = office.load(listed)
    find(visitor := visit(world.steward))
    visitor.fill({"撤销日期": "2023-01-01", "服务区域或领域": "乙县"})
    visitor.enter()

    visitor.page.goto(f"/registries/changes/{first['id']}")
    visitor.sees("请先回退那次变更")
    visitor.look()
    visitor.page.get_by_role("link", name="更正 · steward").click()
    for text in (ANN, "张三", "甲县", "乙县", "2023-01-01"):
        visitor.sees(text)
    visitor.look()

    visitor.page.goto(f"/registries/changes/{office.preview(listed)['id']}")
    visitor.fill({"行号 2": "名录保持不变，不导入此行"})
    visitor.press("按所选方式预览")
    visitor.page.locator(".badge.checking").wait_for()
    work(visitor)
    visitor.sees("您已选择不导入此行")
    visitor.look()

    find(visitor)
    visitor.agrees = False
    visitor.page.locator("button[name=remove]").click()
    assert ("确定移除此记录吗" in visitor.asked[0], len(office.records(ANN))) == (True, 1)


def test_a_registry_that_is_behind(world, visit):
    world.registry(table(f"{ANN},2020-01-01,,2023-06-01"))
    LostRecord.objects.create(credential_type=CredentialType.objects.get(slug=COMMISSIONER))
    lost_records.settle(CredentialType.objects.all())
    holder = visit(world.person(id_number=ANN), "/subjects/me")
    holder.sees("暂时无法确认您是否持有该资质")
    holder.sees("自 2023-06-01 起撤销")
    steward = visit(world.steward, REGISTRY)
    steward.follow("确认现有名录完整")
    steward.fill({"确认名录完整的依据": "已与原名单核对"})
    steward.press("恢复核验")
    steward.sees("导入与更正")
    assert not CredentialType.objects.filter(is_behind=True).exists()


def test_a_steward_admits_a_code(world, visit, monkeypatch):
    monkeypatch.setattr(admitted_codes, "_known", (frozenset(), 0))
    visitor, code = visit(world.steward, "/registries"), FIRM[:-1] + ("A" if FIRM[-1] != "A" else "B")
    visitor.follow("例外信用代码")
    visitor.fill({"统一社会信用代码": code, "证明该代码确已发放的依据": "营业执照"})
    visitor.enter()
    visitor.sees(code)


def test_a_partners_administrator_checks_its_receipts_and_no_others(world, visit):
    office = Office(world)
    office.load(table(f"{ANN},2020-01-01"))
    others = office.ask(ANN).json()["receipt"]
    owner = world.person("owner")
    system, _ = partners.create(actor=owner, organization=world.organization(owner), name="自有系统")
    world.lookup_grant(system)
    client = world.api()
    client.force_authenticate(system)
    receipt = look_up(client, ANN).json()["receipt"]

    visitor = visit(owner)
    visitor.follow("查验回执")
    visitor.fill({"回执": receipt, "身份证号码或统一社会信用代码": ANN})
    visitor.enter()
    visitor.sees("正是此主体")
    visitor.fill({"回执": others})
    visitor.enter()
    assert visitor.page.locator(".facts").count() == 0
