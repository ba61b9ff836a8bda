import pytest

from accounts.approvals.models import Approval
from gateway.errors import Conflict, Forbidden
from release.data import stored_tables
from release.data.datasets.models import Dataset, Version
from release.exits.exact.models import Declaration, NamedRow
from release.operations.demo.records import credit_code
from tests.gateway.helpers import decide
from tests.release.exits.exact.lists import two_approvers
from tests.release.exits.exact.schools import ListPage, public_list, schools, update, wider
from tests.release.oversight.subject_rights.calls import have_deleted
from tests.world import fresh, run_jobs

ROWS = "/api/v1/datasets/schools/exact/rows"
WITH_EMAIL = schools(more="41,新建学院,4152019999,贵州省,示例1市,本科,900,li@example.cn\n")


def act(world, version, step, **body):
    return world.api(world.steward).post(f"/api/v1/datasets/schools/versions/{version.id}/{step}", body)


def served(world):
    return world.api(world.steward).get(ROWS).json()


def test_a_file_that_looks_different_is_served_only_once_two_approvers_have_seen_why(world):
    public_list(world)
    version, (first, second) = update(world, WITH_EMAIL), two_approvers(world)
    assert act(world, version, "accept").json()["code"] == "needs_approvers"
    assert act(world, version, "send", reason="教育部网站").json()["state"] == "held"
    assert act(world, version, "send", reason="again").status_code == 409
    assert "li@example.cn" in world.portal(first).get(f"/list-files/{version.id}").text
    world.approve(version, first)
    with pytest.raises(Forbidden):
        world.approve(version, first)
    assert served(world)["count"] == 40
    world.approve(version, second)
    assert served(world)["count"] == 41
    assert update(world, WITH_EMAIL).state == "ready"


@pytest.mark.parametrize("end", ["rejected", "discarded", "overtaken"])
def test_one_that_is_not_passed_loses_its_rows_and_waits_for_nobody(world, end):
    public_list(world)
    act(world, version := update(world, WITH_EMAIL), "send", reason="教育部网站")
    if end == "rejected":
        world.portal(world.approver).post(f"/list-files/{version.id}", {"reject": "", "reason": "未公开"})
        assert "未公开" in world.portal(world.steward).get(f"/list-files/{version.id}", follow=True).text
    elif end == "discarded":
        act(world, version, "discard")
    else:
        update(world, schools())
    assert (fresh(version).state, fresh(version).snapshot, served(world)["count"]) == ("discarded", "", 40)
    assert not Approval.objects.filter(state="pending").exists()


def test_the_first_files_approvers_are_shown_such_cells_too(world):
    ListPage(world, WITH_EMAIL).send()
    shown = world.portal(world.approver).get(f"/declarations/{Declaration.objects.get().id}").text
    assert all(words in shown for words in ("with an email address: 1", "li@example.cn", "示例大学00"))


def test_it_gains_the_columns_that_were_chosen_and_agreed_to(world):
    public_list(world)
    version = update(world, wider())
    assert act(world, version, "send", columns=["序号"], reason="网站").json()["code"] == "invalid_columns"
    act(world, version, "send", columns=["建校年份"], reason="网站")
    with pytest.raises(Conflict):  # Nobody has seen its values yet.
        world.approve(version, world.approver)
    run_jobs()
    for approver in two_approvers(world):
        assert "建校年份" not in served(world)["columns"]
        world.approve(version, approver)
    assert (served(world)["columns"][-2:], served(world)["results"][0]["建校年份"]) == (
        ["备注", "建校年份"],
        1950,
    )
    assert update(world, wider()).state == "ready"
    assert list(update(world, wider(), "?columns").report["new_columns"]) == ["序号", "评语"]


