"""A subject reads real names and columns' titles."""

import pytest

from accounts.organizations.models import Organization
from release.access.subjects import consents
from release.access.subjects.permissions import subject_for
from release.data.datasets.models import Dataset
from release.tables.reading import read_sheet
from tests.release.exits.exact.lists import PEOPLE, SCHEMA, apply_for_roster, as_csv, open_roster
from tests.release.oversight.subject_rights.calls import ME, MY_NAME, OWN

pytestmark = pytest.mark.postgresql
NAMES = ["sfzh", "xingming", "shouji", "nianling", "lingyu", "shengfen"]
TERMS = {"columns": ["xingming", "lingyu"], "region_column": "shengfen", "regions": ["四川"]}


@pytest.fixture
def dataset(world):
    fields = [
        each | {"name": name, "title": each["name"]}
        for name, each in zip(NAMES, SCHEMA["fields"], strict=True)
    ]
    rows = ",".join(NAMES) + "\n" + as_csv(PEOPLE).partition("\n")[2]
    return world.dataset("experts", rows=rows, schema={"fields": fields, "privacy": {"unit": "sfzh"}})


def test_a_roster_names_its_recipient_and_its_columns_as_people_do(world, me, dataset):
    holder = world.person("login_name")
    firm, roster = world.organization(holder), open_roster(world, holder, dataset, **TERMS)
    consents.decide(actor=me, subject=subject_for(me, "me"), grant=roster.grant, given=True)
    reader, address = world.portal(holder), f"/grants/{roster.grant_id}/roster"
    assert "<th>姓名</th><th>领域</th>" in reader.post(address).text
    assert read_sheet(reader.post(address, {"format": "csv"}).getvalue()).frame.columns == ["姓名", "领域"]
    file = world.api(holder).post(f"/api/v1/rosters/{roster.grant_id}/download")
    assert read_sheet(file.getvalue()).frame.columns == TERMS["columns"]

    portal = world.portal(me)
    copy = portal.post("/subjects/me/export", {"readable": ""}).text
    assert f"<dt>姓名</dt><dd>{MY_NAME}</dd>" in copy
    for page in (portal.get("/subjects/me/consents").text, portal.get("/subjects/me").text, copy):
        assert all(text in page for text in (holder.name, firm.name, "姓名, 领域"))
        assert not [name for name in (*NAMES, holder.username) if name in page]
    (terms,) = (each["grant"] for each in world.api(me).get(f"{OWN}/consents").json()["results"])
    assert (terms["recipient"], terms["organization"]) == (holder.name, firm.name)


def test_a_person_of_two_organizations_is_named_with_the_one_that_they_asked_for(world, me, dataset):
    holder = world.person("login_name")
    asking, other = world.organization(holder), world.organization(holder)
    Organization.objects.filter(id=other.id).update(name="无关单位")
    holder.acting_for = asking
    open_roster(world, holder, dataset, **TERMS)
    (terms,) = (each["grant"] for each in world.api(me).get(f"{OWN}/consents").json()["results"])
    assert terms["organization"] == asking.name


def test_the_loss_is_listed_under_the_titles_of_datasets(world, me, dataset):
    Dataset.objects.update(title="专家库")
    page = world.portal(me).get("/subjects/me").text
    assert (">专家库</td>" in page, f">{dataset.population.slug}</td>" in page) == (True, False)


def test_a_roster_is_not_in_force_between_its_approvals(world, dataset):
    holder = world.person("holder")
    grant = world.approve(apply_for_roster(world, holder, dataset, **TERMS).grant, world.approver)
    for address in (f"/grants/{grant.id}", "/grants", "/datasets/experts"):
        page = world.portal(holder).get(address).text
        assert ("Awaiting the second approval" in page, ">In force</span>" in page) == (True, False), address


def test_a_holder_sees_when_their_credential_was_revoked(world, me):
    world.registry(f"身份证号,起始日期,撤销日期\n{ME},2020-01-01,2023-06-01\n")
    assert "Revoked from 2023-06-01" in world.portal(me).get("/subjects/me").text
