import itertools
import json

import numpy as np
import pytest

from gateway.errors import Invalid
from release.privacy import rules
from release.privacy.rules.baskets import Baskets
from release.privacy.rules.reviewing import commonest
from release.tables.schema import Schema
from tests.release.privacy.shopping import as_table, bundles, dense, skewed
from tests.release.privacy.tables import MIXED, category, frame, make_plan, mixed_table, release

HELD = np.random.default_rng(0).random((400, 7)) < np.linspace(0.7, 0.1, 7)


def true_counts(sizes):
    return {
        tuple(f"item=i{item}" for item in itemset): int(HELD[:, itemset].all(axis=1).sum())
        for size in sizes
        for itemset in itertools.combinations(range(7), size)
    }


@pytest.mark.parametrize(("least", "most"), [(1, 1), (1, 2), (2, 3), (3, 5)])
def test_with_hardly_any_noise_the_top_is_that_of_brute_force(least, most):
    table, schema = as_table(HELD)
    plan = make_plan("rules", schema, 1000, top=6, min_size=least, max_size=most)
    true = true_counts(range(least, most + 1))
    best = sorted(true.values(), reverse=True)[:6]
    itemsets = rules.METHOD.run(table, plan).document["itemsets"]
    assert [true[tuple(each["items"])] for each in itemsets] == pytest.approx(best, abs=1)
    assert [each["count"] for each in itemsets] == pytest.approx(best, abs=2)
    assert [*commonest(Baskets(table, "person", plan.items), plan.items, plan.sizes, 6).values()] == best


def test_the_search_finds_itemsets_that_their_items_do_not_suggest():
    table, schema = bundles(4000)
    plan = make_plan("rules", schema, 20, top=8)
    evidence = rules.review(table, rules.METHOD.run(table, plan).document, plan)
    assert len(evidence["missed"]) <= 3
    assert min(each["true"] for each in evidence["itemsets"]) > 150


@pytest.mark.parametrize("epsilon", ["0.001", 1, 30])
@pytest.mark.parametrize("size", [0, 1, 900])
def test_supports_are_consistent_and_rules_follow_from_them(epsilon, size):
    result = release("rules", mixed_table(900).head(size), MIXED, epsilon, max_size=4)
    document = json.loads(json.dumps(result.document, allow_nan=False))
    listed = [*document["itemsets"], *document["subsets"], document["baskets"] | {"items": []}]
    counts = {frozenset(each["items"]): each["count"] for each in listed}
    assert all(0 <= each["low"] <= each["count"] <= each["high"] for each in listed)
    assert all(count <= counts[items - {item}] for items, count in counts.items() for item in items)
    assert not any(item.startswith(("only=", "constant=")) for items in counts for item in items)
    assert result.rows.height == len(document["rules"]) == sum(len(e["items"]) for e in document["itemsets"])
    for rule in document["rules"]:
        both, given, then, total = (
            counts[frozenset(items)] for items in (rule["if"] + rule["then"], rule["if"], rule["then"], [])
        )
        expected = {"support": both / total, "confidence": both / given, "lift": both * total / given / then}
        for name, value in expected.items():
            assert rule[f"{name}_low"] <= rule[name] == pytest.approx(value)
            assert rule[name] <= rule[f"{name}_high"]


def test_intervals_cover_the_truth_although_baskets_are_cut():
    table, schema = skewed(3000, 40)
    plan, covered = make_plan("rules", schema, 2, top=10), []
    for _ in range(12):
        compared = rules.review(table, rules.METHOD.run(table, plan).document, plan)["itemsets"]
        covered += [each["low"] <= each["true"] <= each["high"] for each in compared]
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("commonest", [[1, 0.99, *np.linspace(0.85, 0.3, 18)], [0.7] * 16])
def test_dense_rows_get_narrow_intervals_that_allow_for_the_errors(commonest):
    table, schema = dense(3000, commonest)
    plan, compared = make_plan("rules", schema, 2), []
    for _ in range(4):
        compared += rules.review(table, rules.METHOD.run(table, plan).document, plan)["itemsets"]
    assert len(compared) == 100
    # A margin is three deviations. Errors go together, so a count of misses would be too unsteady to test.
    errors = [2 * (each["count"] - each["true"]) / (each["high"] - each["low"]) for each in compared]
    assert np.sqrt(np.mean(np.square(errors))) < 0.65
    assert np.median([each["high"] - each["low"] for each in compared]) < 450


def test_a_table_gives_no_itemset_that_a_row_cannot_hold():
    schema = Schema((category("c", ["a", "b"]), category("d", ["a", "b"])))
    table = frame(schema, c=["a", "b"] * 500, d=["a", "a", "b", "b"] * 250)
    for _ in range(10):
        result = release("rules", table, schema, 2, top=4)
        assert result.facts["tables"] == 1
        assert result.facts["itemsets_counted"] == len(result.document["itemsets"]) == 4


def test_a_filtered_column_with_one_value_left_is_no_item():
    document = release("rules", mixed_table(900), MIXED, 30, where={"field": "农业"}).document
    assert document["itemsets"]
    assert "field=" not in str(document)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"top": 0}, "top"),
        ({"top": "many"}, "top"),
        ({"max_size": 6}, "max_size"),
        ({"min_size": 3, "max_size": 2}, "min_size"),
        ({"columns": "field", "min_size": 3}, "at most 2"),
        ({"columns": "person"}, "person"),
    ],
)
def test_bad_options_are_refused_by_name(options, named):
    with pytest.raises(Invalid, match=named):
        make_plan("rules", MIXED, **options)
