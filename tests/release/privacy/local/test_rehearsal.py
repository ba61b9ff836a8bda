import io
import json

import pytest
from django.core.management import CommandError, call_command

from release.privacy.local.questions import PROTOCOLS

FIELDS = [
    {"name": "sex", "constraints": {"required": True, "enum": ["男", "女"]}},
    {"name": "field", "constraints": {"enum": ["农业", "信息"]}},
    {"name": "age", "type": "integer", "constraints": {"required": True, "minimum": 20, "maximum": 80}},
    {"name": "pay", "type": "number", "constraints": {"minimum": 0, "maximum": 10}},
]
ROWS = "sex,field,age,pay\n" + "男,农业,30,9\n男,,40,\n男,农业,50,7\n女,信息,40,\n" * 2500
TRUTH = {"sex": {"男": 0.75, "女": 0.25}, "field": {"农业": 0.5, "信息": 0.25, "": 0.25}}
TRUTH |= {"age": {"mean": 40}, "pay": {"mean": 8}}


@pytest.fixture
def trial(tmp_path):
    def run(*options, rows=ROWS, schema=None, epsilon="3"):
        (tmp_path / "rows.csv").write_text(rows, encoding="utf-8")
        (tmp_path / "schema.json").write_text(json.dumps(schema or {"fields": FIELDS}))
        printed, out = io.StringIO(), tmp_path / "out.json"
        arguments = [
            "--schema",
            tmp_path / "schema.json",
            "--method",
            "survey",
            "--epsilon",
            epsilon,
            "--out",
            out,
        ]
        call_command(
            "trial",
            tmp_path / "rows.csv",
            *arguments,
            *(f"--option={each}" for each in options),
            stdout=printed,
        )
        return json.loads(out.read_bytes()), json.loads(printed.getvalue())

    return run


def assert_near(found, truth, widest):
    assert list(found) == ["value", "low", "high"]
    assert found["low"] <= found["value"] <= found["high"] < found["low"] + widest
    assert abs(found["value"] - truth) <= 1.5 * (found["high"] - found["low"])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_estimates_shares_and_means(trial, protocol):
    document, summary = trial(f"protocol={protocol}", "allocation=sample")
    assert list(document) == ["estimates"]
    assert protocol in summary["facts"]["protocols"].values()
    for column, truths in TRUTH.items():
        assert list(document["estimates"][column]) == list(truths)
        for option, truth in truths.items():
            assert_near(document["estimates"][column][option], truth, 4 if option == "mean" else 0.25)


def test_a_unit_with_many_rows_is_one_respondent(trial):
    schema = {
        "fields": [{"name": "id", "role": "identifier"}, FIELDS[0]],
        "privacy": {"unit": "id", "maxRows": 9},
    }
    rows = "id,sex\n" + "".join(f"m{n},男\n" * 9 + f"f{n},女\n" for n in range(1000))
    document, summary = trial(rows=rows, schema=schema)
    assert summary["facts"]["respondents"] == 2000
    assert_near(document["estimates"]["sex"]["男"], 0.5, 0.05)


@pytest.mark.parametrize("epsilon", ["0.000001", "1000000"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_one_row_at_any_epsilon_still_gives_every_figure(trial, protocol, epsilon):
    document, _ = trial(f"protocol={protocol}", rows="sex,field,age,pay\n男,,30,\n", epsilon=epsilon)
    figures = [each for column in document["estimates"].values() for each in column.values()]
    assert len(figures) == 7
    assert all(each["low"] <= each["high"] for each in figures)
    assert all(each["value"] is None or each["low"] <= each["value"] <= each["high"] for each in figures)
    assert document["estimates"]["pay"]["mean"]["value"] is None, "nobody gave one"


@pytest.mark.parametrize(
    ("options", "cause"), [(["protocol=coin"], "piecewise"), (["protocol=warner", "columns=age"], "warner")]
)
def test_a_protocol_that_cannot_be_used_is_refused(trial, options, cause):
    with pytest.raises(CommandError, match=cause):
        trial(*options)


def test_a_distortion_sets_the_epsilon_that_is_spent(trial):
    document, summary = trial("distortion=0.25", "columns=sex")
    assert summary["cost"]["epsilon"] == "1.1"
    assert_near(document["estimates"]["sex"]["男"], 0.75, 0.05)


def test_a_first_group_narrows_ranges_and_options(trial):
    loose = FIELDS[3] | {"constraints": {"minimum": 0, "maximum": 10_000}}
    long = {"name": "field", "constraints": {"enum": ["农业", "信息", *"甲乙丙丁戊己庚辛"]}}
    document, summary = trial(
        "first_group=20",
        "columns=field,pay",
        schema={"fields": [FIELDS[0], long, FIELDS[2], loose]},
        epsilon="20",
    )
    narrowed, found = summary["facts"]["narrowed"], document["estimates"]
    assert narrowed["pay"] <= 500
    assert {"农业", "信息", "", "*"} <= set(narrowed["field"])
    assert_near(found["pay"]["mean"], 8, 10)
    assert len(found["field"]) == 11
    for option, figures in found["field"].items():
        assert abs(figures["value"] - TRUTH["field"].get(option, 0)) < 0.08


@pytest.mark.parametrize("epsilon", ["0.000001", "1000000"])
def test_a_first_group_of_nobody_narrows_nothing(trial, epsilon):
    _, summary = trial("first_group=1", rows="sex,field,age,pay\n男,,30,\n", epsilon=epsilon)
    assert summary["facts"]["respondents"] == 1
