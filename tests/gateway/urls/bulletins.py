from release.exits.publications import actions
from release.privacy.cost import Cost
from tests.gateway.urls.callers import STEWARD, USERS, allow, page

# `bulletin` was returned to its steward, so its draft is open without a visit to start one.
TABLE = {
    "/bulletins": page(USERS),
    "/datasets/people/bulletins/new": page(STEWARD),
    "/bulletins/drafts/{bulletin}": page(STEWARD),
    "/bulletins/drafts/{bulletin}/tables/1": page(STEWARD),
    "/bulletins/drafts/{bulletin}/tables/new/sql": page(STEWARD),
    "/publications/{bulletin}/again": allow(post=STEWARD),
}


def objects(world, made):
    options = {"title": "公报", "tables": [{"title": "人数", "pivot": {"rows": ["field"]}}]}
    asked = {"method": "bulletin", "cost": Cost.parse("0.1"), "options": options, "purpose": "研究"}
    bulletin = actions.request(actor=world.steward, dataset=made["dataset"], **asked)
    actions.send_back(actor=world.approver, publication=bulletin, reason="请补充")
    return {"bulletin": bulletin}
