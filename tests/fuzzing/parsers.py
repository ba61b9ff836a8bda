"""The parsers that the project wrote, each with inputs that it accepts or nearly accepts."""

import json
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from unittest.mock import patch
from urllib.parse import urlsplit
from uuid import UUID

import jwt
from django.utils import timezone

from accounts.identity_providers import claims, transport
from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.models import Provider
from accounts.identity_providers.protocols import cas, oauth2, oidc
from accounts.partners.networks import parse_networks
from accounts.people.legacy_hashes import RECIPES
from accounts.tokens import codec
from gateway import addresses, identifiers, keys
from gateway.crypto import VerificationError, sm2
from gateway.crypto.keyring import Purpose
from gateway.errors import Refusal
from release.exits.federation.serializers import FederatedUpdate
from release.privacy import filters, registry
from release.privacy.cost import Cost
from release.privacy.federated.coordinator import check_update
from release.privacy.local.design import Design
from release.privacy.local.questions import build_question
from release.privacy.queries import batches, query, subset
from release.privacy.sql import Source
from release.tables import manifest
from release.tables.schema import Field, Kind, Schema
from tests.accounts.identity_providers import province
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER
from tests.release.exits.surveys.office import EVERY_KIND
from tests.release.privacy.federated.samples import terms_for
from tests.release.privacy.tables import category, integer, number

DAY = Field("day", Kind.DATE, minimum=date(2020, 1, 1), maximum=date(2025, 12, 31))
FIELDS = (integer("age", 20, 80), number("pay", 0, 9.5, required=False), category("field", "xyz"), DAY)
SCHEMA = Schema((*FIELDS, category("funded", "ny")), approximate_rows=5000)
COST = Cost.parse(1, "1e-9")
URL = "https://idp.example"
ATTEMPT = Attempt("", "", "/", nonce="once")
WHERE = {"age": {"gte": 30, "lt": 60}, "field": ["x", "y"], "day": {"gt": "2021-01-01"}, "pay": 1.5}
FORMULA = {
    "formula": "funded ~ log(age + 1) * C(field, 'y') + (day > '2021-01-01')",
    "coefficients": "field[x]=1",
}
# By name: the parser, and its samples. One kind is given text or bytes, and the other any JSON.
OF_TEXT, OF_JSON = {}, {}


def reads(kind, *samples):
    def register(parser):
        kind[parser.__name__] = parser, samples
        return parser

    return register


def attempt(parser, value):
    """Whatever else it raises is a fault. A refusal must be fit to show and to store."""
    try:
        parser(value)
    except Refusal as refusal:
        json.dumps(refusal.to_json())
    except VerificationError:
        pass


def _planned(queries):
    for each in queries:
        str(each.title)
        assert query.parse(SCHEMA, each.to_json()).key == each.key
    list(map(str, batches.plan(Source("people", SCHEMA), queries, COST).sentences))


@reads(
    OF_TEXT,
    "SELECT field, COUNT(*), AVG(pay) p FROM data WHERE age BETWEEN 30 AND 40 GROUP BY 1 ORDER BY field",
    "SELECT SUM(age) FROM data d WHERE d.field IN ('x') AND NOT (pay IS NULL) AND day > DATE '2021-01-01'",
    "SELECT PERCENTILE_CONT(0.9) WITHIN GROUP (ORDER BY pay) FROM data WHERE field <> 'x' OR field = 'y'",
    "SELECT field, COUNT(*) FROM data WHERE -1 < age GROUP BY field ORDER BY COUNT(*) DESC LIMIT 2",
    "SELECT FLOOR(age / 10) * 10, YEAR(day), MEDIAN(pay) FROM data GROUP BY ALL",
)
def select(text):
    _planned(subset.parse_sql(SCHEMA, text, "people"))


