import json
import secrets
import time

import pytest
from django.test import Client

from accounts.partner_admin import actions
from accounts.partners.models import MessageSeed
from accounts.tokens import actions as tokens
from gateway import dbapi
from gateway.crypto.exchange import Exchange
from gateway.errors import Conflict, Forbidden
from release.exits.lookups.models import Receipt
from tests.partners.programs import VECTORS
from tests.release.data.registries.office import ANN, table
from tests.world import COMMISSIONER, fresh

SUBJECT = {"type": "resident_id", "id": ANN}
QUESTION = json.dumps({"credential": COMMISSIONER, "purpose": "核验", "subject": SUBJECT}).encode()


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_the_gateway_and_the_client_keep_to_the_published_vectors(case):
    request, response = case["request"], case["response"]
    sent, returned = bytes.fromhex(request["sent"]), bytes.fromhex(response["sent"])
    signer = dbapi.Signer(VECTORS["message_key"], case["encrypt"], case["nonce"])
    asked = request["method"], request["target"], request["headers"], request["body"].encode()
    headers, body = signer.seal(*asked, case["timestamp"], bytes.fromhex(request["iv"]))
    assert (headers["X-Shuzha-Signature"], body) == (request["signature"], sent)
    assert signer.open(response["status"], response["signature"], returned) == response["body"].encode()
    for forged in [(201, response["signature"], returned), (200, None, b"{}")]:
        with pytest.raises(dbapi.InterfaceError, match="forged_response"):
            signer.open(*forged)

    exchange = Exchange(bytes.fromhex(VECTORS["message_key"]), case["nonce"])
    assert (
        exchange.sign(request["signature"], str(response["status"]), body=returned) == response["signature"]
    )
    if case["encrypt"]:
        assert exchange.encrypt_response(response["body"].encode(), bytes.fromhex(response["iv"])) == returned


class Caller:
    def __init__(self, partner, secret):
        self.partner, self.key = partner, actions.message_key_of(partner, secret)
        self.token = tokens.log_in_partner(partner=partner, secret_serial=partner.secret_serial)[
            "access_token"
        ]

    def prepare(self, target="lookups", body=QUESTION, *, encrypt=True, age=0):
        self.signer = dbapi.Signer(self.key, encrypt, secrets.token_hex(16))
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        method, now = "POST" if body else "GET", int(time.time()) - age
        headers, body = self.signer.seal(method, target, headers, body, now, secrets.token_bytes(12))
        return {"method": method, "target": target, "body": body, **headers}

    def send(self, method, target, body, **headers):
        kind = headers.pop("Content-Type")
        headers = {name: value for name, value in headers.items() if value is not None}
        self.response = response = Client().generic(method, f"/api/v1/{target}", body, kind, headers=headers)
        signature = response.headers.get("X-Shuzha-Signature")
        return self.signer.open(response.status_code, signature, response.getvalue())

    def ask(self, *args, change=None, **kwargs):
        return json.loads(self.send(**self.prepare(*args, **kwargs) | (change or {})))


@pytest.fixture
def caller(world):
    partner = world.partner()
    world.registry(table(f"{ANN},2020-01-01"))
    world.lookup_grant(partner, purpose="核验")
    return Caller(partner, world.secrets[partner.name])


def test_nothing_of_an_encrypted_call_is_in_clear_and_it_works_once(caller):
    call = caller.prepare()
    assert json.loads(caller.send(**call))["holds"] is True
    assert ANN.encode() not in call["body"]
    assert b"holds" not in caller.response.content
    assert json.loads(caller.send(**call))["code"] == "replayed_request"
    assert Receipt.objects.count() == 1

    assert caller.ask(body=b'{"purpose": 1}')["code"] == "invalid"
    assert b"invalid" not in caller.response.content
    assert caller.ask("receipts?page_size=1", b"")["count"] == 1
    assert caller.ask(encrypt=False)["holds"] is True


