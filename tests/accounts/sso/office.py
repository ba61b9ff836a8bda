"""A registered business system, as its own server would behave."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from accounts.sso import registering

# The pair in RFC 7636, appendix B.
VERIFIER, CHALLENGE = (
    "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk",
    "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
)
CALLBACK, PROJECT = "https://projects.example/callback", "项目申报"
TERMS = {
    "home_url": "https://projects.example/",
    "redirect_uris": [CALLBACK],
    "scopes": ["profile", "organization", "requests"],
    "request_types": [PROJECT, "成果登记"],
}


def sent_back(response):
    assert response.status_code == 303
    return dict(parse_qsl(urlsplit(response["Location"]).query))


def oauth_error(response):
    assert response.json()["error_description"].isascii()
    return response.status_code, response.json()["error"]


class System:
    def __init__(self, world, name="项目系统", **terms):
        self.world, self.partner = world, world.partner(name)
        self.secret = world.secrets[name]
        self.register(**terms)

    def register(self, **terms):
        proposed = registering.propose(actor=self.world.admin, partner=self.partner, **TERMS | terms)
        return self.world.approve(proposed, self.world.security)

    def link(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.partner.client_id,
            "redirect_uri": CALLBACK,
            "state": "xyz",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        } | changes
        return "/oauth/authorize?" + urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)

    def code(self, portal, organization=None, **changes):
        chosen = {"allow": "", "organization": organization.id if organization else ""}
        return sent_back(portal.post(self.link(**changes), chosen))["code"]

    def call(self, endpoint, **sent):
        credentials = {"client_id": self.partner.client_id, "client_secret": self.secret}
        return self.world.api().post(f"/api/v1/oauth/{endpoint}", credentials | sent)

    def exchange(self, code, **changes):
        sent = {"code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER} | changes
        return self.call("token", grant_type="authorization_code", **sent)

    def sign_in(self, user, organization=None, **changes):
        return self.exchange(self.code(self.world.portal(user), organization, **changes)).json()

    def refresh(self, tokens):
        return self.call("token", grant_type="refresh_token", refresh_token=tokens["refresh_token"])

    def userinfo(self, tokens, **more):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return self.world.api().get("/api/v1/oauth/userinfo", headers=headers, **more)

    def is_active(self, token):
        return self.call("introspect", token=token).json()["active"]
