"""Writing, closing and reading a survey."""

from playwright.sync_api import expect

from release.exits.surveys import actions
from release.exits.surveys.models import Survey
from tests.journeys.visitor import PHONE
from tests.release.exits.surveys import office
from tests.world import fresh


def test_a_credit_code_is_not_dropped_with_the_default_audience(world, visit):
    code = world.organization(world.person()).credit_code
    visitor = visit(world.steward, "/surveys/new")
    for name, typed in (office.TERMS | {"organization": code}).items():
        visitor.page.locator(f"main [name={name}]").fill(str(typed))
    visitor.enter()
    visitor.sees("请改选该调查对象")
    expect(visitor.page.locator("[name=organization]")).to_have_value(code)
    assert not Survey.objects.exists()


def test_a_double_click_removes_one_question(world, visit):
    survey = office.survey(world, office.EVERY_KIND[:3], until="editing")
    visitor = visit(world.steward, f"/surveys/{survey.id}")
    buttons = visitor.page.locator("[name=remove]")
    buttons.first.dblclick()
    expect(buttons).to_have_count(2)
    assert visitor.asked[0] == "确定移除问题“遇到过请托吗？”？"
    assert [each["kind"] for each in fresh(survey).questions] == ["single", "multiple"]


def test_closing_says_how_many_responses_it_would_destroy(world, visit):
    survey = office.survey(world, collector=world.partner().client_id)
    office.collect(survey, range(7))
    visitor = visit(world.steward, f"/surveys/{survey.id}")
    visitor.page.locator("details:has([value=discard]) summary").click()
    visitor.agrees = False
    visitor.press("截止本轮并销毁作答")
    assert ("本轮有 7 份作答" in visitor.asked[0], fresh(survey).state) == (True, "open")


def test_a_phone_shows_the_consistent_figures_and_no_impossible_one(world, visit):
    survey = office.survey(world, office.EVERY_KIND[:5], epsilon="10", collector=world.partner().client_id)
    office.collect(survey, range(300), office.ANSWERS[:5])
    actions.close_round(actor=world.steward, survey=survey)
    visitor = visit(world.steward, f"/surveys/{survey.id}/rounds/1")
    visitor.sees("人数太少，无法判断")
    visitor.page.set_viewport_size(PHONE)
    tables = visitor.page.locator(".scroll")
    assert not any(tables.evaluate_all("all => all.map(each => each.scrollWidth > each.clientWidth)"))
    shown = " ".join(tables.all_inner_texts()).split()
    shares = [float(word[:-1].replace("−", "-")) for word in shown if word.endswith("%")]
    assert len(shares) >= 15
    assert 0 <= min(shares) <= max(shares) <= 100