def test_any_change_on_the_way_is_refused(caller):
    other_token = tokens.log_in_partner(partner=caller.partner, secret_serial=1)["access_token"]
    for change in [
        {"target": "lookups?a=1"},
        {"target": "lookups/batch"},
        {"body": QUESTION + b" "},
        {"Content-Type": "application/json; charset=gbk"},
        {"Idempotency-Key": "1"},
        {"X-User-Token": "another person's"},
        {"Authorization": f"Bearer {other_token}"},
        {"X-Shuzha-Encryption": "SM4-GCM"},
        {"X-Shuzha-Nonce": "a" * 32},
        {"X-Shuzha-Nonce": "short"},
        {"X-Shuzha-Timestamp": str(int(time.time()) - 100)},
        {"X-Shuzha-Timestamp": "1" * 13},
    ]:
        assert caller.ask(encrypt=False, change=change)["code"] == "invalid_signature", change
    assert caller.ask(change={"X-Shuzha-Encryption": None})["code"] == "invalid_signature"
    assert caller.ask(change={"X-Shuzha-Signature": None})["code"] == "signature_required"
    assert {caller.ask(age=age)["code"] for age in (310, -310)} == {"stale_request"}
    assert not Receipt.objects.exists()


def test_a_body_that_is_signed_but_wrongly_encrypted_is_named(caller):
    for body in (b"1", QUESTION):
        call = caller.prepare() | {"body": body}
        lines = [call["X-Shuzha-Timestamp"], "POST", "lookups", "", caller.token, "", "", "application/json"]
        exchange = Exchange(bytes.fromhex(caller.key), call["X-Shuzha-Nonce"])
        call["X-Shuzha-Signature"] = exchange.sign(*lines, "SM4-GCM", body=body)
        assert json.loads(caller.send(**call))["code"] == "invalid_ciphertext"


def test_what_is_required_holds_from_the_next_call_at_every_endpoint(world, caller):
    plain, system = world.api(caller.partner), f"/api/v1/partners/{caller.partner.client_id}"

    def require(protection):
        changed = world.api(world.admin).post(f"{system}/protection", {"protection": protection})
        assert changed.json()["protection"] == protection

    require("signed")
    for path in ("lookups", "lookups/batch", "sql"):
        assert plain.post(f"/api/v1/{path}", json.loads(QUESTION)).json()["code"] == "signature_required"
    assert plain.get("/api/v1/receipts").json()["code"] == "signature_required"
    assert caller.ask(encrypt=False)["holds"] is True
    require("encrypted")
    assert caller.ask(encrypt=False)["code"] == "encryption_required"
    assert caller.ask()["holds"] is True
    require("none")
    assert plain.get("/api/v1/receipts").json()["count"] == 2


def test_an_organization_can_ask_more_of_its_system_but_not_less(world):
    organization = world.organization(owner := world.person())
    partner, _ = actions.create(actor=owner, organization=organization, name="系统")
    actions.set_protection(actor=owner, partner=partner, protection="encrypted")
    with pytest.raises(Forbidden, match="system administrator"):
        actions.set_protection(actor=owner, partner=partner, protection="signed")


def test_each_secret_has_its_own_key_and_an_older_system_gets_one_by_rotating(world):
    organization = world.organization(owner := world.person())
    partner, secret = actions.create(actor=owner, organization=organization, name="系统")
    old = Caller(partner, secret)
    secret = actions.replace_secret(actor=owner, partner=partner, overlap_hours=1)
    new = Caller(fresh(partner), secret)
    assert [each.ask("receipts", b"")["count"] for each in (old, new)] == [0, 0]
    new.key = old.key
    assert new.ask("receipts", b"")["code"] == "invalid_signature"

    MessageSeed.objects.all().delete()
    with pytest.raises(Conflict, match="Rotate"):
        actions.set_protection(actor=owner, partner=partner, protection="signed")
    rotated = (
        world.api(owner).post(f"/api/v1/partners/{partner.client_id}/secret", {"overlap_hours": 0}).json()
    )
    newest = Caller(fresh(partner), rotated["client_secret"])
    assert (newest.key, newest.ask("receipts", b"")["count"]) == (rotated["message_key"], 0)


def test_a_person_is_told_that_they_cannot_sign(world):
    refused = world.api(world.steward).get("/api/v1/receipts", headers={"X-Shuzha-Signature": "0" * 64})
    assert refused.json()["code"] == "cannot_sign"
