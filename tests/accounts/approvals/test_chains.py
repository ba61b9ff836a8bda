from decimal import Decimal

import pytest

from accounts.approvals import actions, kinds
from accounts.approvals.models import Approval, Chain
from accounts.organizations.models import Organization
from accounts.partner_admin import actions as partners
from gateway.errors import Invalid
from tests.accounts.approvals.campus import inbox, route, set_chain, walk
from tests.gateway.helpers import logged, problem, wrong_fields
from tests.release.exits.catalogue.office import listed

pytestmark = pytest.mark.postgresql
CHAINS = "/api/v1/approvals/chains"
THREE = ["育种实验室", "示例公司", "approver"]


def test_a_chain_takes_two_administrators_and_spares_what_is_waiting(world, campus, dataset):
    admin, security = world.api(world.admin), world.api(world.security)
    proposal = admin.post(CHAINS, {"topic": "grant", "organization": True, "from_epsilon": "0.50"}).json()
    before = world.dataset_grant(campus.student, dataset, approved=False)
    assert admin.post(f"/api/v1/approvals/{proposal['id']}/approve").status_code == 404
    security.post(f"/api/v1/approvals/{proposal['id']}/approve")
    during = world.dataset_grant(campus.student, dataset, approved=False)
    [chain] = admin.get(CHAINS).json()["results"]
    assert chain["from_epsilon"] == "0.5"
    chain_id = chain.pop("id")
    assert problem(admin.post(CHAINS, chain)) == (409, "chain_exists")

    replacement = admin.post(CHAINS, chain | {"replaces": chain_id, "unit": True}).json()
    removal = admin.post(f"{CHAINS}/{chain_id}/remove").json()
    security.post(f"/api/v1/approvals/{removal['id']}/approve")
    assert problem(security.post(f"/api/v1/approvals/{replacement['id']}/approve")) == (409, "chain_changed")
    after = world.dataset_grant(campus.student, dataset, approved=False)
    assert [*map(route, (before, during, after))] == [["approver"], ["示例公司", "approver"], ["approver"]]
    assert [bool(event.detail["adds"]) for event in logged("chain.changed")] == [True, False]


def test_a_bad_chain_is_refused_beside_its_field(world):
    admin = world.api(world.admin)
    for field, sent in {
        "topic": {"topic": "identity"},
        "subtype": {"subtype": "x"},
        "from_grade": {"from_grade": "secret"},
        "from_epsilon": {"topic": "membership", "from_epsilon": "1"},
        "approvers": {"unit": False},
    }.items():
        assert wrong_fields(admin.post(CHAINS, {"topic": "grant", "unit": True} | sent)) == [field]
    assert not Chain.objects.exists()


def test_a_release_is_routed_by_its_charge_where_a_public_size_doubles_that(world, dataset):
    set_chain(world, "publication", from_epsilon=Decimal(2), security=True)

    def ask():
        return world.publication(dataset, until="submitted"), world.series(dataset, approved=False)

    assert [route(each) for each in ask()] == [["approver"]] * 2
    size = {"approximate_rows": 300, "official_rows": 300}
    assert world.api(world.steward).post(f"/api/v1/datasets/{dataset.slug}/size", size).status_code == 200
    for each in ask():
        assert route(each) == ["security", "approver"]
        facts = actions.read_facts(actor=world.security, approval=actions.latest(each))
        assert "ε 2, δ 0" in dict(facts).values()


def test_a_request_passes_the_levels_of_every_chain_that_it_meets(world, campus, dataset):
    set_chain(world, from_epsilon=Decimal(2), unit=True)
    set_chain(world, from_grade="important", security=True, approvers=1)
    world.staff("second", "approver")

    def levels(epsilon):
        return route(world.dataset_grant(campus.student, dataset, epsilon, approved=False))

    graded = ["security", "approver", "approver"]
    assert levels("1") == graded, "With no listing, it could be of any grade."
    listed(world, dataset, grade="general")
    assert (levels("1.999"), levels("2")) == (["approver"], ["育种实验室", "approver"])
    listed(world, dataset, grade="core")
    assert levels("2") == ["育种实验室", *graded]


def test_acting_for_nobody_or_for_the_top_skips_no_level(world, campus, dataset):
    set_chain(world, unit=True, organization=True)
    student = campus.member(campus.student, campus.university)
    for student.acting_for in (None, campus.university):
        assert route(world.dataset_grant(student, dataset, approved=False)) == THREE
    world.organization(student)
    student.acting_for = None
    with pytest.raises(Invalid, match="Choose the one you act for"):
        world.dataset_grant(student, dataset, approved=False)


def test_belonging_nowhere_costs_a_level_of_the_departments(world, dataset):
    set_chain(world, unit=True, organization=True)
    assert route(world.dataset_grant(world.person(), dataset, approved=False)) == ["approver", "approver"]
    assert route(world.dataset_grant(world.steward, dataset, approved=False)) == ["approver"]


def test_releases_once_or_standing_go_through_their_grants_organization(world, campus, grant, dataset):
    walk(grant, campus.dean, campus.rector, world.approver)
    set_chain(world, "publication", unit=True, organization=True)
    campus.student.acting_for = world.organization(campus.student)
    assert route(world.publication(dataset, by=campus.student, until="submitted")) == THREE
    series = world.series(dataset, by=campus.student, approved=False)
    assert route(series) == THREE
    assert walk(series, campus.dean, campus.rector, world.approver).state == "active"


def test_a_systems_lookups_go_to_its_organization_but_not_to_whoever_had_its_secret(world, campus):
    set_chain(world, from_epsilon=Decimal(9), organization=True)
    system, _ = partners.create(actor=campus.rector, organization=campus.university, name="校务系统")
    provost = campus.member("provost", campus.university, "approver")
    campus.member(world.approver, campus.lab)
    grant = world.lookup_grant(system, approved=False)
    assert (inbox(campus.rector), inbox(provost)) == ([], [grant.id])
    walk(grant, provost)
    assert inbox(world.approver) == [], "A member of its laboratory does not decide for the department."


def test_a_chain_matches_a_subtype_of_a_kind_that_an_organization_decides(world, campus, monkeypatch):
    done = []
    kind = kinds.Kind(
        name="errand",
        title="Errand",
        org_role="admin",
        model=Organization,
        approve=lambda *given: done.append(given),
    )
    monkeypatch.setitem(kinds.KINDS, "errand", kind)
    topic = kinds.Topic(name="errand", title="Errands", kinds=["errand"], has_subtypes=True)
    monkeypatch.setitem(kinds.TOPICS, "errand", topic)
    set_chain(world, "errand", subtype="Travel", unit=True)
    for target, subtype in ((campus.lab, "travel"), (campus.school, "leave")):
        actions.submit(
            kind, target, requester=campus.student, summary="", organization=campus.lab, subtype=subtype
        )
    assert (inbox(campus.dean), inbox(campus.rector)) == ([campus.lab.id], [campus.school.id])
    walk(campus.lab, campus.dean)
    assert (done, Approval.objects.get(subtype="travel").state) == ([], "pending")
    walk(campus.lab, campus.rector)
    assert done == [(campus.rector, campus.lab)]
