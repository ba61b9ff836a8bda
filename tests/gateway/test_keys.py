import json
import stat

import pytest

from gateway import keys
from gateway.crypto import VerificationError, sm2
from gateway.crypto.keyring import Key, KeyRing, Purpose
from tests.gateway.helpers import ID_NUMBER


@pytest.fixture
def ring():
    return KeyRing.generate()


def rotated(ring):
    return KeyRing(ring.id, {purpose: [*old, Key.generate(purpose)] for purpose, old in ring.keys.items()})


def test_each_purpose_has_a_key_of_its_own_that_is_never_printed(ring):
    secrets = {ring.current(purpose).secret for purpose in Purpose}
    assert len(secrets) == len(Purpose)
    assert not any(repr(secret) in repr(ring) for secret in secrets)


@pytest.mark.parametrize("plaintext", [b"", ID_NUMBER.encode(), bytes(range(256)) * 9000], ids=len)
def test_an_envelope_opens_and_is_never_the_same_twice(ring, plaintext):
    first, second = (ring.encrypt(Purpose.FILES, plaintext, "here") for _ in range(2))
    assert first != second
    assert ring.decrypt(Purpose.FILES, first, "here") == plaintext


def test_any_changed_or_missing_byte_is_noticed(ring):
    encrypted = ring.encrypt(Purpose.FILES, b"secret", "here")
    for at, byte in enumerate(encrypted):
        for damaged in (encrypted[:at], encrypted[:at] + bytes([byte ^ 1]) + encrypted[at + 1 :]):
            with pytest.raises(VerificationError):
                ring.decrypt(Purpose.FILES, damaged, "here")


def test_an_envelope_opens_nowhere_else(ring):
    encrypted = ring.encrypt(Purpose.FILES, b"secret", "here")
    for opener, purpose, context in [
        (ring, Purpose.FILES, "there"),
        (ring, Purpose.FIELDS, "here"),
        (KeyRing.generate(), Purpose.FILES, "here"),
    ]:
        with pytest.raises(VerificationError):
            opener.decrypt(purpose, encrypted, context)


def test_older_keys_open_and_the_newest_encrypts(ring):
    later = rotated(ring)
    assert later.decrypt(Purpose.FILES, ring.encrypt(Purpose.FILES, b"old", "here"), "here") == b"old"
    with pytest.raises(VerificationError, match="no such key"):
        ring.decrypt(Purpose.FILES, later.encrypt(Purpose.FILES, b"new", "here"), "here")


def test_the_file_is_private_and_never_overwritten(ring, tmp_path):
    path = tmp_path / "keys.json"
    ring.save_new(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(FileExistsError):
        KeyRing.generate().save_new(path)
    assert KeyRing.load(path) == ring


def test_a_file_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "keys.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="later release"):
        KeyRing.load(tmp_path / "keys.json")


def test_stand_ins_depend_on_the_installation_and_the_kind(ring, monkeypatch):
    index, token = keys.index("resident_id", ID_NUMBER), keys.subject_token(ID_NUMBER)
    assert index != keys.index("code", ID_NUMBER)
    monkeypatch.setattr(keys, "ring", lambda: ring)
    assert keys.index("resident_id", ID_NUMBER) != index
    assert keys.subject_token(ID_NUMBER) != token


def test_a_public_key_off_the_curve_is_refused(ring):
    signature = sm2.sign(ring.current(Purpose.SIGNING).secret, b"m")
    with pytest.raises(VerificationError, match="not a point"):
        sm2.verify(bytes(64), b"m", signature)
