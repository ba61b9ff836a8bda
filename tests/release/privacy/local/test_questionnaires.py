import json
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from gateway.errors import Invalid
from release.privacy.local import accuracy, planner
from release.privacy.local.client import Randomizer
from release.privacy.local.design import Design
from release.privacy.local.questions import build_question
from release.privacy.local.results import estimate, project
from release.privacy.local.tallies import Sums
from tests.release.privacy.local import exactly, theory

ONE, FUNDS = Decimal(1), ["甲", "乙", "丙"]
YES_NO = build_question(kind="yes_no", text="?")
NUMBER = build_question(kind="number", text="?", minimum=10, maximum=50)
MULTIPLE = {"kind": "multiple", "text": "?", "options": FUNDS, "most": 2}
KEY_VALUE = {"kind": "key_value", "text": "?", "options": FUNDS, "most": 2, "minimum": 10, "maximum": 50}


def single(count, **more):
    return build_question(kind="single", text="?", options=[*map(str, range(count))], **more)


def reports_of(design, answers):
    randomizer = Randomizer(design.to_json(), promised=design.epsilon)
    return exactly.distribution(lambda: json.dumps(randomizer.report(answers)))


def sums_of(protocol, answers):
    return Sums(len(answers), [len(answers)], [protocol.tally(protocol.randomize(answers))])


@pytest.mark.parametrize(
    ("question", "answers", "truth"),
    [
        *(
            (MULTIPLE | {"protocol": name}, [["甲", "丙"], [], ["乙"]], [1, 0, 1])
            for name in ("oue", "duchi")
        ),
        (KEY_VALUE, [{"甲": 20, "丙": 50}, {}, {"乙": 10}], [1, 0, 1, 20, 0, 50]),
    ],
)
def test_picks_are_hidden_and_read_without_bias(question, answers, truth):
    design = Design.of([build_question(**question)], [ONE])
    distributions = [reports_of(design, [answer]) for answer in answers]
    assert exactly.worst_ratio(distributions) <= ONE.exp()
    expected = 0
    for report, chance in distributions[0].items():
        sums = Sums.of(design.protocols(ONE), [design.accept(json.loads(report))])
        expected += float(chance) * np.array([row.value for row in estimate(design, {ONE: sums})[0]])
    assert expected[: len(truth)] == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("protocol", ["krr", "oue", "olh"])
def test_key_value_intervals_are_as_wide_as_the_errors(protocol):
    design = Design.of([build_question(**KEY_VALUE | {"most": 1, "protocol": protocol})], [Decimal(2)])
    cells = np.array([0.1, 0.3, 0.2, 0.1, 0.05, 0.2, 0.05])
    shares, means = cells[:6].reshape(3, 2).sum(axis=1), cells[:6].reshape(3, 2) @ [10, 50]
    truth, errors, random = np.concatenate([shares, means, means / shares]), [], np.random.default_rng()
    for _ in range(300):
        sums = sums_of(design.protocols(Decimal(2))[0], random.choice(7, 4000, p=cells))
        (rows,) = estimate(design, {Decimal(2): sums})
        errors.append(
            [(row.value - true) / (row.high - row.low) * 3.92 for row, true in zip(rows, truth, strict=True)]
        )
    for measure in np.hsplit(np.array(errors), 3):
        assert theory.root_mean_square(measure) == pytest.approx(1, abs=0.15)


def test_estimates_stay_unbiased_when_the_choice_of_epsilon_goes_with_the_answer():
    strict, lax = Decimal("0.5"), Decimal(3)
    design = Design.of([YES_NO], [lax, strict])
    groups = {strict: np.zeros(300, int), lax: np.ones(700, int)}
    errors = []
    for _ in range(800):
        sums = {level: sums_of(design.protocols(level)[0], answers) for level, answers in groups.items()}
        yes = estimate(design, sums)[0][0]
        errors.append((yes.value - 0.3) / (yes.high - yes.value) * 1.96)
    assert abs(np.mean(errors)) < 0.2
    assert theory.root_mean_square(errors) == pytest.approx(1, abs=0.15)


def test_frequent_texts_are_found_in_a_huge_domain_and_rare_ones_are_not():
    design = Design.of([build_question(kind="text", text="?", length=3)], [Decimal(3), Decimal(2)])
    frequent = {"刺梨": 0.25, "大数据": 0.2, "ai": 0.15}
    texts = [text for text, share in frequent.items() for _ in range(int(share * 30_000))]
    texts += [chr(0x4E00 + serial) + "学" for serial in range(30_000 - len(texts))]
    protocols = {level: design.protocols(level)[0] for level in design.menu}
    sums = {level: sums_of(each, each.spell(texts)) for level, each in protocols.items()}
    found = {row.option: row.value for row in estimate(design, sums)[0] if row.value > 0.06}
    assert found == pytest.approx(frequent, abs=0.05)


