"""Data that is declared public, in SQL: alone, and joined to private tables."""

import pytest

from gateway import keys
from gateway.audit.models import Event
from release.data.datasets import erasure
from release.exits.exact import actions as declarations
from release.exits.exact import serving
from release.exits.queries import measurements, pacing, reading, uses
from release.exits.queries.models import Measurement
from release.ledger.models import Charge
from release.privacy import sql as engine
from tests.release.exits.exact import lists
from tests.release.exits.publications.calls import refusal
from tests.release.exits.queries import linked
from tests.release.exits.queries.linked import URL, ask, granted, post, quote, spent

pytestmark = pytest.mark.postgresql
DECLARED = ["code", "name", "kind", "town"]
HOSTED = "SELECT {0}, COUNT(*) FROM projects JOIN institutions ON host = code GROUP BY {0}"


def test_anyone_selects_declared_rows_free_and_each_read_is_logged(world):
    declaration, api = lists.declare(world, lists.experts(world)), world.api(world.person())
    sql = "SELECT * FROM experts WHERE 领域 = '农业' ORDER BY 姓名 LIMIT 2"
    assert [quote(api, sql, None)[name] for name in ("free", "exact", "budget")] == [True, True, None]
    answer = ask(api, sql, None)
    assert (answer["columns"], answer["rows"]) == (
        lists.SHARED,
        [["专家00", "农业", "贵州"], ["专家03", "农业", "四川"]],
    )
    assert (answer["exact"], answer["epsilon"], answer["low"]) == (True, "0", answer["rows"])
    assert "not differential privacy" in answer["notes"][0]
    assert "EXACT-NOT-DP" in api.get(f"{URL}/answers/{answer['id']}/download")["Content-Disposition"]
    assert [event.detail["sql"] for event in Event.objects.filter(action="exact.answered")] == [sql] * 2
    for undeclared in ("年龄", "身份证号", "手机", "AVG(年龄)"):
        assert refusal(post(api, f"SELECT {undeclared} FROM experts")) == (400, "invalid_query")
    assert not Charge.objects.exists()
    declarations.revoke(actor=world.approver, declaration=declaration, reason="a mistake")
    assert refusal(api.get(f"{URL}/answers/{answer['id']}")) == (409, "answer_gone")


def test_naming_a_column_that_is_not_declared_makes_the_table_private(world):
    lists.declare(world, lists.experts(world))
    api = world.api(world.steward)
    assert [table["public"] for table in api.get(f"{URL}/tables").json()["results"]] == [False, True]
    assert ask(api, "SELECT COUNT(*) FROM experts")["rows"] == [[36]]
    private = ask(api, "SELECT COUNT(*) FROM experts WHERE 年龄 > 50")
    assert (private["exact"], private["epsilon"]) == (False, "1")
    assert refusal(post(api, "SELECT 姓名 FROM experts WHERE 年龄 > 50")) == (400, "invalid_query")


def test_a_grant_cuts_non_personal_rows_to_its_columns_and_regions(world):
    dataset, person = linked.institutions(world), world.person()
    lists.declare(world, dataset, [*DECLARED, "staff"], "non_personal")
    api = world.api(person)
    assert refusal(post(api, "SELECT * FROM institutions")) == (400, "invalid_query")
    granted(world, person, dataset, columns=["staff"], region_column="town", regions=["遵义"])
    answer = ask(api, "SELECT * FROM institutions ORDER BY staff", None)
    assert answer["rows"] == [["遵义", 10], ["遵义", 40]]
    assert "遵义" in answer["notes"][-1]


@pytest.fixture
def hosted(world):
    institutions = linked.institutions(world)
    declaration = lists.declare(world, institutions, DECLARED)
    linked.people(world)
    return declaration, linked.projects(world, hosted=True)


