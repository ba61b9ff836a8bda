"""Surveys taken through their real steps."""

from release.exits.surveys import actions, responding
from release.operations.demo.records import resident_id
from release.privacy.local.client import Randomizer
from release.privacy.local.questions import build_question

YES_NO = {"kind": "yes_no", "text": "遇到过请托吗？"}
EVERY_KIND = [
    YES_NO,
    {"kind": "single", "text": "负担最重的事务", "options": ["报销", "申报", "=1+1"]},
    {"kind": "multiple", "text": "用过的平台", "options": ["算力", "仪器", "文献"], "most": 2},
    {"kind": "number", "text": "每周填表小时", "minimum": 0, "maximum": 40},
    {"kind": "key_value", "text": "资助金额", "options": ["国家", "省级"], "minimum": 0, "maximum": 100},
    {"kind": "text", "text": "最缺的资源", "length": 2, "options": ["经费"]},
]
ANSWERS = [True, "申报", ["算力", "文献"], 10, {"省级": 75}, "经费"]
TERMS = {"title": "科研环境调查", "purpose": "改进管理", "epsilon": "2", "expected_respondents": 5000}


def survey(world, questions=(YES_NO,), *, until="open", **terms):
    built = [build_question(**question) for question in questions]
    made = actions.write(actor=world.steward, questions=built, **TERMS | terms)
    if until != "editing":
        actions.submit(actor=world.steward, survey=made)
    if until in ("approved", "open"):
        made = world.approve(made, world.approver)
    if until == "open":
        actions.open_round(actor=world.steward, survey=made, accept_poor=True)
    return made


def report(survey, answers=(True,), epsilon=None):
    return Randomizer(survey.current_design.to_json(), promised=survey.epsilon).report(
        answers, epsilon=epsilon, memo={}
    )


def responses(survey, serials, answers=(True,)):
    return [{"id_number": resident_id(serial, 1990), "report": report(survey, answers)} for serial in serials]


def collect(survey, serials, answers=(True,)):
    sent = responses(survey, serials, answers)
    return responding.collect(actor=survey.collector, survey=survey, round=survey.round, responses=sent)


def respond(person, survey, epsilon=None):
    responding.choose(actor=person, survey=survey, epsilon=epsilon or survey.epsilon)
    responding.respond(
        actor=person, survey=survey, round=survey.round, report=report(survey, epsilon=epsilon)
    )
