import pytest

from gateway.audit.models import Event
from gateway.errors import Invalid
from release.data import stored_tables
from release.data.datasets.models import Dataset
from release.exits.exact import actions
from release.exits.exact.models import Declaration
from release.ledger.actions import known_populations
from release.operations.demo.records import resident_id
from tests.release.data.drafts.test_editor import Editor
from tests.release.exits.exact import lists
from tests.release.exits.exact.schools import ListPage, public_list, schools, update
from tests.world import SCHEMA

ROWS = "/api/v1/datasets/schools/exact/rows"
NEWCOMER = "41,新建学院,4152019999,新部门,新市,职业本科,9000000,\n"


def test_it_is_served_whole_once_two_approvers_have_seen_it_and_agreed(world):
    ListPage(world, schools()).send()
    reader, declaration = world.api(world.person()), Declaration.objects.get()
    assert "示例大学00" in world.portal(world.approver).get(f"/declarations/{declaration.id}").text
    first, second = lists.two_approvers(world)
    world.approve(declaration, first)
    assert (reader.get(ROWS).status_code, reader.get("/api/v1/datasets/schools").json()["schema"]) == (
        409,
        None,
    )
    world.approve(declaration, second)
    found = reader.get(ROWS, {"学校名称": "示例大学07"}).json()["results"]
    assert [list(row.values()) for row in found] == [
        ["示例大学07", "4152010007", "贵州省", "示例3市", "本科", 1007, "民办"]
    ]
    asked = {"statistic": "count", "group_by": ["办学层次"]}
    counts = reader.post("/api/v1/datasets/schools/queries", asked).json()["rows"]
    assert {row["办学层次"]: row["value"] for row in counts if row["value"]} == {"专科": 14, "本科": 26}
    assert not known_populations().exists()


def test_its_declaration_stands_for_new_values_until_it_is_revoked(world):
    public_list(world)
    reader = world.api(world.person())
    version = update(world, schools(more=NEWCOMER))
    assert reader.get(ROWS, {"所在地": "新市"}).json()["results"][0]["在校生数"] == 9_000_000
    assert "later files are served as they come" in reader.get(ROWS).json()["notes"][-1]
    for action in ("declaration.carried_on", "exact.rows_read"):
        assert Event.objects.filter(action=action).first().detail["version"] == str(version.id)
    actions.revoke(actor=world.approver, declaration=Declaration.objects.get(), reason="不再公开")
    update(world, schools(42))
    assert reader.get(ROWS).json()["code"] == "not_declared"


def test_a_declaration_that_does_not_stand_lapses_and_no_other_dataset_can_have_one_that_does(world):
    public_list(world, stands="")
    update(world, schools(41))
    assert Declaration.objects.get().is_lapsed
    terms = {"ground": "public", "evidence": "公示", "columns": lists.SHARED, "stands": True}
    with pytest.raises(Invalid, match="uploaded as a public list"):
        actions.propose(actor=world.steward, dataset=lists.experts(world), **terms)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (schools(more=NEWCOMER.replace("9000000", "约九千")), "unreadable_column"),
        (schools().replace(",\n", ",联系人13800001234\n"), "personal_data"),
        (schools(more=NEWCOMER.replace("9000000", "520102800101123")), "personal_data"),
        (schools(more=NEWCOMER.replace("9000000", resident_id(1, 1980)[:17] + "0")), "unreadable_column"),
        (schools().replace("主管部门", "举办者"), "missing_column"),
    ],
    ids=["text", "phones", "old_id", "id", "columns"],
)
def test_a_later_file_that_differs_in_kind_is_refused_and_the_old_one_serves(world, rows, code):
    public_list(world)
    assert update(world, rows).problem["code"] == code
    assert world.api(world.person()).get(ROWS).json()["count"] == 40


def test_id_and_phone_numbers_are_never_stored_and_both_steward_and_approver_are_told(world):
    stray = f"证件{resident_id(99, 1980)}"
    rows = "姓名,号码,联系电话,奖项\n" + "".join(
        f"示例{n},{resident_id(n, 1980)},8581{n:04},{'一等奖' if n else stray}\n" for n in range(20)
    )
    page = ListPage(world, rows)
    assert "treat the file as data about people" in page.send().text
    assert not Dataset.objects.exists()
    page.send(rest_is_public="on", **{"c1-use": "category", "c2-use": "category"})
    stored = stored_tables.get(Dataset.objects.get().current.snapshot)
    assert (stored.columns, stored.row(0)) == (["姓名", "奖项"], ("示例0", "***"))
    shown = world.portal(world.approver).get(f"/declarations/{Declaration.objects.get().id}").text
    assert "will not be stored: 号码, 联系电话" in shown


def test_a_schema_file_cannot_make_one(world):
    with pytest.raises(Invalid, match="takes no schema file"):
        world.dataset(schema=SCHEMA | {"privacy": {"list": True}})


@pytest.mark.slow
def test_whatever_needs_a_budget_refuses_it_and_every_other_page_opens(world):
    public_list(world)
    portal, api = world.portal(world.steward), world.api(world.steward)
    for path in ("release", "release/laplace", "ask", "bulletins/new", "apply"):
        assert "This is a public list" in portal.get(f"/datasets/schools/{path}").text, path
    asked = {"dataset": "schools", "method": "masked", "purpose": "研究"}
    assert api.post("/api/v1/publications", asked).json()["code"] == "is_a_list"
    for path in (
        "/",
        "/datasets",
        "/datasets/schools",
        "/datasets/schools/exact",
        "/datasets/schools/exact/ask",
    ):
        page = portal.get(path)
        assert (page.status_code, "ε" in page.text) == (200, False), path


@pytest.mark.slow
@pytest.mark.parametrize("column", ["学校名称", "学校标识码"])
def test_experts_can_be_counted_by_what_it_says_of_their_universities(world, column):
    """By a category that the editor takes from it, or by a link to its key."""
    public_list(world)
    cell = (lambda n: f"示例大学{n:02}") if column == "学校名称" else (lambda n: 4152010000 + n)
    rows = "身份证号,单位,性别\n" + "".join(f"{resident_id(n, 1980)},{cell(n % 40)},男\n" for n in range(800))
    described = {"c0-use": "resident_id", "c1-use": "category", "c2-use": "category", "max_rows": 1}
    if column == "学校标识码":
        described |= {"c1-use": "code", "c1-link": "schools.学校标识码"}
    editor = Editor(world, rows, described | {"title": "专家", "slug": "people", "unit": "身份证号"})
    editor.finish(**editor.as_shown())
    sql = f"SELECT s.主管部门, COUNT(*) FROM people p JOIN schools s ON p.单位 = s.{column} GROUP BY 1"
    answer = world.api(world.steward).post("/api/v1/sql", {"sql": sql, "epsilon": "2"}).json()
    assert dict(answer["rows"]) == pytest.approx({"教育部": 400, "贵州省": 400}, abs=40)
