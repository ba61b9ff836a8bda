import io
import json
import zipfile
from datetime import timedelta
from functools import partial

import pytest

from gateway.jobs import tasks
from gateway.roles import Role
from release.access.grants import actions as grants
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset, Version
from release.data.uploads import Upload
from release.exits.bulletins import compiling, drawing
from release.exits.exact import actions as exact
from release.exits.publications import actions, delivery
from release.exits.publications.models import Draw, Publication
from release.exits.queries.models import Measurement
from release.exits.series.models import Series
from release.ledger import reconciling
from release.ledger.models import Charge
from release.operations.demo.exact import declare
from release.tables import manifest
from tests.accounts.approvals.campus import route, set_chain
from tests.gateway.helpers import at_once
from tests.release.exits.bulletins.calls import BY_CITY, CROSSED, asked, free, load, published, request, take
from tests.release.exits.catalogue.office import listed
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.publications.calls import budget, download, refusal, show, step
from tests.release.privacy.bulletins.grants import JOINED, bulletin, csv
from tests.world import fresh, run_jobs

pytestmark = [pytest.mark.postgresql, pytest.mark.slow]


@pytest.fixture
def projects(world):
    return load(world)


@pytest.fixture
def steward(world, projects):
    return world.api(world.steward)


@pytest.fixture
def approver(world):
    return world.api(world.approver)


def add_version(world, dataset):
    half = "\n".join(csv(dataset.slug).splitlines()[:1101])
    datasets.add_version(actor=world.steward, dataset=fresh(dataset), upload=Upload(half.encode()))
    run_jobs()


def test_one_charge_covers_linked_tables_from_the_quote_to_a_signed_package(
    world, projects, steward, approver
):
    quote = steward.post("/api/v1/publications/quote", asked(BY_CITY)).json()
    assert [table["title"] for table in quote["tables"]] == ["T0", "T1"]
    assert all(table["relative"] > 0 and table["sentences"] for table in quote["tables"])
    publication = request(steward, BY_CITY)
    assert world.portal(world.approver).get(f"/publications/{publication.id}").status_code == 200
    add_version(world, projects)
    assert not Charge.objects.exists()

    headers = {"Idempotency-Key": "once"}
    assert approver.post(f"/api/v1/publications/{publication.id}/approve", headers=headers).status_code == 200
    run_jobs()
    (charge,) = Charge.objects.all()
    assert charge.version_ids == [projects.current_id, Dataset.objects.get(slug="leaders").current_id]
    assert [budget(steward, slug)["spent"] for slug in ("grant-list", "leaders", "places")] == ["1", "1", "0"]
    assert refusal(download(steward, publication.id, "json")) == (409, "not_published")
    report = approver.get(f"/api/v1/publications/{publication.id}/review").json()

    take(approver, publication, "publish")
    document = download(steward, publication.id, "json").json()
    amounts = dict(row[:2] for row in document["tables"][1]["rows"][:2])
    misses = [abs(amounts[word] - JOINED.filter(key=word == "Yes")["money"].sum()) for word in amounts]
    assert 0 < max(misses) <= report["tables"][1]["largest"] + 1e-6
    package = download(steward, publication.id, "package").content
    manifest.verify(package)
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        assert json.loads(archive.read("result.json")) == document
        assert archive.read("data.csv") == download(steward, publication.id, "csv").content
        assert (
            archive.read("bulletin.xlsx")[:2]
            == download(steward, publication.id, "xlsx").content[:2]
            == b"PK"
        )
        label = json.loads(archive.read("label.json"))
    assert (label["version"], label["sources"][1]["dataset"], label["lifetime"][0]["epsilon"]) == (
        1,
        "leaders",
        "1",
    )
    rows = steward.get(f"/api/v1/publications/{publication.id}/rows", {"table": 2, "group": "Total"}).json()
    assert [row["value"] for row in rows["results"]] == [document["tables"][1]["rows"][-1][1]]
    assert not [*reconciling.results(), *reconciling.budgets()]


