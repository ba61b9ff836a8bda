import io
import shutil
import subprocess
import zipfile

import pytest
from django.core.management import CommandError, call_command

from gateway.crypto import sm2
from release.tables import manifest
from tests.release.exits.publications.calls import download

SIGNATURE_FILES = (manifest.MANIFEST, manifest.SIGNATURE, manifest.SIGNER)


@pytest.fixture
def package(world, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    publication = world.publication(world.dataset())
    (tmp_path / "gateway.pem").write_bytes(world.api().get("/api/v1/signing-key").content)
    path = tmp_path / "package.zip"
    path.write_bytes(download(world.api(world.steward), publication.id, "package").content)
    return path


def verify(*arguments):
    said = io.StringIO()
    call_command("verify", *arguments, stdout=said)
    return said.getvalue()


def repacked(path, changes):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()} | changes
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return out.getvalue()


def test_the_command_accepts_a_package_only_under_a_key_that_it_trusts(package, settings):
    assert "the gateway signed it" in verify(package)
    settings.KEY_FILE = package.with_name("no-installation-here")
    with pytest.raises(CommandError, match="anyone could have signed it"):
        verify(package)
    assert "the gateway signed it" in verify(package, "--key", package.with_name("gateway.pem"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_openssl_checks_it_by_the_documented_commands(package, tmp_path):
    zipfile.ZipFile(package).extractall(tmp_path)
    script = """
        openssl pkeyutl -verify -pubin -inkey gateway.pem -rawin -digest sm3 \\
            -pkeyopt distid:1234567812345678 -in manifest.sm3 -sigfile manifest.sig &&
        cut -c67- manifest.sm3 | xargs openssl dgst -sm3 -r | diff - manifest.sm3
    """
    assert subprocess.run(script, shell=True, cwd=tmp_path).returncode == 0
    (tmp_path / "data.csv").write_text("changed")
    assert subprocess.run(script, shell=True, cwd=tmp_path).returncode != 0


def test_any_change_is_found(package):
    whole = package.with_name("whole.zip")
    shutil.copy(package, whole)
    forged = manifest.sign(
        repacked(whole, dict.fromkeys(SIGNATURE_FILES) | {"data.csv": b"x"}), sm2.generate_private_key()
    )
    cases = {
        "“data.csv” was changed": repacked(whole, {"data.csv": b"age\n1\n"}),
        "“label.json” was changed": repacked(whole, {"label.json": None}),
        "“extra.csv” was changed": repacked(whole, {"extra.csv": b""}),
        "signature does not match": repacked(whole, {manifest.MANIFEST: b""}),
        "no signed manifest": repacked(whole, {manifest.SIGNATURE: None}),
        "not an SM2 public key": repacked(whole, {manifest.SIGNER: b"?"}),
        "another key signed it": forged,
        "none of its files": repacked(whole, {"data.csv": b"x"}).partition(b"PK\x01\x02")[0]
        + whole.read_bytes(),
        "not a ZIP package": whole.read_bytes()[:200],
    }
    for complaint, content in cases.items():
        package.write_bytes(content)
        with pytest.raises(CommandError, match=complaint):
            verify(package)
