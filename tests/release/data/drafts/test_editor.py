import io
import re
from decimal import Decimal

import pytest
import xlsxwriter
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from gateway.audit.models import Event
from gateway.errors import Conflict
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.data.datasets.models import Dataset, Version
from release.data.drafts.models import Draft
from release.ledger.models import Charge, Population
from release.operations.demo.records import resident_id
from tests.release.exits.publications.calls import budget, file
from tests.world import fresh, run_jobs

OUTLIER, RARE = "987654", "独一无二"
ROWS = "专家名单\n身份证号,性别,经费,领域\n" + "".join(
    f"{resident_id(n, 1980)},{'男女'[n % 2]},{10 + n % 70},{('农业', '信息')[n // 2 % 2]}\n"
    for n in range(600)
)
ROWS += f"{resident_id(600, 1980)},男,{OUTLIER},{RARE}\n"
USES = {"c0-use": "resident_id", "c1-use": "category", "c2-use": "integer", "c3-use": "category"}
COLUMNS = USES | {"title": "专家", "slug": "people", "unit": "身份证号", "max_rows": 1}
BLANK = {"epsilon": "2", "delta": "1e-9", "approximate_rows": 600}
TYPED = {"c1-code_list": "sex", "c2-minimum": 0, "c2-maximum": 100, "c3-enum": "农业\r\n 信息 \n\n"}
TICKED = {"c2-from_rows": "on", "c3-from_rows": "on"}


class Editor:
    def __init__(self, world, rows=ROWS, columns=COLUMNS, **more):
        self.portal = world.portal(world.steward)
        listing = {"title": "专家", "slug": "people", "epsilon": "5", "delta": "1e-6", "file": file(rows)}
        # Added up, so that a test can say exactly what is left.
        self.url = self.portal.post("/new-dataset", listing | {"accounting": "basic"} | more).url
        run_jobs()
        assert self.portal.post(self.url, columns).status_code == 302

    def send(self, button, **fields):
        response = self.portal.post(f"{self.url}/values", BLANK | fields | {button: ""})
        run_jobs()
        return response

    @property
    def domains(self):
        columns = Draft.objects.exclude(state="discarded").get().columns
        return {column.name: column.domain for column in columns if column.domain}

    def as_shown(self):
        """What the page would post back."""
        rows = self.portal.get(f"{self.url}/values").context["rows"]
        return {field.html_name: field.value() for row in rows for field in row if field.value() is not None}

    def finish(self, **fields):
        self.portal.post(self.send("finish", **fields).url, {"accept": ""})
        return Dataset.objects.get(slug="people")


@pytest.fixture
def editor(world):
    return Editor(world)


def test_typed_values_and_a_code_list_make_a_dataset_at_no_cost(
    world, editor, django_capture_on_commit_callbacks
):
    assert editor.domains == {}
    assert "still need bounds or categories: 性别, 经费, 领域" in editor.send("finish").text
    with django_capture_on_commit_callbacks(execute=True):
        schema = editor.finish(**TYPED).schema
    assert (schema.unit, schema.field("经费").maximum) == ("身份证号", 100)
    assert (schema.field("性别").categories, schema.field("领域").categories) == (
        ("男", "女"),
        ("农业", "信息"),
    )
    assert budget(world.api(world.steward))["spent"] == "0"
    draft = Draft.objects.get()
    assert (draft.state, list((settings.MEDIA_ROOT / draft.folder).iterdir())) == ("finished", [])


def test_sample_values_are_logged_and_reach_neither_the_domains_nor_the_closed_draft(editor):
    first, second = (editor.portal.get(page).text for page in (editor.url, f"{editor.url}/values"))
    assert (RARE in first, resident_id(0, 1980) in first) == (True, False)
    assert Event.objects.filter(action="dataset.samples_read").count() == 1
    assert not any(value in second for value in (OUTLIER, RARE, resident_id(0, 1980)))
    editor.finish(**TYPED)
    assert Draft.objects.get().glance is None


def test_another_sheet_can_be_chosen_until_the_rows_are_searched(world):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, lines in {"专家": ROWS, "机构": "机构名称,人数\n甲,1\n乙,2", "空": "名称,人数"}.items():
            sheet = book.add_worksheet(name)
            for place, line in enumerate(lines.splitlines()):
                sheet.write_row(place, 0, line.split(","))
    editor = Editor(world, file=SimpleUploadedFile("a.xlsx", content.getvalue()), sheet="专家")

    def choose(**changed):
        editor.portal.post(editor.url, changed)
        run_jobs()
        draft = Draft.objects.get()
        return draft.sheet, draft.unit, editor.portal.get(editor.url).text

    assert choose(sheet="机构", about="organizations")[:2] == ("机构", "机构名称")
    sheet, unit, page = choose(sheet="空")
    assert (sheet, unit, "no rows of data" in page) == ("机构", "机构名称", True)
    assert choose(sheet="专家", about="people")[:2] == ("专家", "身份证号")
    editor.send("declare", reason="已公示", **TICKED)
    sheet, _, page = choose(about="public")
    assert (Draft.objects.get().about, "taken from these rows already" in page) == ("people", True)


