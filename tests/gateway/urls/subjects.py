from datetime import date, timedelta
from types import SimpleNamespace

from release.access.subjects.permissions import subject_for
from release.data.registries import actions as registries
from release.data.registries.records import Record
from release.oversight.subject_rights import proofs, requests
from tests.gateway.helpers import ID_NUMBER
from tests.gateway.urls.callers import (
    ANYONE,
    APPROVER,
    AUDITOR,
    OWNER,
    PARTNER,
    STEWARD,
    STEWARDS,
    USERS,
    VERIFIED,
    allow,
    page,
)

# Staff are enrolled with no ID number, so they are nobody's data subject.
PEOPLE = VERIFIED - {"admin", "security"} - AUDITOR - APPROVER - STEWARDS
HANDLERS = APPROVER | AUDITOR | STEWARDS
FIRM = "/subjects/{organization}"
REQUEST = {"kind": "correction", "parts": ["archives"], "details": "年度有误"}

TABLE = {
    "/subjects": page(PEOPLE),
    "/subjects/me": page(PEOPLE),
    FIRM: page(OWNER),
    f"{FIRM}/disclosures": page(OWNER),
    f"{FIRM}/export": allow(post=OWNER),
    f"{FIRM}/consents": page(OWNER),
    f"{FIRM}/consents/{{on_consent}}": allow(post=OWNER),
    "/subjects/me/consents/{roster}": allow(post=PEOPLE),
    f"{FIRM}/correction": page(OWNER),
    f"{FIRM}/deletion": page(OWNER),
    "/subjects/me/requests/{petition}": page(OWNER),
    f"{FIRM}/readmit": allow(post=OWNER),
    f"{FIRM}/prove/laboratory": allow(post=OWNER),
    f"{FIRM}/proofs/{{proof}}": page(OWNER),
    "/proof/{proof_code}": allow(get=ANYONE),
    "/subject-requests": page(HANDLERS),
    "/subject-requests/{petition}": page(HANDLERS),
    "/grants/{roster}/consents": page(STEWARD),
    "/grants/{on_consent}/consents": page(STEWARDS),
    "/api/v1/subjects": allow(get=USERS | PARTNER),
    "/api/v1/subjects/me": allow(get=PEOPLE),
    f"/api/v1{FIRM}": allow(get=OWNER),
    f"/api/v1{FIRM}/disclosures": allow(get=OWNER),
    f"/api/v1{FIRM}/export": allow(post=OWNER),
    f"/api/v1{FIRM}/consents": allow(get=OWNER),
    f"/api/v1{FIRM}/consents/{{on_consent}}/give": allow(post=OWNER),
    f"/api/v1{FIRM}/consents/{{on_consent}}/withdraw": allow(post=OWNER),
    f"/api/v1{FIRM}/requests": allow(get=OWNER, post=OWNER, body=REQUEST),
    "/api/v1/subjects/me/requests/{petition}": allow(get=OWNER),
    "/api/v1/subjects/me/requests/{petition}/withdraw": allow(post=OWNER),
    f"/api/v1{FIRM}/readmit": allow(post=OWNER),
    f"/api/v1{FIRM}/proofs": allow(get=OWNER, post=OWNER, body={"credential": "laboratory"}),
    f"/api/v1{FIRM}/proofs/{{proof}}/revoke": allow(post=OWNER),
    "/api/v1/proofs/check": allow(post=ANYONE, body={"code": "{proof_code}"}),
    "/api/v1/subject-requests": allow(get=HANDLERS),
    "/api/v1/subject-requests/{petition}": allow(get=HANDLERS),
    "/api/v1/subject-requests/{petition}/complete": allow(post=STEWARDS, body={"outcome": "已更正"}),
    "/api/v1/grants/{roster}/consents": allow(post=STEWARD, body={"people": []}),
    "/api/v1/grants/{roster}/consents/import": allow(post=STEWARD),
    "/api/v1/grants/{roster}/consents/search": allow(post=STEWARD, body={"id_number": ID_NUMBER}),
}


def objects(world, made):
    owner = made["owner"]
    firm = subject_for(owner, str(made["organization"].id))
    kind = registries.create_type(
        actor=world.steward, slug="laboratory", title="重点实验室", subject_type="uscc"
    )
    registries.correct(actor=world.steward, kind=kind, old=None, new=Record(firm.number, date(2020, 1, 1)))
    proof = proofs.make(actor=owner, subject=firm, kind=kind)
    proof.expires_at += timedelta(days=1)  # However long the walk takes.
    proof.save()
    return {
        "on_consent": world.lookup_grant(made["partner"], kind.slug, basis_kind="consent"),
        "petition": requests.submit(actor=owner, subject=subject_for(owner, "me"), **REQUEST),
        "proof": proof,
        "proof_code": SimpleNamespace(pk=proof.code),
    }
