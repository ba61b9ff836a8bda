import io
import json

import numpy as np
import polars as pl
import pytest
from django.core.management import call_command

from gateway.errors import Invalid
from release.privacy import federated
from release.privacy.cost import Cost
from release.privacy.federated import descent
from release.privacy.federated.coordinator import Coordinator, check_update
from release.privacy.federated.party import Party
from release.tables.descriptor import describe
from tests.release.privacy.federated.samples import SCHEMA, people, score, terms_for
from tests.release.privacy.tables import MIXED, mixed_table


@pytest.mark.slow
def test_both_algorithms_beat_the_median_party_alone_and_report_their_accuracy():
    terms, table, unseen = terms_for(), people(9000), people(3000, seed=1)
    parts = table.partition_by("region")
    told = federated.train(terms, parts)["federation"]
    alone = np.median([score(federated.train(terms, [part]), unseen) for part in parts])
    assert told["algorithms"].keys() == {"fedavg", "fedavgr"}
    for each in told["algorithms"].values():
        assert score(each["model"], unseen) > max(alone, 0.87)
        assert each["accuracy"]["value"] == pytest.approx(score(each["model"], table), abs=0.08)
    assert told["algorithms"][told["algorithm"]]["accuracy"]["value"] == max(
        each["accuracy"]["value"] for each in told["algorithms"].values()
    )


def test_fedavgr_descends_its_stated_objective():
    random = np.random.default_rng(0)
    model = {"weights": random.normal(size=(3, 5)), "map": random.normal(size=(4, 4))}
    gradient, offset = random.normal(size=(3, 5)), random.normal(size=4)

    def objective(at):
        penalties = (
            descent.WEIGHT_PENALTY * np.square(at["weights"][:, :-1]).sum()
            + descent.MAP_PENALTY * np.square(at["map"]).sum()
            + descent.DISTANCE_PENALTY * np.square(at["map"] @ offset).sum()
        )
        return (gradient * descent.fold(at)).sum() + penalties / 2

    for name, slope in descent.slopes(model, gradient, offset).items():
        step = random.normal(size=slope.shape)
        above, below = (objective(model | {name: model[name] + sign * step}) for sign in (1, -1))
        assert (above - below) / 2 == pytest.approx((slope * step).sum(), abs=1e-9)


@pytest.mark.parametrize("size", [0, 1, 300])
@pytest.mark.parametrize("epsilon", ["0.01", "1000"])
def test_any_table_gives_a_finite_model(size, epsilon):
    options = {"label": "field", "parties": "funded", "rounds": "3"}
    plan = federated.plan(MIXED, Cost.parse(epsilon, "1e-9"), options)
    result = federated.METHOD.run(mixed_table(300)[:size], plan)
    json.dumps(result.document, allow_nan=False)
    assert result.facts["parties"] == 3


def test_honest_updates_pass_the_check_and_others_do_not():
    terms = terms_for(rounds=1)
    party = Party(terms, people(500))
    introduction = party.introduce()
    update = party.work(1, Coordinator.begin(terms, [introduction]).task(1, introduction))
    check_update(terms, 0, introduction, None)
    check_update(terms, 1, update, introduction)
    for change in (
        {"sums": update["sums"][1:]},
        {"sums": [10**11, *update["sums"][1:]]},
        {"counts": [10**5, 0]},
    ):
        with pytest.raises(Invalid):
            check_update(terms, 1, update | change, introduction)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"label": ""}, "“label”"),
        ({"label": "salary"}, "“salary”"),
        ({"label": "age"}, "“age”"),
        ({"parties": "age"}, "“age”"),
        ({"parties": ""}, "“parties”"),
        ({"columns": "funded"}, "besides the label"),
        ({"algorithm": "sgd"}, "fedavgr"),
        ({"rounds": "0"}, "“rounds”"),
        ({"delta": "0"}, "δ above 0"),
    ],
)
def test_bad_terms_are_refused_by_name(change, words):
    options = {"label": "funded", "parties": "region", "delta": "1e-9"} | change
    with pytest.raises(Invalid, match=words):
        federated.plan(SCHEMA, Cost.parse(1, options.pop("delta")), options)


def test_the_trial_writes_a_model_and_reports_both_algorithms(tmp_path):
    rows, schema, model = (tmp_path / name for name in ("rows.csv", "schema.json", "model.json"))
    people(9000).write_csv(rows)
    schema.write_text(json.dumps(describe(SCHEMA)))
    asked = "--method federated --epsilon 1 --delta 1e-9 --option label=funded --option parties=region"
    call_command(
        "trial", rows, "--schema", schema, "--out", model, *asked.split(), stdout=(out := io.StringIO())
    )
    assert json.loads(out.getvalue())["facts"]["accuracy"].keys() == {"fedavg", "fedavgr"}
    call_command("predict", model, rows, "--out", tmp_path / "out.csv", stdout=out)
    assert (pl.read_csv(tmp_path / "out.csv")["prediction"] == pl.read_csv(rows)["funded"]).mean() > 0.87