def test_its_steward_alone_can_drop_new_columns_but_nothing_else(world):
    public_list(world)
    act(world, version := update(world, wider()), "send")
    run_jobs()
    assert (fresh(version).state, served(world)["columns"][-1]) == ("ready", "备注")
    version = update(world, wider().replace("评语", "意见").replace("民办", "li@example.cn"))
    assert act(world, version, "send").status_code == 400
    act(world, version, "send", reason="网站")
    run_jobs()
    assert fresh(version).is_held


def winners(*more):
    rows = [f"专家{n},示例{n % 3}院" for n in range(20)]
    return "\n".join(
        ["姓名,单位", *rows, "示例　甲,示例0院", "专家1、示例甲,示例1院", "示例甲乙,示例2院", *more]
    )


def stored_names():
    return [set(stored_tables.get(each.snapshot)["姓名"]) for each in Version.objects.exclude(snapshot="")]


def test_a_deletion_takes_the_rows_that_an_approver_finds_to_be_the_persons(world):
    public_list(world, winners())
    update(world, winners("专家20,示例0院"))
    petition = have_deleted(world, world.person())
    asked = {
        "示例0院" in world.portal(world.approver).get(f"/approvals/{approval.id}").text: named
        for named in NamedRow.objects.all()
        for approval in Approval.objects.filter(target_id=named.id)
    }
    assert (NamedRow.objects.count(), petition.state) == (2, "accepted")
    world.approve(asked[True], world.approver)
    run_jobs()
    assert [("示例　甲" in names, "专家1、示例甲" in names) for names in stored_names()] == [
        (False, True)
    ] * 2
    assert (served(world)["count"], fresh(petition).state) == (23, "accepted")
    decide(world, world.approver, asked[False], "reject", reason="同名")
    run_jobs()
    assert fresh(petition).state == "done"

    again = update(world, winners())
    assert (again.state, again.report["rows_of_deleted"], served(world)["count"]) == ("ready", 1, 22)
    moved = update(world, winners("示例甲,示例2院"))
    assert (moved.is_held, moved.report["sample"]) == (True, [["示例甲", "示例2院"]])


def test_a_removed_row_stays_out_when_the_list_gains_a_column(world):
    public_list(world, winners())
    have_deleted(world, world.person())
    for named in NamedRow.objects.all():
        world.approve(named, world.approver)
    run_jobs()
    with_year = winners().replace("单位", "单位,年度").replace("院", "院,2026")
    act(world, version := update(world, with_year), "send", columns=["年度"], reason="网站")
    run_jobs()
    for approver in two_approvers(world):
        world.approve(version, approver)
    assert (served(world)["columns"][-1], served(world)["count"]) == ("年度", 21)
    assert (update(world, with_year).state, served(world)["count"]) == ("ready", 21)


def test_a_firms_deletion_takes_the_row_with_its_credit_code(world):
    person = world.person()
    firm = world.organization(person, credit_code(3))
    rows = "名称,统一社会信用代码\n" + "".join(f"公司{n},{credit_code(n)}\n" for n in range(9))
    public_list(world, rows)
    fields = [{"name": "no", "role": "identifier"}, {"name": "firm", "constraints": {"enum": ["公司3"]}}]
    world.dataset("staff", rows="no,firm\n1,公司3\n", schema={"fields": fields})
    api, sql = (
        world.api(world.steward),
        "SELECT 名称, COUNT(*) FROM staff JOIN schools ON firm = 名称 GROUP BY 1",
    )
    answer = api.post("/api/v1/sql", {"sql": sql, "epsilon": "1"}).json()
    assert "公司3" in str(answer["rows"])
    assert have_deleted(world, person, own=f"/api/v1/subjects/{firm.id}").state == "done"
    assert api.get(f"/api/v1/sql/answers/{answer['id']}").json()["code"] == "answer_gone"
    for _ in range(2):
        assert "公司3" not in [row["名称"] for row in served(world)["results"]]
        assert served(world)["count"] == 8
        update(world, rows)
    assert Dataset.objects.get(slug="schools").current.number == 3