def test_a_file_alone_is_enough_to_begin_and_gets_the_most_protection(world):
    for name in ("专家名单.csv", "专家名单.csv", "Experts 2026.csv"):
        sent = {"file": SimpleUploadedFile(name, ROWS.encode()), "epsilon": "5", "delta": "1e-6"}
        world.portal(world.steward).post("/new-dataset", sent)
    assert list(Draft.objects.order_by("created_at").values_list("title", "slug", "about")) == [
        ("专家名单", "table_1", "people"),
        ("专家名单", "table_2", "people"),
        ("Experts 2026", "experts_2026", "people"),
    ]


@pytest.mark.slow
def test_discovery_is_charged_once_and_hides_the_one_person_who_stands_out(world, editor):
    editor.send("discover", **editor.as_shown() | TICKED)
    found = editor.domains
    assert set(found["领域"]["enum"]) == {"农业", "信息", "其他"}
    assert found["经费"]["minimum"] < 45 < found["经费"]["maximum"] != int(OUTLIER)
    editor.send("discover", **editor.as_shown() | TICKED)
    assert (editor.domains, Charge.objects.count()) == (found, 1)

    dataset = editor.finish(**editor.as_shown())
    assert budget(world.api(world.steward))["spent"] == "2"
    assert Event.objects.get(action="dataset.schema_written").detail["sources"]["领域"] == "discovered"
    # What was found is a release like any other: it waits for the second person.
    person = world.person()
    assert world.api(person).get("/api/v1/datasets/people").json()["schema"] is None
    assert "农业" not in world.portal(person).get("/datasets/people").text
    world.dataset_grant(person, dataset)
    assert "农业" in world.portal(person).get("/datasets/people").text


def test_a_discovery_delivered_twice_stores_one_answer(editor):
    editor.portal.post(f"{editor.url}/values", BLANK | TICKED | {"discover": ""})
    run_jobs()
    editor.send("save", **TYPED)
    typed = editor.domains
    Job.objects.update(state="queued")
    for job in Job.objects.all():
        jobs.run(job.id)
    assert editor.domains == typed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        (TICKED | {"delta": "0"}, "needs a δ above 0"),
        (TICKED | {"epsilon": "6"}, "only ε 5"),
        (TICKED | {"epsilon": "NaN"}, "must be a number"),
        ({}, "Tick at least one column"),
        (TICKED | {"c2-minimum": 9, "c2-maximum": 1}, "minimum must be less"),
        (TICKED | {"c2-minimum": 9}, "both the lowest and the highest"),
        (TICKED | {"c3-enum": "a\na"}, "listed twice"),
        (TICKED | {"approximate_rows": ""}, "Give the rough number of rows"),
        (TICKED | {"epsilon": "0.05"}, "likely to find nothing"),
        (TICKED | {"approximate_rows": 5}, "too few to search"),
    ],
)
def test_what_can_be_refused_is_refused_before_the_charge(editor, fields, complaint):
    assert complaint in editor.send("discover", **fields).text
    assert not Charge.objects.exists()


def test_true_values_enter_a_schema_only_by_a_recorded_declaration(editor):
    assert "where these values are already public" in editor.send("declare", **TICKED).text
    assert editor.domains == {}
    editor.send("declare", reason="已在年报公布", **TICKED)
    assert editor.domains["经费"] == {"minimum": 10, "maximum": int(OUTLIER)}
    event = Event.objects.get(action="dataset.domains_declared_public")
    assert (event.actor_name, event.detail) == (
        "steward",
        {"columns": ["经费", "领域"], "reason": "已在年报公布"},
    )


def test_what_was_found_for_one_unit_is_dropped_when_the_unit_changes(editor):
    editor.send("discover", **TICKED, **{"c1-code_list": "sex"})
    editor.portal.post(editor.url, COLUMNS | {"unit": ""})
    assert list(editor.domains) == ["性别"]


def test_the_preview_can_send_the_steward_back_and_what_was_spent_stays_spent(world, editor):
    editor.send("discover", **TICKED)
    preview = editor.send("finish", **TYPED).url
    assert "Back to the schema editor" in editor.portal.get(preview).text
    dataset = editor.finish(**TYPED | {"c2-maximum": 80})
    assert (dataset.schema.field("经费").maximum, Version.objects.count()) == (80, 1)
    assert Population.objects.get().budget.epsilon_spent == 2


