"""What every page gets from the portal itself."""

import pytest
from playwright.sync_api import expect

from accounts.partner_admin import actions as partners
from release.oversight.webhooks.models import Webhook
from tests.world import fresh


@pytest.fixture
def webhook_form(world, visit):
    owner = world.person("owner")
    partners.create(actor=owner, organization=world.organization(owner), name="自有系统")
    visitor = visit(owner, "/webhooks/new")
    visitor.fill({"接收地址": "https://oa.example/events"})
    return visitor


def test_a_secret_survives_a_double_click_a_reload_and_another_language(webhook_form):
    visitor, page = webhook_form, webhook_form.page
    visitor.press("添加", times=2)
    expect(page.locator("#webhook-secret")).to_be_visible()
    secret = Webhook.objects.get().secret
    page.reload()
    visitor.sees(secret)
    visitor.press("English")
    visitor.sees("I have saved it")
    visitor.sees(secret)
    assert Webhook.objects.get().secret == secret


def test_a_destructive_button_asks_first(webhook_form):
    visitor = webhook_form
    visitor.enter()
    visitor.follow("我已妥善保存")
    visitor.page.locator("main summary").click()
    webhook, visitor.agrees = Webhook.objects.get(), False
    visitor.press("移除地址")
    assert visitor.asked == ["确定要“移除地址”吗？"]
    assert fresh(webhook).state == "requested"
    visitor.agrees = True
    visitor.press("移除地址")
    visitor.sees("已移除")


def test_the_menu_is_grouped_and_a_group_closes_on_escape(world, visit):
    steward = visit(world.steward)
    menu = steward.page.get_by_role("navigation", name="主菜单")
    assert menu.locator(".width > *").count() == 5
    steward.reach(link := menu.get_by_role("link", name="资质名录", include_hidden=True))
    assert link.is_visible()
    steward.look()
    steward.page.keyboard.press("Escape")
    assert not link.is_visible()
