from release.exits.queries import actions, regression_quotes
from tests.gateway.urls.callers import OWNER, PARTNER, STEWARD, USERS, allow, page

ASKED = {"formula": "age ~ field", "epsilon": "0.1"}
TABLE = {
    "/datasets/people/regress": page(STEWARD | OWNER),
    "/regressions/{regression}": page(STEWARD | OWNER),
    "/regressions/{regression}/csv": page(STEWARD | OWNER),
    "/api/v1/datasets/people/regressions": allow(post=STEWARD | OWNER, body=ASKED),
    "/api/v1/datasets/people/regressions/quote": allow(post=STEWARD | OWNER, body=ASKED),
    "/api/v1/regressions": allow(get=USERS | PARTNER),
    "/api/v1/regressions/{regression}": allow(get=STEWARD | OWNER),
    "/api/v1/regressions/{regression}/download": allow(get=STEWARD | OWNER),
}


def objects(world, made):
    quote = regression_quotes.quote(actor=made["owner"], dataset=made["dataset"], **ASKED)
    return {"regression": actions.submit(actor=made["owner"], quote=quote)}