def test_declared_columns_join_to_a_table_of_another_unit_and_only_that_pays(world, hosted):
    (declaration, projects), person = hosted, world.person()
    granted(world, person, projects)
    api = world.api(person)
    answer = ask(api, HOSTED.format("kind"), "2")
    assert sorted(kind for kind, count in answer["rows"] if abs(count - 120) < 25) == sorted(linked.KINDS)
    assert (answer["exact"], spent(projects.budget, declaration.dataset.budget)) == (False, [2, 0])
    assert [each["dataset"] for each in answer["versions"]] == ["institutions", "projects"]
    assert Event.objects.filter(action="exact.answered").count() == 1
    assert ask(api, "SELECT COUNT(*) FROM projects JOIN institutions ON host = code", "0")["epsilon"] == "0"
    for asker in (api, world.api(world.steward)):
        assert refusal(post(asker, HOSTED.format("staff"))) == (400, "invalid_query")
    declarations.revoke(actor=world.approver, declaration=declaration, reason="a mistake")
    assert refusal(api.get(f"{URL}/answers/{answer['id']}")) == (403, "outside_grant")


@pytest.mark.parametrize(
    ("group", "names"),
    [("kind", False), ("code", True), ("(SELECT i.code FROM institutions i WHERE i.code = host)", True)],
)
def test_a_public_key_names_its_subjects_only_where_it_labels_groups(world, hosted, group, names):
    read = reading.read(world.steward, [HOSTED.format(group).replace(f"BY {group}", "BY 1")])
    assert uses.may_name(read.uses(), hosted[0].version) == names


def test_a_deletion_takes_the_answers_that_may_name_its_subject(world):
    lists.declare(world, lists.experts(world))
    fields = [{"name": "no", "role": "identifier"}, linked.category("field", lists.FIELDS)]
    world.dataset("staff", rows="no,field\n1,农业\n", schema={"fields": fields})
    api = world.api(world.steward)
    sql = "SELECT {0}, COUNT(*) FROM staff JOIN experts ON field = 领域 GROUP BY {0}"
    named, plain = ask(api, sql.format("姓名")), ask(api, sql.format("省份"))
    exact = ask(api, "SELECT 姓名 FROM experts")
    erasure.erase({keys.subject_token(lists.PEOPLE[0][0])})
    assert refusal(api.get(f"{URL}/answers/{named['id']}")) == (409, "answer_gone")
    assert api.get(f"{URL}/answers/{plain['id']}").json() == plain
    assert len(api.get(f"{URL}/answers/{exact['id']}").json()["rows"]) == 35
    assert "专家00" not in str([*Measurement.objects.values_list("body")]) + str(ask(api, sql.format("姓名")))


def test_a_deletion_takes_labels_from_all_that_was_measured_together(world):
    lists.declare(world, lists.experts(world))
    fields = [{"name": "no", "role": "identifier"}, linked.category("field", lists.FIELDS)]
    world.dataset(
        "staff", rows="no,field,pay\n1,农业,1\n", schema={"fields": [*fields, linked.whole("pay", 0, 9)]}
    )
    sql = "SELECT {0} FROM staff JOIN experts ON field = 领域 GROUP BY {1}"
    texts = [sql.format("SUM(pay)", "省份"), sql.format("SUM(pay - 5)", "姓名, 省份")]
    ask(world.api(world.steward), texts[0])
    read, charge = reading.read(world.steward, texts), Charge.objects.get()
    plan = engine.plan(read.statements, charge.cost)
    measurements.keep(charge, read, engine.fit(pacing.measured(charge, plan)))
    assert "专家00" in str([*Measurement.objects.values_list("body")])
    erasure.erase({keys.subject_token(lists.PEOPLE[0][0])})
    assert "专家00" not in str([*Measurement.objects.values_list("body")])


def test_public_rows_beside_a_noisy_figure_count_as_an_exact_read(world, hosted, monkeypatch):
    monkeypatch.setattr(serving, "READS_PER_DAY", 2)
    api, sql = world.api(world.steward), "SELECT name, (SELECT COUNT(*) FROM people) FROM institutions"
    assert [ask(api, sql, epsilon)["epsilon"] for epsilon in "10"] == ["1", "0"]
    assert refusal(post(api, sql, "0")) == (429, "quota_exceeded")
    assert refusal(post(api, sql, "3")) == (429, "quota_exceeded")
    assert Charge.objects.count() == 1
