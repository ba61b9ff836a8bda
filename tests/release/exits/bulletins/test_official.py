"""Official tables in the gateway: who agrees, what counts as known, and one version for each period."""

import json
from functools import partial
from uuid import uuid4

import polars as pl
import pytest

from accounts.approvals.models import Approval
from release.data.datasets import actions as datasets
from release.data.datasets.snapshots import read_linked
from release.data.uploads import Upload
from release.exits.bulletins.models import OfficialRecord
from release.exits.publications.models import Publication
from release.ledger.models import Charge
from release.operations.demo.records import resident_id
from release.privacy.official import tables
from tests.gateway.helpers import at_once, problem
from tests.release.exits.bulletins.calls import BY_CITY, load, take
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.publications.calls import download, show, step
from tests.release.oversight.subject_rights.calls import OWN, have_deleted
from tests.release.privacy.official.firms import field
from tests.world import fresh, run_jobs

pytestmark = [pytest.mark.postgresql, pytest.mark.slow]

SCHEMA = {
    "fields": [
        {"name": "owner", "role": "identifier", "format": "resident_id"},
        field("year", "integer", minimum=2024, maximum=2026),
        field("industry", "string", enum=list("abc")),
        field("rd", "number", minimum=0, maximum=1000),
    ],
    "privacy": {"unit": "owner", "maxRows": 3},
}
# The first is alone in its industry.
OWNERS = [resident_id(number, 1980) for number in range(13)]
TOTAL = "SELECT SUM(rd) FROM firms WHERE year = {year}"
BY_INDUSTRY = "SELECT industry, SUM(rd) FROM firms WHERE year = {year} GROUP BY industry"
GROWTH = {
    "measure": "sum",
    "of": "rd",
    "rows": ["industry"],
    "period": "year",
    "growth": True,
    "shares": True,
}


def rows(years=(2025,), owners=OWNERS):
    return pl.DataFrame(
        {"owner": owner, "year": year, "industry": "ab"[at % 2] if at else "c", "rd": year - 1900.5 + at}
        for year in years
        for at, owner in enumerate(OWNERS)
        if owner in owners
    ).write_csv()


class Office:
    def __init__(self, world):
        self.world, self.dataset = world, world.dataset("firms", rows=rows(), schema=SCHEMA)
        self.log_in()

    def log_in(self):
        staff = self.world.steward, *two_approvers(self.world)
        self.steward, self.first, self.second = map(self.world.api, staff)

    def replace(self, text):
        upload = Upload(text.encode())
        version = datasets.add_version(actor=self.world.steward, dataset=fresh(self.dataset), upload=upload)
        run_jobs()
        if fresh(version).is_held:
            datasets.accept(actor=self.world.steward, version=version)

    def ask(self, *asked, year=2025, dataset="firms", **official):
        listed = [{"title": "表", "sql" if isinstance(each, str) else "pivot": each} for each in asked]
        options = {"title": "公报", "year": year, "tables": listed, "official": official}
        body = {"dataset": dataset, "method": "official", "options": options, "purpose": "年度公报"}
        return self.steward.post("/api/v1/publications", body)

    def agreed_once(self, *asked, **more):
        response = self.ask(*asked, **more)
        assert response.status_code == 201, response.json()
        return take(self.first, Publication.objects.get(id=response.json()["id"]), "approve")

    def made(self, *asked, **more):
        return take(self.second, self.agreed_once(*asked, **more), "approve")

    def published(self, *asked, **more):
        return take(self.first, self.made(*asked, **more), "publish")

    def figures(self, publication):
        document = json.loads(download(self.steward, publication.id, "json").getvalue())
        return document["tables"][0]["rows"]


@pytest.fixture
def office(world):
    return Office(world)


def test_two_approvers_unlock_the_rows_and_review_the_audit(office):
    publication = office.agreed_once(BY_INDUSTRY, TOTAL)
    assert (publication.state, publication.draw) == ("submitted", None)
    with pytest.raises(ValueError, match="two approvals"):
        read_linked(Approval.objects.get(target_id=publication.id, state="approved"))
    assert step(office.first, publication.id, "approve").status_code == 403
    publication = take(office.second, publication, "approve")
    evidence = publication.draw.comparison
    assert (publication.state, evidence["passed"], evidence["period"]) == ("review", True, "2025")
    assert [(each["sensitive"], each["hidden"]) for each in evidence["measures"]] == [(1, 2)]
    assert "124.5" not in json.dumps(evidence)
    publication = take(office.first, publication, "publish")
    assert office.figures(publication) == [["a", 789], ["b", None], ["c", None]]
    assert "Not differential privacy" in json.dumps(show(office.steward, publication.id)["label"])
    assert not Charge.objects.exists()


def test_both_rules_are_settings_and_hold_for_the_period(office):
    assert office.figures(office.published(BY_INDUSTRY, min_units=7, percent=20)) == [
        [each, None] for each in "abc"
    ]
    assert problem(office.ask(TOTAL)) == (409, "other_rule")


def test_what_cannot_be_audited_is_refused_at_once(office):
    for sql, settings, cause in [
        (TOTAL, {"min_units": 0}, "min_units"),
        (TOTAL, {"percent": "ten"}, "percent"),
        (TOTAL, {"rule": 1}, "no keys but"),
        ("SELECT SUM(rd) FROM firms", {"year": None}, "reference period"),
        ("SELECT MEDIAN(rd) FROM firms", {}, "Table 1"),
    ]:
        response = office.ask(sql, **settings)
        assert (response.status_code, cause in response.json()["detail"]) == (400, True), cause


def test_amounts_that_the_import_clamped_are_not_called_exact(office):
    office.replace(rows().replace("124.5", "5000"))
    assert problem(office.ask(TOTAL)) == (409, "altered_at_import")


