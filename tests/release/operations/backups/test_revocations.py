"""What was deleted or revoked stays so."""

from datetime import timedelta
from functools import partial

import pytest
from django.contrib.auth.hashers import check_password
from django.utils import timezone

from accounts.administration import staff
from accounts.approvals import actions as approvals
from accounts.approvals import amendments, chains, stand_ins
from accounts.approvals.models import Approval
from accounts.identity_providers import providers
from accounts.identity_providers.actions import withdraw_verification
from accounts.membership import delegation, joining
from accounts.organizations.models import Membership
from accounts.partner_admin import actions as partners
from accounts.registration import actions as registration
from accounts.sso import submitting
from gateway import keys
from gateway.errors import passes
from release.access.grants import actions as grants
from release.access.listings.terms import check_not_assessed_against, check_shared
from release.access.subjects import consents
from release.access.subjects.models import Consent, Petition
from release.access.subjects.permissions import subject_for
from release.data.datasets import snapshots
from release.data.datasets.actions import remove_empty
from release.data.datasets.models import Dataset
from release.data.registries import actions as registries
from release.data.registries.models import Credential
from release.data.suppression.models import Suppression
from release.exits.exact import actions as declarations
from release.exits.publications import actions as publications
from release.exits.series import actions as standing
from release.exits.surveys import actions as surveys
from release.oversight.subject_rights import proofs
from release.oversight.webhooks import actions as webhooks
from tests.accounts.identity_providers import province
from tests.accounts.sso.office import PROJECT, System
from tests.release.data.archives import office as archives
from tests.release.data.registries.office import Office
from tests.release.exits.catalogue import office as catalogue
from tests.release.exits.exact import lists
from tests.release.exits.surveys import office
from tests.release.oversight.subject_rights.calls import (
    ME,
    OTHER,
    add_version,
    have_deleted,
    listing,
    look_up,
)
from tests.release.oversight.webhooks.helpers import allowed
from tests.world import PASSWORD, fresh

NEW_PASSWORD = "another long passphrase"


def test_those_who_were_shut_out_stay_out(disaster, world):
    partner, disabled = world.partner(), world.partner("停用的系统")
    person, approver, steward = world.person(), world.approver, world.steward
    member = Membership.objects.create(user=person, organization=partner.organization, standing="verified")
    token, portal, impostor = world.api(steward), world.portal(steward), world.person("impostor")
    path = disaster.back_up()
    withdraw_verification(actor=world.security, user=impostor)
    registration.change_password(actor=person, current_password=PASSWORD, new_password=NEW_PASSWORD)
    staff.remove_role(actor=world.security, user=approver, role="approver")
    staff.set_active(actor=world.admin, user=fresh(approver), active=False)
    joining.end_membership(actor=fresh(person), membership=member)
    partners.set_active(actor=world.admin, partner=disabled, active=False)
    partners.replace_secret(actor=world.admin, partner=partner)

    disaster.restore(path)
    assert check_password(NEW_PASSWORD, fresh(person).password)
    assert (fresh(approver).is_active, fresh(approver).roles) == (False, set())
    assert not fresh(impostor).is_verified
    assert not passes(lambda: staff.set_active(actor=fresh(world.admin), user=fresh(impostor), active=True))
    assert (fresh(member).standing, fresh(disabled).is_active) == ("ended", False)
    old = {"client_id": partner.client_id, "client_secret": world.secrets[partner.name]}
    assert not passes(lambda: partners.authenticate(**old))
    assert token.get("/api/v1/datasets").status_code == 401
    assert portal.get("/").status_code == 302
    assert world.api(fresh(steward)).get("/api/v1/datasets").status_code == 200