def test_an_unreadable_file_fails_with_its_cause(world):
    draft = world.draft("a,b\n")
    assert fresh(draft).state == "failed"
    assert "no rows of data" in world.portal(world.steward).get(f"/drafts/{draft.id}").text


def test_identifiers_cannot_be_declared_public_by_calling_them_categories(editor):
    editor.portal.post(editor.url, COLUMNS | {"c0-use": "category", "unit": ""})
    assert "seem to identify people" in editor.send("declare", reason="公开", **{"c0-from_rows": "on"}).text
    assert editor.domains == {}


def test_a_known_population_does_not_spare_a_schema_its_second_person_or_a_dataset_its_limit(world):
    person = world.person()
    world.dataset_grant(person, world.dataset("known", epsilon="10", delta="1e-6"))
    editor = Editor(world, population="known")
    assert "only ε 5" in editor.send("discover", **TICKED | {"epsilon": "6"}).text
    editor.send("discover", **TICKED)
    dataset = editor.finish(**TYPED)
    assert (dataset.budget.epsilon_spent, dataset.population.budget.epsilon_spent) == (2, 2)
    assert world.api(person).get("/api/v1/datasets/people").json()["schema"] is None


@pytest.mark.slow
def test_a_dataset_that_joins_a_known_population_brings_its_charges(world, editor):
    known = world.dataset("known", epsilon="10", delta="1e-6")
    editor.send("discover", **TICKED)
    dataset = editor.finish(**TYPED)
    editor.portal.post("/datasets/people/population", {"join": "", "population": "known"})
    assert fresh(dataset).population == known.population
    assert fresh(known).population.budget.epsilon_spent == 2
    world.publication(dataset, until="computing")
    world.dataset("third")
    refused = editor.portal.post("/datasets/people/population", {"join": "", "population": "third"})
    assert "cannot leave" in refused.text


def test_the_price_that_a_refusal_names_finds_the_values(editor):
    (price,) = set(
        re.findall(r"It needs ε ([\d.]+) or", editor.send("discover", **TICKED, epsilon="0.05").text)
    )
    assert Decimal(price) < 1
    editor.send("discover", **TICKED, epsilon=price)
    assert list(editor.domains) == ["经费", "领域"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "chosen", "kept"),
    [
        ("男\n女\n未知", "", ["男", "女", "未知"]),
        ("男性，女性、未知", "", ["男性", "女性", "未知"]),
        ("农、林\n其他", "", ["农、林", "其他"]),
        ("未知\n女", "sex", ["男", "女", "未知"]),
        ("是\n否", "sex", ["男", "女"]),
    ],
)
def test_typed_categories_are_kept_beside_any_code_list(editor, typed, chosen, kept):
    shown = editor.as_shown()
    assert shown["c1-enum"] == "男\n女"
    editor.send("save", **shown | {"c1-enum": typed, "c1-code_list": chosen})
    editor.send("save", **editor.as_shown())
    assert editor.domains == {"性别": {"enum": kept}}


def test_the_first_page_drops_nothing_in_silence(editor):
    editor.send("save", **TYPED)
    editor.portal.post(editor.url, COLUMNS | {"c2-use": "number"})
    assert editor.domains["经费"] == {"minimum": 0, "maximum": 100}
    assert "allow one row each" in editor.portal.post(editor.url, COLUMNS | {"unit": "", "max_rows": 3}).text
    clash = COLUMNS | {"c2-title": "领域", "slug": "other"}
    assert "Two columns would be called" in editor.portal.post(editor.url, clash).text
    assert Draft.objects.get().slug == "people"


def test_a_typed_name_heads_the_download_with_the_files_unit(world):
    editor = Editor(world, ROWS.replace("经费", "经费（万元）"), COLUMNS | {"c2-title": "资助额度"})
    publication = world.publication(editor.finish(**TYPED))
    download = editor.portal.get(f"/publications/{publication.id}/download/csv")
    assert download.getvalue().decode("utf-8-sig").splitlines()[0] == "性别,资助额度（万元）,领域"


@pytest.mark.slow
@pytest.mark.parametrize("searched", [False, True])
def test_a_discarded_draft_leaves_no_dataset_and_does_not_cap_the_next(world, searched):
    first = Editor(world, epsilon="3")
    if searched:
        first.send("discover", **TICKED)
    first.send("finish", **TYPED)
    first.portal.post(first.url, {"discard": ""})
    assert not Dataset.objects.exists()

    second, spent = Editor(world, epsilon="8"), 2 * searched
    assert second.portal.get(f"{second.url}/values").context["left"] == 8 - spent
    population = second.finish(**TYPED).population.budget
    assert (population.epsilon, population.epsilon_spent) == (8, spent)


