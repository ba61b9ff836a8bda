"""A model from request to download, through the API and the portal."""

import numpy as np
import pytest

from release.exits.publications.models import Publication
from release.exits.publications.templatetags.results import effects
from release.privacy.learning import features
from release.privacy.learning import model as models
from release.tables.descriptor import parse_schema
from tests.release.exits.publications.calls import ask, budget, step
from tests.release.exits.publications.test_methods_in_use import SCHEMA, rows_of
from tests.world import run_jobs


@pytest.fixture
def steward(world):
    world.dataset(rows=rows_of(1200), schema=SCHEMA, delta="1e-6")
    return world.api(world.steward)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "label"), [("logistic", "field"), ("svm", "field"), ("linear", "grant")])
def test_a_model_is_reviewed_published_and_downloaded(world, steward, method, label):
    approver = world.api(world.approver)
    options = {"label": label, "where": {"field": ["农业", "医药"]} if method == "svm" else None}
    id = ask(steward, "2", method=method, delta="1e-9", options=options).json()["id"]
    step(approver, id, "approve")
    run_jobs()
    review = approver.get(f"/api/v1/publications/{id}/review").json()
    assert [attack["key"] for attack in review["model_attacks"]] == ["membership", "inversion"]
    page = world.portal(world.approver).get(f"/publications/{id}").text
    assert f"{review['accuracy']['plain']:.1%}" in page
    assert f"How the model predicts “{label}”" in page

    step(approver, id, "publish", reason="For the record")
    model = models.load(steward.get(f"/api/v1/publications/{id}/download", {"format": "json"}).content)
    assert (model.method, model.label.name) == (method, label)
    assert budget(steward)["spent"] == "2"


def test_a_wrong_label_is_refused_by_name_before_the_charge(steward):
    for options, name in (({}, "“label”"), ({"label": "grant"}, "“grant”")):
        response = ask(steward, method="logistic", options=options)
        assert (response.status_code, name in response.json()["detail"]) == (400, True)
    assert not Publication.objects.exists()
    assert budget(steward)["spent"] == "0"


def test_what_all_classes_share_is_not_drawn_as_an_effect():
    schema = parse_schema(SCHEMA)
    encoding = features.encoding([schema.field("year")], 1)
    true = np.array([[-0.05, 0.05], [0.05, -0.05], [0, 0]])
    model = models.Model(
        "logistic", schema.field("field"), encoding, true + np.array([-0.6, 0.6]), np.zeros(3)
    )
    (chart,) = effects(model.to_document())
    assert [(bar["favours"], round(bar["effect"], 9)) for bar in chart["bars"]] == [
        ("信息", 0.05),
        ("农业", 0.05),
    ]
