"""An auditor's pages."""

import re

from gateway.audit import chaining
from gateway.audit.models import Event
from release.ledger.models import Charge
from release.oversight.alerts.models import Alert
from tests.gateway.helpers import ID_NUMBER, REGISTRY
from tests.gateway.urls.callers import COUNT, QUESTION
from tests.world import run_jobs


def english(text):
    return set(re.findall("[A-Za-z_]{3,}", re.sub("[0-9a-f-]{12,}", "", text)))


def test_an_auditor_finds_an_organizations_lookups_in_words(world, visit):
    partner = world.partner()
    world.registry(REGISTRY)
    world.lookup_grant(partner)
    world.api(partner).post("/api/v1/lookups", QUESTION)
    visitor = visit(world.auditor, "/audit")
    subject = visitor.page.locator("[name=subject]")
    visitor.fill({"机构（含其对接系统）": partner.organization.name})
    subject.fill(ID_NUMBER[:-1])
    visitor.enter()
    assert visitor.page.locator(".field.wrong [name=subject]").input_value() == ID_NUMBER[:-1]
    subject.fill(ID_NUMBER)
    visitor.enter()
    visitor.sees("是否持有：是")
    assert english(visitor.page.locator("main table").inner_text()) == set()


def test_an_auditor_verifies_the_log_and_acknowledges_its_failure(world, visit):
    world.dataset()
    world.api(world.steward).post("/api/v1/datasets/people/queries", COUNT)
    Event.objects.filter(action="budget.charged").update(target=f"charge:{Charge().id}")
    chaining.seal()
    visitor = visit(world.auditor, "/audit")
    visitor.press("立即校验")
    visitor.sees("正在校验")
    run_jobs()
    visitor.page.reload()
    visitor.follow("发现的问题 · 2")
    alert = Alert.objects.get()
    visitor.page.locator(f"main a[href$='{alert.id}']").click()
    visitor.fill({"核查结论": "已上报"})
    assert english(visitor.page.locator("main").inner_text()) == set()
    visitor.agrees = False
    visitor.press("确认告警")
    assert (len(visitor.asked), Alert.objects.get().acknowledged_at) == (1, None)
