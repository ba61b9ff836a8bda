"""Joining and delegating, in Chromium. Every page on the way is also checked by axe."""

from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from tests.journeys.visitor import Visitor
from tests.world import PASSWORD


class CheckedVisitor(Visitor):
    def sees(self, text):
        super().sees(text)
        found = Axe().run(self.page).response["violations"]
        assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == [], (
            self.page.url
        )


@pytest.fixture(scope="module", autouse=True)
def _queries_beside_playwright():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


def open_lab(visitor):
    visitor.page.goto("/organizations")
    visitor.page.get_by_role("table").get_by_role("link").first.click()
    visitor.follow("实验室")


def delegate(visitor, role, days):
    visitor.fill({"Role": role, "Last day": str(timezone.localdate() + timedelta(days))})
    visitor.press("Delegate")


def test_people_join_and_a_role_is_handed_down_and_taken_back(live_server, world, browser):
    users = [world.person(name) for name in ("rector", "dean", "student")]
    world.organization(users[0])
    rector, dean, student = (
        CheckedVisitor(browser, live_server.url).log_in(user.username, PASSWORD) for user in users
    )
    rector.follow("Organizations")
    rector.follow("示例公司")
    for name in ("学院", "实验室"):
        rector.follow("Add a unit")
        rector.fill({"Name of the unit": name})
        rector.press("Add the unit")
    rector.follow("学院")
    rector.follow("Invite people")
    rector.fill({"Full name": "示例甲", "Username or ID number": "dean"})
    rector.press("Send the invitation")
    rector.sees("Not accepted yet")

    dean.follow("Home")
    dean.press("Accept the invitation")
    dean.page.get_by_text("Acting for yourself").click()
    dean.sees("Where you belong")
    dean.press("示例公司 / 学院")
    expect(dean.page.get_by_role("banner")).to_contain_text("Acting for 学院")

    rector.follow("‹ 示例公司 / 学院")
    rector.sees("Structure of the organization")
    rector.follow("示例甲")
    delegate(rector, "Organization administrator", 30)
    rector.sees("The role is delegated")

    student.follow("Organizations")
    student.follow("Join an organization")
    student.sees("You choose your unit next")
    student.follow("Ask to join")
    student.fill({"Where you belong": "示例公司 / 学院 / 实验室"})
    student.press("Send the request")

    dean.follow("Home")
    dean.follow("Join an organization")
    dean.press("Approve")
    open_lab(dean)
    dean.follow("示例甲")
    delegate(dean, "Organization administrator", 31)
    dean.sees("beyond your own last day")
    delegate(dean, "Organization administrator", 30)
    student.page.reload()
    student.sees("Organization administrator")

    rector.press("Withdraw the role")
    rector.sees("A member with no role")
    student.page.reload()
    expect(student.page.get_by_role("table")).not_to_contain_text("Organization administrator")
