import io
import json

import polars as pl
import pytest

from accounts.approvals.models import Approval
from gateway.audit import log
from gateway.audit.models import Event
from release.access.grants import actions as grants
from release.data.datasets import actions as datasets
from release.data.datasets.snapshots import read_rows
from release.data.uploads import Upload
from release.exits.exact import serving
from release.exits.exact.models import Declaration
from release.ledger.models import Charge
from release.operations.demo.records import credit_code
from release.tables.reading import read_sheet
from tests.release.exits.catalogue.office import NOT_SHARED, assess, listed
from tests.release.exits.exact.lists import PEOPLE, SHARED, as_csv, declare, experts, propose, two_approvers
from tests.release.exits.publications.calls import refusal
from tests.world import run_jobs

API = "/api/v1/datasets/experts"
PROPOSAL = {"ground": "public", "evidence": "厅网站公示", "columns": SHARED}
BY_FIELD = {"statistic": "count", "group_by": ["领域"]}


@pytest.fixture
def dataset(world):
    return experts(world)


@pytest.fixture
def reader(world):
    return world.api(world.person())


def test_nothing_is_served_until_two_others_agree(world, reader):
    author = world.staff("author", "steward", "approver")
    world.dataset("experts", by=author)
    own, (first, second) = world.api(author), map(world.api, two_approvers(world))
    made = own.post(f"{API}/declarations", PROPOSAL | {"columns": ["field"]}).json()
    approve = f"/api/v1/declarations/{made['id']}/approve"
    assert refusal(own.post(approve)) == (403, "own_request")
    assert first.post(approve).json()["state"] == "proposed"
    assert refusal(first.post(approve)) == (403, "second_person_needed")
    assert refusal(own.post(approve)) == (403, "own_request")
    assert refusal(reader.get(f"{API}/exact/rows")) == (409, "not_declared")
    assert reader.get(f"{API}/declarations").json()["count"] == 0
    for approval in Approval.objects.filter(target_id=made["id"]):
        with pytest.raises(ValueError, match="two approvals"):
            read_rows(approval)
    assert second.post(approve).json()["state"] == "active"
    assert reader.get(f"{API}/exact/rows").json()["count"] == 300
    assert refusal(own.post(f"{API}/declarations", PROPOSAL | {"columns": ["age"]})) == (
        409,
        "already_declared",
    )


def test_rows_are_exact_labelled_filtered_logged_and_free(world, dataset, reader):
    declare(world, dataset)
    page = reader.get(f"{API}/exact/rows", {"领域": "信息", "省份": ["四川", "北京"], "page_size": 5}).json()
    wanted = [(p[1], *p[4:]) for p in PEOPLE if p[4] == "信息" and p[5] != "贵州"]
    assert [tuple(row.values()) for row in page["results"]] == wanted[:5]
    assert (page["count"], page["exact"], page["differential_privacy"]) == (len(wanted), True, False)
    assert "厅网站公示" in page["notes"][1]
    assert reader.get(f"{API}/exact/rows", {"姓名": "专家07"}).json()["count"] == 1
    for hidden in ("年龄__gte", "身份证号", "手机"):
        assert refusal(reader.get(f"{API}/exact/rows", {hidden: "30"})) == (400, "invalid_filter")
    assert Event.objects.filter(action="exact.rows_read", actor_name="person").count() == 2
    assert not Charge.objects.exists()


def test_the_order_of_the_file_is_not_given_away(world, reader):
    declare(world, experts(world, people=PEOPLE[::-1]))
    assert [row["姓名"] for row in reader.get(f"{API}/exact/rows").json()["results"]] == [
        p[1] for p in PEOPLE
    ]


def test_each_file_says_what_it_is(world, dataset, reader):
    declare(world, dataset)
    got = {
        f: reader.get(f"{API}/exact/download", {"format": f, "领域": "农业"})
        for f in ("csv", "xlsx", "parquet")
    }
    assert all("EXACT-NOT-DP" in response["Content-Disposition"] for response in got.values())
    parquet = got["parquet"].content
    tables = [read_sheet(got["csv"].content).frame, read_sheet(got["xlsx"].content, sheet="data").frame]
    for table in (*tables, pl.read_parquet(parquet)):
        assert table.rows() == [(p[1], *p[4:]) for p in PEOPLE if p[4] == "农业"]
    assert (
        json.loads(pl.read_parquet_metadata(io.BytesIO(parquet))["privacy"])["differential_privacy"] is False
    )
    assert "not differential privacy" in str(
        read_sheet(got["xlsx"].content, sheet="about", header_row=0).frame.rows()
    )
    assert refusal(reader.get(f"{API}/exact/download", {"format": "pdf"})) == (400, "unknown_format")


