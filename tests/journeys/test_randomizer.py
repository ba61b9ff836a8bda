"""The browser's randomizer beside Python's: both are walked down every path of chance, and must agree."""

import json
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Error
from scipy.stats import chisquare

import release.exits.surveys
from release.privacy.local.client import Randomizer
from release.privacy.local.design import Design
from release.privacy.local.questions import PROTOCOLS, build_question
from tests.release.privacy.local import exactly

SCRIPT = Path(release.exits.surveys.__file__).with_name("static") / "surveys/randomizer.js"
WALK = """(draw) => {
  const found = {}, unwalked = [[]], real = [coin, die];
  while (unwalked.length) {
    const path = unwalked.pop(), taken = [];
    let chance = 1;
    const branch = (chances) => {
      const [first, ...others] = chances.flatMap((each, place) => (each ? [place] : []));
      if (taken.length >= path.length) unwalked.push(...others.map((other) => [...taken, other]));
      taken.push(path[taken.length] ?? first);
      chance *= chances[taken.at(-1)];
      return taken.at(-1);
    };
    coin = (heads) => branch([1 - heads, heads]) === 1;
    die = (sides) => {
      const faces = sides <= MANY_SIDES ? times(sides, (face) => face) : FACES.map((face) => face % sides);
      return faces[branch(faces.map(() => 1 / faces.length))];
    };
    const output = JSON.stringify(draw());
    found[output] = (found[output] ?? 0) + chance;
  }
  [coin, die] = real;
  return found;
}"""


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    page.add_script_tag(path=SCRIPT)
    page.add_script_tag(
        content=f"const MANY_SIDES = {exactly.MANY_SIDES}, FACES = {[*exactly.FACES]}, walk = {WALK}"
    )
    return page


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def assert_same(in_browser, in_python):
    assert in_browser == pytest.approx(
        {output: float(chance) for output, chance in in_python.items()}, rel=1e-6
    )


def compare(page, protocol, answers):
    found = []
    for answer in answers:
        call = "([given, answer, epsilon]) => walk(() => PROTOCOLS[given.name](answer, epsilon, given, {}))"
        found.append(page.evaluate(call, [protocol.to_browser(), answer, float(protocol.epsilon)]))
        assert_same(
            found[-1], {compact(key): each for key, each in exactly.of_protocol(protocol, answer).items()}
        )
    return exactly.worst_ratio(found)


@pytest.mark.parametrize("epsilon", ["0.25", "2"])
@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_protocol_has_the_same_distribution_within_its_bound(page, name, epsilon):
    assert compare(page, *exactly.small(name, epsilon)) <= Decimal(epsilon).exp()


def test_bloom_filters_are_the_same(page):
    protocol = PROTOCOLS["rappor"](40, Fraction(10**4))
    call = "(given) => given.seeds.map((_, cohort) => PROTOCOLS.rappor(7, 1e4, given, {cohort}))"
    sent = page.evaluate(call, protocol.to_browser())
    reading = protocol.read(protocol.tally(np.array(sent)), len(sent))
    assert reading.mean.argmax() == 7
    assert reading.mean[7] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("allocation", ["split", "sample"])
@pytest.mark.parametrize("protocol", ["krr", "harmony"])
def test_whole_reports_have_the_same_distribution(page, allocation, protocol):
    funds = {"text": "?", "options": ["a", "b"], "most": 2}
    questions = [
        build_question(kind="multiple", protocol=protocol, **funds),
        build_question(kind="key_value", protocol="krr", minimum=0, maximum=8, **funds),
    ]
    design = Design.of(questions, [Decimal(1)], allocation)
    randomizer = Randomizer(design.to_json(), promised="1")
    call = "([survey, answers]) => walk(() => randomize(survey, answers, '1', {}))"
    assert_same(
        page.evaluate(call, [design.to_browser(Decimal(1)), [[1], [{"key": 1, "value": 0.5}]]]),
        exactly.distribution(lambda: compact(randomizer.report([["b"], {"b": 6}]))),
    )


@pytest.mark.parametrize(("cells", "width"), [(2, 1000), (1024.5, 8), (1024, 0)])
def test_a_window_that_does_not_fit_its_grid_is_refused(page, cells, width):
    with pytest.raises(Error, match="RangeError: window"):
        page.evaluate(f"PROTOCOLS.piecewise([0.5], 1, {{size: 1, cells: {cells}, width: {width}}})")


@pytest.mark.parametrize("common", [[1, 0], [1, -1], [2**30, 1], [1], [1, 0.5]])
def test_levels_that_would_give_the_answer_away_are_refused(page, common):
    with pytest.raises(Error, match="RangeError: weights"):
        page.evaluate(
            f"PROTOCOLS.levels([0], 1, {{size: 1, marks: [0, 1], weights: [{common}, [1, 0], [0, 1]]}})"
        )


def test_its_coins_and_dice_are_fair(page):
    count = 40_000

    def fit(draw, chances):
        drawn = json.loads(page.evaluate(f"JSON.stringify(times({count}, () => Number({draw})))"))
        return chisquare([*map(drawn.count, range(len(chances)))], [count * each for each in chances]).pvalue

    assert fit("coin(0.3)", [0.7, 0.3]) > 1e-7 > fit("coin(0.33)", [0.7, 0.3])
    assert fit("die(5)", [0.2] * 5) > 1e-7
    # A plain remainder would give the first third half of the draws.
    assert fit("Math.floor(die(3 * 2 ** 30) / 2 ** 30)", [1 / 3] * 3) > 1e-7