def test_a_name_belongs_to_one_open_draft_and_can_be_changed(world, editor):
    with pytest.raises(Conflict, match="unfinished upload"):
        world.draft(slug="People")
    world.draft(slug="second")
    assert "unfinished upload" in editor.portal.post(editor.url, COLUMNS | {"slug": "second"}).text
    world.dataset("people")
    assert "taken this short name" in editor.send("finish", **TYPED).text
    editor.portal.post(editor.url, COLUMNS | {"slug": "third"})
    editor.send("finish", **TYPED)
    editor.portal.post(editor.url, COLUMNS | {"slug": "fourth", "title": "新名称"})
    made = Version.objects.get(id=editor.send("finish", **TYPED).url.rpartition("/")[2]).dataset
    assert (made.slug, made.title, made.population.slug) == ("fourth", "新名称", "fourth")
    assert Dataset.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_drafts_that_already_share_a_name_are_told_apart(world):
    drafts = [world.draft(slug=slug) for slug in ("same", "other")]
    MigrationExecutor(connection).migrate([("drafts", "0001_initial")])
    Draft.objects.update(slug="same")
    MigrationExecutor(connection).migrate([("drafts", "0003_about_and_glance")])
    first, second = map(fresh, drafts)
    assert (first.slug, second.slug[:5], second.columns) == ("same", "same-", drafts[1].columns)


def test_the_editor_reads_tiers_units_and_a_single_year_as_the_import_does(world):
    rows = "单位,经费,,,,年度\n,2023年,,2024年,,\n,预算,决算,预算,决算,\n"
    rows += "甲,5万元,1,1,1,2024年\n乙,8000元,2,2,2,2024年\n"
    uses = {f"c{place}-use": use for place, use in enumerate(["skip", "number", *["skip"] * 3, "integer"])}
    editor = Editor(world, rows, COLUMNS | uses | {"unit": "", "c1-title": "预算（元）"})
    editor.send("declare", reason="已公示", **{"c1-from_rows": "on", "c5-from_rows": "on"})
    assert editor.domains == {
        "2023年 预算": {"minimum": 8000, "maximum": 50_000},
        "年度": {"minimum": 2024, "maximum": 2024},
    }
    preview = Version.objects.get(id=editor.send("finish", **editor.as_shown()).url.rpartition("/")[2])
    assert preview.report["sample"] == [["50000.0", "2024"], ["8000.0", "2024"]]


def test_a_search_counts_a_person_in_many_units_once_and_passes_over_faulty_rows(world):
    rows = "项目编号,身份证号,经费（万元）,领域\n,,¥5,农业\n"
    rows += "".join(f"P{n},{resident_id(n, 1980)},{10 + n % 70},农业\n" for n in range(300))
    rows += "".join(f"Q{n},{resident_id(600, 1980)},20,{RARE}\n" for n in range(300))
    editor = Editor(world, rows, COLUMNS | {"c0-use": "code", "c1-use": "resident_id", "unit": "项目编号"})
    editor.send("discover", **TICKED)
    assert editor.domains["领域"] == {"enum": ["农业", "其他"]}
    assert editor.domains["经费（万元）"]["maximum"] >= 50


def test_the_accounting_that_the_portal_chose_counts_what_the_editor_spends(world):
    editor = Editor(world, accounting="")
    editor.send("discover", **TICKED, epsilon="1")
    own, whole = Draft.objects.get().budgets
    assert (own.accounting, whole.accounting) == ("renyi", "renyi")
    assert own.bound.epsilon == whole.bound.epsilon == 1


def test_a_key_and_a_link_are_declared_and_bring_the_unit(world):
    fields = [{"name": "id"}, {"name": "性别", "constraints": {"enum": ["男", "女"]}}]
    rows = ROWS.replace("身份证号", "id")
    parent = world.dataset("experts", rows=rows, schema={"fields": fields, "primaryKey": "id"})
    editor = Editor(
        world, columns=COLUMNS | {"unit": "", "c0-link": "experts.id", "c0-key": "on"}, accounting="zcdp"
    )
    assert "cannot follow a link" in editor.send("discover", **TICKED).text
    dataset = editor.finish(**TYPED)
    assert (dataset.schema.primary_key, dataset.schema.unit) == (("身份证号",), "身份证号")
    assert (dataset.schema.unit_link.table, dataset.population) == ("experts", parent.population)
    assert dataset.current
