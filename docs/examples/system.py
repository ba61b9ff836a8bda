"""A business system that signs its users in through Shuzha. Set API, CLIENT_ID and CLIENT_SECRET."""

import json
import os
import secrets
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests
from authlib.integrations.requests_client import OAuth2Session

PORT = int(os.environ.get("PORT", 9100))
GATEWAY = os.environ["API"].removesuffix("/api/v1")
ENDPOINTS = requests.get(f"{GATEWAY}/.well-known/oauth-authorization-server", timeout=30).json()
begun = {}  # A real system keeps this in the visitor's session.


class System(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        client = OAuth2Session(
            os.environ["CLIENT_ID"],
            os.environ["CLIENT_SECRET"],
            redirect_uri=f"http://127.0.0.1:{PORT}/callback",
            scope="profile organization",
            code_challenge_method="S256",
        )
        cookie = SimpleCookie(self.headers["Cookie"]).get("visitor")
        if self.path == "/":
            visitor, verifier = secrets.token_urlsafe(), secrets.token_urlsafe(48)
            link, state = client.create_authorization_url(
                ENDPOINTS["authorization_endpoint"], code_verifier=verifier
            )
            begun[visitor] = {"state": state, "code_verifier": verifier}
            self.answer(302, {"Location": link, "Set-Cookie": f"visitor={visitor}; HttpOnly"})
        elif self.path.startswith("/callback?code=") and cookie and cookie.value in begun:
            kept = begun.pop(cookie.value)
            client.fetch_token(ENDPOINTS["token_endpoint"], authorization_response=self.path, **kept)
            self.answer(
                200, text=json.dumps(client.get(ENDPOINTS["userinfo_endpoint"]).json(), ensure_ascii=False)
            )
        else:
            self.answer(200, text="Not signed in.")

    def answer(self, status: int, headers: dict[str, str] | None = None, text: str = "") -> None:
        self.send_response(status)
        for name, value in (headers or {"Content-Type": "text/plain; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


with ThreadingHTTPServer(("127.0.0.1", PORT), System) as server:
    print(f"Listening on port {PORT}", flush=True)
    server.serve_forever()
