"""A dataset of grants that the tests of modes, revisions and retention change."""

import json

import polars as pl

from accounts.approvals import actions as approvals
from gateway import keys
from release.data.datasets import actions, erasure, snapshots
from release.data.revisions import actions as revisions
from release.data.suppression.erasure import DeletedSubject
from release.data.suppression.models import Part, Suppression
from release.data.uploads import Upload
from release.operations.demo.records import resident_id
from release.tables.deliveries import Delivery
from tests.world import fresh, run_jobs

API = "/api/v1/datasets/people"
COLUMNS = ["number", "name", "year", "field", "amount"]
GRANTS = {
    "fields": [
        {"name": "number", "title": "身份证号", "role": "identifier", "format": "resident_id"},
        {"name": "name", "title": "姓名", "role": "identifier", "format": "name"},
        {"name": "year", "title": "年度", "type": "year", "constraints": {"minimum": 2021, "maximum": 2025}},
        {"name": "field", "title": "领域", "constraints": {"enum": ["农业", "信息"]}},
        {"name": "amount", "title": "金额", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    ],
    "primaryKey": ["number", "year"],
    "privacy": {"unit": "number", "maxRows": 3},
}


def grant(person, amount=1, year=2025, field="农业"):
    return resident_id(person, 1980), f"示例{person}", year, field, amount


FIRST = [grant(person) for person in range(6)]


def text(rows, columns=COLUMNS):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def delivery(rows, deleted=None):
    def frame(some):
        return pl.DataFrame(
            [[*map(str, row)] for row in some], dict.fromkeys(COLUMNS, pl.String), orient="row"
        )

    return Upload(Delivery(frame(rows), deleted=deleted and frame(deleted)).pack())


def send(world, dataset, rows, mode, *, run=True, **more):
    upload = (
        rows if isinstance(rows, Upload) else Upload((rows if isinstance(rows, str) else text(rows)).encode())
    )
    version = actions.add_version(
        actor=world.steward, dataset=fresh(dataset), upload=upload, mode=mode, **more
    )
    if run:
        run_jobs()
    return fresh(version)


def stored(dataset, columns=COLUMNS):
    return sorted(snapshots.contents(fresh(dataset).current).table.select(columns).rows())


def delete(person):
    number = resident_id(person, 1980)
    token = keys.subject_token(number)
    Suppression.objects.create(subject=token, part=Part.DATASETS)
    erasure.erase_subject(DeletedSubject("resident_id", number, token))


def wider(*added, schema=GRANTS, privacy=None, **constraints):
    """`constraints` are merged into those of the column that each is named for."""
    fields = [
        field | {"constraints": field["constraints"] | constraints[field["name"]]}
        if field["name"] in constraints
        else field
        for field in schema["fields"]
    ]
    return schema | {"fields": [*fields, *added], "privacy": schema.get("privacy", {}) | (privacy or {})}


def revise(world, dataset, schema):
    proposed = revisions.propose(
        actor=world.steward, dataset=fresh(dataset), schema=json.dumps(schema).encode(), reason="新一年度"
    )
    approvals.approve(actor=world.approver, approval=proposed)
    run_jobs()
    return fresh(dataset)
