"""Randomizers set by a distortion or by the best channel, and questions narrowed by a first group."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from gateway.errors import Invalid
from release.privacy.local import distortion, narrowing
from release.privacy.local.client import Randomizer
from release.privacy.local.design import Design
from release.privacy.local.questions import OTHER, PROTOCOLS, build_question
from release.privacy.local.results import Estimate, Measure
from tests.release.privacy.local import exactly

TEN, TWO = Decimal(10), Decimal(2)
FOUR = build_question(kind="single", text="?", options=[*"abcd"])
AMOUNT = build_question(kind="number", text="!", minimum=0, maximum=100_000)


def reports(design, answer):
    randomizer = Randomizer(design.to_json(), promised=design.epsilon)
    return exactly.distribution(lambda: tuple(randomizer.report([answer])["parts"][0]))


def errors_of(protocol, answer):
    """The exact mean and mean square of one report's error."""
    sent = exactly.of_protocol(protocol, [answer])
    chances = np.array([*sent.values()], float)
    errors = np.array([protocol.read(protocol.tally(np.array([each])), 1).mean[0] - answer for each in sent])
    return chances @ errors, chances @ errors**2


@pytest.mark.parametrize("epsilon", ["0.01", "0.7", "3", "10"])
def test_few_levels_are_unbiased_at_any_epsilon_and_as_noisy_as_stated(epsilon):
    protocol, variances = PROTOCOLS["levels"](1, Fraction(epsilon)), []
    for answer in np.linspace(-1, 1, 17):
        bias, variance = errors_of(protocol, answer)
        assert abs(bias) < 1e-7
        variances.append(variance)
    assert len(exactly.of_protocol(protocol, [0.3])) <= 9
    assert max(variances) == pytest.approx(protocol.variance(0), rel=0.05)


@pytest.mark.parametrize("epsilon", ["0.7", "2", "3"])
def test_few_levels_beat_the_other_protocols_for_a_number(epsilon):
    ours, *others = (
        PROTOCOLS[name](1, Fraction(epsilon)).variance(0) for name in ("levels", "duchi", "piecewise")
    )
    assert ours < 0.95 * min(others)


def test_a_choice_gets_the_least_epsilon_for_its_distortion():
    design = distortion.design([FOUR], [TEN, Decimal(3), TWO], "", 0.2)
    assert [*design.menu] == [Decimal(math.ceil(100 * math.log(3 * 0.8 / 0.2))) / 100, TWO]
    assert 0.8 <= reports(design, "c")[2,] < 0.802
    assert distortion.design([FOUR, FOUR], [TEN], "split", 0.2).epsilon == 2 * design.epsilon
    assert distortion.design([FOUR, FOUR], [TEN], "", 0.2).epsilon == design.epsilon


def test_a_number_gets_the_least_epsilon_for_its_distortion():
    design = distortion.design([AMOUNT], [TEN], "", 0.25)
    (protocol,) = design.protocols(design.epsilon)
    assert (
        0.24 < math.sqrt(max(errors_of(protocol, answer)[1] for answer in np.linspace(-1, 1, 17))) / 2 <= 0.25
    )
    assert distortion.of(AMOUNT, Fraction(design.epsilon) - Fraction(1, 100)) > 0.25


@pytest.mark.parametrize(
    ("question", "tolerated", "cause"),
    [
        (FOUR, 0.2, "needs ε 2.49"),
        (AMOUNT, 0.001, "No ε up to 10"),
        (FOUR, math.nan, "lies from"),
        (build_question(kind="multiple", text="?", options=[*"ab"]), 0.2, "no distortion"),
        (build_question(kind="yes_no", text="?", protocol="oue"), 0.2, "no distortion"),
    ],
)
def test_a_distortion_that_cannot_be_had_is_refused(question, tolerated, cause):
    with pytest.raises(Invalid, match=cause):
        distortion.design([question], [TWO], "", tolerated)


def second(question, shares, margin=0.03):
    design = Design.of([question], [TWO])
    pairs = zip(narrowing.first(design).questions[0].options, shares, strict=True)
    rows = [
        Estimate(option, Measure.SHARE, each, each - margin, each + margin, each) for option, each in pairs
    ]
    return narrowing.second(design, [rows], asked=2000, rest=8000)


SKEWED = [0.05, 0.25, 0.45, 0.2, 0.05, 0, 0, 0, 0, 0]


def test_a_range_narrows_only_as_far_as_the_reports_show():
    assert 400 <= second(AMOUNT, SKEWED).questions[0].maximum <= 4000
    assert second(AMOUNT, SKEWED, margin=3).questions[0].maximum >= 50_000
    assert second(AMOUNT, [*SKEWED[:-1], 0.08]).questions[0] == AMOUNT


def test_each_round_takes_the_true_answer_and_hides_it():
    first, rest = narrowing.first(Design.of([AMOUNT], [TWO])), second(FOUR, [0.6, 0.01, 0.4, -0.01])
    assert first.questions[0].options[:3] == ("0 ~ 5", "5 ~ 20", "20 ~ 50")
    assert reports(first, 20) == reports(first, "5 ~ 20") != reports(first, 21)
    assert rest.questions[0].options == ("a", "c", OTHER)
    assert reports(rest, "b") == reports(rest, "d") == reports(rest, OTHER)
    for design, answers in ((first, [0, 100_000]), (rest, "ab")):
        assert Design.from_json(json.loads(json.dumps(design.to_json()))) == design
        assert 0.9999 < exactly.worst_ratio([reports(design, each) for each in answers]) / math.exp(2) <= 1


def test_an_amount_past_a_narrowed_range_counts_as_its_top():
    narrow = second(build_question(**AMOUNT.to_json() | {"protocol": "levels"}), SKEWED)
    assert reports(narrow, 99_999) == reports(narrow, narrow.questions[0].maximum) != reports(narrow, 0)
    for bad in (-1, math.nan, "7"):
        with pytest.raises(Invalid):
            reports(narrow, bad)
