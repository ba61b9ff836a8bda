"""What one party sends over a whole run, whatever tasks the coordinator sets."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy.federated.coordinator import Coordinator
from release.privacy.federated.party import Party
from release.tables.schema import Schema
from tests.audits.bounds import assert_spends, assert_within, charge_of
from tests.audits.replay import joined, person, replay
from tests.release.privacy.federated.samples import terms_for
from tests.release.privacy.tables import PERSON, category, frame, integer

pytestmark = pytest.mark.slow
SCHEMA = Schema(
    (PERSON, integer("n", 0, 1), category("c"), category("funded", "abc")), unit="person", max_rows=2
)
TABLE = frame(SCHEMA, person=range(30), n=[0] * 30, c=["a"] * 30, funded=["a"] * 30)
PARTIES_OF_ONE_PERSON = 3


def replayed(label, weight, algorithm):
    """The model is sure of its answer. It is right about one of the people and wrong about the others."""
    terms = terms_for(SCHEMA, label=label, rounds=2, overlap=PARTIES_OF_ONE_PERSON, algorithm=algorithm)
    introduction = {"counts": [30], "sums": [0] * terms.width}
    task = Coordinator.begin(terms, [introduction]).task(1, introduction)
    weights = np.zeros(terms.shape)
    weights[0, -1] = weight
    models = {name: model | {"weights": weights} for name, model in task.models.items()}
    task = replace(task, rate=0, models=models, centre=np.full(terms.width, -0.1))

    def run(table):
        party = Party(terms, table)
        return [party.introduce(), *(party.work(number, task) for number in range(1, terms.last_round + 1))]

    people = [person(SCHEMA, 9, n=1, c=name, funded=name) for name in "ab"]
    found = replay(run, TABLE, [joined(TABLE, each) for each in people])
    found.assert_kind(terms.cost)
    return terms, found.losses.max(axis=0)


@pytest.mark.parametrize("algorithm", ["both", "fedavgr"])
@pytest.mark.parametrize("label", ["funded", "c"])
def test_each_draw_costs_its_price_and_the_prices_are_the_charge(label, algorithm):
    terms, lost = replayed(label, 9, algorithm)
    kinds = ["size", "mean"]
    for _ in range(terms.rounds):
        kinds += ["progress", *["gradients"] * terms.local_steps] * len(terms.algorithms)
    kinds += ["verdict"] * len(terms.algorithms)
    for loss, kind in zip(lost, kinds, strict=True):
        assert_spends(loss, terms.prices[kind], nearly=0.98)
    charged = sum(map(terms.price_of, range(terms.last_round + 1)))
    assert charged == sum(terms.prices[kind] for kind in kinds)
    assert_spends(PARTIES_OF_ONE_PERSON * charged, charge_of(terms.cost), nearly=0.999)


def test_a_wild_model_draws_out_no_more():
    terms, lost = replayed("funded", -1e300, "fedavg")
    assert_within(PARTIES_OF_ONE_PERSON * lost.sum(), charge_of(terms.cost))
