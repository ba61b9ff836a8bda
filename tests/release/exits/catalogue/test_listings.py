from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.approvals.models import Approval
from gateway.errors import Forbidden, Refusal
from release.access.budgets.actions import propose_raise
from release.access.listings import terms
from release.access.listings.models import Assessment, Listing
from release.data.joins.actions import create_view
from release.data.registries.models import CredentialType
from release.data.uploads import Upload
from release.operations.demo.listings import list_resources
from release.privacy.cost import Cost
from tests.gateway.helpers import at_once, decide, logged, problem, set_clock, wrong_fields
from tests.release.exits.catalogue.office import NOT_SHARED, WORDING, assess, listed, propose, registry
from tests.world import COMMISSIONER, ENTERPRISE, fresh, run_jobs

URL, PAGE = "/api/v1/catalogue/dataset/people", "/catalogue/dataset/people"
SENT = WORDING | {"code": "307/1"}
NO_CONDITIONS = {"scope": "", "purpose": ""}


def assessment(kind="secrecy", **changes):
    today = str(timezone.localdate())
    return {"kind": kind, "assessor": "保密办", "assessed_on": today, "conclusion": "may_share"} | changes


def test_a_listing_needs_both_assessments_and_then_a_second_person(world):
    both = world.staff("both", "steward", "approver")
    dataset, api, partner = world.dataset(by=both), world.api(both), world.api(world.partner())
    for kind in Assessment.Kind.values:
        assert problem(api.post(f"{URL}/listings", SENT)) == (409, "assessments_first")
        assert api.post(f"{URL}/assessments", assessment(kind)).status_code == 201
    proposed = api.post(f"{URL}/listings", SENT | NO_CONDITIONS | {"sharing_class": "unconditional"}).json()
    approve = f"/api/v1/approvals/{proposed['approval']}/approve"
    assert problem(api.post(approve)) == (403, "own_request")
    assert (partner.get(URL).json()["listing"], terms.sharing_class(dataset)) == (None, "conditional")

    world.api(world.approver).post(approve)
    shown = partner.get(URL).json()
    assert shown["sharing_class"] == terms.sharing_class(dataset) == "unconditional"
    assert (shown["listing"]["name"], shown["listing"]["scope"]) == ("People", "")
    assert shown["listing"]["published_on"] == str(timezone.localdate())
    assert "does not open it to the public" in shown["conditions"][0]
    assert logged("listing.published").get().actor_id == world.approver.actor_id


def test_a_change_waits_keeps_the_rest_and_leaves_the_earlier_wording_on_record(world, monkeypatch):
    with monkeypatch.context() as earlier:
        set_clock(earlier, timezone.now() - timedelta(days=3))
        first = listed(world, world.dataset(), further_conditions="注明来源")
    assert first.published_on < timezone.localdate()
    api = world.api(world.steward)
    assert problem(api.post(f"{URL}/listings", {})) == (400, "nothing_changed")
    change = api.post(f"{URL}/listings", {"scope": "市级部门"}).json()
    assert api.get(URL).json()["listing"]["scope"] == "省级部门"
    approver = world.portal(world.approver)
    assert "省级部门 → 市级部门" in approver.get(f"/approvals/{change['approval']}").text
    approver.post(f"/approvals/{change['approval']}", {"approve": ""})
    live = api.get(URL).json()["listing"]
    assert (live["scope"], live["further_conditions"]) == ("市级部门", "注明来源")
    assert (live["published_on"], live["effective_on"]) == (
        str(first.published_on),
        str(timezone.localdate()),
    )
    history = [(row["state"], row["scope"]) for row in api.get(f"{URL}/listings").json()["results"]]
    assert history == [("live", "市级部门"), ("superseded", "省级部门")]
    assert "省级部门" in approver.get(f"{PAGE}/history?of=wordings").text


