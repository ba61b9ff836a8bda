"""The methods that noise each record: `laplace`, `pca` and `lda`; and the shuffle of `masked`.

Given the noisy size, a person's rows take the place of others'. The worst others are their opposites.
"""

import itertools
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl
import pytest

from release.privacy import rows, sums
from release.tables.schema import Role, Schema
from tests.audits.bounds import TooLittleNoise
from tests.audits.replay import joined, person, replay, truthfully
from tests.release.privacy.extracts import mask
from tests.release.privacy.local import exactly
from tests.release.privacy.tables import PERSON, category, frame, integer, make_plan, method_of, number

pytestmark = pytest.mark.slow
FAR = 10**9
SCHEMA = Schema(
    (
        PERSON,
        number("x", -FAR, FAR),
        number("y", -FAR, FAR),
        category("c", "abc"),
        category("d", "abc"),
        category("kind"),
    ),
    unit="person",
    max_rows=2,
)
STEPS = {
    "_limited_count": "limited_count",
    "search": "row_limit",
    "noisy_count": "count",
    **dict.fromkeys(("coordinates", "_release_numbers", "_release_categories"), "records"),
    "classes": "label",
    **{f"Curator.{step}": step for step in ("histograms", "tails", "means", "variances")},
    **{f"Curator.{step}": step for step in ("number_pairs", "mixed_pairs", "category_pairs")},
    **{f"ClassCurator.{step}": step for step in ("classes", "class_means", "class_flags", "scatter")},
}


def huddled(size=4000, centre=0):
    """Far inside the bounds, so that a row at a corner is clipped in every step. Around 0, on a ladder."""
    random = np.random.default_rng(0)
    kind = random.integers(2, size=size)
    x, y = random.normal(20 * kind, 30, (2, size))
    x, y = (centre + each * max(centre / 10**3, 1) for each in (x, y + x / 2))
    c = d = ["c"] * size
    return frame(SCHEMA, person=range(size), x=x, y=y, c=c, d=d, kind=np.array(["a", "b"])[kind])


def displacing(method, plan, others, opposites, people):
    last = opposites.with_columns(person=pl.lit("last"))
    run = partial(method_of(method).run, plan=plan)
    return replay(run, joined(others, last), [joined(others, each, last) for each in people])


@pytest.mark.parametrize("centre", [0, FAR / 2])
@pytest.mark.parametrize(("method", "epsilon"), [("pca", 2), ("pca", 30), ("lda", 2), ("lda", 30)])
def test_each_step_of_a_method_on_axes(method, epsilon, centre):
    plan = make_plan(method, SCHEMA, epsilon, **{"label": "kind"} if method == "lda" else {})
    low = person(SCHEMA, 2, x=-FAR, y=-FAR, c="a", d="a", kind="a")
    high = person(SCHEMA, 9, x=FAR, y=FAR, c="b", d="b", kind="b")
    found = displacing(method, plan, huddled(centre=centre), low, [high])
    assert ("tails" in found.result.facts["epsilon_split"]) == (not centre)
    found.assert_steps(plan.cost, found.result.facts["epsilon_split"], STEPS)


@pytest.mark.parametrize("method", ["pca", "lda"])
def test_each_step_under_a_limit_that_is_chosen_for_the_model(method):
    schema = replace(SCHEMA, max_rows=8)
    plan = make_plan(method, schema, 4, **{"label": "kind"} if method == "lda" else {})
    low = person(schema, 8, x=-FAR, y=-FAR, c="a", d="a", kind="a")
    high = person(schema, 20, x=FAR, y=FAR, c="b", d="b", kind="b")
    found = displacing(method, plan, huddled(), low, [high])
    assert found.result.facts["model_row_limit"] < 4
    found.assert_steps(plan.cost, found.result.facts["epsilon_split"], STEPS)


@pytest.mark.parametrize("method", ["pca", "lda"])
def test_missing_clipping_is_caught(method, monkeypatch):
    monkeypatch.setattr(sums, "clip", lambda values, norm, bound: np.nan_to_num(values).astype(np.int64))
    with pytest.raises(TooLittleNoise):
        test_each_step_of_a_method_on_axes(method, 2, 0)


@pytest.mark.parametrize("weights", [None, {"x": 7, "c": 0.5}])
def test_each_cell_of_a_noised_record(weights):
    """A blank stands mid-range, so a number and its being blank are at their worst in different people."""
    fields = (number("x", -5, 5), integer("n", 0, 7, required=False), category("c", "abc"))
    schema = Schema((PERSON, *fields, category("d", required=False)), unit="person", max_rows=3)
    plan = make_plan("laplace", schema, 2, weights=weights)
    low = person(schema, 3, x=-5, n=0, c="a", d="a")
    people = [person(schema, 9, x=5, n=7, c="c", d="b"), person(schema, 9, x=np.inf, c="b")]
    found = displacing("laplace", plan, low.with_columns(person=pl.lit("first")), low, people)
    found.assert_steps(plan.cost, found.result.facts["epsilon_split"], STEPS, nearly=0.9999)


def assert_any_order(chances, values, size):
    orders = list(itertools.permutations(values, size))
    if chances != dict.fromkeys(orders, Fraction(1, len(orders))):
        raise TooLittleNoise("some orders of the rows are likelier than others")


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("method", ["laplace", "pca", "lda"])
def test_the_place_of_a_record_tells_nothing(method, size, monkeypatch):
    """Pairing two tables' rows rests on this: every choice of rows, in every order, is as likely."""

    class Resized(Exception):
        pass

    def resize(*given, real=rows.resize):
        outcomes = exactly.distribution(lambda: tuple(real(*given)["n"]))
        raise Resized(outcomes)

    schema = Schema((integer("n", 0, 2), category("kind")))
    plan = make_plan(method, schema, **{"label": "kind"} if method == "lda" else {})
    monkeypatch.setattr(rows, "resize", resize)

    def answer(draw):
        return [size] if "noisy_count" in draw.callers else truthfully(draw)

    with pytest.raises(Resized) as caught:
        replay(
            partial(method_of(method).run, plan=plan), frame(schema, n=range(3), kind=list("aba")), [], answer
        )
    assert_any_order(caught.value.args[0], [0, 1, 2, None][: max(size, 3)], size)


def test_the_place_of_a_row_in_a_masked_extract_tells_nothing():
    """Not even whose rows were cut down, though theirs stood earlier."""
    schema = Schema((PERSON, replace(category("c"), role=Role.QUASI), integer("n")), unit="person")
    table = frame(schema, person=[0, 0, 1, 2], c=["a"] * 4, n=[0, 0, 1, 2])
    assert_any_order(exactly.distribution(lambda: tuple(mask(table, schema, k=2)["n"])), range(3), 3)