@pytest.mark.parametrize("state", ["review", "withdrawn"])
def test_tables_that_have_left_or_still_may_count_as_known(office, state):
    earlier = (office.made if state == "review" else office.published)(BY_INDUSTRY)
    if state == "withdrawn":
        take(office.steward, earlier, "withdraw", "有误")
    assert office.figures(office.published(TOTAL)) == [[None]]
    office.replace(rows(owners=OWNERS[:-1]))
    assert problem(office.ask(TOTAL)) == (409, "period_taken")


def test_rejected_tables_bind_nothing_and_are_made_anew_when_asked_again(office):
    rejected = take(office.first, office.made(BY_INDUSTRY), "reject", "quality")
    assert office.figures(office.published(TOTAL)) == [[1696.5]]
    again = office.published(BY_INDUSTRY)
    assert again.draw != rejected.draw
    assert office.figures(again) == [["a", 789], ["b", None], ["c", None]]


def test_a_period_that_was_taken_while_the_request_waited_is_refused_at_its_approval(office):
    waiting = office.agreed_once(TOTAL)
    office.replace(rows(owners=OWNERS[:-1]))
    office.published(TOTAL)
    assert problem(step(office.second, waiting.id, "approve")) == (409, "period_taken")
    assert office.world.portal(office.world.approver).get(f"/publications/{waiting.id}").status_code == 200
    assert take(office.second, fresh(waiting), "reject", "已有官方版本").state == "rejected"


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_of_two_approved_at_once_one_waits_and_then_knows_the_other(office):
    both = [office.agreed_once(each) for each in (BY_INDUSTRY, TOTAL)]
    apis = [office.world.api(two_approvers(office.world)[1]) for _ in both]
    answers = at_once(*(partial(step, api, each.id, "approve") for api, each in zip(apis, both, strict=True)))
    assert sorted(each.json().get("code", "") for each in answers) == ["", "official_busy"]
    run_jobs()
    (later,) = Publication.objects.filter(state="submitted")
    assert take(office.second, later, "approve").draw.comparison["earlier"] == 1


def test_the_next_year_compares_with_the_last_only_if_that_is_unchanged(office):
    office.published(BY_INDUSTRY, TOTAL)
    office.replace(rows((2025, 2026), OWNERS[:-1]))
    failed = office.made(GROWTH, year=2026)
    assert failed.state == "failed"
    assert "“2025” counted have since been changed" in show(office.steward, failed.id)["reason"]
    office.replace(rows((2025, 2026)))
    by_industry = office.figures(office.published(GROWTH, year=2026))
    assert by_industry[0] == ["a", 795, pytest.approx(46.5, abs=0.1), pytest.approx(0.76, abs=0.1)]
    assert by_industry[2] == ["c", None, None, None]


def test_the_subject_is_told_and_their_deletion_shows_in_no_total(office, world):
    subject = world.person(id_number=OWNERS[5])

    def periods():
        return [each["official_periods"] for each in world.api(subject).get(OWN).json()["datasets"]]

    publication = office.made(TOTAL)
    assert periods() == [[]]
    take(office.first, publication, "publish")
    assert periods() == [["2025"]]
    assert "Official tables for 2025" in world.portal(subject).get("/subjects/me").text
    have_deleted(world, subject)
    assert periods() == [["2025"]]
    assert [office.made(TOTAL, period=each).state for each in ("2025", "again")] == ["failed"] * 2


def test_a_subject_is_told_of_tables_that_only_looked_their_row_up(office, world):
    owners = [SCHEMA["fields"][0], field("sex", "string", enum=["f", "m"])]
    listed = pl.DataFrame({"owner": OWNERS, "sex": "f"}).write_csv()
    schema = {"fields": owners, "primaryKey": "owner", "privacy": {"unit": "owner", "maxRows": 1}}
    world.dataset("owners", rows=listed, schema=schema)
    link = {"fields": "owner", "reference": {"resource": "owners", "fields": "owner"}}
    world.dataset("shops", rows=rows(), schema=SCHEMA | {"foreignKeys": [link]})
    office.published("SELECT sex, SUM(rd) FROM shops JOIN owners USING (owner) GROUP BY sex", dataset="shops")
    held = world.api(world.person(id_number=OWNERS[5])).get(OWN).json()["datasets"]
    assert sorted(each["official_periods"] for each in held) == [[], ["2025"], ["2025"]]


def test_a_subject_is_told_of_tables_whose_version_is_lost(office, world):
    subject = world.person(id_number=OWNERS[5])
    office.published(TOTAL)
    # As a restore leaves it, from a backup that is older than that version.
    (record,) = OfficialRecord.objects.all()
    record.facts["stamps"] = {"firms": str(uuid4())}
    record.save()
    assert world.api(subject).get(OWN).json()["datasets"][0]["official_periods"] == ["2025"]


def test_tables_that_fail_the_audit_never_reach_review(office, monkeypatch):
    monkeypatch.setattr(tables, "choose", lambda problem: ([set() for _ in problem.tables], {}))
    publication = office.made(BY_INDUSTRY)
    assert (publication.state, publication.draw.rows) == ("failed", "")
    assert not OfficialRecord.objects.exists()


def test_earlier_tables_count_though_they_looked_up_other_datasets(world):
    load(world)
    office, looked_up = Office(world), [table["pivot"] for table in BY_CITY["tables"]]
    office.published(*looked_up, dataset="grant-list", year=BY_CITY["year"])
    later = office.made("SELECT SUM(money) FROM grant_list", dataset="grant-list", year=BY_CITY["year"])
    assert (later.state, later.draw.comparison["earlier"]) == ("review", 1)
