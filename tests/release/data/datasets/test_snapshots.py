import tempfile

import pytest
from django.apps import apps
from django.db import connection, transaction

from gateway import keys, vault
from gateway.crypto import VerificationError
from release.data.datasets.models import Version
from release.data.datasets.snapshots import read_rows
from release.data.stored_tables import get
from release.ledger import actions as ledger
from release.ledger.models import Charge
from release.operations.demo.records import resident_id
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from tests.release.exits.publications.calls import dataset_fields, download, stored_files, upload
from tests.world import SCHEMA, run_jobs

ID, NAME = "11010519491231002X", "欧阳独特"
AGE = SCHEMA["fields"][0]


def schema_with(unit="id"):
    identifiers = [{"name": name, "type": "string", "role": "identifier"} for name in (unit, "name")]
    return {"fields": [*identifiers, AGE], "privacy": {"unit": unit, "maxRows": 2}}


def whole_database():
    with connection.cursor() as cursor:
        for model in apps.get_models():
            cursor.execute(f'SELECT * FROM "{model._meta.db_table}"')
            for row in cursor.fetchall():
                yield from (bytes(c) if isinstance(c, bytes | memoryview) else str(c).encode() for c in row)


@pytest.mark.slow
@pytest.mark.parametrize("by", ["api", "portal"])
def test_no_upload_or_identifier_rests_in_clear_even_from_a_large_file(
    world, settings, tmp_path, monkeypatch, caplog, by
):
    settings.MEDIA_ROOT = tmp_path
    # Any temporary file would fail the upload, for want of its folder.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    rows = f"id,name,age\n{ID},{NAME},30\n"
    rows += "".join(f"{resident_id(n, 1980)},{NAME * 25},40\n" for n in range(10_000))
    assert len(rows.encode()) > 2.5 * 2**20  # Where Django would turn to the disk.
    if by == "api":
        upload(world.api(world.steward), rows=rows, schema=schema_with())
    else:
        world.portal(world.steward).post("/new-dataset", dataset_fields(rows=rows, schema=schema_with()))

    def check_all_encrypted():
        files = [path.read_bytes() for path in stored_files(tmp_path)]
        assert files
        assert not any(content.startswith(b"PAR1") for content in files)
        everything = b"\n".join([*files, *whole_database(), caplog.text.encode()])
        for secret in (ID.encode(), NAME.encode(), NAME.encode("unicode_escape")):
            assert secret not in everything

    check_all_encrypted()
    run_jobs()
    check_all_encrypted()
    version = Version.objects.get()
    assert get(version.snapshot).row(0, named=True) == {"age": 30, "id": keys.subject_token(ID)}
    assert get(version.identities).row(0) == (ID, NAME)
    assert ID not in world.portal(world.steward).get(f"/datasets/imports/{version.id}").text


def test_a_subject_has_one_token_in_every_dataset_however_spelled(world):
    spellings = [ID, ID.lower(), "110105491231002", "１１０１０５１９４９１２３１００２Ｘ"]
    rows = "".join(f"{spelling},甲,30\n" for spelling in [*spellings, resident_id(1, 1980)])
    first = world.dataset(rows="id,name,age\n" + rows, schema=schema_with())
    second = world.dataset("other", rows=f"证件,name,age\n{ID},乙,50\n", schema=schema_with("证件"))
    *same, other = get(first.current.snapshot)["id"]
    assert set(same) == set(get(second.current.snapshot)["证件"]) != {other}
    assert (first.current.report["units"], first.current.report["rows_over_limit"]) == (2, 2)


def test_a_blank_unit_is_refused_at_import(world):
    dataset = world.dataset(rows=f"id,name,age\n{ID},甲,30\n,乙,40\n", schema=schema_with())
    assert (dataset.current, dataset.versions.get().state) == (None, "failed")


def test_no_identifier_or_token_reaches_a_release(world):
    rows = "id,name,age\n" + "".join(f"{resident_id(n, 1980)},{NAME},30\n" for n in range(50))
    dataset = world.dataset(rows=rows, schema=schema_with())
    assert get(dataset.current.snapshot).columns == ["age", "id"]
    released = download(world.api(world.steward), world.publication(dataset, epsilon="5").id)
    assert released.content.decode("utf-8-sig").splitlines()[0] == "age"


def test_rows_are_read_only_with_a_committed_charge(world):
    dataset = world.dataset()
    with pytest.raises(Charge.DoesNotExist):
        read_rows(Charge(epsilon=1, delta=0, version_id=dataset.current_id))
    with transaction.atomic():
        charge = ledger.charge(
            actor=world.approver,
            requester=world.steward,
            budgets=dataset.budgets,
            spend=Spend(Cost.parse(1)),
            version_id=dataset.current_id,
        )
        with pytest.raises(RuntimeError, match="durable"):
            read_rows(charge)
    assert read_rows(charge).height == 300


def test_a_stored_file_opens_only_under_its_own_name(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    first, second = vault.put("folder", b"one"), vault.put("folder", b"two")
    assert vault.get(second) == b"two"
    (tmp_path / first).replace(tmp_path / second)
    with pytest.raises(VerificationError):
        vault.get(second)
