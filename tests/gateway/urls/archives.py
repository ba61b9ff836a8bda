from types import SimpleNamespace

from release.data.archives import compiling, feeding, permits, reading
from release.data.archives.sections import PERSON, SECTIONS
from release.data.archives.tables import TABLES
from tests.gateway.urls.callers import (
    ADMIN,
    APPROVER,
    AUDITOR,
    OWNER,
    PARTNER,
    SECURITY,
    STEWARD,
    STEWARDS,
    USERS,
    VERIFIED,
    allow,
    page,
)
from tests.release.data.archives.office import ME, PROJECTS, project

# Staff have no ID number, and so no archive. The partner has leave to feed one section.
PEOPLE = VERIFIED - ADMIN - SECURITY - AUDITOR - APPROVER - STEWARDS
OVERSEERS = STEWARDS | APPROVER | SECURITY
READERS = {"me": PEOPLE, "organizations/{organization}": OWNER, "openings/{archive_opening}": STEWARD}

TABLE = {
    **{
        address: allow(get=who)
        for whose, who in READERS.items()
        for address in (f"/api/v1/archives/{whose}", f"/api/v1/archives/{whose}/records")
    },
    **{
        f"/api/v1/archives/sections/{name}/records": allow(
            post=STEWARDS | (PARTNER if name == PROJECTS else set())
        )
        for name in SECTIONS
    },
    **{f"/archives/{whose}": page(who) for whose, who in READERS.items()},
    "/api/v1/archives/openings": allow(post=STEWARDS),
    "/api/v1/archives/sections": allow(get=USERS | PARTNER),
    f"/api/v1/archives/sections/{PROJECTS}/files": allow(post=STEWARDS | PARTNER),
    "/api/v1/archives/sections/person-papers/files": allow(post=STEWARDS),
    f"/api/v1/archives/sections/{PROJECTS}/template": allow(get=USERS | PARTNER),
    "/api/v1/archives/feeds": allow(get=STEWARDS | PARTNER),
    "/api/v1/archives/feeds/{archive_feed}": allow(get=STEWARDS),
    "/api/v1/archives/feeds/{archive_feed}/remove-list": allow(post=STEWARDS),
    "/api/v1/archives/feeds/{archive_feed}/confirm": allow(post=STEWARDS),
    "/api/v1/archives/feeds/{archive_feed}/discard": allow(post=STEWARDS),
    "/api/v1/archives/feeders": allow(get=OVERSEERS, post=STEWARDS),
    "/api/v1/archives/feeders/{archive_permit}/end": allow(post=OVERSEERS),
    "/api/v1/archives/indexes/person/weights": allow(get=USERS | PARTNER, post=STEWARDS),
    "/api/v1/archives/compilations": allow(get=STEWARDS, post=STEWARDS),
    "/api/v1/archives/compilations/{compilation}": allow(get=STEWARDS),
    "/archives": page(USERS),
    "/archives/openings": page(STEWARDS),
    f"/archives/sections/{PROJECTS}/files": page(STEWARDS),
    f"/archives/sections/{PROJECTS}/template": page(STEWARDS),
    "/archives/feeds": page(STEWARDS),
    "/archives/feeds/{archive_feed}": page(STEWARDS),
    "/archives/feeders": page(OVERSEERS),
    "/archives/feeders/new": page(STEWARDS),
    "/archives/feeders/{archive_permit}/end": page(OVERSEERS),
    "/archives/indexes/person": page(USERS),
    "/archives/indexes/person/weights": page(STEWARDS),
    "/archives/compilations": page(STEWARDS),
    "/archives/compilations/{compilation}": page(STEWARDS),
}


def objects(world, made):
    steward = world.steward
    permit = permits.propose(actor=steward, client_id=made["partner"].client_id, sections=[PROJECTS])
    opening = reading.open_archive(actor=steward, archive=PERSON, subject=ME, purpose="feed_check")
    return {
        "archive_permit": world.approve(permit, world.approver),
        "archive_feed": feeding.send_records(
            actor=steward, section=SECTIONS[PROJECTS], records=[project()], source="台账"
        ),
        "archive_opening": SimpleNamespace(pk=opening.reference),
        "compilation": compiling.request(actor=steward, table=TABLES["person"], population="archived"),
    }