@reads(
    OF_JSON,
    {"statistic": "quantile", "column": "pay", "q": 0.9, "where": WHERE, "max_rows": 1},
    {"statistic": "mean", "column": "age", "group_by": [{"column": "day", "part": "year"}, "field"]},
    {
        "statistic": "histogram",
        "column": "age",
        "bins": [20, 40, 80],
        "where": [{"column": "field", "op": "!=", "value": "x"}],
    },
    {"statistic": "top", "column": "pay", "width": 2, "k": 2},
    {"statistic": "count", "group_by": [{"column": "pay", "bins": [0, 4, 9.5]}]},
)
def question(spec):
    _planned([query.parse(SCHEMA, spec)])


@reads(OF_TEXT, "age>=30;age<60;field=x|y", "day>2021-01-01;pay<=1.5", json.dumps(WHERE))
@reads(OF_JSON, WHERE)
def where(value):
    parsed = filters.parse(SCHEMA, value)
    assert filters.parse(SCHEMA, parsed) == parsed
    str(filters.describe(SCHEMA, parsed))


def _options_of(name, method):
    price = Cost(Decimal(0)) if method.exact else COST

    def plan(options):
        if isinstance(options, dict):
            json.dumps(method.plan(SCHEMA, price, options).options, allow_nan=False)

    by_kind = {"columns": ["age", "field", "funded"], "weights": {"age": 2}, "integer": 2, "column": "funded"}
    every = {o.name: o.choices[0][0] if o.choices else by_kind.get(o.kind, WHERE) for o in method.options}
    every |= {"parties": "field"} if "parties" in every else {"label": "age"} if name == "linear" else {}
    every |= FORMULA if name == "regression" else {}
    needed = {key: every[key] for key in ("label", "parties", "formula") if key in every}
    OF_JSON[f"options of {name}"] = plan, [needed | {key: value} for key, value in every.items()]


for _name, _method in (registry.METHODS | registry.REHEARSALS).items():
    _options_of(_name, _method)


@reads(OF_TEXT, "0.5", "1e-9")
@reads(OF_JSON, 0.5)
def cost(value):
    with suppress(Refusal):
        assert Cost.parse(1, value).delta == Decimal(str(value))
    assert Cost.parse(value).epsilon == Decimal(str(value))


@reads(OF_TEXT, ID_NUMBER, "110105491231002", CREDIT_CODE, "1.10105E+17")
def identifier(text):
    for kind in (identifiers.RESIDENT_ID, identifiers.USCC):
        with suppress(Refusal):
            once = identifiers.normalize(kind, text)
            assert identifiers.normalize(kind, once) == once
    identifiers.normalize(identifiers.CODE, text)


_IDS = {"family_id": UUID(int=1), "token_id": UUID(int=2), "organization_id": None}
TOKEN = codec.encode(codec.ACCESS, subject="user:1", expires_at=timezone.now() + timedelta(1), **_IDS)


@reads(OF_TEXT, TOKEN)
def token(text):
    assert codec.decode(text, codec.ACCESS) == codec.decode(TOKEN, codec.ACCESS)


@reads(OF_JSON, jwt.get_unverified_header(TOKEN) | {"crit": ["b64"], "b64": True})
def token_header(header):
    encoded = jwt.utils.base64url_encode(json.dumps(header).encode()).decode()
    token(f"{encoded}.{TOKEN.partition('.')[2]}")


@cache
def _design():
    return Design.of([build_question(**each) for each in EVERY_KIND[:4]], [Decimal(2)], "split")


@reads(OF_JSON, {"epsilon": "2", "parts": [[0] * len(each.bounds) for each in _design().protocols(2)]})
def survey_report(sent):
    _design().accept(sent)


@reads(OF_JSON, {"counts": [100], "sums": [0] * 12})
def federation_update(sent):
    if (shape := FederatedUpdate(data=sent)).is_valid():
        check_update(terms_for(), 0, shape.validated_data, None)


@contextmanager
def _provider(protocol, *replies):
    """Its calls are answered with these texts, in turn."""
    more = {"token_url": URL, "login_url": URL, "keys_url": URL} if protocol == "oidc" else {}
    with patch.object(transport, "call", side_effect=[(200, text) for text in replies]):
        yield Provider(**province.terms(protocol, URL, **more))


