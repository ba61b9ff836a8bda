"""Accounts, partners, the catalogue and grants, by typing and clicking."""

import pyotp
from playwright.sync_api import expect

from accounts.partners.models import Partner
from accounts.people.models import User
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER, NAME, PHONE, decide
from tests.units import seat
from tests.world import PASSWORD, fresh


def lasting(visitor, selector):
    """The secret that is shown, which a reload and another language must leave as it is."""
    shown = visitor.page.locator(selector)
    secret = shown.inner_text()
    visitor.page.reload()
    expect(shown).to_have_text(secret)
    for language, code in (("English", "en"), ("中文", "zh-hans")):
        visitor.press(language)
        expect(visitor.page.locator("html")).to_have_attribute("lang", code)
        expect(shown).to_have_text(secret)
    return secret


def test_the_catalogue_is_searched_by_typing_and_enter(world, visit):
    world.dataset()
    visitor = visit(world.steward, "/datasets")
    visitor.page.get_by_role("searchbox").press_sequentially("特派员")
    visitor.enter()
    visitor.sees("科技特派员")
    expect(visitor.page.locator("main .tiles > *")).to_have_count(1)


def test_an_administrator_makes_an_account_finds_it_by_name_and_resets_it(world, visit):
    visitor = visit(world.admin, "/users/new")
    visitor.fill({"用户名": "lin", "姓名": NAME, "角色": "数据管理员"})
    visitor.press("创建账号", times=2)
    one_time = lasting(visitor, "#password")
    assert User.objects.get(username="lin").check_password(one_time)

    visitor.page.goto("/users")
    visitor.page.get_by_role("searchbox").press_sequentially(NAME)
    visitor.enter()
    visitor.follow("lin")
    visitor.follow("重置密码或动态口令")
    visitor.sees(NAME)
    visitor.page.locator("main [name=password]").check()
    visitor.page.locator("main [name=reason]").press_sequentially("当面核验")
    visitor.press("提交重置申请", times=2)
    one_time = lasting(visitor, "#password")
    world.approve(User.objects.get(username="lin").reset_set.get(), world.security)
    assert User.objects.get(username="lin").check_password(one_time)


def test_a_new_partners_secret_lasts_and_its_application_is_for_it(world, visit):
    world.partner("最早的系统")
    visitor = visit(world.admin, "/partners/new")
    for name, text in (("name", "新系统"), ("organization_name", "示例厅"), ("credit_code", CREDIT_CODE)):
        visitor.page.locator(f"main [name={name}]").press_sequentially(text)
    visitor.page.locator("main form .button").click(click_count=2)
    world.secrets["新系统"] = lasting(visitor, "#client-secret")
    partner = Partner.objects.get(name="新系统")
    assert world.api(partner).get("/api/v1/me").status_code == 200
    assert visitor.page.inner_text("#message-key") == partner.message_key(partner.secret_digest).hex()
    visitor.follow("申请核验授权")
    expect(visitor.page.locator("[name=holder]")).to_have_value(str(partner.id))

    visitor.page.goto(f"/partners/{partner.id}")
    visitor.follow("更改要求")
    visitor.fill({"签名并加密": True})
    visitor.press("保存")
    visitor.sees("从下一次调用起生效")
    assert world.api(partner).get("/api/v1/me").json()["code"] == "signature_required"


def test_enrolling_and_the_login_code_survive_a_double_click(world, visit):
    user = world.person()
    visitor = visit(user, "/account/factor")
    key = lasting(visitor, "#key").replace(" ", "")
    visitor.page.locator("main [name=password]").press_sequentially(PASSWORD)
    visitor.page.locator("main [name=code]").press_sequentially(pyotp.TOTP(key).now())
    visitor.page.locator("main form .button").click(click_count=2)
    codes = lasting(visitor, "#codes").split()
    assert len(codes) == 10

    returning = visit().log_in(user.username, PASSWORD)
    returning.page.locator("main form input:visible").press_sequentially(codes[0])
    returning.press("登录", times=2)
    returning.sees("您的身份信息")


def test_a_refused_person_corrects_their_number_and_asks_again(world, visit):
    user = world.person(verified=False)
    decide(world, world.admin, user, "reject", "证件号码不符")
    visitor = visit(user)
    visitor.sees("证件号码不符")
    visitor.follow("更正并重新申请")
    visitor.fill({"姓名": NAME, "身份证号码": ID_NUMBER, "联系电话": PHONE, "密码": PASSWORD})
    visitor.enter()
    visitor.sees("请持身份证件到管理员处核验")
    assert world.verify(user).own_number == ID_NUMBER
    visitor.page.goto("/")
    visitor.sees("已认证")
    expect(visitor.page.get_by_text("证件号码不符")).to_have_count(0)


def test_a_member_asks_under_their_organizations_grant(world, visit):
    partner = world.partner()
    grant = world.dataset_grant(partner, world.dataset(), sharing_method="portal")
    visitor = visit(seat(world.person("member"), partner.organization))
    visitor.page.get_by_text("当前代表：本人").click()
    visitor.press(partner.organization.full_name)
    expect(visitor.page.get_by_text(f"当前代表：{partner.organization.name}")).to_be_visible()
    visitor.page.goto("/datasets/people/ask")
    visitor.fill({"隐私开销 ε": "2"})
    visitor.enter()
    visitor.press("获取查询结果")
    expect(visitor.page.locator("table.answers")).to_be_visible()
    assert fresh(grant).budget.epsilon_spent == 2


def test_withdrawing_a_role_asks_first_even_ones_own(world, visit):
    firm = world.organization(world.person("owner"))
    member = seat(world.person("member"), firm, "agent")
    membership = member.memberships.get()
    visitor = visit(member, f"/organizations/members/{membership.id}")
    visitor.agrees = False
    visitor.press("收回角色")
    assert (visitor.asked[0].startswith("放弃您自己的角色"), membership.appointments.count()) == (True, 1)

    steward, visitor = world.steward, visit(world.security, f"/users/{world.steward.id}")
    visitor.agrees = False
    visitor.press("移除")
    assert ("数据管理员" in visitor.asked[0], fresh(steward).roles) == (True, {"steward"})
    visitor.agrees = True
    visitor.press("移除")
    visitor.sees("暂无工作人员角色")
