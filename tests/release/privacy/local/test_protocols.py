from fractions import Fraction

import numpy as np
import pytest

from release.privacy.local import hashing
from release.privacy.local.questions import PROTOCOLS
from tests.release.privacy.local import exactly, theory

SIZES = {"warner": 2, "shist": 1, "orr": 64, "duchi": 31}


@pytest.mark.parametrize("name", [name for name in PROTOCOLS if name not in ("olh", "shist")])
def test_the_exact_expectation_is_the_truth(name):
    protocol, answers = exactly.small(name, "1")
    for answer in answers:
        expected = sum(
            float(chance) * protocol.read(protocol.tally(np.array([report])), 1).mean
            for report, chance in exactly.of_protocol(protocol, answer).items()
        )
        assert expected == pytest.approx(
            answer if isinstance(answer, list) else np.eye(protocol.size)[answer]
        )


@pytest.mark.parametrize("name", PROTOCOLS)
def test_errors_are_as_theory_and_the_intervals_say(name):
    """800 errors fix their size to 2.5%, so 15% is six deviations from right and from 30% off alike."""
    protocol = PROTOCOLS[name](SIZES.get(name, 32), Fraction(1))
    for errors in theory.standard_errors(protocol, 2000, 800):
        assert theory.root_mean_square(errors) == pytest.approx(1, abs=0.15)


def test_a_mechanism_that_is_30_percent_off_is_caught(monkeypatch):
    protocol, variance = PROTOCOLS["oue"](32, Fraction(1)), theory.variance
    monkeypatch.setattr(theory, "variance", lambda _, *population: variance(protocol, *population))
    errors, _ = theory.standard_errors(PROTOCOLS["oue"](32, Fraction(7, 10)), 2000, 800)
    assert theory.root_mean_square(errors) > 1.15


def test_rappor_undoes_the_collisions_of_its_filters():
    protocol = PROTOCOLS["rappor"](100, Fraction(4))
    answers, truth = theory.population(protocol, 20_000)
    readings = [theory.read(protocol, protocol.randomize(answers)) for _ in range(10)]
    errors = [(each.mean - truth) / np.sqrt((each.variance - each.spread) / 20_000) for each in readings]
    assert theory.root_mean_square(errors) == pytest.approx(1, abs=0.15)


def test_local_hashing_counts_what_the_hashes_say():
    protocol = PROTOCOLS["olh"](300, Fraction(2))
    reports = np.vstack([protocol.randomize(np.arange(300)), [[hashing.PRIME - 1] * 3 + [0], [0] * 4]])
    buckets = hashing.polynomial(reports[:, None, :3], np.arange(300), protocol.buckets)
    assert protocol.tally(reports).tolist() == (buckets == reports[:, 3:]).sum(axis=0).tolist()


def test_a_unary_report_stuffed_with_ones_is_impossible():
    protocol = PROTOCOLS["oue"](64, Fraction(1))
    assert all(protocol.is_possible(report) for report in protocol.randomize(np.zeros(2000, int)).tolist())
    assert not protocol.is_possible([1] * 50 + [0] * 14)
    assert PROTOCOLS["oue"](4, Fraction(1)).is_possible([1] * 4)
