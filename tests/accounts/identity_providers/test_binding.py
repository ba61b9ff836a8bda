import pyotp
import pytest
from django.contrib.auth.hashers import make_password

from accounts.administration import staff
from accounts.approvals.models import Approval
from accounts.identity_providers import actions, claims
from accounts.identity_providers.models import Binding
from accounts.organizations.models import Organization
from accounts.organizations.permissions import roles_in
from accounts.people import passwords
from accounts.people.models import PortalSession, User
from accounts.self_service import factors
from gateway.errors import Conflict, passes
from release.operations.demo.records import resident_id
from tests.accounts.identity_providers.province import (
    CITIZEN,
    FIRM,
    SECRET,
    leave,
    place,
    set_up,
    through,
    who,
)
from tests.gateway.helpers import (
    CREDIT_CODE,
    ID_NUMBER,
    NAME,
    PHONE,
    at_once,
    decide,
    logged,
    problem,
    wrong_fields,
)
from tests.gateway.test_nothing_in_clear import every_cell
from tests.world import PASSWORD, fresh

WELCOME, BIND = "/identity/welcome", "/identity/bind"
OTHER_NUMBER = resident_id(77, 1975)
pytestmark = pytest.mark.usefixtures("provider")


def newcomer(world, username="ouyang", **more):
    client = world.portal()
    assert place(through(client)) == WELCOME
    assert client.post(WELCOME, {"username": username} | more).status_code == 302
    return client


def bound(world, user, **more):
    client = world.portal(user)
    assert place(through(client)) == BIND
    assert client.post(BIND, {"password": PASSWORD} | more).status_code == 302
    return client


def with_factor(user):
    offer = factors.offer(user)
    code = pyotp.TOTP(offer.secret).now()
    return factors.enrol(actor=user, ticket=offer.ticket, code=code, password=PASSWORD)


def test_a_first_login_makes_a_verified_account_and_the_next_finds_it(world, province):
    user = who(newcomer(world))
    assert (user.is_verified, user.name, user.id_number, user.phone) == (True, NAME, ID_NUMBER, PHONE)
    assert not user.has_usable_password()
    province.answers["/me"] = CITIZEN | {"name": "欧阳改名"}
    client = world.portal()
    assert place(through(client, next="/systems")) == "/systems"
    assert (who(client), fresh(user).name) == (user, "欧阳改名")
    assert place(through(world.portal(), next="//127.0.0.1:1/")) == "/"


def test_nothing_but_issuer_and_subject_opens_an_account(world, province):
    newcomer(world)
    set_up(world, "oauth2", province.url, slug="city", issuer=f"{province.url}/city")
    for slug, answer in [
        ("city", CITIZEN),
        ("province", CITIZEN | {"sub": "1002"}),
        ("province", CITIZEN | {"idcard": OTHER_NUMBER}),
        ("province", FIRM),
    ]:
        province.answers["/me"], client = answer, world.portal()
        assert (place(through(client, slug)), who(client)) == (WELCOME, None)


def test_binding_verifies_and_corrects_an_account_and_needs_its_password(world):
    user = world.person(id_number=OTHER_NUMBER, verified=False)
    client = world.portal(user)
    through(client)
    assert wrong_fields(client.post(BIND, {"password": "another"})) == ["password"]
    assert not fresh(user).is_verified
    client.post(BIND, {"password": PASSWORD})
    user = fresh(user)
    assert (user.is_verified, user.id_number, user.name) == (True, ID_NUMBER, NAME)
    assert Approval.objects.get(target_id=user.id).state == "withdrawn"
    assert "This login has expired" in client.get(BIND, follow=True).text


def test_someone_with_an_account_logs_in_to_it_on_the_way(world):
    user, client = world.person(id_number=ID_NUMBER), world.portal()
    assert "pe***" in through(client, next="/systems").text
    client.post(client.get(BIND)["Location"], {"username": user.username, "password": PASSWORD})
    assert client.post(BIND, {"password": PASSWORD})["Location"] == "/systems"
    assert Binding.objects.get().user == user
    assert not logged("identity.displaced")


def test_an_identity_binds_neither_another_persons_account_nor_two(world):
    assert "named another person" in through(world.portal(world.person())).text
    newcomer(world)
    assert "bound to another account" in through(world.portal(world.person("second", verified=False))).text
    assert Binding.objects.count() == 1


