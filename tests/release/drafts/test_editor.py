import pytest
from django.conf import settings

from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.catalog.models import Dataset, Version
from release.demo.records import resident_id
from release.drafts.models import Draft
from release.ledger.models import Charge, Population
from tests.release.publications.calls import budget, file
from tests.world import fresh, run_jobs

OUTLIER, RARE = "987654", "独一无二"
ROWS = "专家名单\n身份证号,性别,经费,领域\n" + "".join(
    f"{resident_id(n, 1980)},{'男女'[n % 2]},{10 + n % 70},{('农业', '信息')[n // 2 % 2]}\n"
    for n in range(600)
)
ROWS += f"{resident_id(600, 1980)},男,{OUTLIER},{RARE}\n"
USES = {"c0-use": "resident_id", "c1-use": "category", "c2-use": "integer", "c3-use": "category"}
COLUMNS = USES | {"unit": "身份证号", "max_rows": 1}
BLANK = {"epsilon": "2", "delta": "1e-9"}
TYPED = {"c1-code_list": "sex", "c2-minimum": 0, "c2-maximum": 100, "c3-enum": "农业\r\n 信息 \n\n"}
TICKED = {"c2-from_rows": "on", "c3-from_rows": "on"}


class Editor:
    def __init__(self, world, **more):
        self.portal = world.portal(world.steward)
        listing = {"title": "专家", "slug": "people", "epsilon": "5", "delta": "1e-6", "file": file(ROWS)}
        self.url = self.portal.post("/new-dataset", listing | more).url
        run_jobs()
        assert self.portal.post(self.url, COLUMNS).status_code == 302

    def send(self, button, **fields):
        response = self.portal.post(f"{self.url}/values", BLANK | fields | {button: ""})
        run_jobs()
        return response

    @property
    def domains(self):
        return {column.name: column.domain for column in Draft.objects.get().columns if column.domain}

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


def test_no_page_of_the_editor_shows_a_value_from_the_rows(editor):
    for page in (editor.url, f"{editor.url}/values"):
        text = editor.portal.get(page).text
        assert not any(value in text for value in (OUTLIER, RARE, resident_id(0, 1980)))


def test_discovery_is_charged_once_and_hides_the_one_person_who_stands_out(world, editor):
    editor.send("discover", **TICKED)
    found = editor.domains
    assert set(found["领域"]["enum"]) == {"农业", "信息", "其他"}
    assert found["经费"]["minimum"] < 45 < found["经费"]["maximum"] != int(OUTLIER)
    editor.send("discover", **TICKED)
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
