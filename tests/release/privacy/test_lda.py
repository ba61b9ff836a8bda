import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy import linalg
from scipy.spatial import KDTree

from gateway.errors import Invalid
from release.privacy import lda
from release.privacy.method import Quality
from release.tables.schema import Schema
from tests.release.privacy import test_methods as methods
from tests.release.privacy.classifying import accuracy
from tests.release.privacy.tables import (
    MIXED,
    category,
    frame,
    integer,
    make_plan,
    mixed_table,
    number,
    release,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NAMES = ["w", "x", "y", "z"]
SCHEMA = Schema((category("kind", "abc"), *(number(name, 0, 100) for name in NAMES)))


def classes(size):
    """Three classes that differ across the direction in which rows vary most."""
    random = np.random.default_rng(6)
    kind = random.choice(3, size, p=[0.5, 0.3, 0.2])
    means = np.array([[0, 0, 0, 0], [6, -6, 0, 0], [0, 0, 6, -6]])
    values = 50 + means[kind] + random.normal(0, 9, (size, 1)) + random.normal(0, 3, (size, 4))
    return frame(SCHEMA, kind=np.array(list("abc"))[kind], **dict(zip(NAMES, values.T, strict=True)))


def test_at_a_modest_epsilon_rows_come_from_the_model_and_train_a_good_classifier():
    table = classes(10_000)
    result = release(lda.METHOD, table, SCHEMA, label="kind")
    best = accuracy(table, table, SCHEMA.fields, "kind")
    assert accuracy(result.rows, table, SCHEMA.fields, "kind") > best - 0.03 > 0.8
    assert (result.rows["kind"] == "c").mean() == pytest.approx(0.2, abs=0.04)
    assert (result.facts["rows_from"], result.facts["label_from"]) == ("model", "counts")
    assert "mostly from a private model" in str(result.notes[0])
    assert "noisy counts" in str(result.notes[1])


def test_as_epsilon_grows_rows_approach_the_true_reconstruction_with_their_own_labels():
    table = classes(1500)
    values, kinds = table.select(NAMES).to_numpy(), table["kind"].to_physical().to_numpy()
    means = np.array([values[kinds == kind].mean(axis=0) for kind in range(3)])[kinds]
    axes = linalg.eigh(np.cov(means.T), np.cov((values - means).T))[1][:, -2:]
    places = np.column_stack([values @ axes, np.ones(len(values))])
    rebuilt = places @ np.linalg.lstsq(places, values)[0]
    gaps = []
    for epsilon in (3, 500, 1_000_000):
        result = release(lda.METHOD, table, SCHEMA, epsilon, label="kind", components=2)
        distances, nearest = KDTree(result.rows.select(NAMES).to_numpy()).query(rebuilt)
        gaps.append(distances.mean())
    assert gaps[0] > 2 * gaps[1] > 4 * gaps[2]
    assert gaps[2] < 0.05
    assert (result.rows["kind"].gather(nearest) == table["kind"]).mean() > 0.98
    assert (result.facts["rows_from"], result.facts["label_from"]) == ("records", "records")
    assert "mostly from the records" in str(result.notes[0])


def test_the_shipped_axes_give_the_shipped_coordinates():
    table = classes(500)
    extras = release(lda.METHOD, table, SCHEMA, 1_000_000, label="kind").extras
    axes, coordinates = extras["axes"], extras["coordinates"]
    assert axes["column"].to_list() == NAMES
    scaled = (table.select(NAMES).to_numpy() - axes["centre"].to_numpy()) / axes["scale"].to_numpy()
    places = scaled @ axes[coordinates.columns].to_numpy()
    assert np.sort(coordinates.to_numpy(), axis=0) == pytest.approx(np.sort(places, axis=0), abs=0.01)


def test_categories_blanks_and_a_missing_label_keep_their_relations():
    table = mixed_table(8000).with_columns(
        funded=pl.when(pl.col("field") == "农业").then(None).otherwise(pl.col("funded").fill_null("no"))
    )
    released = release(lda.METHOD, table, MIXED, 6, label="funded").rows

    def unlabelled(side):
        blank = side.filter(pl.col("funded").is_null())
        return blank.height / side.height, (blank["field"] == "农业").mean(), blank["age"].mean() / 100

    assert unlabelled(released) == pytest.approx(unlabelled(table), abs=0.15)
    assert released["funded"].null_count() == pytest.approx(table["funded"].null_count(), rel=0.3)
    assert released["income"].null_count() / released.height == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("epsilon", ["0.05", 1, 1_000_000])
@pytest.mark.parametrize(("size", "label"), [(0, "field"), (1, "funded"), (400, "field")])
def test_any_table_comes_out_in_the_shape_of_the_schema(size, label, epsilon):
    methods.assert_conforms(
        release(lda.METHOD, mixed_table(size), MIXED, epsilon, label=label), MIXED.attributes
    )


@pytest.mark.parametrize("name", [field.name for field in MIXED.attributes if field.name != "funded"])
def test_one_column_and_the_label_even_if_wholly_blank(name):
    table, columns = mixed_table(200), [field for field in MIXED.fields if field.name in (name, "funded")]
    for epsilon, blank in ((1, "funded"), (5, name), (1_000_000, name)):
        shown = table.with_columns(pl.lit(None, table[blank].dtype).alias(blank))
        methods.assert_conforms(
            release(lda.METHOD, shown, MIXED, epsilon, label="funded", columns=name), columns
        )


def test_extreme_bounds():
    schema = Schema((integer("big", -(10**15), 10**15), number("small", 0, 1e-12), category("c")))
    table = frame(schema, big=[10**15] * 300, small=[1e-12, 0.0] * 150, c=["a", "b"] * 150)
    for epsilon in ("0.05", 1_000_000):
        result = release(lda.METHOD, table, schema, epsilon, label="c")
        methods.assert_conforms(result, schema.fields)
    assert result.rows.filter(c="a")["small"].min() > 9e-13


def test_options_have_one_spelling_and_the_label_is_always_released():
    options = make_plan(lda.METHOD, MIXED, label="field", columns="joined,age").options
    assert options == {"columns": ["age", "joined", "field"], "label": "field", "components": 2}
    assert make_plan(lda.METHOD, MIXED, **json.loads(json.dumps(options))).options == options


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs “label”"),
        ({"label": ["field"]}, "needs “label”"),
        ({"label": "height"}, "no column “height”"),
        ({"label": "person"}, "person.*identifies"),
        ({"label": "age"}, "age.*cannot be the label"),
        ({"label": "only"}, "only.*two or more"),
        ({"label": "field", "columns": "field"}, "besides “field”"),
        ({"label": "field", "components": 4}, "components.*1 to 3"),
    ],
)
def test_bad_options_are_refused_by_name(options, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        make_plan(lda.METHOD, MIXED, **options)
    assert refusal.value.field == "options"


@pytest.mark.parametrize("epsilon", ["0.001", "0.7", 30, 1_000_000])
def test_the_split_adds_up_to_the_charge_and_delta_is_not_charged(epsilon):
    plan = make_plan(lda.METHOD, MIXED, epsilon, "1e-9", label="field")
    assert sum(plan.split.values()) == Fraction(epsilon)
    assert min(plan.split.values()) > 0
    assert plan.cost.delta == 0


def test_the_forecast_follows_size_and_warns_of_what_the_axes_lose():
    def forecast(size, epsilon=1):
        return make_plan(lda.METHOD, replace(SCHEMA, approximate_rows=size), epsilon, label="kind").forecast

    needed = int(forecast(None).sentences[0].values["good"].replace(",", ""))
    assert forecast(None).quality is Quality.UNKNOWN
    assert forecast(needed).quality is Quality.GOOD
    assert forecast(needed // 3).quality is Quality.FAIR
    assert forecast(100).quality is Quality.POOR
    assert "off them is lost" in str(forecast(needed, 1000).sentences[0])