@pytest.mark.slow
def test_what_was_withdrawn_stays_withdrawn(disaster, world):
    dataset, partner, me = world.dataset(), world.partner(), world.person(id_number=ME)
    ended, resumed = world.dataset_grant(partner, dataset), world.dataset_grant(me, dataset)
    consented = world.lookup_grant(partner, basis_kind="consent")
    waiting = world.lookup_grant(world.partner("另一系统"), approved=False)
    word = {"actor": me, "subject": subject_for(me, "me"), "grant": consented}
    consents.decide(**word, given=True)
    publication, series = world.publication(dataset), world.series(dataset, epsilon="0.5")
    survey = office.survey(world)
    catalogue.listed(world, dataset)
    declared = lists.declare(world, lists.experts(world))
    path = disaster.back_up()
    by = {"actor": world.approver, "reason": "不再需要"}
    grants.end(grant=ended, **by)
    grants.suspend(grant=resumed, **by)
    grants.resume(grant=resumed, **by)
    grants.suspend(grant=world.approve(waiting, world.approver), **by)
    consents.decide(**word, given=False)
    grants.suspend(grant=consented, **by)
    publications.withdraw(publication=publication, **by)
    declarations.revoke(declaration=declared, **by)
    standing.end(actor=world.steward, series=series)
    surveys.close_round(actor=world.steward, survey=survey)
    catalogue.listed(world, dataset, **catalogue.NOT_SHARED)

    disaster.restore(path)
    states = [fresh(each).state for each in (ended, resumed, consented, waiting, publication, series, survey)]
    assert states == ["ended", "active", "suspended", "ended", "withdrawn", "ended", "closed"]
    assert (Consent.objects.get().given, fresh(declared).state) == (False, "revoked")
    assert not passes(check_shared, dataset)


def test_what_was_lent_and_taken_back_stays_taken_back(disaster, world):
    head, me, today = world.person("head"), world.person(id_number=ME), timezone.localdate()
    organization, partner = world.organization(head), world.partner()
    member = Membership.objects.create(user=me, organization=organization, standing="verified")
    lend = partial(delegation.delegate, actor=head, membership=member)
    shortened, _ = (lend(role=role, until=today + timedelta(9)) for role in ("agent", "approver"))
    stand_in = stand_ins.name(
        actor=head, deputy=me.username, organization=organization, starts_on=today, ends_on=today
    )
    provider = providers.propose(actor=world.admin, **province.terms("oauth2", "https://id.example"))
    world.approve(provider, world.security)
    removed, rekeyed = (allowed(world, partner, f"https://partner.example/{name}") for name in "ab")
    own = {"actor": me, "subject": subject_for(me, "me")}
    proof = proofs.make(**own, kind=world.registry(listing(ME)).credential_type)
    path = disaster.back_up()
    stand_ins.end(actor=head, stand_in=stand_in)
    lend(role="agent", until=today)
    delegation.withdraw(actor=head, membership=member, role="approver")
    providers.end(actor=world.admin, provider=provider)
    webhooks.remove(actor=partner, webhook=removed)
    secret = webhooks.replace_secret(actor=partner, webhook=rekeyed)
    proofs.revoke(**own, proof=proof)

    disaster.restore(path)
    states = [fresh(each).state for each in (stand_in, provider, removed, rekeyed)]
    assert states == ["ended", "ended", "removed", "active"]
    assert [(each.id, each.until) for each in member.appointments.all()] == [(shortened.id, today)]
    assert (fresh(provider).client_secret, fresh(rekeyed).secret, fresh(proof).revoked) == ("", secret, True)


def test_an_assessment_that_stopped_sharing_stands(disaster, world):
    resources = (world.dataset(), catalogue.registry())
    for resource in resources:
        catalogue.listed(world, resource)
    path = disaster.back_up()
    for resource in resources:
        catalogue.assess(world, resource, ["secrecy"], conclusion="may_not_share")

    disaster.restore(path)
    assert [passes(check_not_assessed_against, resource) for resource in resources] == [False, False]


