from tests.gateway.urls.callers import (
    APPROVER,
    AUDITOR,
    OWNER,
    PARTNER,
    REASON,
    SECURITY,
    STEWARD,
    TRUSTED,
    USERS,
    VERIFIED,
    allow,
    page,
)
from tests.release.exits.exact.lists import declare, experts, open_roster, propose

KNOWN, OVERSEERS = VERIFIED | PARTNER, APPROVER | AUDITOR | SECURITY
PROPOSAL = {"ground": "public", "evidence": "公示", "columns": ["领域"]}

TABLE = {
    "/datasets/experts/declare": page(STEWARD),
    "/declarations/{declaration}": allow(get=VERIFIED, post=VERIFIED),
    "/declarations/{proposal}": page(STEWARD | OVERSEERS),
    "/list-files/{version}": page(TRUSTED),
    "/api/v1/datasets/people/versions/{version}/send": allow(post=STEWARD),
    "/datasets/experts/exact": page(VERIFIED),
    "/datasets/experts/exact/ask": page(VERIFIED),
    "/api/v1/datasets/experts/declarations": allow(get=KNOWN, post=STEWARD, body=PROPOSAL),
    "/api/v1/declarations/{declaration}": allow(get=KNOWN),
    "/api/v1/declarations/{proposal}/approve": allow(post=APPROVER),
    "/api/v1/declarations/{proposal}/reject": allow(post=APPROVER, body=REASON),
    "/api/v1/declarations/{declaration}/revoke": allow(post=TRUSTED | SECURITY, body=REASON),
    "/api/v1/datasets/experts/exact/rows": allow(get=KNOWN),
    "/api/v1/datasets/experts/exact/download": allow(get=KNOWN),
    "/api/v1/datasets/experts/queries": allow(post=KNOWN, body={"statistic": "count"}),
    "/datasets/experts/roster": page(VERIFIED),
    "/grants/{roster}/roster": page(OWNER),
    "/api/v1/rosters": page(USERS | PARTNER),
    "/api/v1/rosters/{roster}": allow(get=OWNER | STEWARD | OVERSEERS),
    "/api/v1/rosters/{roster}/approve": allow(post=APPROVER),
    "/api/v1/rosters/{roster}/reject": allow(post=APPROVER, body=REASON),
    "/api/v1/rosters/{roster}/rows": allow(post=OWNER),
    "/api/v1/rosters/{roster}/download": allow(post=OWNER),
}


def objects(world, made):
    dataset = experts(world)
    # Here the walk's own approver gives the second approval, and so is not barred as the first.
    approvers = (world.staff("first_of_two", "approver"), world.approver)
    return {
        "declaration": declare(world, dataset, approvers=approvers),
        "proposal": propose(world, experts(world, "proposed")),
        "roster": open_roster(world, made["owner"], dataset, approvers=approvers).grant,
    }
