from accounts.identity_providers import actions, claims
from tests.accounts.identity_providers.province import CITIZEN, set_up
from tests.gateway.urls.callers import ADMIN, ANYONE, OWNER, SECURITY, USERS, allow, page
from tests.world import PASSWORD

OVERSEERS = ADMIN | SECURITY

TABLE = {
    "/identity/login/province": allow(get=ANYONE),
    "/identity/callback/province": allow(get=ANYONE),
    "/identity/welcome": page(ANYONE),
    "/identity/bind": page(USERS),
    "/identity/bindings/{binding}/remove": page(OWNER),
    "/identity/providers": page(OVERSEERS),
    "/identity/providers/new/oidc": page(ADMIN),
    "/identity/providers/{provider}": page(OVERSEERS),
    "/identity/providers/{provider}/change": page(ADMIN),
    "/identity/providers/{provider}/end": allow(post=OVERSEERS),
    "/api/v1/identity/logins": allow(get=ANYONE),
    "/api/v1/identity/providers": allow(get=OVERSEERS, post=ADMIN),
    "/api/v1/identity/providers/{provider}": allow(get=OVERSEERS),
    "/api/v1/identity/providers/{provider}/end": allow(post=OVERSEERS),
    "/api/v1/identity/bindings": allow(get=USERS),
    "/api/v1/identity/bindings/{binding}/remove": allow(post=OWNER),
}


def objects(world, made):
    # Nothing calls it: a CAS login starts with a redirect alone, and no callback here has a state.
    provider, owner = set_up(world, "cas", "https://idp.example/cas"), made["owner"]
    answer = CITIZEN | {"user": "1001", "idcard": owner.id_number, "name": owner.name}
    actions.bind(actor=owner, vouched=claims.vouched_by(provider, answer), password=PASSWORD)
    return {"provider": provider, "binding": owner.bindings.get()}
