from types import SimpleNamespace

from release.access.grants import actions
from tests.gateway.urls.callers import (
    ADMIN,
    APPLICATION,
    APPROVER,
    AUDITOR,
    OWNER,
    PARTNER,
    REASON,
    SECURITY,
    TRUSTED,
    USERS,
    VERIFIED,
    allow,
    page,
)

TABLE = {
    "/datasets/people/apply": page(VERIFIED),
    "/grants": page(USERS),
    "/grants/new": page(USERS),
    "/grants/{grant}": page(TRUSTED | OWNER | AUDITOR | SECURITY),
    "/grants/overdue": page(APPROVER | AUDITOR | SECURITY),
    "/grants/{returned}/amend": page(OWNER),
    "/api/v1/grants/overdue": allow(get=APPROVER | AUDITOR | SECURITY),
    "/api/v1/grants": allow(get=USERS | PARTNER, post=VERIFIED | PARTNER, body=APPLICATION),
    "/api/v1/grants/{grant}": allow(get=TRUSTED | OWNER | AUDITOR | SECURITY),
    "/api/v1/grants/{application}/approve": allow(post=APPROVER),
    "/api/v1/grants/{application}/reject": allow(post=APPROVER, body=REASON),
    "/api/v1/grants/{application}/return": allow(post=APPROVER, body=REASON),
    "/api/v1/grants/{application}/extend": allow(post=APPROVER, body=REASON | {"days": 5}),
    "/api/v1/grants/{returned}/amend": allow(post=OWNER),
    "/api/v1/grants/{grant}/platform-number": allow(post=OWNER | APPROVER, body={"platform_number": "1"}),
    "/api/v1/grants/{grant}/suspend": allow(post=TRUSTED | SECURITY, body=REASON),
    "/api/v1/grants/{grant}/resume": allow(post=APPROVER | SECURITY, body=REASON),
    "/api/v1/partners/{client_id}/platform": allow(post=ADMIN, body={"platform": True}),
    "/api/v1/grants/{grant}/end": allow(post=TRUSTED | OWNER | SECURITY, body=REASON),
}


def objects(world, made):
    returned = world.dataset_grant(made["owner"], made["dataset"], approved=False)
    actions.send_back(actor=world.approver, grant=returned, reason="请补充使用场景")
    return {"returned": returned, "client_id": SimpleNamespace(pk=made["system"].client_id)}
