import json
from datetime import date

import pytest
from django.utils import timezone

from accounts.approvals.models import Approval
from gateway.jobs import tasks
from release.access.grants import actions as grants
from release.data import stored_tables
from release.data.datasets import actions, cohorts, snapshots
from release.data.joins.actions import create_view
from release.data.uploads import Upload
from release.exits.exact.models import Declaration
from release.exits.exact.permissions import access_to
from release.exits.publications import labels
from release.exits.publications.models import Publication
from release.exits.series.models import Series
from release.ledger.models import Charge
from tests.gateway.helpers import decide
from tests.release.data.datasets.changes import (
    API,
    COLUMNS,
    FIRST,
    GRANTS,
    grant,
    revise,
    send,
    stored,
    text,
    wider,
)
from tests.release.exits.exact.lists import declare
from tests.release.exits.publications.calls import file, refusal, step
from tests.world import fresh, run_jobs

LEVEL = {"name": "level", "title": "级别", "constraints": {"enum": ["省级", "市级"]}}
WIDER = wider(
    LEVEL,
    year={"minimum": 2020, "maximum": 2026},
    field={"enum": ["航天", "农业", "信息"]},
    amount={"maximum": 1000},
    privacy={"maxRows": 5},
)
BY_FIELD = "SELECT field, COUNT(*) FROM people GROUP BY field"


@pytest.fixture
def dataset(world):
    return world.dataset(rows=text(FIRST), schema=GRANTS)


def propose(api, schema):
    sent = {"schema": file(json.dumps(schema), "schema.json"), "reason": "新一年度"}
    return api.post(f"{API}/revisions", sent, format="multipart")


def with_field(name, **changes):
    return GRANTS | {
        "fields": [each | changes if each["name"] == name else each for each in GRANTS["fields"]]
    }


def test_an_approver_reads_the_difference_and_the_rows_are_carried_over(world, dataset):
    steward, approver = world.api(world.steward), world.api(world.approver)
    replaced, id = (propose(steward, each).json()["approval"] for each in (wider(LEVEL), WIDER))
    assert Approval.objects.get(id=replaced).state == "withdrawn"
    page = world.portal(world.approver).get(f"/approvals/{id}").text
    for said in (
        "from 2020 to 2026, and not from 2021 to 2025",
        "gains the categories: 航天",
        "New column “级别”",
        "at most 5, and not 3",
    ):
        assert said in page
    assert steward.get(API).json()["schema"] == dataset.descriptor
    assert approver.post(f"/api/v1/approvals/{id}/approve").status_code == 200
    assert steward.get(API).json()["state"] == "importing"
    run_jobs()
    shown = steward.get(API).json()
    assert (shown["state"], shown["version"], shown["schema"]["privacy"]["maxRows"]) == ("ready", 2, 5)
    assert stored(dataset, [*COLUMNS, "level"]) == sorted((*row, None) for row in FIRST)
    assert fresh(dataset.current).schema == dataset.schema


def test_what_a_revision_cannot_do(world, dataset):
    api = world.api(world.steward)
    refused = {
        "has already": GRANTS,
        "can only widen": wider(year={"minimum": 2022}),
        "must keep its category": wider(field={"enum": ["农业"]}),
        "cannot be required": wider(field={"required": True}),
        "whose each row is": wider(privacy={"unit": "name"}),
        "anything public": wider(LEVEL, privacy={"public": True}),
        "cannot be dropped": GRANTS
        | {"fields": [*GRANTS["fields"][:2], *GRANTS["fields"][3:]], "primaryKey": ["number"]},
        "the role of “姓名”": with_field(
            "name", role="quasi", format="default", constraints={"enum": ["示例1"]}
        ),
        "the role of “金额”": with_field("amount", role="quasi"),
        "same unit of measure": with_field("amount", title="金额（万元）"),
        "cannot change one": GRANTS | {"primaryKey": ["number"]},
    }
    for said, schema in refused.items():
        answer = propose(api, schema)
        assert (refusal(answer), said in answer.json()["detail"]) == ((400, "invalid_revision"), True), said
    assert not dataset.revisions.exists()


