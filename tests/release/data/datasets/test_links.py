import polars as pl
import pytest

from gateway import keys
from gateway.errors import Invalid
from gateway.roles import Role
from release.data import stored_tables
from release.data.datasets import actions, erasure, links, members, snapshots
from release.data.datasets.models import Dataset
from release.data.joins.actions import create_view
from release.data.suppression.models import Part, Suppression
from release.data.uploads import Upload
from release.exits.exact import serving
from release.exits.exact.actions import propose
from release.exits.exact.permissions import access_to
from release.operations.demo.exact import declare
from release.operations.demo.records import resident_id
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.django_db

ME, OTHER = resident_id(1, 1980), resident_id(2, 1980)
AMOUNT = {"name": "amount", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}}


def schema(key, *columns, **links):
    """Each link is `column="table.reference"`."""
    foreign = [
        {"fields": column, "reference": dict(zip(("resource", "fields"), to.split("."), strict=True))}
        for column, to in links.items()
    ]
    fields = [{"name": key}, *({"name": column} for column in links), *columns, AMOUNT]
    return {"fields": fields, "primaryKey": key, "foreignKeys": foreign}


PEOPLE = schema("no", {"name": "身份证号", "role": "identifier", "format": "resident_id"})
PROJECTS, PAYMENTS = schema("id", leader="people.no"), schema("id", project="projects.id")


@pytest.fixture
def people(world):
    return world.dataset("people", rows=f"no,身份证号,amount\n7,{ME},1\n8,{OTHER},2\n", schema=PEOPLE)


@pytest.fixture
def chain(world, people):
    projects = world.dataset("projects", rows="id,leader,amount\nA,7,1\nB,8,2\nC,7,3\n", schema=PROJECTS)
    rows = "id,project,amount\n1,B,1\n2,C,2\n"
    return fresh(people), projects, world.dataset("payments", rows=rows, schema=PAYMENTS, population="new")


def stored(dataset):
    return snapshots.contents(fresh(dataset).current).rows


def test_a_dataset_inherits_its_unit_and_population(chain):
    people, projects, payments = chain
    assert [each.schema.unit for each in chain] == ["no", "leader", "leader"]
    assert {each.population for each in chain} == {people.population}
    assert stored(payments)["leader"].to_list() == stored(people)["no"].reverse().to_list()
    assert stored(payments)["project"].to_list() == stored(projects)["id"].tail(2).to_list()
    assert stored(projects)["id"].equals(
        links.tokens_of(pl.Series(["A", "B", "C"]), projects.schema.field("id"))
    )
    assert "A" not in stored(projects)["id"]
    kinds = links.kinds_of([people, payments])
    assert kinds["people"] == kinds["payments"]


def test_a_later_file_needs_no_column_for_the_unit(world, chain):
    actions.add_version(actor=world.steward, dataset=chain[2], upload=Upload(b"id,project,amount\n1,A,1\n"))
    run_jobs()
    assert stored(chain[2])["leader"].to_list() == [keys.subject_token("7")]


def replace_file(world, dataset, rows):
    actions.add_version(actor=world.steward, dataset=dataset, upload=Upload(rows.encode()))
    run_jobs()


def test_children_follow_their_parent_to_new_units_and_keep_their_versions(world, chain):
    _, projects, payments = chain
    view = create_view(actor=world.steward, base=payments, other=chain[0], slug="both", title="Both")
    replace_file(world, projects, "id,leader,amount\nA,7,1\nC,8,3\n")
    assert stored(payments)["leader"].to_list() == [keys.subject_token("8")] * 2
    assert set(stored(view)[members.OWNER]) == {keys.subject_token(OTHER)}
    assert fresh(payments).current_id == payments.current_id
    assert fresh(payments).current.report["orphans"] == 1
    page = world.portal(world.steward).get(f"/datasets/imports/{payments.current_id}").text
    assert "no longer in its dataset: 1" in page


def test_a_person_whom_a_parent_names_later_is_erased_from_its_descendants(world, chain):
    newcomer = resident_id(3, 1980)
    replace_file(world, chain[0], f"no,身份证号,amount\n7,{newcomer},1\n8,{OTHER},2\n")
    erasure.erase({keys.subject_token(newcomer)})
    assert [stored(each)["amount"].to_list() for each in chain] == [[2], [2], [1]]


def test_a_file_that_waited_while_its_parent_changed_follows_it_too(world, chain):
    _, projects, payments = chain
    upload = Upload(b"id,project,amount\n1,A,1\n2,A,1\n")
    waiting = actions.add_version(actor=world.steward, dataset=payments, upload=upload, preview=True)
    run_jobs()
    replace_file(world, projects, "id,leader,amount\nA,8,1\nB,8,2\nC,7,3\n")
    actions.accept(actor=world.steward, version=fresh(waiting))
    run_jobs()
    assert fresh(payments).current_id == waiting.id
    assert stored(payments)["leader"].to_list() == [keys.subject_token("8")] * 2


