import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from gateway import identifiers, vault
from gateway.errors import passes
from release.access.subjects import sections
from release.data.archives.models import Record
from release.data.archives.reading import open_archive
from release.data.archives.sections import PERSON
from release.data.datasets import populations
from release.data.joins import actions as joins
from release.data.registries import actions as registries
from release.data.registries.models import CredentialType
from release.operations.demo.records import credit_code, resident_id
from release.oversight.subject_rights import export
from tests.gateway.helpers import logged, problem
from tests.release.data.archives.office import feed, project
from tests.release.exits.exact.lists import PEOPLE, SCHEMA, as_csv, experts
from tests.release.oversight.subject_rights.calls import (
    ME,
    MY_NAME,
    MY_PHONE,
    OTHER,
    OWN,
    add_version,
    count,
    have_deleted,
    listing,
    look_up,
)
from tests.world import COMMISSIONER, ENTERPRISE, PURPOSE, run_jobs

pytestmark = pytest.mark.postgresql
FIRMS = {
    "fields": [
        {"name": "代码", "role": "identifier", "format": "uscc"},
        {"name": "法人身份证号", "role": "identifier"},
        {"name": "人数", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}},
    ],
    "privacy": {"unit": "代码"},
}


def test_each_lookup_says_who_when_and_why(world, me):
    world.registry(listing(ME))
    department = world.platform().relaying_for(credit_code(1, "11"))
    world.lookup_grant(department, end_department_name="示例市人社局", discloses=["scope"])
    api, own, portal = world.api(department), world.api(me), world.portal(me)
    look_up(api), look_up(api, OTHER)
    registries.find(actor=world.steward, kind=CredentialType.objects.get(slug=COMMISSIONER), subject=ME)
    staff, asked = own.get(f"{OWN}/disclosures").json()["results"]
    assert (staff["kind"], staff["recipient"]) == ("staff", "A data steward")
    assert asked.pop("at")
    assert asked == {
        "kind": "lookup",
        "about": "Science and technology commissioner",
        "recipient": "示例交换平台",
        "organization": "示例交换平台的单位",
        "end_department": department.end_department,
        "end_department_name": "示例市人社局",
        "purpose": PURPOSE,
        "basis": "法定职责",
        "holds": True,
        "columns": ["scope"],
    }

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert "示例市人社局" in portal.get("/subjects/me/disclosures").text
        return len(made)

    portal.get("/")
    few = queries()
    subjects = [{"type": "resident_id", "id": ME}] * 31
    api.post("/api/v1/lookups/batch", {"credential": COMMISSIONER, "purpose": PURPOSE, "subjects": subjects})
    assert queries() == few
    assert portal.get("/subjects/me/disclosures?page=2").text.count("Told yes") == 2


@pytest.mark.slow
def test_datasets_and_loss_count_each_population_once_and_open_no_file(world, me, monkeypatch):
    def load(slug, people=PEOPLE, **more):
        dataset = world.dataset(slug, rows=as_csv(people), schema=SCHEMA, **more)
        while apart := populations.separable(dataset):
            populations.separate(
                actor=world.approver, dataset=dataset, population=apart[0], reason="另有依据"
            )
        return dataset

    first, second = load("first", population="experts"), load("second", population="experts")
    add_version(world, second, PEOPLE[5:])
    apart = load("apart")
    load("others", PEOPLE[5:])
    load("unused", accounting="zcdp", delta="1e-6")
    world.dataset("firms", rows=f"代码,法人身份证号,人数\n{credit_code(1)},{ME},3\n", schema=FIRMS)
    world.dataset("people")
    joins.create_view(actor=world.steward, base=first, other=apart, slug="both", title="Both")
    run_jobs()
    for slug, epsilon in {
        "first": "0.1",
        "second": "0.2",
        "both": "0.05",
        "others": 1,
        "firms": 1,
        "people": 2,
    }.items():
        count(world, slug, epsilon)
    monkeypatch.delattr(vault, "get")
    seen = world.api(me).get(OWN).json()
    assert {
        d["dataset"]["slug"]: (d["versions"], d["in_current"], d["own_rows"]) for d in seen["datasets"]
    } == {
        "first": ([1], True, True),
        "second": ([1], False, True),
        "apart": ([1], True, True),
        "unused": ([1], True, True),
        "firms": ([1], True, False),
    }
    assert (seen["loss"]["epsilon"], seen["loss"]["delta"]) == ("0.4", "0")
    assert "at most 1.5 times" in seen["loss"]["meaning"]
    assert (seen["unsearchable"], seen["further_epsilon"]) == ([{"slug": "people", "title": "People"}], "2")
    assert "so they cannot be searched" in world.portal(me).get("/subjects/me").text


