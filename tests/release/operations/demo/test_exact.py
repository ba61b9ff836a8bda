from django.utils import timezone

from release.operations.demo import exact
from release.operations.demo.records import Generator
from release.tables.writing import to_csv
from tests.release.exits.exact.lists import two_approvers


def load(world, slug, table):
    return world.dataset(slug, rows=to_csv(table.rows).decode(), schema=table.descriptor)


def test_the_demo_has_a_public_list_and_a_roster(world):
    generator, partner, approvers = Generator(timezone.localdate()), world.partner(), two_approvers(world)
    people = generator.experts(250)
    exact.declare_firms(load(world, "firms", generator.firms(50)), approvers)
    experts = load(world, "experts", people)
    roster = exact.add_roster(experts, people.rows, admin=world.admin, partner=partner, approvers=approvers)
    api = world.api(partner)
    firms = api.get("/api/v1/datasets/firms/exact/rows").json()
    assert (firms["count"], firms["results"][0]["企业名称"]) == (50, "示例科技00000有限公司")
    assert api.post(f"/api/v1/rosters/{roster.grant_id}/rows").json()["count"] == exact.CONSENTING