def test_an_extract_takes_a_person_with_two_inherited_units_for_one(world):
    rows = f"no,身份证号,amount\n7,{ME},1\n8,{ME},2\n9,{OTHER},3\n"
    world.dataset("people", rows=rows, schema=PEOPLE | {"privacy": {"unit": "no"}})
    projects = world.dataset("projects", rows="id,leader,amount\nA,7,1\nB,8,2\nC,9,3\n", schema=PROJECTS)
    declare(projects, ["amount"], (world.approver, world.staff("second", Role.APPROVER)))
    extract = snapshots.read_rows(projects.current.declarations.get().approval)
    assert extract["leader"].n_unique() == 2
    assert members.OWNER not in extract.columns


def test_rows_that_inherit_an_id_number_are_personal_data(world):
    world.dataset("people", rows=f"身份证号,amount\n{ME},1\n", schema=schema("身份证号"))
    linked = schema("id", leader="people.身份证号")
    projects = world.dataset("projects", rows=f"id,leader,amount\nA,{ME},1\n", schema=linked)
    with pytest.raises(Invalid, match="personal data"):
        propose(
            actor=world.steward, dataset=projects, ground="non_personal", evidence="x", columns=["amount"]
        )


def test_a_person_is_found_and_erased_along_links(chain):
    token = keys.subject_token(ME)
    assert members.versions_holding(token) == {each.current_id: True for each in chain}
    erasure.erase({token})
    assert [stored(each)["amount"].to_list() for each in chain] == [[2], [2], [1]]


def test_the_deleted_leave_no_key_and_stop_no_import(world):
    world.dataset("people", rows=f"no,amount\n{ME},1\n{OTHER},2\n", schema=schema("no"))
    reviews = schema("id", leader="people.no", judge="people.no") | {"privacy": {"unit": "leader"}}
    rows = f"id,leader,judge,amount\n1,{ME},{OTHER},1\n2,{OTHER},{ME},2\n"
    before = world.dataset("before", rows=rows, schema=reviews)
    Suppression.objects.create(subject=keys.subject_token(ME), part=Part.DATASETS)
    erasure.erase({keys.subject_token(ME)})
    for dataset in (before, world.dataset("after", rows=rows, schema=reviews)):
        assert stored(dataset)["amount", "judge"].rows() == [(2, None)]


def test_a_row_with_no_parent_fails_the_import(world, people):
    projects = world.dataset("projects", rows="id,leader,amount\nA,7,1\nB,9,2\n", schema=PROJECTS)
    problem = projects.versions.get().problem
    assert (projects.current, problem["code"], len(problem["details"])) == (None, "missing_parent", 1)


@pytest.mark.parametrize(("to", "said"), [("nobody.no", "short name"), ("people.amount", "primary key")])
def test_a_wrong_link_leaves_nothing(world, people, to, said):
    with pytest.raises(Invalid, match=said):
        world.dataset("projects", schema=schema("id", leader=to))
    assert [each.schema.unit for each in Dataset.objects.all()] == [None]


def test_another_steward_links_only_to_a_public_key_and_learns_nothing_of_rows(world):
    towns = world.dataset(
        "towns", rows="id,amount\n1,1\n", schema=schema("id") | {"privacy": {"public": True}}
    )
    theirs = {"rows": "id,town,amount\nA,404,1\nB,404,1\n", "schema": schema("id", town="towns.id")}
    theirs["by"] = world.staff("other", Role.STEWARD)
    with pytest.raises(Invalid, match="short name"):
        world.dataset("shops", **theirs)
    declare(towns, ["id"], (world.approver, world.staff("second", Role.APPROVER)))
    shops = world.dataset("shops", **theirs)
    assert shops.current
    assert (shops.schema.unit, shops.population.slug) == (None, "shops")


def test_keys_reach_no_view(world, chain):
    view = create_view(actor=world.steward, base=chain[1], other=chain[2], slug="both", title="Both")
    run_jobs()
    assert set(stored(view).columns) == {"leader", "amount", "payments.amount", members.OWNER}
    assert (view.schema.primary_key, view.schema.links) == ((), ())


def test_links_are_shown(world, chain):
    page = world.portal(world.steward).get("/datasets/projects").text
    assert page.count("→") == 2
    entry = world.api(world.steward).get("/api/v1/catalogue/dataset/payments").json()["queries"]
    assert entry["primary_key"] == ["id"]
    assert entry["links"] == [
        {"columns": ["project"], "dataset": "projects", "references": ["id"], "inherits": True}
    ]


def test_keys_are_text_on_an_exact_path(world, chain):
    declare(chain[2], ["id", "project"], (world.approver, world.staff("second", Role.APPROVER)))
    served = serving.rows(access=access_to(world.steward, chain[2]), filters={})
    assert served.rows() == [("1", "B"), ("2", "C")]


@pytest.mark.slow
def test_keys_reach_no_release(world, people):
    rows = "id,leader,amount\nA,7,1\nB,8,2\n"
    projects = world.dataset("projects", rows=rows, schema=PROJECTS | {"privacy": {"maxRows": 1}})
    draw = world.publication(projects, until="review").draw
    assert stored_tables.get(draw.rows).columns == ["amount"]