def test_id_and_phone_numbers_never_leave(world, reader):
    slips = [PEOPLE[0][0], "专家 138 0000 0001", "电话0851-85551234", "１３８００００００02"]
    people = [(p[0], slip, *p[2:]) for p, slip in zip(PEOPLE, slips, strict=False)] + PEOPLE[4:6]
    dataset, steward = experts(world, people=people), world.api(world.steward)
    for barred in ("身份证号", "手机"):
        sent = PROPOSAL | {"columns": ["领域", barred]}
        assert refusal(steward.post(f"{API}/declarations", sent)) == (400, "barred_column")
    declare(world, dataset)
    names = [row["姓名"] for row in reader.get(f"{API}/exact/rows").json()["results"]]
    assert names == ["***"] * 4 + ["专家04", "专家05"]
    assert reader.get(f"{API}/exact/rows", {"姓名": PEOPLE[0][0]}).json()["count"] == 0


def test_bad_proposals_are_refused_by_cause(world):
    experts(world, people=[*PEOPLE[:3], (*PEOPLE[3][:3], 95, "航天", "贵州")])
    steward = world.api(world.steward)
    for change, expected in [
        ({"columns": []}, (400, "invalid_columns")),
        ({"columns": ["工资"]}, (400, "invalid_columns")),
        ({"ground": "harmless"}, (400, "invalid")),
        ({"evidence": " "}, (400, "invalid")),
        ({"ground": "non_personal"}, (400, "personal_data")),
        ({"columns": ["年龄"]}, (409, "altered_at_import")),
        ({"columns": ["领域"]}, (409, "altered_at_import")),
    ]:
        response = steward.post(f"{API}/declarations", PROPOSAL | change)
        assert refusal(response) == expected, change
    assert "1 outside its categories" in response.text
    assert not Declaration.objects.exists()
    assert steward.post(f"{API}/declarations", PROPOSAL | {"columns": ["姓名", "省份"]}).status_code == 201


def test_a_column_whose_years_were_blanked_at_import_is_not_exact(world):
    year = {"name": "年度", "type": "year", "constraints": {"minimum": 2020, "maximum": 2025}}
    world.dataset("experts", rows="年度\n2024\n2025\n2026\n", schema={"fields": [year]})
    response = world.api(world.steward).post(f"{API}/declarations", PROPOSAL | {"columns": ["年度"]})
    assert refusal(response) == (409, "altered_at_import")
    assert "1 beyond its bounds" in response.text


def test_a_new_version_or_a_revocation_stops_it(world, dataset, reader):
    def upload():
        datasets.add_version(
            actor=world.steward, dataset=dataset, upload=Upload(as_csv(PEOPLE[:19]).encode())
        )
        run_jobs()

    first = declare(world, dataset)
    assert reader.get(f"{API}/exact/rows").json()["count"] == 36
    upload()
    assert refusal(reader.get(f"{API}/exact/rows")) == (409, "not_declared")
    assert reader.get(f"/api/v1/declarations/{first.id}").json()["state"] == "expired"
    overtaken, approver = propose(world, dataset), world.api(world.approver)
    upload()
    assert refusal(approver.post(f"/api/v1/declarations/{overtaken.id}/approve")) == (409, "version_replaced")
    revoke = f"/api/v1/declarations/{declare(world, dataset).id}/revoke"
    assert reader.get(f"{API}/exact/rows").json()["count"] == 19
    assert refusal(approver.post(revoke)) == (400, "reason_required")
    assert approver.post(revoke, {"reason": "公示已撤下"}).json()["state"] == "revoked"
    assert refusal(reader.get(f"{API}/exact/rows")) == (409, "not_declared")
    assert refusal(reader.post(f"{API}/queries", BY_FIELD | {"epsilon": "1"})) == (403, "no_grant")


