from tests.gateway.helpers import ID_NUMBER
from tests.world import COMMISSIONER, PURPOSE

# The callers. `owner` is a verified person to whom the organization, system, grants and publications below
# belong; `steward` looks after the dataset; `partner` has a grant for lookups and nothing else. `colleague`
# is a member of the owner's organization with no role in it, and `other_admin` holds every role in another.
ADMIN, SECURITY, AUDITOR, APPROVER = {"admin"}, {"security"}, {"auditor"}, {"approver"}
STEWARD, OWNER, PARTNER = {"steward"}, {"owner"}, {"partner"}
COLLEAGUE, OTHER_ADMIN = {"colleague"}, {"other_admin"}
STEWARDS = STEWARD | {"other_steward"}
# Verified, and not staff.
PEOPLE = OWNER | COLLEAGUE | OTHER_ADMIN | {"stranger"}
VERIFIED = ADMIN | SECURITY | AUDITOR | APPROVER | STEWARDS | PEOPLE
USERS = VERIFIED | {"unverified"}
ANYONE = USERS | PARTNER | {"anonymous"}
# A system that only pushes. Beyond its own lines, it gets no further than `anonymous`.
PUSHER = {"pusher"}
DECIDERS = ADMIN | SECURITY | APPROVER
TRUSTED = STEWARD | APPROVER

QUESTION = {
    "credential": COMMISSIONER,
    "subject": {"type": "resident_id", "id": ID_NUMBER},
    "purpose": PURPOSE,
}
RELEASE = {"dataset": "people", "method": "laplace", "epsilon": "0.5", "purpose": "研究"}
APPLICATION = {
    "dataset": "people",
    "epsilon": "1",
    "purpose": "研究",
    "basis": "同意",
    "expires_on": "{soon}",
}
COUNT = {"statistic": "count", "epsilon": "0.1"}
SELECT = {"sql": "SELECT SUM(age) FROM people", "epsilon": "0.1"}
REASON = {"reason": "quality"}


def allow(*, get=None, post=None, body=None):
    """None: nobody, since the URL lacks the method. Give a `body` where an empty one would stop short."""
    return {"get": get, "post": post}, body or {}


def page(who):
    return allow(get=who, post=who)