def test_the_export_has_their_data_and_nobody_elses(world, me):
    dataset, partner = experts(world), world.partner()
    add_version(world, dataset)
    add_version(world, dataset, [(ME, MY_NAME, MY_PHONE, 41, "农业", "北京"), PEOPLE[5]])
    world.registry(listing(ME, OTHER))
    world.registry(f"身份证号,起始日期,证书编号\n{ME},2020-01-01,T-1\n")
    grant, api = world.lookup_grant(partner, basis_kind="consent"), world.api(me)
    api.post(f"{OWN}/consents/{grant.id}/give")
    look_up(world.api(partner))
    file = api.post(f"{OWN}/export")
    copy = file.json()
    assert "attachment" in file["Content-Disposition"]
    assert copy["account"]["id_number"] == ME
    assert [(each["versions"], [tuple(row.values()) for row in each["rows"]]) for each in copy["rows"]] == [
        ([1, 2], [PEOPLE[4]]),
        ([3], [(ME, MY_NAME, MY_PHONE, 41, "农业", "北京")]),
    ]
    assert [copy[name][0]["number"] for name in ("credentials", "replaced_credentials")] == ["T-1", ""]
    assert (copy["consents"][0]["state"], copy["disclosures"][0]["holds"]) == ("given", True)
    assert not [cell for cell in PEOPLE[5][:3] if cell in file.text]
    portal = world.portal(me)
    assert [portal.post("/subjects/me/export").status_code for _ in range(export.PER_DAY)] == [200, 200, 429]
    assert logged("subject.exported").count() == export.PER_DAY


def test_their_archive_is_watched_exported_and_deleted(world, me):
    feed(world, project(subject=ME), project("P2", OTHER))
    open_archive(actor=world.steward, archive=PERSON, subject=ME, purpose="review")
    api = world.api(me)
    copy = api.post(f"{OWN}/export").json()
    assert [record["id"] for record in copy["archives"]] == ["P1"]
    assert [(line["kind"], line["purpose"]) for line in copy["disclosures"]] == [
        ("archive", "Reviewing an application")
    ]
    have_deleted(world, me, ["archives"])
    assert (api.post(f"{OWN}/export").json()["archives"], Record.objects.count()) == ([], 1)


def test_a_firm_is_seen_by_its_administrators_without_its_peoples_numbers(world, me):
    firm, partner = world.organization(me), world.partner()
    own, api = f"/api/v1/subjects/{firm.id}", world.api(me)
    world.dataset("firms", rows=f"代码,法人身份证号,人数\n{firm.credit_code},{OTHER},3\n", schema=FIRMS)
    world.registry(f"统一社会信用代码,发证日期\n{firm.credit_code},2020-01-01\n", ENTERPRISE)
    world.lookup_grant(partner, ENTERPRISE)
    look_up(world.api(partner), firm.credit_code, ENTERPRISE, "uscc")
    assert [each["whose"] for each in api.get("/api/v1/subjects").json()["results"]] == ["me", str(firm.id)]
    assert [api.get(f"{whose}/disclosures").json()["count"] for whose in (OWN, own)] == [0, 1]
    (rows,) = api.post(f"{own}/export").json()["rows"]
    assert rows["rows"] == [{"代码": firm.credit_code, "法人身份证号": "***", "人数": 3}]
    member = world.person("member")
    firm.membership_set.create(user=member, standing="verified")
    assert problem(world.api(member).get(own)) == (404, "unknown_subject")
    assert problem(api.get("/api/v1/subjects/nobody")) == (404, "unknown_subject")


def test_a_firm_registered_under_a_persons_number_gets_none_of_their_data(world, me):
    numbers = (resident_id(serial, 1980) for serial in range(1000))
    number = next(number for number in numbers if passes(identifiers.credit_code, number))
    firm, api = world.organization(me, number), world.api(me)
    assert [each["whose"] for each in api.get("/api/v1/subjects").json()["results"]] == ["me"]
    assert problem(api.post(f"/api/v1/subjects/{firm.id}/export")) == (404, "unknown_subject")


def test_another_app_adds_a_section(world, me, monkeypatch, settings, tmp_path):
    (tmp_path / "surveys.html").write_text("<p>Surveys answered: {{ data.answered }}</p>")
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path]}]
    monkeypatch.setattr(
        sections,
        "SECTIONS",
        [sections.Section("surveys", "surveys.html", lambda who: {"answered": len(who.token)})],
    )
    assert "Surveys answered: 32" in world.portal(me).get("/subjects/me").text
    assert world.api(me).post(f"{OWN}/export").json()["sections"] == {"surveys": {"answered": 32}}
