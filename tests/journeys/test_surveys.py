"""What a respondent's browser really sends."""

import json
from urllib.parse import parse_qs

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connections
from playwright.sync_api import expect

from release.exits.surveys import actions
from tests.journeys.visitor import Visitor
from tests.release.exits.surveys import office
from tests.release.exits.surveys.office import EVERY_KIND
from tests.world import PASSWORD


@pytest.fixture(scope="module", autouse=True)
def _queries_beside_the_browser(browser):
    """Playwright keeps an event loop running, in which Django would refuse to query."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield
        connections.close_all()


@pytest.fixture
def visitor(live_server, transactional_db, world, browser):
    visitor = Visitor(browser, live_server.url).log_in(world.person().username, PASSWORD)
    visitor.page.get_by_role("button", name="Log out").wait_for()
    yield visitor
    visitor.page.context.close()


def reach_questions(visitor, survey):
    visitor.page.goto(f"/surveys/{survey.id}")
    expect(visitor.page.get_by_text(office.YES_NO["text"])).to_have_count(0)
    expect(visitor.page.get_by_role("navigation").get_by_text("Surveys")).to_be_attached()
    visitor.page.get_by_role("radio").last.check()
    visitor.press("Show the questions")
    visitor.sees(office.YES_NO["text"])


def test_the_request_holds_only_the_randomized_report(visitor, world):
    survey, page = (
        office.survey(world, EVERY_KIND, epsilon="4", stricter=["3"], allocation="split"),
        visitor.page,
    )
    reach_questions(visitor, survey)
    assert Axe().run(page).violations_count == 0
    sent = []
    page.on("request", lambda request: sent.append(request))
    for label in ("Yes", "申报", "算力", "仪器", "文献"):
        page.get_by_label(label, exact=True).check()
    visitor.fill({"每周填表小时": "12.3456", "省级": "78.9012", "最缺的资源": "场地"})
    visitor.press("Randomize my answers")
    expect(page.get_by_role("group", name="用过的平台").get_by_role("alert")).to_be_visible()
    page.get_by_label("仪器").uncheck()
    visitor.press("Randomize my answers")
    shown = page.inner_text("#shown")
    assert sent == []
    kept = page.evaluate("[...Object.values(localStorage), ...Object.values(sessionStorage)]")
    assert set(kept) - {f"/surveys/{survey.id}/respond"} == {shown}

    page.reload()
    assert page.inner_text("#shown") == shown
    visitor.press("Send the report")
    visitor.sees("This survey has cost you ε 3")
    (request,) = [each for each in sent if each.method != "GET"]
    body = parse_qs(request.post_data, keep_blank_values=True)
    assert body == {"csrfmiddlewaretoken": body["csrfmiddlewaretoken"], "round": ["1"], "report": [shown]}
    assert not any("?" in each.url for each in sent)
    assert {cookie["name"] for cookie in page.context.cookies()} == {"csrftoken", "sessionid"}
    assert survey.design.accept(json.loads(shown)).epsilon == 3
    assert survey.rounds.get().respondents == 1


def test_the_page_reads_answers_as_python_does(visitor, world):
    survey, page = office.survey(world, EVERY_KIND), visitor.page
    reach_questions(visitor, survey)
    for label in ("No", "申报", "算力", "文献"):
        page.get_by_label(label, exact=True).check()
    visitor.fill({"每周填表小时": "10", "省级": "75", "最缺的资源": " ＡI"})
    read = """() => JSON.parse(questionnaire.textContent).questions.map(
        (question, place) => readAnswer(question, questions.querySelectorAll("fieldset")[place]))"""
    assert page.evaluate(read) == [1, 1, [0, 2], [-0.5], [{"key": 1, "value": 0.5}], "ai"]


def test_without_scripts_or_with_a_larger_epsilon_nothing_can_be_sent(visitor, world, browser):
    survey, page = office.survey(world), visitor.page
    reach_questions(visitor, survey)
    plain = browser.new_context(
        storage_state=page.context.storage_state(), java_script_enabled=False, locale="en"
    )
    bare = plain.new_page()
    bare.goto(page.url)
    expect(bare.get_by_text("Without it, nothing can be sent")).to_be_visible()
    expect(bare.get_by_label("Yes")).to_be_disabled()
    assert bare.evaluate("[...questions.querySelectorAll('input')].map((input) => input.form)") == [
        None,
        None,
    ]
    plain.close()

    swapped = page.reload().text().replace('{"epsilon": "2"', '{"epsilon": "2.01"')
    page.route(page.url, lambda route: route.fulfill(body=swapped, content_type="text/html"))
    page.reload()
    visitor.sees("your browser refused")
    expect(page.get_by_role("button", name="Randomize my answers")).to_be_disabled()


def test_rappors_memo_stays_on_the_device_from_round_to_round(visitor, world):
    survey, page, memos = office.survey(world, rounds=2), visitor.page, []
    reach_questions(visitor, survey)
    for answer in ("Yes", "No"):
        page.get_by_label(answer, exact=True).check()
        visitor.press("Randomize my answers")
        assert list(json.loads(page.input_value("#report"))) == ["epsilon", "parts"]
        visitor.press("Send the report")
        visitor.sees("Thank you")
        page.wait_for_load_state()
        kept = page.evaluate("[...Object.values(localStorage), ...Object.values(sessionStorage)]")
        assert not any("parts" in each for each in kept), "beside the memo, a report shows its answer"
        memos.append([each for each in kept if "permanent" in each])
        if answer == "Yes":
            actions.close_round(actor=world.steward, survey=survey, discard=True)
            actions.open_round(actor=world.steward, survey=survey, accept_poor=True)
            page.reload()
    assert memos[0] == memos[1]
    assert len(json.loads(memos[0][0])["0"]["permanent"]) == 2


def test_a_second_tab_sends_no_second_draw(visitor, world):
    survey, other = office.survey(world), visitor.page.context.new_page()
    reach_questions(visitor, survey)
    other.goto(visitor.page.url)
    for page in (visitor.page, other):
        page.get_by_label("Yes", exact=True).check()
        page.get_by_role("button", name="Randomize my answers").click()
    visitor.press("Send the report")
    visitor.sees("Thank you")
    visitor.page.wait_for_load_state()
    sent = []
    other.on("request", lambda request: sent.append(request.method))
    other.get_by_role("button", name="Send the report").click()
    expect(other.get_by_text("You have already responded.")).to_be_visible()
    assert "POST" not in sent
