"""Surveys. The real randomizer is walked down every path of chance, which gives its exact distribution."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from release.privacy.local.client import Randomizer
from release.privacy.local.design import Design
from release.privacy.local.questions import PROTOCOLS, build_question
from tests.audits.bounds import assert_spends, assert_within
from tests.release.privacy.local import exactly

pytestmark = pytest.mark.slow
YES_NO = {"kind": "yes_no", "text": "?"}
NUMBER = {"kind": "number", "text": "?", "minimum": 10, "maximum": 50}
MULTIPLE = {"kind": "multiple", "text": "?", "options": ["甲", "乙", "丙"], "most": 1}
KEY_VALUE = MULTIPLE | NUMBER | {"kind": "key_value"}


def loss(draw, answers):
    return math.log(
        exactly.worst_ratio([exactly.distribution(lambda each=each: draw(each)) for each in answers])
    )


@pytest.mark.parametrize("epsilon", [0.25, 2])
@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_protocol(name, epsilon):
    protocol, answers = exactly.small(name, epsilon)
    distributions = [exactly.of_protocol(protocol, answer) for answer in answers]
    assert_spends(math.log(exactly.worst_ratio(distributions)), epsilon, nearly=0.99999)
    assert all(protocol.is_possible(list(report)) for each in distributions for report in each)


def test_rappor_with_a_bloom_filter_spreads_epsilon_over_the_bits_that_can_differ(monkeypatch):
    monkeypatch.setattr("release.privacy.local.rappor.MAX_BITS", 4)
    protocol = PROTOCOLS["rappor"](7, Fraction(1))
    assert protocol.seeds.shape[1] == 2
    assert_spends(loss(lambda answer: protocol.randomize(np.array([answer])).tobytes(), range(7)), 1)


def test_rappor_asked_for_ever_costs_twice_epsilon():
    protocol = PROTOCOLS["rappor"](2, Fraction(1))
    # Endless rounds would give away the permanent answer, and nothing more.
    endless = loss(lambda answer: tuple(protocol.new_memo()["permanent"][answer]), (0, 1))
    assert_spends(endless, 2, nearly=0.99999)
    thrice = loss(lambda answer: protocol.recall(protocol.new_memo(), np.full(3, answer)).tobytes(), (0, 1))
    assert_within(thrice, endless)


def reporting(questions, *arguments, **terms):
    design = Design.of([build_question(**each) for each in questions], [Decimal("0.5")], *arguments, **terms)
    randomizer = Randomizer(design.to_json(), promised=design.epsilon)
    return lambda answers, memo: json.dumps(randomizer.report(answers, memo=memo))


@pytest.mark.parametrize(
    ("questions", "allocation", "answers"),
    [
        ([YES_NO, NUMBER], "split", [[True, 10], [False, 50]]),
        ([YES_NO, NUMBER], "sample", [[True, 10], [False, 50]]),
        ([MULTIPLE | {"protocol": "oue"}], "split", [[["甲"]], [["乙"]], [[]]]),
        ([MULTIPLE | {"protocol": "duchi", "most": 3}], "split", [[["甲", "乙", "丙"]], [[]]]),
        ([KEY_VALUE], "split", [[{"甲": 10}], [{"甲": 50}], [{}]]),
    ],
    ids=["split", "sample", "one pick", "every pick", "key and value"],
)
def test_a_whole_report(questions, allocation, answers):
    report = reporting(questions, allocation)
    assert_spends(loss(lambda given: report(given, None), answers), 0.5, nearly=0.99999)


def test_a_report_of_a_repeated_survey():
    report = reporting([YES_NO | {"protocol": "rappor"}], repeated=True)
    assert_spends(loss(lambda given: report([given], {}), (True, False)), 0.5, nearly=0.99999)