def test_a_wording_that_was_replaced_or_taken_back_cannot_be_approved(world):
    dataset, api = world.dataset(), world.api(world.steward)
    assess(world, dataset)
    replaced, taken_back = propose(world, dataset), propose(world, dataset, name="另一名称")
    assert api.post(f"{URL}/withdraw").json()["name"] == "另一名称"
    for listing in (replaced, taken_back):
        assert problem(decide(world, world.approver, listing)) == (409, "wrong_state")
    assert problem(api.post(f"{URL}/withdraw")) == (409, "wrong_state")
    assert terms.live_listing(dataset) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"scope": " "}, "scope"),
        ({"purpose": ""}, "purpose"),
        ({"sharing_method": ""}, "sharing_method"),
        (NO_CONDITIONS | {"sharing_class": "not_shared"}, "legal_basis"),
        ({"legal_basis": "《示例法》第九条"}, "legal_basis"),
        ({"openness": "open"}, "openness"),
        (NO_CONDITIONS | NOT_SHARED | {"openness": "conditional"}, "openness"),
        ({"provider_code": "91310115MA1K3BTP2C"}, "provider_code"),
        ({"abstract": "长" * 2001}, "abstract"),
        ({"sharing_class": "secret"}, "sharing_class"),
    ],
)
def test_a_wrong_wording_names_its_field(world, changes, field):
    assess(world, registry())
    address = f"/catalogue/registry/{COMMISSIONER}"
    assert wrong_fields(world.api(world.steward).post(f"/api/v1{address}/listings", SENT | changes)) == [
        field
    ]
    portal = world.portal(world.steward)
    initial = portal.get(f"{address}/write").context["form"].initial
    assert wrong_fields(portal.post(f"{address}/write", initial | SENT | changes)) == [field]
    assert not Listing.objects.exists()


def test_what_is_not_shared_is_refused_with_its_basis_and_so_is_a_view_of_it(world):
    dataset = world.dataset()
    codes = Upload("field,group\n农业,甲\n信息,乙\n医药,乙\n".encode())
    view = create_view(
        actor=world.steward, base=dataset, slug="joined", title="关联", codes=codes, on="field"
    )
    run_jobs()
    listed(world, view := fresh(view), sharing_class="unconditional")
    assess(world, dataset)
    pending = propose(world, dataset, **NOT_SHARED)
    terms.check_shared(dataset)
    world.approve(pending, world.approver)
    for resource in (dataset, view):
        with pytest.raises(Forbidden, match="第九条"):
            terms.check_shared(resource)
    terms.check_shared(registry())
    shown = world.api(world.person()).get("/api/v1/catalogue?sharing_class=not_shared").json()["results"]
    assert [entry["conditions"] for entry in shown] == [["Not shared. Legal basis: 《示例法》第九条"]] * 2
    with pytest.raises(Forbidden):
        propose(world, view, name="改名")


def test_a_grant_stops_working_while_its_dataset_is_listed_as_not_shared(world):
    dataset, partner = world.dataset(), world.partner()
    world.dataset_grant(partner, dataset)
    api, asked = (
        world.api(partner),
        ("/api/v1/datasets/people/queries", {"statistic": "count", "epsilon": "0.1"}),
    )
    listed(world, dataset, **NOT_SHARED)
    assert problem(api.post(*asked)) == (403, "not_shared")
    listed(world, dataset, sharing_class="conditional")
    assert len(api.post(*asked).json()["rows"]) == 1


def test_what_is_not_shared_offers_no_application(world):
    dataset, portal = world.dataset(), world.portal(world.person())
    assert "Apply for this dataset" in portal.get("/datasets/people").text
    listed(world, dataset, **NOT_SHARED)
    assert "Apply for this dataset" not in portal.get("/datasets/people").text


def test_an_adverse_assessment_stops_a_listing_even_one_that_is_waiting(world):
    dataset, api = world.dataset(), world.api(world.steward)
    assess(world, dataset)
    pending = propose(world, dataset)
    api.post(f"{URL}/assessments", assessment(conclusion="may_not_share", findings="含工作秘密"))
    # One that was made earlier, and only entered now, does not displace it.
    api.post(f"{URL}/assessments", assessment(assessed_on="2020-01-01"))
    assert problem(decide(world, world.approver, pending)) == (409, "assessed_as_not_shareable")
    assert problem(api.post(f"{URL}/listings", SENT)) == (409, "assessed_as_not_shareable")
    assert Approval.objects.get(target_id=pending.id).state == "pending"
    assert "Sharing stops once" in world.portal(world.steward).get(PAGE).text
    assert api.post(f"{URL}/listings", SENT | NO_CONDITIONS | NOT_SHARED).status_code == 201

    kept = world.api(world.auditor).get(f"{URL}/assessments").json()["results"]
    assert [made["conclusion"] for made in kept] == ["may_not_share", *["may_share"] * 3]
    assert "含工作秘密" in world.portal(world.auditor).get(f"{PAGE}/history").text
    assert "保密办" not in world.portal(world.person()).get(PAGE).text
    tomorrow = str(timezone.localdate() + timedelta(days=1))
    assert wrong_fields(api.post(f"{URL}/assessments", assessment(assessed_on=tomorrow))) == ["assessed_on"]


