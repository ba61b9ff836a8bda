import random
from dataclasses import replace

import pytest

from gateway.errors import Invalid, Refusal
from release.privacy import regression
from release.privacy.cost import Cost
from release.privacy.regression import findings
from release.tables.schema import Schema
from tests.release.privacy.tables import MIXED, category, integer, number

SCHEMA = Schema(
    (
        *MIXED.fields,
        replace(number("hours-per-week", 0, 99), title="工时（小时）"),
        integer("year", 2020, 2023),
        integer("flag", 0, 1),
        category("pay`band", ["<=50K", ">50K", "it's"]),
    ),
    unit="person",
)


def parse(formula, model=None, where=None):
    return regression.parse(SCHEMA, formula, model, where)


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("hours-per-week ~ funded + age", ["age", "funded[no]"]),
        ("工时（小时）～ age ＋ C（funded，‘no’）", ["age", "funded[yes]"]),
        ("income ~ age * C(funded, Treatment(reference='no'))", ["age", "funded[yes]", "age:funded[yes]"]),
        ("income ~ C(funded, no) + age + age:funded", ["age", "funded[yes]", "age:funded[yes]"]),
        ("income ~ age + I(age**2) + age^2", ["age", "age^2"]),
        ("log1p(income) ~ np.log(age) + log(year + 0.5)", ["log(age)", "log(year + 0.5)"]),
        ("income ~ C(year, 2022)", ["year[2020]", "year[2021]", "year[2023]"]),
        ("funded ~ (age >= 60) + (joined < '2010-01-01')", ["(age >= 60)", "(joined < 2010-01-01)"]),
        ("age ~ C(pay`band, 'it''s')", ["pay`band[<=50K]", "pay`band[>50K]"]),
        ("age ~ funded + (funded = no)", ["funded[no]"]),
        ("age ~ (year + flag):income", ["income:year", "income:flag"]),
    ],
)
def test_a_formula_gives_its_terms_and_has_one_spelling(formula, terms):
    model = parse(formula)
    assert model.names == ["(Intercept)", *terms]
    assert parse(*model.to_json().values()) == model


def test_the_outcome_decides_the_model_unless_one_is_named():
    asked = [
        ("funded", None),
        ("funded", "linear"),
        ("flag", None),
        ("flag", "logistic"),
        ("field = 医学", None),
    ]
    found = [parse(f"{outcome} ~ age", model) for outcome, model in asked]
    assert [each.is_logistic for each in found] == [True, False, False, True, True]
    assert [found[0].outcome.name(), found[3].outcome.name()] == ["funded[no]", "flag[1]"]


def test_a_filter_takes_its_levels_out():
    assert parse("age ~ field", where="field=医学|工程").names == ["(Intercept)", "field[工程]"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("", "Give a formula"),
        ("age ~ " + "year + " * 400, "at most 2000"),
        ("age", "cannot be read"),
        ("age ~ year - 1", "cannot be read at “- 1”"),
        ("age ~ I(year + flag)", "cannot be read"),
        ("age ~ " + "(" * 50 + "year" + ")" * 50, "cannot be read"),
        ("age ~ ages", "no column “ages”"),
        ("age ~ person", "identifies people"),
        ("age ~ log(age)", "is the outcome"),
        ("age + year ~ flag", "one outcome"),
        ("field ~ age", "more than two values"),
        ("age ~ log(field)", "holds categories"),
        ("age ~ C(income)", "whole numbers"),
        ("age ~ C(field, 'x')", "not a value"),
        ("age ~ C(year, 1999)", "reference"),
        ("age ~ (income > nan)", "not a value"),
        ("age ~ only", "only one value"),
        ("age ~ year:field", "Write *"),
        ("income ~ C(age)", "60 coefficients"),
        ("income ~ " + " * ".join(["age", "year", "flag", "joined"] * 40), "60 coefficients"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_formula_is_refused_with_its_cause(formula, cause):
    with pytest.raises(Invalid) as refused:
        parse(formula)
    assert (cause in str(refused.value), refused.value.field) == (True, "formula")


def test_any_text_is_read_back_alike_or_refused():
    parts = [
        *"+++*:()^2,=>'`[] ",
        "age",
        "field",
        "joined",
        "year",
        "log(",
        "C(",
        "医学",
        "1e400",
        "-1",
        "2021",
    ]
    chance, read = random.Random(0), 0
    for _ in range(3000):
        try:
            model = parse("income ~ " + "".join(chance.choices(parts, k=chance.randint(1, 5))))
        except Invalid:
            continue
        assert parse(*model.to_json().values()) == model
        read += 1
    assert read > 50


def test_work_past_the_limit_is_refused_from_the_public_size():
    with pytest.raises(Refusal, match="too large"):
        regression.plan(parse("age ~ field * C(year)"), Cost.parse(1), 10**7)


def test_own_coefficients_go_by_any_usual_name():
    model = parse("age ~ hours-per-week * funded + (year >= 2021)")
    found = findings.own(model, "funded[T.no]:工时（小时） = -2; Intercept=1\n(year >= 2021) = 0")
    assert {name: each["value"] for name, each in found.items()} == {
        "funded[no]:hours-per-week": -2,
        "(Intercept)": 1,
        "(year >= 2021)": 0,
    }
    for wrong in ("age = 1", "funded[no] = x", "funded[no]=1;funded[no]=2", {"funded[no]": "inf"}, "{", [1]):
        with pytest.raises(Invalid):
            findings.own(model, wrong)
