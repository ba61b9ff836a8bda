from accounts.approvals.models import Approval
from accounts.identity_providers import providers, transport
from accounts.identity_providers.models import Provider
from tests.accounts.identity_providers.province import SECRET, come_back, leave, set_up, terms, through, who
from tests.gateway.helpers import decide, problem, wrong_fields
from tests.world import fresh

URL = "/api/v1/identity/providers"


def test_a_provider_does_nothing_until_a_security_administrator_confirms_it(world, province):
    response, visitor = world.api(world.admin).post(URL, terms("oidc", province.url)), world.portal()
    provider = Provider.objects.get(id=response.json()["id"])
    assert visitor.get("/identity/login/province").status_code == 404
    assert provider.title not in visitor.get("/login").text
    assert decide(world, world.admin, provider).status_code in (403, 404)
    security = world.portal(world.security)
    shown = security.get(f"/approvals/{Approval.objects.get(target_id=provider.id).id}").text
    assert province.url in shown
    assert SECRET not in shown + response.text + security.get(f"/identity/providers/{provider.id}").text
    assert decide(world, world.security, provider).status_code == 200
    assert not province.asked
    assert "/identity/login/province?next=%2Fsystems" in visitor.get("/login?next=/systems").text
    (listed,) = world.api().get("/api/v1/identity/logins").json()["results"]
    assert listed["url"].endswith("/identity/login/province")


def test_a_change_waits_and_keeps_the_secret_only_for_the_same_address(world, province, provider):
    admin, url = world.portal(world.admin), f"/identity/providers/{provider.id}/change"
    sent = admin.get(url).context["form"].initial
    assert "client_secret" not in sent
    assert wrong_fields(admin.post(url, sent | {"token_url": f"{province.url}/other"})) == ["client_secret"]
    assert wrong_fields(admin.post("/identity/providers/new/oauth2", sent | {"client_secret": "x"})) == [
        "slug"
    ]
    for title in ("初稿", "新名称"):
        admin.post(url, sent | {"title": title})
    change, visitor = Provider.objects.get(state="proposed"), world.portal()
    assert providers.in_force().get() == provider
    assert providers.PROVIDER.facts(change)[0][1] == Provider.title.field.verbose_name
    asked = leave(visitor)
    change = world.approve(change, world.security)
    assert (change.client_secret, fresh(provider).client_secret, fresh(provider).state) == (
        SECRET,
        "",
        "ended",
    )
    assert "This login has expired" in come_back(visitor, asked).text


def test_stopping_a_provider_ends_its_logins_and_keeps_its_bindings(world, province, provider):
    client, halfway, bystander = world.portal(), world.portal(), world.portal(world.person())
    through(client), through(halfway)
    client.post("/identity/welcome", {"username": "ouyang"})
    security = world.api(world.security)
    assert security.post(f"{URL}/{provider.id}/end").json()["state"] == "ended"
    assert problem(security.post(f"{URL}/{provider.id}/end")) == (409, "wrong_state")
    assert (who(client), who(bystander).username) == (None, "person")
    assert (
        "This login has expired" in halfway.post("/identity/welcome", {"username": "late"}, follow=True).text
    )
    set_up(world, "oauth2", province.url)
    through(client)
    assert who(client).username == "ouyang"


def test_bad_terms_are_named(world, province):
    admin = world.api(world.admin)
    for field, value in [
        ("issuer", "ftp://127.0.0.1"),
        ("token_url", "https://user@127.0.0.1/token"),
        ("token_url", "https://127.0.0.1:99999/token"),
        ("login_url", ""),
        ("client_secret", ""),
        ("keys_url", f"{province.url}/keys"),
        ("subject_field", "mobile"),
        ("name_field", "data..name"),
        ("success_when", "code"),
        ("renamed", "code_verifier=x"),
        ("organization_field", ""),
        ("legal_when", ""),
        ("slug", "a/b"),
        ("protocol", "saml"),
    ]:
        assert wrong_fields(admin.post(URL, terms("oauth2", province.url) | {field: value})) == [field]
    assert not Provider.objects.exists()


def test_plain_http_is_for_a_gateway_and_a_provider_on_loopback(settings):
    urls = ["http://127.0.0.1:9", "http://idp.example", "http://127.0.0.1.example", "https://idp.example"]
    assert [transport.is_usable(url) for url in urls] == [True, False, False, True]
    settings.PUBLIC_URL = "https://shuzha.example"
    assert not transport.is_usable(urls[0])