def _vouched(provider, protocol):
    vouched = claims.vouched_by(provider, protocol.answer(provider, ATTEMPT, {"code": "1", "ticket": "1"}))
    assert f"{vouched.name}{vouched.subject}{vouched.organization_name}".isprintable()


_CAS = (
    "<c:serviceResponse xmlns:c='urn:cas'><c:authentication{0}>{1}</c:authentication{0}></c:serviceResponse>"
)
_PERSON = f"<c:user>1</c:user><c:attributes><name>甲</name><idcard>{ID_NUMBER}</idcard></c:attributes>"


@reads(
    OF_TEXT, _CAS.format("Success", _PERSON + "<attribute name='a' value='b'/>"), _CAS.format("Failure", "x")
)
def cas_reply(text):
    with _provider("cas", text) as provider:
        _vouched(provider, cas)


@reads(OF_TEXT, json.dumps(province.FIRM), "access_token=a&sub=1&error=0", '{"error": {"message": "no"}}')
def oauth_reply(text):
    with suppress(Refusal), _provider("oauth2", text, json.dumps(province.FIRM)) as provider:
        _vouched(provider, oauth2)
    with _provider("oauth2", '{"access_token": "a"}', text) as provider:
        _vouched(provider, oauth2)


@reads(OF_JSON, province.FIRM | {"errcode": 0, "success": True})
def oauth_profile(profile):
    oauth_reply(json.dumps(profile))


_KEY = jwt.algorithms.RSAAlgorithm.to_jwk(province.key("own").public_key(), as_dict=True)
_CLAIMS = province.CITIZEN | {"iss": URL, "aud": ["shuzha"], "iat": 1, "exp": 2**33, "nonce": ATTEMPT.nonce}


@reads(OF_JSON, [_CLAIMS, {"keys": [_KEY]}])
def oidc_replies(pair):
    said, published = pair if isinstance(pair, list) and len(pair) == 2 else (pair, pair)
    signed = jwt.PyJWS().encode(json.dumps(said).encode(), province.key("own"), "RS256")
    with _provider("oidc", json.dumps({"id_token": signed}), json.dumps(published)) as provider:
        _vouched(provider, oidc)


@reads(OF_TEXT, "0x" + "aB" * 16, "q6urq6urq6urq6urq6urqw==")
def legacy_digest(text):
    for recipe in RECIPES.values():
        assert len(recipe.read(text) or recipe.digest(text, salt=text, login=text)) == recipe.size


@reads(OF_TEXT, "192.0.2.0/24", "2001:db8::/32", "::ffff:192.0.2.1")
def network(text):
    assert parse_networks(parsed := parse_networks([text])) == parsed


@reads(OF_TEXT, "https://partner.example:8443/hook?a=1", "http://[2001:db8::1]/", "http://192.0.2.1")
def outgoing_address(text):
    """Only read, never called."""
    transport.is_usable(text)
    addresses.check_url(text, loopback=False)
    assert (port := urlsplit(text).port) is None or 0 < port < 2**16


@reads(OF_TEXT, keys.ring().encrypt(Purpose.FIELDS, b"secret", "here"))
def envelope(encrypted):
    assert keys.ring().decrypt(Purpose.FIELDS, encrypted, "here") == b"secret"


_PRIVATE = (7).to_bytes(32)
_PUBLIC, _SIGNATURE = sm2.public_key(_PRIVATE), sm2.sign(_PRIVATE, b"signed")


@reads(OF_TEXT, _SIGNATURE)
def der_signature(signature):
    sm2.verify(_PUBLIC, b"signed", signature)
    assert signature == _SIGNATURE


@reads(OF_TEXT, manifest.to_pem(_PUBLIC).encode())
def pem_key(pem):
    sm2.verify(manifest.from_pem(pem), b"signed", _SIGNATURE)


@reads(OF_TEXT, bytes(64), _PUBLIC)
def public_point(point):
    sm2.verify(point[:64].ljust(64, b"\0"), b"signed", _SIGNATURE)