@pytest.mark.parametrize(
    ("question", "epsilon", "best"),
    [
        (YES_NO, 1, "warner"),
        (single(8), 1, "krr"),
        (single(12), 1, "oue"),
        (single(12), 2, "krr"),
        (NUMBER, "0.01", "duchi"),
        (NUMBER, 1, "levels"),
        (NUMBER, 8, "piecewise"),
        (build_question(**MULTIPLE | {"options": [*"abcdefghijklmnop"]}), 1, "oue"),
        (build_question(**MULTIPLE | {"options": [*"abcdefghijklmnop"], "most": 16}), 1, "harmony"),
    ],
)
def test_the_default_has_the_least_variance(question, epsilon, best):
    assert accuracy.choose(question, Fraction(epsilon), repeated=False) == best
    variances = {
        name: accuracy.typical_variance(question, question.under(name, Fraction(epsilon)))
        for name in question.carriers
    }
    assert variances[best] == pytest.approx(min(variances.values()))


def test_consistent_shares_are_the_nearest_possible_ones():
    assert project(np.array([0.9, 0.4, -0.2]), 1, exactly=True) == pytest.approx([0.75, 0.25, 0])
    assert project(np.array([0.2, 0.2]), 1, exactly=True) == pytest.approx([0.5, 0.5])
    assert project(np.array([1.3, 0.4, -0.2]), 2, exactly=False) == pytest.approx([1, 0.4, 0])


def test_the_planner_follows_warners_formula_and_calls_a_hopeless_survey_so():
    design = Design.of([YES_NO], [ONE])
    needs = {need.epsilon: need for need in planner.needs(design, margin=0.05, expected=100, repeated=False)}
    assert needs[ONE].respondents == np.ceil(1.959964**2 * np.e / (np.e - 1) ** 2 / 0.05**2)
    qualities = [planner.forecast(design, margin=0.05, expected=count).quality for count in (1415, 1414, 80)]
    assert qualities == ["good", "fair", "poor"]


@pytest.mark.parametrize(
    "parts",
    [
        [[2], None],
        [[True], None],
        [[0.0], None],
        [[-1], None],
        [[0, 0], None],
        [[0], [0]],
        [None, None],
        [[0]],
        "yes",
    ],
)
def test_what_the_randomizer_could_not_have_made_is_refused(parts):
    design = Design.of([YES_NO, NUMBER], [ONE], "sample")
    assert design.accept({"epsilon": "1", "parts": [[1], None]}).parts == [[1], None]
    with pytest.raises(Invalid, match=r"report|randomizer"):
        design.accept({"epsilon": "1", "parts": parts})


@pytest.mark.parametrize("answers", [[True], ["maybe", 20], [True, 51], [True, "20"], [True, float("nan")]])
def test_the_randomizer_refuses_a_bad_answer_whichever_question_it_would_draw(answers):
    randomizer = Randomizer(Design.of([YES_NO, NUMBER], [ONE], "sample").to_json(), promised="1")
    with pytest.raises(Invalid, match="answer"):
        randomizer.report(answers, memo={"1": {"question": 0}})


def test_the_randomizer_keeps_its_promise_and_its_memo():
    design = Design.of([single(8)], [Decimal(2), ONE], repeated=True).to_json()
    randomizer, memo = Randomizer(design, promised="1"), {}
    with pytest.raises(Invalid, match="promised"):
        randomizer.report(["3"], memo=memo)
    with pytest.raises(Invalid, match="memo"):
        randomizer.report(["3"], epsilon="1")
    randomizer.report(["3"], epsilon="1", memo=memo)
    kept = json.loads(json.dumps(memo))
    sent = np.mean(
        [randomizer.report(["3"], epsilon="1", memo=memo)["parts"][0][1:] for _ in range(200)], axis=0
    )
    assert memo == kept
    assert sent.round().tolist() == memo["1"]["0"]["permanent"][3]


@pytest.mark.parametrize("question", [NUMBER, build_question(kind="text", text="?")])
def test_the_randomizer_refuses_a_protocol_that_would_pass_the_answer_on(question):
    design = Design.of([question], [ONE]).to_json()
    design["menu"][0]["protocols"] = ["krr"]
    with pytest.raises(Invalid, match="would not hide"):
        Randomizer(design, promised="1")


def test_yes_and_no_are_both_hidden_whatever_options_the_design_lists():
    design = Design.of([replace(YES_NO, options=("yes",), protocol="krr")], [ONE]).to_json()
    randomizer = Randomizer(design, promised="1")
    sent = exactly.distribution(lambda: randomizer.report([True])["parts"][0][0])
    assert float(sent[0] / sent[1]) == pytest.approx(np.e)
