"""A survey's terms in words."""

import math
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Facts
from gateway.messages import Message
from gateway.translation import say
from gateway.web.templatetags.portal import amount, grouped
from release.exits.surveys.models import Round, State, Survey
from release.privacy.local.design import Allocation, Design
from release.privacy.local.planner import BATCH
from release.privacy.local.questions import OTHER, PROTOCOLS, Kind, Question
from release.privacy.local.results import Measure

KINDS: dict[str, Any] = {
    Kind.YES_NO: _("Yes or no"),
    Kind.SINGLE: _("Single choice"),
    Kind.MULTIPLE: _("Multiple choice"),
    Kind.NUMBER: _("A number within bounds"),
    Kind.KEY_VALUE: _("Which ones, and how much of each"),
    Kind.TEXT: _("A short free answer"),
}
ALLOCATIONS: dict[str, Any] = {
    Allocation.SPLIT: _("Every question is sent, each with a part of ε"),
    Allocation.SAMPLE: _("One question is drawn at random and sent, with all of ε"),
}
MEASURES: dict[str, Any] = {
    Measure.SHARE: _("Share of respondents"),
    Measure.MEAN: _("Mean over all respondents"),
    Measure.HOLDERS_MEAN: _("Mean among those who have it"),
}
INTERACTIVE = _(
    "Round 1 asks a first group, and only for the range that an amount lies in. Their reports may lower the "
    "highest value, and merge rare options, for the rest in round 2. Each person answers once."
)


def meaning(epsilon: Decimal) -> Message:
    return Message(
        "Someone with even odds between two answers can guess yours at most %(share)s of the time.",
        share=f"{math.ceil(1000 / (1 + math.exp(-epsilon))) / 10:g}%",
    )


def loss(round: Round) -> Message:
    return Message(
        "This round has %(count)s responses, and results need %(least)s. Closing it destroys them for good, "
        "and those who answered do not get their ε back.",
        count=round.respondents,
        least=BATCH,
    )


def option_title(question: Question, option: str) -> str:
    if question.kind is Kind.YES_NO:
        return gettext("Yes") if option == "yes" else gettext("No")
    return gettext("Any other") if question.narrowed and option == OTHER else option


def limits(question: Question) -> str:
    """What an answer must keep to."""
    rules = []
    if question.has_picks and question.most < len(question.options):
        rules.append(Message("Pick at most %(most)s.", most=question.most))
    if question.has_bounds:
        low, high = (f"{bound:,.15g}" for bound in (question.minimum, question.maximum))
        rule = Message("From %(low)s to %(high)s.", low=low, high=high)
        if question.narrowed:
            rule = Message("From %(low)s. Anything above %(high)s counts as %(high)s.", low=low, high=high)
        rules.append(rule)
    if question.edges:
        rules.append(Message("An amount on a border belongs to the lower range."))
    if question.kind is Kind.KEY_VALUE:
        rules.append(Message("Leave blank those that you do not have."))
    if question.kind is Kind.TEXT:
        rules.append(Message("At most %(length)s characters, or nothing.", length=question.length))
    return " ".join(map(say, rules))


def protocol_titles(design: Design, place: int) -> str:
    return " / ".join(dict.fromkeys(say(PROTOCOLS[names[place]].TITLE) for names in design.menu.values()))


def _spelled(design: Design, place: int) -> str:
    question = design.questions[place]
    options = " / ".join(option_title(question, option) for option in question.options)
    return " · ".join(
        filter(None, [question.text, options, limits(question), protocol_titles(design, place)])
    )


def second_round(survey: Survey) -> list[str]:
    """Its questions, from the time that the first group's round closes."""
    if not survey.interactive or (survey.round < 2 and survey.state != State.CLOSED):
        return []
    design = survey.next_design if survey.round < 2 else survey.current_design
    return [_spelled(design, place) for place in range(len(design.questions))]


def terms(survey: Survey) -> Facts:
    return [
        (_("Purpose"), survey.purpose),
        (_("Audience"), survey.audience_name),
        (_("Collecting system"), survey.collector.name if survey.collector else ""),
        (_("ε of one response"), " / ".join(map(amount, survey.menu))),
        (_("Tolerated distortion"), f"{100 * survey.distortion:g}%" if survey.distortion else ""),
        (_("Rounds at most"), survey.round_limit),
        (_("Interactive survey"), INTERACTIVE if survey.interactive else ""),
        (_("Most that one person spends"), f"ε {amount(survey.most_spent)}"),
        (_("Sharing ε among questions"), ALLOCATIONS[survey.design.allocation] if survey.questions else ""),
        (_("Expected respondents"), grouped(survey.expected_respondents)),
        (
            _("Results are read by"),
            _("Everyone who is logged in, once a round closes")
            if survey.public_results
            else _("The steward, approvers and auditors"),
        ),
    ]


def facts(survey: Survey) -> Facts:
    """For whoever decides. A survey that was sent back may be in any state of writing."""
    if not survey.fixed_design:
        return []
    design = survey.design
    questions = [
        (say(Message("Question %(number)s", number=place + 1)), _spelled(design, place))
        for place in range(len(design.questions))
    ]
    return [
        *terms(survey),
        (_("What a respondent is told"), say(meaning(survey.menu[0]))),
        *questions,
        (_("Expected quality"), " ".join(map(say, survey.forecast.sentences))),
    ]
