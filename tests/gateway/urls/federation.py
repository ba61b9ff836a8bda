from release.exits.federation import actions
from release.privacy.cost import Cost
from tests.gateway.urls.callers import (
    APPROVER,
    AUDITOR,
    PARTNER,
    STEWARD,
    STEWARDS,
    TRUSTED,
    USERS,
    allow,
    page,
)
from tests.release.privacy.federated.samples import SCHEMA

RUN, READERS = "/federation/runs/{federated_run}", TRUSTED | AUDITOR
TABLE = {
    "/federation": page(STEWARDS | APPROVER | AUDITOR),
    "/federation/new": page(STEWARDS),
    RUN: page(READERS),
    f"{RUN}/schema": page(READERS),
    f"{RUN}/download": page(TRUSTED),
    "/api/v1/federation/runs": allow(get=USERS | PARTNER, post=STEWARDS),
    f"/api/v1{RUN}": allow(get=READERS | PARTNER),
    **{f"/api/v1{RUN}/{step}": allow(post=APPROVER) for step in ("approve", "publish", "reject")},
    f"/api/v1{RUN}/withdraw": allow(post=STEWARD | APPROVER),
    f"/api/v1{RUN}/task": allow(get=PARTNER),
    f"/api/v1{RUN}/updates/0": allow(post=PARTNER, body={"counts": [0], "sums": [0]}),
    f"/api/v1{RUN}/download": allow(get=TRUSTED | PARTNER),
}


def objects(world, made):
    run = actions.request(
        actor=world.steward,
        title="资助预测",
        purpose="研究",
        new_population="talents",
        schema=SCHEMA,
        cost=Cost.parse(1, "1e-9"),
        options={"label": "funded"},
        parties=[made["partner"].client_id, made["system"].client_id],
    )
    return {"federated_run": run}