def test_its_measurements_answer_free_only_while_it_is_published(world, projects, steward, approver):
    analyst = world.api(world.dataset_grant(world.partner(), projects, "0.01").holder)
    rejected = take(approver, request(steward, CROSSED | {"title": "另一份"}), "approve")
    assert refusal(free(analyst)) == (409, "not_measured")
    take(approver, rejected, "reject", "quality")
    assert refusal(free(analyst)) == (409, "not_measured")

    first, twin = published(world), published(world)
    assert (first.draw, twin.paid, Charge.objects.count()) == (twin.draw, False, 2)
    answer = free(analyst).json()
    table = download(analyst, first.id, "json").json()["tables"][0]
    cells = [row[2] for row in table["rows"] if row[0] == "农业" and (row[1] or 0) > 2022]
    assert (answer["epsilon"], answer["rows"][0][1]) == ("0", pytest.approx(sum(cells), abs=2))
    take(approver, twin, "withdraw", "risk")
    assert fresh(first).state == "withdrawn"
    assert refusal(free(analyst)) == (409, "not_measured")


def test_a_reader_needs_grants_that_cover_every_table(world, projects, steward):
    publication, partner = published(world, BY_CITY), world.partner()
    api = world.api(partner)
    world.dataset_grant(partner, projects)
    assert download(api, publication.id).status_code == 404
    narrow = world.dataset_grant(world.partner("另一平台"), projects, columns=["key", "money"]).holder
    for holder in (narrow, partner):
        leaders = world.dataset_grant(holder, Dataset.objects.get(slug="leaders"))
    assert (download(api, publication.id).status_code, show(api, publication.id)["purpose"]) == (200, None)
    assert world.api(narrow).get("/api/v1/publications").json()["results"] == []
    assert api.get(f"/api/v1/publications/{publication.id}/review").status_code == 403
    assert refusal(api.post("/api/v1/publications/quote", asked())) == (403, "not_steward")
    grants.end(actor=world.approver, grant=leaders, reason="到期")
    assert download(api, publication.id).status_code == 404


def test_what_cannot_be_made_is_refused_before_any_charge(world, steward, monkeypatch, settings):
    def refused(*tables, **more):
        options = bulletin({}) | {
            "tables": [*bulletin({})["tables"], *({"title": "X"} | each for each in tables)]
        }
        problem = steward.post("/api/v1/publications", asked(options, purpose="公报") | more).json()
        return f"{problem['code']} {problem['detail']}"

    assert "Table 2, “X”: MAX is one person's" in refused({"sql": "SELECT MAX(money) FROM grant_list"})
    assert "Table 2, “X”: It shows no figure" in refused({"sql": "SELECT * FROM places"})
    assert "grouped by: field" in refused(
        {"sql": "SELECT field, COUNT(*) FROM grant_list GROUP BY 1", "across": "x"}
    )
    assert "own dataset" in refused(options=bulletin({"dataset": "leaders"}))
    assert "budget_exhausted" in refused(epsilon="10.5")
    assert "invalid_recipient" in refused(recipient="someone")
    assert "“language”" in refused(options=bulletin({}, language="fr"))
    theirs = world.dataset("theirs", by=world.staff("other", Role.STEWARD))
    world.dataset_grant(world.steward, theirs)
    assert "not_steward" in refused({"sql": "SELECT COUNT(*) FROM theirs"})
    settings.JOB_SECONDS = 1
    assert "release_too_large" in refused()
    monkeypatch.setattr(compiling, "MAX_FIGURES", 20)
    assert "at most 20 figures" in refused(options=CROSSED)
    assert not Publication.objects.exists()
    assert not Charge.objects.exists()


def test_nobody_approves_their_own_and_a_change_is_quoted_anew(world, approver):
    both = world.staff("both", Role.STEWARD, Role.APPROVER)
    world.dataset(by=both)
    api = world.api(both)
    publication = request(api, bulletin({"rows": ["field"]}), dataset="people", delta="0")
    assert step(api, publication.id, "approve").status_code == 403
    take(approver, publication, "return", "请加年龄")
    ages = bulletin({"rows": [{"column": "age", "bins": [40]}]})
    assert api.post(f"/api/v1/publications/{publication.id}/amend", {"options": ages}).json()["revision"] == 2
    assert fresh(publication).reads[0]["columns"] == ["age"]
    assert approver.post(f"/api/v1/publications/{publication.id}/approve", {"revision": 2}).status_code == 200
    run_jobs()
    assert step(api, publication.id, "publish").status_code == 403