def test_a_dataset_without_rows_cannot_be_assessed(world):
    world.dataset(rows="wrong\n1\n")
    refused = world.api(world.steward).post(f"{URL}/assessments", assessment())
    assert problem(refused) == (409, "dataset_not_ready")


def test_a_code_is_listed_once(world):
    resources = [registry(), registry(ENTERPRISE)]
    for resource in resources:
        assess(world, resource)
    first, second = (propose(world, resource, code="307/1") for resource in resources)
    world.approve(first, world.approver)
    assert problem(decide(world, world.approver, second)) == (409, "code_taken")
    with pytest.raises(IntegrityError), transaction.atomic():
        Listing.objects.filter(id=second.id).update(state="live", published_on=timezone.localdate())


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_wordings_sent_at_once_leave_one_waiting(world):
    assess(world, resource := registry())

    def send():
        try:
            return propose(world, resource).state
        except Refusal as refusal:
            return refusal.code

    assert set(at_once(send, send, send)) <= {"pending", "listing_pending"}
    waiting = Approval.objects.get(kind_name="listing", state="pending")
    assert waiting.target_id == Listing.objects.get(state="pending").id


def test_the_conditions_state_the_budget_as_it_stands(world):
    dataset, api = world.dataset(epsilon="2", delta="1e-7"), world.api(world.partner())
    listed(world, dataset)
    assert "ε 2, δ 1e-7" in " ".join(api.get(URL).json()["conditions"])
    raised = propose_raise(actor=world.steward, dataset=dataset, total=Cost.parse("3"), reason="年报")
    world.api(world.approver).post(f"/api/v1/approvals/{raised.id}/approve")
    assert "ε 3, δ 1e-7" in world.portal(world.person()).get("/datasets/people").text
    horizon = {"until": str(timezone.localdate() + timedelta(days=400)), "reserved_percent": 0}
    planned = world.api(world.steward).post("/api/v1/datasets/people/budget/horizon", horizon).json()
    world.api(world.approver).post(f"/api/v1/approvals/{planned['id']}/approve")
    assert f"month by month until {horizon['until']}" in api.get(URL).json()["conditions"][-1]


def test_the_portal_remembers_the_provider_and_a_rejected_wording(world):
    listed(world, registry())
    dataset, portal = world.dataset(description="专家名册"), world.portal(world.steward)
    assert portal.get(f"{PAGE}/write").url == f"{PAGE}/assess"
    for _ in Assessment.Kind:
        portal.post(
            f"{PAGE}/assess", assessment(portal.get(f"{PAGE}/assess").context["form"].initial["kind"])
        )
    initial = portal.get(f"{PAGE}/write").context["form"].initial
    assert (initial["provider"], initial["abstract"]) == (WORDING["provider"], "专家名册")
    portal.post(f"{PAGE}/write", initial | {"code": "307/2", "scope": "<b>各厅局</b>", "purpose": "研究"})
    decide(world, world.approver, Listing.objects.get(dataset=dataset), "reject", "范围过宽")
    assert "范围过宽" in portal.get(PAGE).text
    assert "&lt;b&gt;各厅局" in portal.get(f"{PAGE}/write").text
    assert "范围过宽" not in world.portal(world.person()).get(PAGE).text


def test_the_demo_lists_everything(world):
    resources = [world.dataset(description="示例"), *CredentialType.objects.all()]
    list_resources(steward=world.steward, approver=world.approver, resources=resources)
    classes = [terms.live_listing(resource).sharing_class for resource in resources]
    assert classes == ["conditional", "conditional", "unconditional"]
