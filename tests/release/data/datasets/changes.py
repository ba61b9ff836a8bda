"""A dataset of grants that the tests of modes, revisions and retention change."""

import polars as pl

from gateway import keys
from release.data.datasets import actions, erasure, snapshots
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