def test_of_two_attempts_one_result_and_one_set_of_measurements_are_kept(steward, approver, monkeypatch):
    publication = request(steward)
    step(approver, publication.id, "approve")
    late = Draw.objects.get()
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "hold", lambda *_: None)
        drawing.DRAW.run(late.id, lambda done: None)
    first, kept = Draw.objects.get().package, set(Measurement.objects.all())
    drawing._work(late, publication, lambda done: None)
    run_jobs()
    assert (Draw.objects.get().package, set(Measurement.objects.all())) == (first, kept)
    assert (fresh(publication).state, len(Draw.objects.get().comparison["tables"])) == ("review", 2)


def test_it_is_run_again_for_the_next_year_by_one_call_or_as_a_standing_publication(
    world, projects, steward, approver
):
    options = bulletin({"rows": ["field"], "period": "year"}, year=2023)
    id = steward.post("/api/v1/series", asked(options, purpose="公报", pace="yearly")).json()["id"]
    (first,) = approver.post(f"/api/v1/series/{id}/approve").json()["editions"]
    run_jobs()
    step(approver, first, "publish")
    assert world.portal(world.steward).get(f"/series/{id}").status_code == 200
    add_version(world, projects)
    for days, editions in ((364, 1), (1, 2)):
        Series.objects.update(due_at=Series.objects.get().due_at - timedelta(days=days))
        tasks.tick()
        run_jobs()
        assert Publication.objects.count() == editions
    second = Publication.objects.latest("created_at")
    assert (second.state, second.title, second.version.number) == ("review", "2024年公报", 2)

    again = steward.post(f"/api/v1/publications/{second.id}/rerun").json()
    assert (again["state"], again["options"]) == ("submitted", second.options | {"year": 2025})
    beyond = steward.post(f"/api/v1/publications/{again['id']}/rerun")
    assert "revise the dataset's schema" in beyond.json()["detail"]
    assert (
        steward.post(f"/api/v1/publications/{first}/rerun", {"year": 2021}).json()["options"]["year"] == 2021
    )


@pytest.mark.parametrize("editions", [0, 1])
def test_a_standing_bulletin_never_comes_to_read_a_dataset_that_was_not_approved(
    world, projects, steward, approver, editions
):
    regions = world.dataset("regions")
    declaration = declare(regions, ["field"], two_approvers(world))
    options = bulletin({"rows": ["field"]})
    options["tables"].append(
        {"title": "比", "sql": "SELECT COUNT(*) / (SELECT COUNT(field) FROM regions) FROM grant_list"}
    )
    id = steward.post("/api/v1/series", asked(options, purpose="公报", pace="yearly")).json()["id"]
    if editions:
        (first,) = approver.post(f"/api/v1/series/{id}/approve").json()["editions"]
        run_jobs()
        step(approver, first, "publish")
        add_version(world, projects)
        Series.objects.update(due_at=Series.objects.get().created_at)
    exact.revoke(actor=world.approver, declaration=fresh(declaration), reason="不再公开")
    if editions:
        tasks.tick()
        assert Series.objects.get().state == "stopped"
    else:
        assert refusal(approver.post(f"/api/v1/series/{id}/approve")) == (409, "terms_changed")
    assert (Charge.objects.count(), budget(steward, "regions")["spent"]) == (editions, "0")


def test_a_standing_bulletin_shows_the_price_that_any_of_its_datasets_doubles(steward, monkeypatch):
    steward.post("/api/v1/series", asked(BY_CITY, purpose="公报", pace="yearly"))
    monkeypatch.setattr(Version, "has_public_size", property(lambda each: each.dataset.slug == "leaders"))
    assert Series.objects.get().price.epsilon == 2


def test_after_the_ready_bulletin_analysts_ask_for_nothing_though_the_budget_is_gone(
    world, projects, steward
):
    analyst = world.api(world.dataset_grant(world.partner(), projects).holder)
    wish = {"columns": ["field", "year", "key", "begun"]}
    options = steward.post("/api/v1/datasets/grant-list/bulletin-proposal", wish).json()
    published(world, options, epsilon="10", delta="0")
    assert budget(steward, "grant-list")["remaining"] == "0"
    for sql in (
        "SELECT year, COUNT(*) FROM grant_list WHERE key AND field = '信息' GROUP BY year",
        "SELECT field, 100.0 * COUNT(*) / SUM(COUNT(*)) OVER () FROM grant_list GROUP BY field",
    ):
        assert free(analyst, sql).json()["epsilon"] == "0"
    assert refusal(free(analyst, "SELECT SUM(money) FROM grant_list")) == (409, "not_measured")


