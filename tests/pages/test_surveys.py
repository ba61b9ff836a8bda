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


def test_an_interactive_survey_from_the_steward_to_the_second_round(world, visit):
    partner = world.partner()
    steward = visit(world.steward, "/surveys/new")
    for name, typed in (office.TERMS | {"epsilon": "8", "expected_respondents": 1000}).items():
        steward.page.locator(f"main [name={name}]").fill(str(typed))
    steward.reach(steward.page.locator("[name=interactive]")).check()
    steward.page.locator("[name=collector]").select_option(partner.client_id)
    steward.page.locator("[name=distortion]").fill("20")
    steward.enter()
    steward.page.locator("[href$='new/number']").click()
    for name, typed in {"text": "去年的经费（万元）", "minimum": "0", "maximum": "100000"}.items():
        steward.page.locator(f"main [name={name}]").fill(typed)
    steward.enter()
    survey = Survey.objects.get()
    shown = f"ε {survey.menu[0]}"
    assert survey.menu[0] < 5
    steward.sees(shown)
    with steward.page.expect_navigation():
        steward.page.locator("[value=submit]").click()
    approver = visit(world.approver, steward.page.locator("a[href^='/approvals/']").get_attribute("href"))
    for text in (shown, "每人只作答一次", "20%"):
        approver.sees(text)
    approver.look()
    survey = world.approve(fresh(survey), world.approver)

    def respond(name, answer):
        steward.page.reload()
        with steward.page.expect_navigation():
            steward.look()
            steward.page.locator("[value=open]").click()
        person = visit(world.person(name), f"/surveys/{survey.id}")
        person.page.get_by_role("radio").first.check()
        person.enter()
        answer(person)
        person.look()
        person.page.locator("#randomize").click()
        person.page.locator("#send").click()
        person.sees(shown)

    respond("early", lambda person: person.page.get_by_label("20 ~ 50", exact=True).check())
    office.collect(fresh(survey), range(1000, 1200), [30])
    actions.close_round(actor=world.steward, survey=survey)
    respond("late", lambda person: person.page.get_by_role("spinbutton").fill("99999"))
    steward.sees("第 2 轮向其余人提出的问题")
    assert fresh(survey).current_design.questions[0].maximum < 99_999
    assert [each.respondents for each in survey.rounds.all()] == [201, 1]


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