@pytest.mark.slow
def test_answers_measurements_and_releases_stay_as_they_were_made(world, dataset):
    api = world.api(world.steward)
    batch = api.post(f"{API}/queries", {"statistic": "count", "group_by": ["year"], "epsilon": "0.5"}).json()
    before = api.post("/api/v1/sql", {"sql": BY_FIELD, "epsilon": "0.5"}).json()
    waiting = world.publication(dataset, until="submitted")
    revise(world, dataset, WIDER)
    assert api.get(API).json()["budget"]["epsilon"]["spent"] == "1"
    assert api.get(f"/api/v1/answers/{batch['id']}").json()["rows"] == batch["rows"]
    free = {"sql": BY_FIELD + " ORDER BY field", "epsilon": "0", "versions": {"people": 1}}
    assert sorted(api.post("/api/v1/sql", free).json()["rows"], key=str) == sorted(before["rows"], key=str)
    assert (
        len(api.post("/api/v1/sql", {"sql": BY_FIELD, "epsilon": "0.5"}).json()["rows"])
        == len(before["rows"]) + 1
    )
    world.approve(waiting, world.approver)
    run_jobs()
    drawn = fresh(waiting)
    assert (drawn.draw.plan.schema.max_rows, labels.label(drawn, drawn.draw)["max_rows"]) == (3, 3)
    assert stored_tables.get(drawn.draw.rows)["field"].dtype == dataset.schema.field("field").dtype


@pytest.mark.postgresql
def test_a_grant_carries_on_without_the_new_column(world, dataset):
    partner = world.partner()
    world.dataset_grant(partner, dataset)
    revise(world, dataset, WIDER)
    api = world.api(partner)
    answers = [
        api.post(f"{API}/queries", {"statistic": "count", "group_by": [column], "epsilon": "0.1"})
        for column in ("field", "level")
    ]
    assert len(answers[0].json()["rows"]) == 4
    assert refusal(answers[1]) == (403, "outside_grant")


def test_a_cohort_keeps_its_members_and_what_it_has_borne(world, dataset):
    api = world.api(world.steward)
    cohorts.declare(actor=world.steward, dataset=dataset, column="year")

    def spent_after(year):
        api.post(f"{API}/queries", {"statistic": "count", "where": {"year": year}, "epsilon": "1"})
        return api.get(API).json()["budget"]["epsilon"]["spent"]

    assert spent_after(2025) == "1"
    revise(world, dataset, wider(year={"minimum": 2020, "maximum": 2026}))
    send(world, dataset, [grant(0, year=2026), grant(7, year=2026)], "append")
    assert [spent_after(year) for year in (2024, 2026, 2025)] == ["1", "1", "2"]
    assert [snapshots._read(paid, False, None).height for paid in Charge.objects.order_by("created_at")] == [
        6,
        0,
        1,
        6,
    ]
    assert "other cohorts" in propose(api, wider(year={"minimum": 1900, "maximum": 2026})).json()["detail"]


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_a_held_file_is_imported_once_the_revision_is_applied(world, dataset, mode):
    new = grant(7, year=2026, field="航天")
    held = send(world, dataset, [*FIRST, new] if mode == "replace" else [new], mode, preview=True)
    assert held.is_held
    revise(world, dataset, wider(year={"maximum": 2026}, field={"enum": ["农业", "信息", "航天"]}))
    assert (fresh(held).number, stored(dataset)) == (3, sorted([*FIRST, new]))


def test_a_year_follows_the_calendar(world, dataset, monkeypatch):
    monkeypatch.setattr(timezone, "localdate", lambda *_: today)
    today = date(2025, 12, 31)
    revise(world, dataset, with_field("year", yearsAhead=0))
    early = send(world, dataset, [grant(7, year=2026)], "append")
    assert early.is_held
    today = date(2026, 1, 1)
    assert send(world, dataset, [grant(8, year=2026)], "append").number == 3
    assert fresh(dataset).schema.field("year").maximum == 2026
    assert stored(dataset) == sorted([*FIRST, grant(7, year=2026), grant(8, year=2026)])


def test_a_new_key_or_link_is_checked_against_the_rows(world):
    unkeyed = {key: value for key, value in GRANTS.items() if key != "primaryKey"}
    dataset = world.dataset(rows=text([*FIRST, grant(0, year=2024)]), schema=unkeyed)
    failed = revise(world, dataset, unkeyed | {"primaryKey": ["number"]}).versions.first()
    assert (failed.problem["code"], fresh(dataset).descriptor) == ("repeated_key", dataset.descriptor)
    fields = {"fields": [GRANTS["fields"][3]], "primaryKey": ["field"]}
    world.dataset("fields", rows="field\n农业\n", schema=fields)
    link = {"fields": "field", "reference": {"resource": "fields", "fields": "field"}}
    assert revise(world, dataset, GRANTS | {"foreignKeys": [link]}).schema.links[0].table == "fields"
    assert send(world, dataset, [grant(0, field="信息")], "upsert").problem["code"] == "missing_parent"