def test_a_request_that_was_rejected_or_withdrawn_cannot_be_approved_after_all(disaster, world):
    head, me, other = (world.person(name) for name in ("head", "myself", "other"))
    organization, system = world.organization(head), System(world)
    withdrawn, waiting = (joining.apply(actor=each, organization=organization) for each in (me, other))
    staff.propose_role(actor=world.admin, user=me, role="steward")
    rejected = Approval.objects.get(kind_name=staff.ROLE.name, state="pending")
    request, _ = submitting.submit(
        actor=system.partner, person=me, reference="XM-1", type=PROJECT, title="水稻育种", details=[]
    )
    path = disaster.back_up()
    amendments.give_up(actor=me, approval=withdrawn)
    approvals.reject(actor=world.security, approval=rejected, reason="不需要")
    submitting.withdraw(actor=system.partner, request=request)

    disaster.restore(path)
    assert list(Approval.objects.filter(state="pending")) == [waiting]
    assert fresh(request).state == "withdrawn"


def test_an_empty_dataset_that_was_removed_stays_removed(disaster, world):
    kept, empty = world.dataset(), world.dataset("empty", preview=True)
    path = disaster.back_up()
    remove_empty(actor=world.steward, dataset=empty)

    disaster.restore(path)
    assert list(Dataset.objects.all()) == [kept]


def test_a_registry_gives_no_stale_yes(disaster, world):
    third, fourth = lists.PEOPLE[6][0], lists.PEOPLE[7][0]
    world.registry(listing(ME, OTHER, third))
    mistake = world.registry(listing(fourth))
    world.lookup_grant(partner := world.partner())
    path = disaster.back_up()
    registries.roll_back(actor=world.steward, change=mistake)
    registries.roll_back(actor=world.steward, change=world.registry(listing(ME, OTHER), mode="replace"))
    world.registry(listing(OTHER, third), mode="replace")

    assert "gives no answers" not in disaster.restore(path)
    api = world.api(fresh(partner))
    assert [look_up(api, each).json()["holds"] for each in (ME, OTHER, third, fourth)] == [
        False,
        True,
        True,
        False,
    ]
    assert Office(world).answers(ME, "2021-01-01") == "Y"


def test_a_roster_is_not_read_from_a_version_that_had_been_replaced(disaster, world):
    dataset, partner = lists.experts(world), world.partner()
    url = f"/api/v1/rosters/{lists.open_roster(world, partner, dataset).grant_id}/rows"
    path = disaster.back_up()
    add_version(world, dataset, lists.PEOPLE[1:])

    disaster.restore(path)
    assert world.api(fresh(partner)).post(url).json()["code"] == "dataset_behind"
    add_version(world, fresh(dataset), lists.PEOPLE[1:])
    assert world.api(fresh(partner)).post(url).status_code == 200


def test_approval_chains_are_the_latest(disaster, world):
    def adopt(**terms):
        proposed = chains.propose(actor=world.admin, topic="publication", **terms)
        approvals.approve(actor=world.security, approval=proposed)
        return chains.in_force().get()

    first = adopt(approvers=1)
    path = disaster.back_up()
    stricter = adopt(approvers=2, security=True, replaces=first)

    disaster.restore(path)
    assert list(chains.in_force().values_list("id", "approvers", "security")) == [(stricter.id, 2, True)]


@pytest.mark.slow
def test_a_subject_is_erased_again_by_token_alone(disaster, world):
    dataset, me, token = lists.experts(world), world.person(id_number=ME), keys.subject_token(ME)
    world.registry(listing(ME, OTHER))
    preview, draft = (
        world.registry(listing(ME, scope="乙县"), apply=False),
        world.draft(lists.as_csv(lists.PEOPLE)),
    )
    archives.feed(world, archives.project(subject=ME), archives.project("P2", OTHER))
    before = disaster.back_up()
    have_deleted(world, me, run=False)
    half_way = disaster.back_up()

    for path in (before, half_way):
        assert "erasures 1" in disaster.restore(path)
        rows = snapshots.contents(fresh(dataset).current)
        assert (rows.about([token]).any(), rows.rows.height) == (False, len(lists.PEOPLE) - 1)
        assert [each.particulars["subject"] for each in Credential.objects.all()] == [OTHER]
        assert (len(archives.held(ME)), len(archives.held(OTHER))) == (0, 1)
        assert (fresh(preview).upload, fresh(draft).upload) == ("", "")
        assert Suppression.objects.filter(subject=token).count() == 2
    assert (Petition.objects.get().state, Petition.objects.get().identity) == ("done", None)
