from types import SimpleNamespace

from accounts.partner_admin import actions as partners
from accounts.sso import registering, signing_in, submitting
from tests.accounts.sso.office import PROJECT, TERMS
from tests.gateway.urls.callers import ADMIN, ANYONE, OWNER, PARTNER, SECURITY, USERS, allow, page

MANAGERS = ADMIN | OWNER
SYSTEM = "/api/v1/partners/{entrance_client}"

TABLE = {
    "/api/v1/auth/switch": allow(post=ANYONE),
    "/api/v1/oauth/introspect": allow(post=ANYONE),
    "/api/v1/oauth/revoke": allow(post=ANYONE),
    # It takes only the token of a person who has signed in to a business system.
    "/api/v1/oauth/userinfo": allow(),
    "/.well-known/oauth-authorization-server": allow(get=ANYONE),
    "/oauth/authorize": page(USERS),
    "/systems": page(USERS),
    "/systems/history": page(USERS),
    "/systems/{entrance}/disconnect": allow(post=OWNER),
    "/api/v1/systems": allow(get=USERS),
    "/api/v1/systems/history": allow(get=USERS),
    "/api/v1/systems/{entrance_client}/disconnect": allow(post=OWNER),
    "/partners/{entrance}": page(MANAGERS),
    "/partners/{entrance}/rotate": page(MANAGERS),
    "/partners/{entrance}/networks": page(MANAGERS),
    "/partners/{entrance}/protection": page(MANAGERS),
    "/partners/{entrance}/registration": page(MANAGERS | SECURITY),
    "/partners/{entrance}/registration/new": page(ADMIN),
    "/partners/{entrance}/registration/end": allow(post=ADMIN | SECURITY),
    "/api/v1/partners": allow(
        get=USERS, post=MANAGERS, body={"organization": "{organization}", "name": "新系统"}
    ),
    # Submitting and amending also take the token of a person who has signed in.
    "/api/v1/business-requests": allow(get=PARTNER),
    "/api/v1/business-requests/{business_request}": allow(get=PARTNER),
    "/api/v1/business-requests/{business_request}/amend": allow(),
    "/api/v1/business-requests/{business_request}/withdraw": allow(post=PARTNER),
    SYSTEM: allow(get=MANAGERS),
    f"{SYSTEM}/secret": allow(post=MANAGERS),
    f"{SYSTEM}/secret/end-overlap": allow(post=MANAGERS),
    f"{SYSTEM}/networks": allow(post=MANAGERS),
    f"{SYSTEM}/protection": allow(post=MANAGERS),
    f"{SYSTEM}/enable": allow(post=ADMIN),
    f"{SYSTEM}/disable": allow(post=MANAGERS),
    f"{SYSTEM}/registrations": allow(get=MANAGERS | SECURITY, post=ADMIN),
    f"{SYSTEM}/registrations/end": allow(post=ADMIN | SECURITY),
}


def objects(world, made):
    owner = made["owner"]
    system, _ = partners.create(actor=owner, organization=made["organization"], name="自有业务系统")
    for partner in (system, made["partner"]):
        world.approve(registering.propose(actor=world.admin, partner=partner, **TERMS), world.security)
    request, _ = submitting.submit(
        actor=made["partner"], person=owner, reference="1", type=PROJECT, title="示例", details=[]
    )
    signing_in.allow(actor=owner, partner=system, scopes=[], organization=None)
    return {
        "business_request": request,
        "entrance": system,
        "entrance_client": SimpleNamespace(pk=system.client_id),
    }