def test_a_query_is_exact_and_free_only_where_it_is_covered(world, dataset):
    declare(world, dataset)
    person = world.person()
    api = world.api(person)
    for sent in (
        BY_FIELD,
        BY_FIELD | {"epsilon": "1"},
        {"sql": "SELECT 领域, COUNT(*) FROM data GROUP BY 1"},
    ):
        answer = api.post(f"{API}/queries", sent).json()
        assert answer["rows"][0] == {"领域": "农业", "value": 12, "low": 12, "high": 12}
        assert (answer["exact"], answer["epsilon"], answer["cost"]) == (True, "0", None)
    quote = api.post(f"{API}/queries/quote", BY_FIELD).json()
    assert (quote["exact"], quote["free"], quote["epsilon"], quote["margins"]) == (True, True, "0", [0])
    assert Event.objects.filter(action="exact.answered").count() == 3
    by_age = BY_FIELD | {"where": {"年龄": {"gte": 50}}, "epsilon": "0.5"}
    assert refusal(api.post(f"{API}/queries", by_age)) == (403, "no_grant")
    assert not Charge.objects.exists()
    world.dataset_grant(person, dataset)
    answer = api.post(f"{API}/queries", by_age).json()
    assert (answer["exact"], answer["epsilon"]) == (False, "0.5")
    discrete = {"sql": "SELECT PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY 年龄) FROM data", "epsilon": "0.5"}
    assert api.post(f"{API}/queries", discrete).json()["exact"] is False


def test_blanks_in_a_required_column_are_counted(world, reader):
    declare(world, world.dataset("experts", rows="age,field\n30,农业\n40,\n50,\n"), ["field"])
    rows = reader.post(f"{API}/queries", {"statistic": "count", "group_by": ["field"]}).json()["rows"]
    assert {row["field"]: row["value"] for row in rows} == {"农业": 1, "信息": 0, "医药": 0, None: 2}


@pytest.fixture
def stations(world):
    schema = {
        "fields": [
            {"name": "code", "role": "identifier", "format": "uscc"},
            {"name": "city", "constraints": {"enum": ["贵阳", "遵义", "安顺"]}},
            {"name": "area", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}},
            {"name": "kind", "constraints": {"enum": ["甲", "乙"]}},
        ],
        "privacy": {"unit": "code"},
    }
    rows = "".join(f"{credit_code(n)},{('贵阳', '遵义', '安顺')[n % 3]},{n},甲\n" for n in range(9))
    dataset = world.dataset("experts", rows="code,city,area,kind\n" + rows, schema=schema)
    declare(world, dataset, ["code", "city", "area"], "non_personal")
    return dataset


def test_non_personal_data_follows_the_grant(world, stations):
    partner, total = world.partner(), {"statistic": "sum", "column": "area"}
    api = world.api(partner)
    assert refusal(api.get(f"{API}/exact/rows")) == (403, "no_grant")
    world.dataset_grant(partner, stations, region_column="kind", regions=["甲"])
    assert refusal(api.get(f"{API}/exact/rows")) == (403, "no_grant")
    world.dataset_grant(partner, stations, columns=["area"], region_column="city", regions=["遵义"])
    page = api.get(f"{API}/exact/rows").json()
    assert page["results"] == [{"city": "遵义", "area": area} for area in (1, 4, 7)]
    assert "遵义" in page["notes"][-1]
    assert refusal(api.get(f"{API}/exact/rows", {"code": credit_code(1)})) == (400, "invalid_filter")
    assert refusal(api.post(f"{API}/queries", total | {"epsilon": "1"})) == (403, "outside_grant")
    assert api.post(f"{API}/queries", total | {"where": {"city": "遵义"}}).json()["rows"][0]["value"] == 12
    world.dataset_grant(partner, stations, "0")
    assert api.post(f"{API}/queries", total).json()["rows"][0]["value"] == 36
    assert api.get(f"{API}/exact/rows").json()["results"][0]["code"] == credit_code(0)


def test_unconditional_sharing_still_takes_a_grant_that_can_be_suspended(world, stations):
    department = world.partner()
    api = world.api(department)
    listed(world, stations, sharing_class="unconditional")
    assert refusal(api.get(f"{API}/exact/rows")) == (403, "no_grant")
    grant = world.dataset_grant(department, stations, "0")
    assert api.get(f"{API}/exact/rows").json()["count"] == 9
    grants.suspend(actor=world.approver, grant=grant, reason="超出用途")
    assert refusal(api.get(f"{API}/exact/rows")) == (403, "no_grant")


def test_what_is_not_shared_is_not_served_though_public(world, dataset):
    declare(world, dataset)
    listed(world, dataset, **NOT_SHARED)
    person = world.person()
    api = world.api(person)
    assert refusal(api.get(f"{API}/exact/rows")) == (403, "not_shared")
    assert refusal(api.post(f"{API}/queries", {"statistic": "count"})) == (403, "not_shared")
    page = world.portal(person).get("/datasets/experts").text
    assert "is listed as not shared" in page
    assert "Apply for one" not in page


