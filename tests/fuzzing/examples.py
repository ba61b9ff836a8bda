"""Requests that succeed, for the fuzzer to spoil. Most need no line here: `USUAL` fills in their fields."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import pyotp
from django.utils import timezone

from accounts.approvals.models import Approval
from accounts.people import emails
from accounts.people.models import Link
from accounts.self_service import factors
from release.data.archives.columns import Choice, Year
from release.data.archives.sections import SECTIONS
from release.exits.surveys import responding
from release.exits.surveys.models import Survey
from release.operations.demo.records import credit_code, resident_id
from tests.accounts.identity_providers.province import terms
from tests.accounts.sso.office import CALLBACK, PROJECT, TERMS, System
from tests.gateway.helpers import ID_NUMBER, REGISTRY
from tests.gateway.urls.callers import SELECT
from tests.gateway.urls.regressions import ASKED as REGRESSION
from tests.release.data.archives.office import FIRM, HEADER, ME, YEAR
from tests.release.exits.surveys import office
from tests.world import COMMISSIONER, PASSWORD, PURPOSE, ROWS, SCHEMA, fresh

SUBJECT = {"type": "resident_id", "id": ID_NUMBER}
NEW_PASSWORD = "another horse battery"
# By a field's name, in the API and the portal alike. Bytes are a file.
USUAL = {
    "password": PASSWORD,
    "current_password": PASSWORD,
    "new_password": NEW_PASSWORD,
    "username": "newest",
    "id_number": resident_id(77, 1985),
    "credit_code": credit_code(77),
    "email": "someone@mail.example",
    "slug": "newest",
    "subject": SUBJECT,
    "credential": COMMISSIONER,
    "dataset": "people",
    "purpose": PURPOSE,
    "epsilon": "0.5",
    "file": ROWS.encode(),
    "schema": json.dumps(SCHEMA).encode(),
    "url": "https://partner.example/other",
    "home_url": TERMS["home_url"],
    "redirect_uris": [CALLBACK],
    "networks": ["192.0.2.0/24"],
    "deputy": "colleague",
    "valid_from": "2020-01-01",
    "starts_on": "{today}",
    "assessed_on": "{today}",
    "approximate_rows": 300,
    "expected_respondents": 5000,
}


@dataclass(frozen=True)
class Example:
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    by: str = ""
    # Brings about the state that the call needs, and may return more names, or other ids for the address.
    after: Callable = lambda stage: None


def _tokens(stage):
    sent = {"username": "owner", "password": PASSWORD}
    return {"refresh_token": stage.world.api().post("/api/v1/auth/login", sent).json()["refresh_token"]}


def _signed_in(stage):
    system = System.__new__(System)
    system.world, system.partner, system.secret = stage.world, stage.partner, stage.names["partner_secret"]
    return system.sign_in(stage.users["owner"])


def _offered_factor(stage):
    offer = factors.offer(fresh(stage.users["owner"]))
    return {"ticket": offer.ticket, "code": pyotp.TOTP(offer.secret).at(timezone.now())}


def _enrolled(stage):
    owner = stage.users["owner"]
    recovery_code = stage.world.enrol(owner)[0]
    return {"otp": recovery_code, "bearer": stage.bearer(fresh(owner))}


def _link(purpose):
    def issue(stage):
        emails.propose_address(actor=fresh(stage.users["owner"]), email=USUAL["email"], password=PASSWORD)
        link = Link.objects.get()
        link.purpose = purpose
        return {"token": emails._issue(link, "reset_password").rpartition("/")[2]}

    return issue


def _record(section):
    def value(column):
        return column.options[0].name if isinstance(column, Choice) else YEAR if type(column) is Year else 1

    subject = ME if section.name.startswith("person") else FIRM
    return {column.name: value(column) for column in section.columns} | {"id": "R1", "subject": subject}


def _awaiting(stage):
    return {"returned_raise": Approval.objects.get(target_id=stage.names["submitted"]).id}


def _survey(until):
    return lambda stage: {"survey": office.survey(stage.world, until=until).id}


def _report(stage):
    survey = Survey.objects.get(id=stage.names["survey"])
    responding.choose(actor=stage.users["owner"], survey=survey, epsilon=survey.epsilon)


def _previewed(stage):
    return {"change": stage.world.registry(REGISTRY.replace("0042", "0043"), apply=False).id}


def _pending_roster(stage):
    sent = stage.filled({"dataset": "experts", "purpose": PURPOSE, "basis": "同意", "expires_on": "{soon}"})
    sent |= {"columns": ["领域"]}
    return {"roster": stage.world.api(stage.users["stranger"]).post("/api/v1/rosters", sent).json()["id"]}


def _bulletin(stage):
    options = {"title": "公报", "year": 2024, "tables": [{"title": "表", "pivot": {"rows": ["field"]}}]}
    sent = {"dataset": "people", "method": "bulletin", "epsilon": "0.1", "purpose": PURPOSE}
    answer = stage.world.api(stage.users["steward"]).post("/api/v1/publications", sent | {"options": options})
    assert answer.status_code == 201, answer.text
    return {"published": answer.json()["id"]}


def _posted(by, address, **body):
    def post(stage):
        answer = stage.world.api(stage.users[by]).post(stage.filled(f"/api/v1/{address}"), body)
        assert answer.status_code < 300, answer.text

    return post


def _assessed(stage):
    said = {"assessor": "示例", "assessed_on": str(timezone.localdate()), "conclusion": "may_share"}
    for kind in ("secrecy", "personal_information"):
        _posted("steward", "catalogue/dataset/people/assessments", kind=kind, **said)(stage)


CLIENT = {"client_id": "{partner_id}", "client_secret": "{partner_secret}"}
ANEW = {"Authorization": "{bearer}"}
SIGNED_IN = {"X-User-Token": "{access_token}"}
QUERY = {
    "statistic": "mean",
    "column": "age",
    "group_by": [{"column": "field"}],
    "where": {"age": {"gte": 30}},
    "epsilon": "0.5",
}
RELEASE = {"options": {"columns": ["age"], "where": {"field": ["农业"]}}}
SURVEY = office.TERMS | {"questions": office.EVERY_KIND[3:5], "stricter": ["1"]}
REPORT = {"epsilon": "2", "parts": [[1]]}
NUMERIC = {"name": "funded", "type": "string", "constraints": {"required": True, "enum": ["n", "y"]}}

EXAMPLES = {
    "post account/email/confirm": Example({"token": "{token}"}, after=_link("confirm")),
    "post account/factor": Example(
        {"ticket": "{ticket}", "code": "{code}"}, by="owner", after=_offered_factor
    ),
    "post account/factor/recovery-codes": Example({"otp": "{otp}"}, ANEW, by="owner", after=_enrolled),
    "post account/factor/remove": Example({"otp": "{otp}"}, ANEW, by="owner", after=_enrolled),
    "post approvals/chains": Example({"topic": "grant", "steward": True}),
    "post approvals/{id}/return": Example(after=_awaiting),
    "post approvals/stand-ins": Example({"deputy": "first_of_two"}, by="approver"),
    "post approvals/stand-ins/{id}/end": Example(by="chain_head"),
    "post archives/compilations": Example({"table": "organization", "population": "firms"}),
    "post archives/feeders": Example({"client_id": "{client_id}"}),
    "post archives/openings": Example({"subject": ME, "purpose": "feed_check"}),
    "post archives/indexes/{archive}/weights": Example(
        {"weights": {name: 25 for name in SECTIONS if name.startswith("person")}}
    ),
    **{
        f"post archives/sections/{name}/records": Example({"records": [_record(section)], "source": "台账"})
        for name, section in SECTIONS.items()
    },
    "post archives/sections/{section}/files": Example(
        {"file": f"{HEADER}P2,{ME},2020,示例,,,,,\n".encode(), "source": "台账"}
    ),
    "post auth/login": Example({"username": "owner"}),
    "post auth/refresh": Example({"refresh_token": "{refresh_token}"}, after=_tokens),
    "post auth/reset": Example({"token": "{token}"}, after=_link("reset")),
    "post auth/revoke": Example({"token": "{refresh_token}"}, after=_tokens),
    "post auth/switch": Example(
        {"refresh_token": "{refresh_token}", "organization": "{organization}"}, after=_tokens
    ),
    "post business-requests": Example({"type": PROJECT}, SIGNED_IN, by="partner", after=_signed_in),
    "post business-requests/{id}/amend": Example({"title": "新"}, SIGNED_IN, by="partner", after=_signed_in),
    "post catalogue/{kind}/{slug}/listings": Example(after=_assessed),
    "post connections": Example({"host": "db.invalid", "stewards": ["steward"]}),
    "post bulk-lookups": Example({"file": f"身份证号\n{ID_NUMBER}\n".encode()}, by="partner"),
    "post datasets/{slug}/regressions": Example(REGRESSION),
    "post datasets/{slug}/regressions/quote": Example(REGRESSION),
    "post sources/{id}/resume": Example(after=_posted("steward", "sources/{source}/pause")),
    "post datasets/{slug}/declarations": Example(
        after=_posted("approver", "declarations/{declaration}/revoke", reason="撤回")
    ),
    "post datasets/{slug}/queries": Example(QUERY),
    "post datasets/{slug}/queries/dummy": Example(QUERY),
    "post datasets/{slug}/queries/quote": Example(QUERY),
    "post sql": Example(SELECT),
    "post sql/quote": Example(SELECT),
    "post datasets/{slug}/views": Example({"file": "field,kind\n农业,甲\n".encode(), "on": "field"}),
    "post federation/runs": Example(
        {
            "new_population": "talents",
            "schema": {"fields": [*SCHEMA["fields"], NUMERIC]},
            "delta": "1e-9",
            "options": {"label": "funded"},
            "parties": ["{partner_id}", "{client_id}"],
        }
    ),
    "post federation/runs/{id}/updates/{number}": Example(
        {"sums": [0] * 12}, after=_posted("approver", "federation/runs/{federated_run}/approve")
    ),
    "post grants/{id}/consents": Example({"people": [{"id_number": ID_NUMBER, "evidence": "A1"}]}),
    "post grants/{id}/consents/import": Example({"file": f"身份证号,凭证编号\n{ID_NUMBER},A1\n".encode()}),
    "post grants/{id}/resume": Example(after=_posted("approver", "grants/{grant}/suspend", reason="核查")),
    "post identity/bindings/{id}/remove": Example({"password": PASSWORD}),
    "post identity/providers": Example(terms("oauth2", "https://idp.example", slug="newest")),
    "post imports/{id}/apply": Example(after=_previewed),
    "post imports/{id}/discard": Example(after=_previewed),
    "get imports/{id}/rows": Example(after=_previewed),
    "post oauth/introspect": Example(CLIENT | {"token": "{access_token}"}, after=_signed_in),
    "post oauth/revoke": Example(CLIENT | {"token": "{access_token}"}, after=_signed_in),
    "post oauth/token": Example(CLIENT | {"grant_type": "client_credentials"}),
    "get oauth/userinfo": Example(
        headers={"Authorization": "Bearer {access_token}"}, by="anonymous", after=_signed_in
    ),
    "post partners/{client_id}/registrations": Example(TERMS | {"description": "新"}),
    "post partners/{client_id}/secret/end-overlap": Example(
        after=_posted("owner", "partners/{entrance_client}/secret", overlap_hours=1)
    ),
    "post publications": Example(RELEASE),
    "post publications/quote": Example(RELEASE),
    "post publications/{id}/amend": Example(
        {"epsilon": "0.5"}, after=_posted("approver", "publications/{submitted}/return", reason="补充")
    ),
    "post publications/{id}/rerun": Example(after=_bulletin),
    "post pushes/{into}/{target}/files": Example({"mode": "append"}, {"Idempotency-Key": "1"}),
    "post pushes/{into}/{target}/rows": Example(
        {"mode": "append", "rows": [{"age": 30, "field": "农业"}]}, {"Idempotency-Key": "1"}
    ),
    "post datasets/{slug}/bulletin-proposal": Example(
        {"columns": ["field", {"column": "age", "bins": [40]}]}
    ),
    "post registries/{slug}/imports": Example({"file": REGISTRY.encode()}),
    "post registries/{slug}/records": Example({"subject": resident_id(78, 1985)}),
    "post registries/{slug}/records/{id}": Example({"subject": ID_NUMBER}),
    "post registries/{slug}/search": Example({"subject": ID_NUMBER}),
    "post rosters": Example({"dataset": "experts", "columns": ["领域"]}),
    "post rosters/{id}/approve": Example(after=_pending_roster),
    "post rosters/{id}/reject": Example(after=_pending_roster),
    "post surveys": Example(SURVEY),
    "post surveys/{id}": Example(SURVEY),
    "post surveys/{id}/batches": Example({"responses": [{"id_number": ID_NUMBER, "report": REPORT}]}),
    "post surveys/{id}/choice": Example({"epsilon": "2"}),
    "post surveys/{id}/close": Example({"discard": True}),
    "post surveys/{id}/extend": Example({"closes_on": "{today}"}),
    "post surveys/{id}/open": Example({"accept_poor": True}, after=_survey("approved")),
    "post surveys/{id}/responses": Example({"report": REPORT}, by="owner", after=_report),
    "post surveys/{id}/submit": Example(after=_survey("editing")),
    "post surveys/{id}/withdraw": Example(after=_survey("submitted")),
    "post users/imports": Example(
        {"file": b"username,password\nother," + b"ab" * 16, "recipe": "md5-password"}
    ),
    "post users/{id}/reset": Example({"password": True}),
}
