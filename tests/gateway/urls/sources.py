from release.data.connections import actions as connections
from release.data.sources.models import Source
from tests.gateway.urls.callers import ADMIN, PARTNER, SECURITY, STEWARD, STEWARDS, VERIFIED, allow, page

OVERSEERS = ADMIN | SECURITY

TABLE = {
    "/connections": page(OVERSEERS),
    "/connections/new": page(ADMIN),
    "/connections/{connection}": page(OVERSEERS),
    "/connections/{connection}/change": page(ADMIN),
    "/connections/{connection}/try": allow(post=OVERSEERS),
    "/connections/{connection}/end": allow(post=OVERSEERS),
    "/api/v1/connections": allow(get=OVERSEERS, post=ADMIN),
    "/api/v1/connections/offered": allow(get=STEWARDS),
    "/api/v1/connections/{connection}": allow(get=OVERSEERS),
    "/api/v1/connections/{connection}/try": allow(post=OVERSEERS),
    "/api/v1/connections/{connection}/end": allow(post=OVERSEERS),
    "/sources": page(STEWARDS),
    "/sources/new": page(STEWARDS),
    "/sources/new/registry/{registry}": page(STEWARDS),
    "/sources/{source}": page(STEWARD),
    "/sources/{source}/change": page(STEWARD),
    **{f"/sources/{{source}}/{step}": allow(post=STEWARD) for step in ("sync", "pause", "resume", "end")},
    "/api/v1/sources": allow(get=STEWARDS, post=STEWARDS),
    "/api/v1/sources/{source}": allow(get=STEWARD, post=STEWARD),
    "/api/v1/sources/{source}/syncs": allow(get=STEWARD, post=STEWARD),
    **{f"/api/v1/sources/{{source}}/{step}": allow(post=STEWARD) for step in ("pause", "resume", "end")},
    "/api/v1/datasets/people/last-sync": allow(get=VERIFIED | PARTNER),
}


def objects(world, made):
    # It is never confirmed, so nothing calls it.
    place = {"product": "postgresql", "host": "127.0.0.1", "database": "business", "username": "reader"}
    connection = connections.propose(
        actor=world.admin, slug="business", title="业务库", stewards=["steward"], **place
    )
    followed = {"connection": "business", "table": "people", "due_at": connection.created_at.replace(2100)}
    source = Source.objects.create(steward=world.steward, into="dataset", target="people", **followed)
    return {"connection": connection, "source": source}