def test_a_public_size_stays_public(world, dataset):
    actions.declare_size(actor=world.steward, dataset=dataset, approximate_rows=6, official_rows=6)
    revised = revise(world, dataset, WIDER)
    assert (
        revised.current.official_rows,
        revised.current.has_public_size,
        revised.schema.approximate_rows,
    ) == (6, True, 6)


@pytest.mark.parametrize("way", ["codes", "other", "stack"])
def test_a_view_follows_the_new_values_but_takes_no_new_column(world, dataset, way):
    if way == "codes":
        terms = {"codes": Upload("领域,门类\n农业,农学\n".encode()), "on": "field"}
    else:
        other = world.dataset("more", rows=text([grant(7)]), schema=GRANTS)
        terms = {way: [other] if way == "stack" else other}
    view = create_view(actor=world.steward, base=dataset, slug="view", title="View", **terms)
    run_jobs()
    first = fresh(view).current
    revise(world, dataset, WIDER)
    send(world, dataset, text([(*grant(7, field="航天"), "省级")], [*COLUMNS, "level"]), "append")
    view = fresh(view)
    rows = stored_tables.get(view.current.snapshot)
    assert ("航天" in rows["field"].to_list(), rows["field"].dtype) == (
        True,
        view.schema.field("field").dtype,
    )
    assert (view.schema.find("level"), "level" in rows.columns) == (None, False)
    assert fresh(first).schema.field("field").categories == ("农业", "信息")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("laplace", {}),
        ("bulletin", {"title": "公报", "tables": [{"title": "领域", "sql": BY_FIELD}]}),
    ],
)
def test_a_standing_publication_carries_on_without_the_new_column(world, method, options):
    dataset = world.dataset(rows=text(map(grant, range(900))), schema=GRANTS)
    asked = {"dataset": "people", "method": method, "options": options, "epsilon": "1", "purpose": "研究"}
    id = world.api(world.steward).post("/api/v1/series", asked | {"pace": "weekly"}).json()["id"]
    approver = world.api(world.approver)
    (first,) = approver.post(f"/api/v1/series/{id}/approve").json()["editions"]
    run_jobs()
    step(approver, first, "publish")
    revise(world, dataset, wider(schema=WIDER, privacy={"maxRows": 2}))
    Series.objects.update(due_at=timezone.now())
    tasks.tick()
    run_jobs()
    second = Publication.objects.exclude(id=first).get()
    assert (second.version.number, second.state) == (2, "review" if options else "published")
    assert "level" not in stored_tables.get(second.draw.rows).columns
    for page in (f"/publications/{first}", f"/publications/{second.id}"):
        assert world.portal(world.approver).get(page).status_code == 200


def test_a_new_name_cannot_change_what_a_column_is_taken_for(world):
    titles = {"number": "身份证号", "name": "工号", "amount": "手机号"}

    def titled(**changes):
        fields = [each | {"title": (titles | changes).get(each["name"], "")} for each in GRANTS["fields"]]
        return GRANTS | {
            "fields": [{k: v for k, v in each.items() if v and k != "format"} for each in fields]
        }

    world.dataset(rows=text(FIRST), schema=titled())
    api = world.api(world.steward)
    for changes in ({"number": "对象"}, {"name": "单位"}, {"name": "证件号"}, {"amount": "数值"}):
        assert refusal(propose(api, titled(**changes))) == (400, "invalid_revision"), changes
    assert propose(api, titled(number="公民身份号码", field="行业")).status_code < 300


def test_a_new_identifier_is_in_no_existing_grant(world, dataset):
    held = world.dataset_grant(world.partner(), dataset)
    revise(world, dataset, wider({"name": "code", "title": "项目名称", "role": "identifier"}))
    assert fresh(held).columns == ["number", "name", "year", "field", "amount"]


def test_a_grant_of_all_columns_keeps_the_identifiers_that_it_had(world, dataset):
    holder = world.person()
    world.dataset_grant(holder, dataset)
    asked = world.dataset_grant(other := world.person("other"), dataset, approved=False)
    revise(world, dataset, wider({"name": "code", "title": "项目名称", "role": "identifier"}))
    declare(world, dataset, ["name", "field", "code"])
    Declaration.objects.update(ground="non_personal")
    assert access_to(holder, fresh(dataset)).columns == ["name", "field"]
    decide(world, world.approver, asked, "return", reason="写明用途")
    grants.amend(actor=other, grant=asked, purpose="另一用途")
    assert "name" in fresh(asked).columns
