import logging

from django.conf import settings
from django.db import connection

from tests.release.data.registries.office import ANN, BO, CAI, table

NAMES = ("欧阳保密", "司马隐私")


def every_table():
    with connection.cursor() as cursor:
        for name in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(name)}")
            for row in cursor.fetchall():
                yield from (bytes(v) if isinstance(v, bytes | memoryview) else str(v).encode() for v in row)


def test_no_id_number_or_name_rests_or_is_reported_in_clear(office, world, caplog):
    caplog.set_level(logging.DEBUG)
    changes = [
        office.load(table(f"{ANN},2020-01-01,,,,,{NAMES[0]}")),
        office.load(table(f"{ANN},2020-01-01,,,,{ANN},{NAMES[1]}")),
        office.preview(table(f"{BO},2020-01-01,,,,,{NAMES[0]}")),
        office.preview(table(f"{CAI[:-1]},2020-01-01", f"{NAMES[0]},2020-01-01", f"{BO},{NAMES[1]}")),
        office.preview(f"{ANN},{NAMES[0]},2020-01-01\n{BO},{NAMES[1]},2020-01-01\n"),
    ]
    office.steward.post(
        f"{office.url}/records", {"subject": CAI, "name": NAMES[1], "valid_from": "2020-01-01"}
    )
    assert office.records(CAI)[0]["name"] == NAMES[1]
    assert office.answers(ANN) == "Y"
    office.ask(ANN, purpose=BO)

    portal = world.portal(world.steward)
    pages = [f"/registries/changes/{change['id']}{end}" for change in changes for end in ("", "/report")]
    files = [path.read_bytes() for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]
    shown = [portal.get(page).getvalue() for page in pages]
    reported = str([changes, *map(office.report, changes)])
    assert files
    assert "…002X" in reported
    everything = b"\n".join([*every_table(), *files, *shown, reported.encode(), caplog.text.encode()])
    for secret in (ANN[:-1], BO[:-1], CAI[:-1], *NAMES):
        assert secret.encode() not in everything
        assert secret.encode("unicode_escape") not in everything


def test_an_upload_is_deleted_once_it_is_done_with(office, django_capture_on_commit_callbacks):
    def stored(change):
        return len(list((settings.MEDIA_ROOT / "registry-changes" / change["id"]).iterdir()))

    with django_capture_on_commit_callbacks(execute=True):
        discarded = office.preview(table(f"{ANN},2020-01-01"))
        office.step(discarded, "discard")
        applied, failed = office.load(table(f"{ANN},2020-01-01")), office.preview(table("1,2020-01-01"))
    # Only the reports remain.
    assert [stored(change) for change in (discarded, applied, failed)] == [0, 1, 1]
