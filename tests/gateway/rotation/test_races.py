"""Re-encryption beside other writers, and processes that hear of a change at different times."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Barrier, BrokenBarrierError
from types import SimpleNamespace

import pytest
from django.core.files.storage import default_storage
from django.db import connection, transaction

from accounts.people.models import User
from accounts.registration import actions as registration
from accounts.registration import verification
from gateway import keys, storage, vault
from gateway.crypto.keyring import Purpose
from gateway.errors import passes
from gateway.installation.models import Letter
from gateway.rotation import columns, files, rows, settling
from tests.gateway.helpers import ID_NUMBER, at_once
from tests.gateway.rotation.steps import activate, announce, left, run

pytestmark = pytest.mark.postgresql


def claimant(username):
    user = registration.new_user(username=username, name="示例甲", id_number=ID_NUMBER)
    registration.save_new(user)
    return user


def test_a_file_deleted_while_it_is_reencrypted_stays_deleted(monkeypatch):
    name, replace = vault.put("a", b"erased"), storage.replace
    run("rotate", "files")

    def deleted_first(*args):
        default_storage.delete(name)
        replace(*args)

    monkeypatch.setattr(storage, "replace", deleted_first)
    files.renew(name)
    assert not default_storage.exists(name)


def test_a_file_that_is_still_being_written_when_its_key_retires_opens(monkeypatch):
    save = default_storage.save

    def save_slowly(*args):
        run("rotate", "files", "--wait")
        run("retire", "files")
        return save(*args)

    monkeypatch.setattr("gateway.vault.default_storage", SimpleNamespace(save=save_slowly))
    name = vault.put("a", b"large")
    monkeypatch.setattr("gateway.vault.default_storage", default_storage)
    assert vault.get(name) == b"large"


def test_a_number_is_verified_once_whichever_key_each_claim_is_under():
    early = claimant("early")
    activate(announce(Purpose.INDEX))
    late = claimant("late")
    assert early.id_index != late.id_index
    assert [passes(verification._verify, user, user) for user in (early, late)] == [True, False]


@pytest.mark.race
@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_two_claims_under_different_keys_at_once_verify_one(monkeypatch):
    early = claimant("early")
    activate(announce(Purpose.INDEX))
    late, both_checked, save = claimant("late"), Barrier(2), User.save

    def save_together(*args, **kwargs):
        with pytest.raises(BrokenBarrierError):
            both_checked.wait(0.3)
        save(*args, **kwargs)

    monkeypatch.setattr(User, "save", save_together)
    verify = transaction.atomic(verification._verify)  # As in a decision, whose transaction holds the lock.
    outcomes = at_once(*(lambda user=user: passes(verify, user, user) for user in (early, late)))
    assert sorted(outcomes) == [False, True]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_write_in_the_middle_of_a_batch_is_kept(monkeypatch):
    Letter.objects.create(content="before")
    run("rotate", "fields")
    renewed, writes = columns.Encrypted.renewed, []
    with ThreadPoolExecutor(1) as other:

        def written_meanwhile(column, stored):
            writes.append(other.submit(at_once, lambda: Letter.objects.update(content="after")))
            wait(writes, timeout=0.2)
            return renewed(column, stored)

        monkeypatch.setattr(columns.Encrypted, "renewed", written_meanwhile)
        assert sum(rows.renew()) == 1
    assert Letter.objects.get().content == "after"


@pytest.mark.race
@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_a_locked_row_is_left_for_the_next_pass():
    locked, _ = Letter.objects.create(content="one"), Letter.objects.create(content="two")
    run("rotate", "fields")
    with transaction.atomic():
        Letter.objects.select_for_update().get(id=locked.id)
        assert at_once(lambda: sum(rows.renew())) == [1]
    assert (sum(rows.renew()), left()) == (1, {})


@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_keys_can_be_read_in_the_middle_of_a_copy():
    run("rotate", "fields")
    ring = keys.ring()
    with connection.cursor() as cursor, cursor.copy("COPY web_counter FROM STDIN"):
        assert keys.refresh() is ring


@pytest.mark.race
@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_a_write_from_before_the_switch_is_waited_for():
    announced = announce(Purpose.FIELDS)
    with transaction.atomic():
        Letter.objects.create(content="not committed yet")
        at_once(lambda: activate(announced))
        assert at_once(lambda: settling.is_settled(Purpose.FIELDS)) == [False]
    assert settling.is_settled(Purpose.FIELDS)
