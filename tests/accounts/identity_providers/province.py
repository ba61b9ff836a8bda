"""A provider on loopback that answers whatever a test tells it to, however odd."""

import json
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from accounts.identity_providers import providers
from accounts.people.models import User
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER, NAME, PHONE

SECRET = "s3cret/of+the province"
FIELDS = {
    "name_field": "name",
    "id_number_field": "idcard",
    "phone_field": "mobile",
    "credit_code_field": "corp.code",
    "organization_field": "corp.name",
    "legal_when": "type=corp",
}
CITIZEN = {"sub": "1001", "name": NAME, "idcard": ID_NUMBER, "mobile": PHONE}
FIRM = CITIZEN | {"type": "corp", "corp": {"code": CREDIT_CODE, "name": "示例科技有限公司"}}


@cache
def key(name):
    return rsa.generate_private_key(65537, 2048)


def terms(protocol, url, **more):
    client = {"client_id": "shuzha", "client_secret": SECRET}
    addresses = {"login_url": f"{url}/login", "token_url": f"{url}/token", "profile_url": f"{url}/me"}
    own = {"oidc": client, "oauth2": client | addresses | {"subject_field": "sub"}, "cas": {}}[protocol]
    return (
        {"protocol": protocol, "title": "省统一身份认证", "slug": "province", "issuer": url}
        | FIELDS
        | own
        | more
    )


def set_up(world, protocol, url, **more):
    return world.approve(providers.propose(actor=world.admin, **terms(protocol, url, **more)), world.security)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, body = (
            urlsplit(self.path),
            self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(),
        )
        sent = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or address.query))
        self.server.asked[address.path] = SimpleNamespace(
            method=self.command, headers=self.headers, sent=sent
        )
        answer = self.server.answers.get(address.path, (404, ""))
        if callable(answer):
            answer(self)
            return
        status, content = answer if isinstance(answer, tuple) else (200, answer)
        content = json.dumps(content) if isinstance(content, dict) else content
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else content.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Province(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.asked = f"http://127.0.0.1:{self.server_port}", {}
        public = jwt.algorithms.RSAAlgorithm.to_jwk(key("own").public_key(), as_dict=True)
        self.answers = {
            "/token": {"access_token": "opaque"},
            "/me": CITIZEN,
            "/keys": {"keys": ["junk", {"kty": "SM2"}, public | {"kid": "1"}]},
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/login",
                "token_endpoint": f"{self.url}/token",
                "userinfo_endpoint": f"{self.url}/me",
                "jwks_uri": f"{self.url}/keys",
            },
        }

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """The gateway hangs up on some answers."""

    def sign(self, asked, *, signer=None, algorithm="RS256", **changes):
        now = int(time.time())
        claims = {"iss": self.url, "aud": "shuzha", "sub": "1001", "iat": now, "exp": now + 60}
        claims = {
            name: value for name, value in (claims | {"nonce": asked["nonce"]} | changes).items() if value
        }
        signer = None if algorithm == "none" else signer or key("own")
        self.answers["/token"] = {"access_token": "opaque", "id_token": jwt.encode(claims, signer, algorithm)}


def leave(client, slug="province", **query):
    """Returns what the provider is asked."""
    response = client.get(f"/identity/login/{slug}", query)
    assert response["Location"].startswith("http://127.0.0.1:"), response["Location"]
    asked = dict(parse_qsl(urlsplit(response["Location"]).query))
    return asked | dict(parse_qsl(urlsplit(asked.get("service", "")).query))


def come_back(client, asked, slug="province", **query):
    sent = {"state": asked["state"], "code": "one-time", "ticket": "ST-1"} | query
    return client.get(f"/identity/callback/{slug}", sent, follow=True)


def through(client, slug="province", **query):
    return come_back(client, leave(client, slug, **query), slug)


def place(response):
    return response.request["PATH_INFO"]


def who(client):
    response = client.get("/account")
    return User.objects.get(id=response.context["user"].id) if response.status_code == 200 else None
