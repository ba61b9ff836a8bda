import itertools
from dataclasses import replace
from decimal import Decimal

import pytest

from release.privacy import adaptive, counts
from release.privacy.advisor import advise, guessing, warning
from release.privacy.cost import Cost
from release.privacy.method import Quality
from release.tables.schema import Condition, Field, Kind, Schema
from tests.release.privacy.tables import MIXED, PERSON, category, integer, number

METHODS = {method.name: method for method in (adaptive.METHOD, counts.METHOD)}
FRESH = Cost.parse(10, "1e-6")
REMARK = Field("remark", Kind.TEXT)


def numbers(count, size=None):
    return Schema(tuple(integer(f"x{position}") for position in range(count)), approximate_rows=size)


def text(advice):
    return " ".join(map(str, advice.sentences))


SCHEMAS = {
    "mixed": MIXED,
    "wide": numbers(300),
    "one column": numbers(1),
    "constant": Schema((integer("n", 7, 7), category("c", "a"))),
    "many rows a person": replace(MIXED, max_rows=1000),
    "unusable columns": Schema((REMARK, number("huge", 0, 1e18), *numbers(3).fields)),
    "long code list": Schema((category("code", map(str, range(12_000))), category("c"))),
    "nothing possible": Schema(
        (category("c"), category("d")), impossible=((Condition("c", ("a", "b")), Condition("d", ("a", "b"))),)
    ),
}
BUDGETS = [
    FRESH,
    Cost.parse(10),
    Cost.parse("0.7", "1e-10"),
    Cost.parse("0.03", "1e-6"),
    Cost.parse("0.001"),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", SCHEMAS)
def test_every_recommendation_is_accepted_and_affordable(name):
    for size, remaining in itertools.product([None, 1, 60, 800, 5000, 50_000, 10**7], BUDGETS):
        schema = replace(SCHEMAS[name], approximate_rows=size)
        advice = advise(schema, remaining)
        plan = METHODS[advice.method].plan(schema, advice.cost, advice.options)
        assert (plan.cost, plan.forecast.quality) == (advice.cost, advice.quality)
        assert advice.cost.epsilon <= remaining.epsilon
        assert advice.cost.delta <= remaining.delta
        assert ("more than the third" in text(advice)) == (3 * advice.cost.epsilon > remaining.epsilon)
        assert ("above 1" in text(advice)) == (advice.cost.epsilon > 1)
        assert str(guessing(advice.cost)) in text(advice)
        if advice.method != counts.NAME:
            assert advice.quality is not Quality.POOR
            assert warning(schema, advice.cost, advice.options["columns"]) is None


def test_a_large_table_gets_rows_and_a_larger_one_pays_less():
    large, larger = (advise(numbers(12, size), FRESH) for size in (20_000, 500_000))
    assert (large.method, large.quality, len(large.options["columns"])) == ("adaptive", Quality.GOOD, 12)
    assert larger.cost.epsilon == Decimal("0.1") < large.cost.epsilon <= 1


def test_800_rows_get_a_few_tables_and_the_reason():
    advice = advise(numbers(12, 800), FRESH)
    assert (advice.method, advice.quality, advice.cost.delta) == ("tables", Quality.GOOD, 0)
    assert len(advice.options["columns"]) == 4
    assert "no method is likely to give better rows" in text(advice)


def test_tables_of_few_groups_still_get_narrow_margins():
    schema = Schema(tuple(map(category, "abcdefghijklmnop")), approximate_rows=800)
    advice = advise(schema, FRESH)
    assert counts.plan(schema, advice.cost, advice.options).margin <= 40


def test_800_rows_of_a_few_coarse_columns_still_get_rows():
    assert advise(Schema(tuple(map(category, "xyz")), approximate_rows=800), FRESH).method == "adaptive"


def test_fewer_columns_rescue_a_release_and_the_finest_go_first():
    schema = Schema((category("code", map(str, range(500))), *numbers(60).fields), approximate_rows=6000)
    advice = advise(schema, FRESH)
    assert advice.method == "adaptive"
    assert 5 <= len(advice.options["columns"]) < 60
    assert "code" not in advice.options["columns"]
    assert "All 61 columns are too many" in text(advice)


def test_more_than_a_third_is_spent_only_when_less_will_not_do():
    remaining = Cost.parse(1, "1e-6")
    assert advise(numbers(5, 50_000), remaining).cost.epsilon <= Decimal("0.2")
    assert advise(numbers(5, 5000), remaining).cost.epsilon == Decimal("0.5")


def test_delta_is_asked_for_only_where_it_is_left_and_helps():
    assert advise(numbers(20, 50_000), FRESH).cost.delta == Decimal("1e-9")
    assert advise(numbers(20, 50_000), Cost.parse(10, "1e-10")).cost.delta == 0
    assert advise(numbers(2, 50_000), FRESH).cost.delta == 0


def test_with_no_size_it_says_what_to_declare():
    advice = advise(numbers(12), FRESH)
    assert (advice.method, advice.quality) == ("adaptive", Quality.UNKNOWN)
    assert "approximateRows" in text(advice)
    assert "If the data has at least" in text(advice)


def test_hopeless_counts_are_called_so():
    advice = advise(numbers(12, 5), FRESH)
    assert advice.quality is Quality.POOR
    assert "better not to release" in text(advice)


def test_unusable_columns_are_named():
    assert "remark, huge" in text(advise(SCHEMAS["unusable columns"], FRESH))


@pytest.mark.parametrize(
    ("schema", "remaining", "reason"),
    [
        (MIXED, Cost(Decimal(0)), "used up"),
        (MIXED, Cost(Decimal("0.0009")), "used up"),
        (Schema((PERSON, REMARK)), FRESH, "bounds"),
        (Schema(SCHEMAS["long code list"].fields[:1]), FRESH, "too many categories"),
    ],
)
def test_nothing_is_recommended_when_nothing_can_be_released(schema, remaining, reason):
    advice = advise(schema, remaining)
    assert (advice.method, advice.cost, advice.options) == (None, None, {})
    assert reason in text(advice)


def test_the_warning_follows_size_cost_columns_and_rows_a_person():
    one, small, large = Cost.parse(1, "1e-9"), numbers(12, 800), numbers(12, 20_000)
    assert "A few noisy tables" in str(warning(small, one))
    assert warning(large, one) is None
    assert warning(small, Cost.parse(10)) is None
    assert warning(small, one, ["x0", "x1"]) is None
    assert warning(replace(large, max_rows=20), one) is not None
    assert warning(numbers(12), one) is None


@pytest.mark.parametrize(
    ("epsilon", "delta", "share"),
    [("0.1", 0, "52.5%"), (1, 0, "73.2%"), ("0.1", "0.001", "52.6%"), (1_000_000, 0, "100%")],
)
def test_guessing_is_the_best_test_rounded_up(epsilon, delta, share):
    assert f"at most {share} of" in str(guessing(Cost.parse(epsilon, delta)))


def test_an_amount_gets_the_epsilon_that_its_total_needs_or_a_warning():
    def advised(size, high):
        fields = (*map(category, "xyz"), integer("grant", 0, high))
        return advise(Schema(fields, approximate_rows=size), FRESH)

    plain, money, small = advised(20_000, 100), advised(20_000, 100_000), advised(2000, 100_000)
    assert plain.cost.epsilon < money.cost.epsilon < small.cost.epsilon == 1
    assert ["totals of grant" in text(each) for each in (plain, money, small)] == [False, False, True]


def test_an_amount_outlasts_the_columns_that_are_dropped():
    advice = advise(Schema((*numbers(60).fields, number("grant", 0, 1100)), approximate_rows=6000), FRESH)
    assert "grant" in advice.options["columns"]
    assert len(advice.options["columns"]) < 60
