from release.data.uploads import Upload
from release.operations.user_import import actions as user_import
from tests.gateway.urls.callers import ADMIN, ANYONE, OWNER, SECURITY, USERS, allow, page

OWN_PAGES = (
    "",
    "/particulars",
    "/email",
    "/email/remove",
    "/factor",
    "/factor/recovery-codes",
    "/factor/remove",
)
OWN_CALLS = (*OWN_PAGES[1:], "/password", "/factor/offer", "/logins/end")

TABLE = {
    **{f"/account{rest}": page(USERS) for rest in OWN_PAGES},
    **{f"/api/v1/account{rest}": allow(post=USERS) for rest in OWN_CALLS},
    "/account/logins/end": allow(post=USERS),
    "/account/logins/{owners_login}/end": allow(post=OWNER),
    "/login/code": page(ANYONE),
    "/forgot": page(ANYONE),
    "/reset/unknown": page(ANYONE),
    "/confirm-email/unknown": page(ANYONE),
    "/users/{owner}/reset": page(ADMIN),
    "/api/v1/account": allow(get=USERS),
    "/api/v1/account/logins": allow(get=USERS),
    "/api/v1/account/logins/{owners_login}/end": allow(post=OWNER),
    "/api/v1/account/email/confirm": allow(post=ANYONE),
    "/api/v1/auth/forgot": allow(post=ANYONE),
    "/api/v1/auth/reset": allow(post=ANYONE),
    "/api/v1/users": allow(get=ADMIN | SECURITY),
    "/api/v1/users/{owner}": allow(get=ADMIN | SECURITY),
    "/api/v1/users/{owner}/withdraw-verification": allow(post=SECURITY),
    "/api/v1/users/{owner}/reset": allow(post=ADMIN),
    "/users/imports": page(ADMIN),
    "/users/imports/{move}": page(ADMIN | SECURITY),
    "/api/v1/users/imports": allow(get=ADMIN | SECURITY, post=ADMIN),
    "/api/v1/users/imports/{move}": allow(get=ADMIN | SECURITY),
    "/api/v1/users/imports/{move}/cancel": allow(post=ADMIN | SECURITY),
}


def objects(world, made):
    world.api(made["owner"])
    upload = Upload(b"username,password\nmover," + b"ab" * 16)
    return {
        "move": user_import.begin(actor=world.admin, upload=upload, recipe="md5-password"),
        "owners_login": made["owner"].tokenfamily_set.earliest("expires_at"),
    }
