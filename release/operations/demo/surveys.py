"""An open survey, with generated respondents whom a partner system asks and randomizes, as in real use."""

from random import Random
from typing import Any

from accounts.approvals import actions as approvals
from accounts.partners.models import Partner
from accounts.people.models import User
from release.exits.surveys import actions, responding
from release.exits.surveys.models import Survey
from release.operations.demo.records import resident_id
from release.privacy.local.client import Randomizer
from release.privacy.local.questions import build_question

BURDENS = {"经费报销": 0.42, "项目申报": 0.27, "考核评价": 0.21, "成果转化": 0.10}
FUNDS = {"国家级项目": (0.25, 60), "省级项目": (0.55, 30)}
QUESTIONS: list[dict[str, Any]] = [
    {"kind": "yes_no", "text": "近三年，您是否遇到过项目评审中的请托行为？"},
    {"kind": "single", "text": "哪项事务给您的负担最重？", "options": list(BURDENS)},
    {"kind": "number", "text": "您每周用于填表报销的时间是多少小时？", "minimum": 0, "maximum": 20},
    {
        "kind": "key_value",
        "text": "您去年获得了哪些资助，各多少万元？",
        "options": list(FUNDS),
        "minimum": 0,
        "maximum": 100,
    },
]
# Far from the serials of the demo's accounts, so that they can still respond.
_FIRST_SERIAL = 300_000


def _answers(random: Random) -> list[Any]:
    return [
        random.random() < 0.18,
        random.choices(list(BURDENS), list(BURDENS.values()))[0],
        random.triangular(0, 20, 4),
        {
            fund: random.triangular(0, 100, usual)
            for fund, (share, usual) in FUNDS.items()
            if random.random() < share
        },
    ]


def open_survey(*, steward: User, approver: User, partner: Partner, respondents: int = 4000) -> Survey:
    survey = actions.write(
        actor=steward,
        title="科研人员负担与科研诚信调查（示例）",
        purpose="了解科研人员的事务性负担和评审环境，用于改进项目管理。",
        epsilon="3",
        stricter=["2", "1"],
        expected_respondents=10_000,
        wanted_margin=0.06,
        collector=partner.client_id,
        public_results=True,
        questions=[build_question(**question) for question in QUESTIONS],
    )
    actions.submit(actor=steward, survey=survey)
    approvals.approve(actor=approver, approval=approvals.pending(actions.SURVEY, survey))
    actions.open_round(actor=steward, survey=survey)
    random, randomizer = Random(52), Randomizer(survey.design.to_json(), promised=survey.epsilon)  # noqa: S311
    responses = [
        {
            "id_number": resident_id(_FIRST_SERIAL + serial, 1985),
            "report": randomizer.report(
                _answers(random), epsilon=random.choices(survey.menu, [75, 20, 5])[0]
            ),
        }
        for serial in range(respondents)
    ]
    size = min(responding.MAX_BATCH, respondents // 8)
    for start in range(0, respondents, size):
        responding.collect(actor=partner, survey=survey, round=1, responses=responses[start : start + size])
    return survey
