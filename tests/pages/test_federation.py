"""Requesting and approving a federated run."""

import json

from release.exits.federation.models import Run
from release.ledger.models import Population
from release.tables.descriptor import describe
from tests.release.privacy.federated.samples import SCHEMA

TITLES = {"age": "年龄", "field": "领域", "region": "地区", "funded": "是否资助"}


def test_a_steward_picks_the_parties_and_a_second_person_confirms_a_new_population(world, visit, tmp_path):
    known = world.dataset(delta="1e-6").population
    partners = [world.partner(f"示例{name}市") for name in "甲乙丙"]
    schema, file = describe(SCHEMA), tmp_path / "schema.json"
    for field in schema["fields"]:
        field["title"] = TITLES[field["name"]]
    file.write_text(json.dumps(schema))

    steward = visit(world.steward, "/federation/new")
    steward.fill({f"{partner.name} · {partner.organization}": True for partner in partners[:2]})
    steward.fill({"主体群体": known.slug, "新主体群体的名称": "市级人才", "表结构": file})
    for name, typed in {
        "title": "预测",
        "purpose": "研究",
        "label": "是否资助",
        "columns": "年龄、领域，",
    }.items():
        steward.page.locator(f"main [name={name}]").fill(typed)
    steward.enter()
    steward.sees("二者只能选其一")
    assert Population.objects.count() == 1
    steward.fill({"主体群体": "—", "表结构": file})
    steward.press("申请联邦训练", times=2)
    steward.sees("年龄、领域")
    run = Run.objects.get()
    assert run.options["columns"] == ["age", "field"]
    assert {party.partner for party in run.parties.all()} == set(partners[:2])
    assert json.loads(steward.download("下载表结构")) == run.schema
    steward.sees("shuzha federate fetch")

    approver = visit(world.approver, f"/federation/runs/{run.id}")
    approver.sees(f"现有主体群体: {known.slug}")
    approver.press("批准")
    approver.sees("等待参与方加入")
    assert "市级人才" in approver.asked[0]
    assert Population.objects.get(slug="市级人才").confirmed_by == world.approver