def test_tables_of_any_sql_reach_the_page_and_every_file(world, projects, steward):
    texts = [
        "SELECT year, key, ROUND(AVG(money), 1) AS 均值 FROM grant_list GROUP BY ROLLUP (year, key)",
        "SELECT field, COUNT(*), COUNT(*) FROM grant_list GROUP BY field HAVING COUNT(*) > 100000",
        "SELECT MEDIAN(begun), COUNT(*) > 5, CASE WHEN COUNT(*) > 5 THEN '=多' END FROM grant_list",
        "SELECT '项目', COUNT(*) FROM grant_list WHERE year = {year-1} "
        "UNION ALL SELECT '人', COUNT(*) FROM leaders",
        "SELECT DATE_TRUNC('year', begun), COUNT(*) AS n FROM grant_list GROUP BY 1 ORDER BY n DESC LIMIT 2",
    ]
    tables = [{"title": f"=表[{at}]", "sql": text} for at, text in enumerate(texts)]
    tables[0]["across"] = "key"
    publication = published(world, bulletin() | {"tables": tables})
    document = download(steward, publication.id, "json").json()
    assert [len(table["rows"]) for table in document["tables"]][1:] == [0, 1, 2, 2]
    assert "year = 2023" in document["tables"][3]["sql"]
    assert len(publication.draw.comparison["tables"]) == 5
    assert download(steward, publication.id, "csv").content.count(b",'=") >= publication.draw.row_count
    assert {download(steward, publication.id, each).status_code for each in ("xlsx", "parquet")} == {200}
    assert world.portal(world.steward).get(f"/publications/{publication.id}/rows").status_code == 200


def test_a_request_whose_steward_has_gone_is_shown_but_cannot_be_approved(world, projects, steward, approver):
    publication = request(steward, BY_CITY)
    Dataset.objects.filter(slug="leaders").update(steward=world.staff("next", Role.STEWARD))
    assert "Only this dataset" in world.portal(world.approver).get(f"/publications/{publication.id}").text
    assert refusal(step(approver, publication.id, "approve")) == (409, "requester_lapsed")
    assert not Charge.objects.exists()


def test_the_approver_is_warned_of_each_population_that_approving_confirms(world, projects, steward):
    world.dataset("strangers", population="far-away")
    options = bulletin({}, {"dataset": "strangers"})
    series = steward.post("/api/v1/series", asked(options, purpose="公报", pace="yearly")).json()["id"]
    for page in (f"/publications/{request(steward, options).id}", f"/series/{series}"):
        text = world.portal(world.approver).get(page).text
        assert "“far-away” gets a lifetime budget" in text
        assert "Strangers</a>" in text


def test_it_is_routed_by_the_highest_grade_among_its_datasets(world, projects, steward):
    listed(world, projects, grade="general")
    listed(world, Dataset.objects.get(slug="leaders"), grade="core")
    set_chain(world, "publication", from_grade="important", security=True)
    steward.post("/api/v1/series", asked(BY_CITY, purpose="公报", pace="yearly"))
    assert route(request(steward)) == ["approver"]
    assert route(request(steward, BY_CITY)) == route(Series.objects.get()) == ["security", "approver"]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_the_same_bulletin_approved_twice_at_once_is_drawn_once(world, projects, steward):
    twins = [request(steward, BY_CITY) for _ in range(2)]
    at_once(*(partial(actions.approve, actor=world.approver, publication=each) for each in twins))
    assert [fresh(each).draw for each in twins] == [Draw.objects.get()] * 2
    assert Charge.objects.count() == 1


def test_one_year_of_its_period_is_answered_free_and_an_earlier_one_is_not(world, projects, steward):
    document = download(steward, published(world, BY_CITY).id, "json").json()
    by_city = (
        "SELECT city, COUNT(*) FROM grant_list LEFT JOIN leaders USING (leader) "
        "LEFT JOIN places USING (place) WHERE year = {} GROUP BY city"
    )
    cells = [row[1] for row in free(steward, by_city.format(2024)).json()["rows"]]
    assert cells == pytest.approx([row[1] for row in document["tables"][0]["rows"][:-1]], abs=1)
    assert refusal(free(steward, by_city.format(2022))) == (409, "not_measured")