def test_typing_a_number_blocks_and_gains_nothing(world):
    squatter = world.person("squatter", id_number=ID_NUMBER, verified=False)
    assert who(newcomer(world)).is_verified
    assert problem(decide(world, world.admin, squatter)) == (409, "already_verified")


@pytest.mark.parametrize("has_account", [False, True])
def test_the_owner_displaces_someone_whom_staff_verified(world, province, has_account):
    impostor = world.person("impostor", id_number=ID_NUMBER)
    organization, portal, api = world.organization(impostor), world.portal(impostor), world.api(impostor)
    client = world.portal(
        world.person("ouyang", id_number=ID_NUMBER, verified=False) if has_account else None
    )
    page, sent = place(through(client)), {"username": "ouyang", "password": PASSWORD}
    assert wrong_fields(client.post(page, sent)) == ["displace"]
    assert fresh(impostor).is_verified
    assert User.objects.filter(username="ouyang").exists() == has_account

    client.post(page, sent | {"displace": "on"})
    owner, impostor = who(client), fresh(impostor)
    assert (owner.username, owner.is_verified, impostor.is_verified) == ("ouyang", True, False)
    assert (who(portal), api.get("/api/v1/me").status_code) == (None, 401)
    assert not roles_in(impostor, organization) | roles_in(owner, organization)
    assert logged("identity.displaced").get().target == f"user:{impostor.id}"

    # Even if it is enabled again, it cannot carry what it gained over to its holder's true name.
    staff.set_active(actor=world.security, user=impostor, active=True)
    province.answers["/me"] = CITIZEN | {"sub": "666", "idcard": OTHER_NUMBER}
    assert "named another person" in through(world.portal(impostor)).text


def test_the_last_administrator_loses_the_number_but_not_the_account(world):
    impostor = world.person("impostor", id_number=ID_NUMBER)
    staff.propose_role(actor=world.admin, user=impostor, role="auditor")
    world.approve(impostor.rolerequest_set.get(), world.security)
    staff.remove_role(actor=world.security, user=world.auditor, role="auditor")
    newcomer(world, displace="on")
    assert (fresh(impostor).is_active, fresh(impostor).is_verified) == (True, False)


def test_a_disabled_person_gets_neither_in_nor_a_new_account(world, province):
    staff.set_active(actor=world.admin, user=who(newcomer(world)), active=False)
    client = world.portal()
    assert "Your account is disabled" in through(client).text
    province.answers["/me"] = CITIZEN | {"sub": "1002"}
    through(client)
    assert "Your account is disabled" in client.post(WELCOME, {"username": "again", "displace": "on"}).text
    assert not User.objects.filter(username="again").exists()


def test_a_second_factor_is_asked_for_to_bind_and_to_log_in(world):
    user = world.steward
    assert "only together with a second factor" in through(world.portal(user)).text
    codes, client = with_factor(user), world.portal()
    client.force_login(user)
    through(client)
    assert wrong_fields(client.post(BIND, {"password": PASSWORD, "otp": "wrong"})) == ["otp"]
    client.post(BIND, {"password": PASSWORD, "otp": codes[0]})
    assert (Binding.objects.get().user, fresh(user).id_number) == (user, "")
    client = world.portal()
    assert (place(through(client)), who(client)) == ("/login/code", None)
    client.post("/login/code", {"otp": codes[1]})
    assert who(client) == user


def test_a_bound_person_who_joins_the_staff_needs_a_second_factor(world):
    user = world.person(id_number=ID_NUMBER)
    bound(world, user)
    staff.propose_role(actor=world.admin, user=user, role="approver")
    world.approve(user.rolerequest_set.get(), world.security)
    client = world.portal()
    assert "only together with a second factor" in through(client).text
    assert who(client) is None


def test_a_legal_persons_account_follows_its_representative(world, province):
    province.answers["/me"] = FIRM
    first = who(newcomer(world))
    firm = Organization.objects.get(credit_code=CREDIT_CODE, standing="verified")
    assert (firm.name, firm.kind, "admin" in roles_in(first, firm)) == (
        "示例科技有限公司",
        "enterprise",
        True,
    )
    province.answers["/me"] = FIRM | {"name": "示例乙", "idcard": OTHER_NUMBER}
    second = who(newcomer(world, "successor"))
    assert firm.membership_set.get(is_legal_representative=True).user == second != first