def test_an_assessment_against_sharing_stops_a_declaration(world, dataset):
    first, second = two_approvers(world)
    halfway = declare(world, dataset, approvers=[first])
    assess(world, dataset, ["secrecy"], conclusion="may_not_share")
    for response in (
        world.api(second).post(f"/api/v1/declarations/{halfway.id}/approve"),
        world.api(world.steward).post(f"{API}/declarations", PROPOSAL),
    ):
        assert refusal(response) == (409, "assessed_as_not_shareable")
    assess(world, dataset, ["secrecy"])
    assert world.approve(halfway, second).state == "active"


def test_sql_that_would_get_another_figure_is_refused(world, dataset, reader):
    declare(world, dataset, ["年龄"])

    def ask(aggregate):
        return reader.post(f"{API}/queries", {"sql": f"SELECT {aggregate} FROM data"})

    for aggregate in ("VAR_SAMP(年龄)", "variance_samp(年龄)", "PERCENTILE_DISC(年龄, 0.5)"):
        assert refusal(ask(aggregate)) == (400, "invalid_query"), aggregate
    assert ask("VAR_POP(年龄)").json()["rows"][0]["value"] == pytest.approx((36**2 - 1) / 12)


def test_the_conditions_of_use_say_what_is_served_exactly(world, dataset, reader):
    def conditions():
        in_list = reader.get("/api/v1/catalogue").json()["results"][0]["conditions"]
        assert in_list == reader.get("/api/v1/catalogue/dataset/experts").json()["conditions"]
        return " ".join(in_list)

    first, second = two_approvers(world)
    declaration = declare(world, dataset, approvers=[first])
    assert "A roster gives exact rows" in conditions()
    assert "served exactly" not in conditions()
    world.approve(declaration, second)
    assert "without a grant: 姓名, 领域, 省份." in conditions()
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(as_csv(PEOPLE[:19]).encode()))
    run_jobs()
    assert "served exactly" not in conditions()


def test_the_conditions_of_non_personal_data_name_the_grant(stations, reader):
    *_, columns, how = reader.get("/api/v1/catalogue/dataset/experts").json()["conditions"]
    assert columns.endswith("holders of a grant may read them: code, city, area.")
    assert "served exactly" in how


def test_reads_are_limited_and_none_is_unlogged(world, dataset, reader, monkeypatch):
    declare(world, dataset)
    monkeypatch.setattr(serving, "READS_PER_DAY", 3)
    with monkeypatch.context() as broken:
        broken.setattr(log, "record", lambda *args, **detail: 1 / 0)
        reader.raise_request_exception = False
        assert reader.get(f"{API}/exact/download").status_code == 500
    assert [reader.get(f"{API}/exact/rows").status_code for _ in range(3)] == [200, 200, 429]
    assert refusal(reader.post(f"{API}/queries", BY_FIELD)) == (429, "quota_exceeded")
    assert Event.objects.filter(action="exact.refused").count() == 1


def test_the_portal_from_proposal_to_answer(world, dataset):
    steward, person = world.portal(world.steward), world.portal(world.person())
    assert "手机" not in steward.get("/datasets/experts/declare").text
    address = steward.post("/datasets/experts/declare", PROPOSAL)["Location"]
    assert "Exact sharing" not in person.get("/datasets/experts").text
    for approver in two_approvers(world):
        assert world.portal(approver).post(address, {"approve": ""}).status_code == 302
    assert "Browse and download" in person.get("/datasets/experts").text
    page = person.get("/datasets/experts/exact", {"text-0": "专家07"}).text
    assert "Rows that match: 1" in page
    assert "Not differential privacy" in page
    question = {"statistic": "count", "group_by": "领域"}
    asked = person.post("/datasets/experts/exact/ask", question).text
    usual = steward.post("/datasets/experts/ask", question | {"epsilon": "0.1", "delta": "0"}).text
    assert asked.count("<strong>12</strong>") == usual.count("<strong>12</strong>") == 3
    export = person.post("/datasets/experts/exact/ask", question | {"export": "0.csv"})
    assert export.content.decode("utf-8-sig").splitlines()[:2] == ["领域,Exact value", "农业,12"]
    steward.post(address, {"revoke": "", "reason": "有误"})
    assert person.get("/datasets/experts/exact").status_code == 409