def test_a_legal_persons_login_shows_nothing_of_the_person(world, province):
    province.answers["/me"] = FIRM
    client = newcomer(world)
    assert client.get("/subjects/me").status_code in (403, 404)
    assert client.get(f"/subjects/{Organization.objects.get().id}").status_code == 200
    province.answers["/me"] = CITIZEN
    through(client)
    client.post(BIND)
    assert client.get("/subjects/me").status_code == 200
    province.answers["/me"], clerk = FIRM, world.portal()
    through(clerk)
    assert who(clerk) is None


def test_a_colleague_keeps_no_way_in_once_the_person_has_bound_their_own_login(world, province):
    province.answers["/me"] = FIRM
    user, person, colleague = who(newcomer(world)), world.portal(), world.portal()
    passwords.replace(user, make_password(PASSWORD))
    for client in (person, colleague):
        through(client)
    assert who(colleague) == user
    province.answers["/me"] = CITIZEN
    through(person)
    person.post(BIND, {"password": PASSWORD})
    assert person.get("/subjects/me").status_code == 200
    assert colleague.get("/subjects/me").status_code == 302
    assert not fresh(user).has_usable_password()


def test_an_employee_or_agent_gets_no_powers(world, province):
    province.answers["/me"] = FIRM | {"type": "person"}
    newcomer(world)
    set_up(world, "oauth2", province.url, legal_when="", representative_field="boss")
    province.answers["/me"] = FIRM | {"idcard": OTHER_NUMBER, "boss": ID_NUMBER}
    newcomer(world, "agent")
    assert not Organization.objects.exists()
    province.answers["/me"] |= {"boss": OTHER_NUMBER}
    through(world.portal())
    assert Organization.objects.get().members.get().username == "agent"


def test_a_legal_persons_login_is_added_to_a_persons_own_account_and_cannot_displace_it(world, province):
    user, client = who(newcomer(world)), world.portal()
    province.answers["/me"] = FIRM
    through(client)
    assert "an account of your own" in client.post(WELCOME, {"username": "firm", "displace": "on"}).text
    assert fresh(user).is_verified
    province.answers["/me"] = CITIZEN
    assert place(through(client, next=BIND)) == BIND
    client.post(BIND)
    assert (user.bindings.count(), user.organizations.get().credit_code) == (2, CREDIT_CODE)


def test_unbinding_leaves_a_way_in(world, province):
    client = newcomer(world)
    assert "only way to log in" in client.post(f"/identity/bindings/{Binding.objects.get().id}/remove").text
    province.answers["/me"] = CITIZEN | {"sub": "1002", "idcard": OTHER_NUMBER}
    user = world.person(verified=False)
    bound(world, user)
    api = world.api(user)
    (listed,) = api.get("/api/v1/identity/bindings").json()["results"]
    url = f"/api/v1/identity/bindings/{listed['id']}/remove"
    assert problem(api.post(url, {"password": "another"})) == (400, "wrong_password")
    assert api.post(url, {"password": PASSWORD}).status_code == 204
    assert (fresh(user).is_verified, place(through(world.portal()))) == (True, WELCOME)


def test_nothing_personal_or_secret_rests_in_clear(world, province):
    province.answers["/me"] = CITIZEN | {"sub": ID_NUMBER}
    waiting = world.portal()
    asked = leave(waiting)
    through(waiting)
    newcomer(world)
    sessions = str([session.get_decoded() for session in PortalSession.objects.all()]).encode()
    stored = b"".join(cell for _, cell in every_cell()) + sessions
    assert asked["state"].encode() in stored
    assert not [text for text in (ID_NUMBER, NAME, PHONE, SECRET) if text.encode() in stored]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_two_first_logins_at_once_make_one_account(provider):
    vouched = claims.vouched_by(provider, CITIZEN)

    def register(username):
        return lambda: passes(lambda: actions.register(vouched=vouched, username=username))

    assert sorted(at_once(register("first"), register("second"))) == [False, True]
    with pytest.raises(Conflict, match="bound to another account"):
        actions.register(vouched=vouched, username="third", displace=True)
    assert User.objects.filter(id_index=vouched.id_index).count() == Binding.objects.count() == 1
