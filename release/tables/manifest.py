"""A package's manifest: the SM3 digest of each file, signed with SM2, in forms that OpenSSL reads."""

import base64
import io
import struct
import textwrap
import zipfile
import zlib
from functools import partial

from cryptography.hazmat.primitives import hashes

from gateway.crypto import VerificationError, sm2, sm3
from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import limits

MANIFEST, SIGNATURE, SIGNER = "manifest.sm3", "manifest.sig", "signer.pem"
_BEGIN, _END = "-----BEGIN PUBLIC KEY-----", "-----END PUBLIC KEY-----"


def to_pem(public: bytes) -> str:
    lines = textwrap.wrap(base64.b64encode(sm2.SPKI_PREFIX + public).decode(), 64)
    return "\n".join([_BEGIN, *lines, _END, ""])


def from_pem(pem: bytes) -> bytes:
    try:
        der = base64.b64decode(pem.partition(_BEGIN.encode())[2].partition(_END.encode())[0])
    except ValueError:
        der = b""
    if len(der) != len(sm2.SPKI_PREFIX) + 64 or not der.startswith(sm2.SPKI_PREFIX):
        raise Invalid("invalid_key", Message("The key is not an SM2 public key in PEM form."))
    return der.removeprefix(sm2.SPKI_PREFIX)


def fingerprint(public: bytes) -> str:
    """The SM3 digest of its PEM file."""
    return sm3.hex_digest(to_pem(public))


def _line(archive: zipfile.ZipFile, name: str) -> str:
    """As `openssl dgst -sm3 -r` prints it."""
    state = hashes.Hash(hashes.SM3())
    with archive.open(name) as member:
        for piece in iter(partial(member.read, limits.MIB), b""):
            state.update(piece)
    return f"{state.finalize().hex()} *{name}\n"


def _head(archive: zipfile.ZipFile, name: str) -> bytes:
    """Reads more than any manifest, key or signature holds. `archive.read` would unpack any amount."""
    with archive.open(name) as member:
        return member.read(limits.MIB)


def sign(package: bytes, private: bytes) -> bytes:
    out = io.BytesIO(package)
    with zipfile.ZipFile(out, "a") as archive:
        manifest = "".join(_line(archive, name) for name in sorted(archive.namelist())).encode()
        signer = to_pem(sm2.public_key(private))
        for name, content in (
            (MANIFEST, manifest),
            (SIGNATURE, sm2.sign(private, manifest)),
            (SIGNER, signer),
        ):
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content)
    return out.getvalue()


def _refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_package", Message(template, **values))


def _damaged() -> Invalid:
    return _refuse("The file is not a ZIP package, or is damaged.")


def _is_seamless(archive: zipfile.ZipFile, package: bytes) -> bool:
    """Whether the listed files fill it. A tool that unpacks as it reads would also find any unlisted one."""
    end = 0
    for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
        if member.header_offset != end:
            return False
        name_length, extra_length = struct.unpack_from("<HH", package, end + 26)
        end += 30 + name_length + extra_length + member.compress_size
    return end == archive.start_dir


def _check(archive: zipfile.ZipFile, size: int) -> bytes:
    names = archive.namelist()
    if sum(member.file_size for member in archive.infolist()) > limits.package_unpacked(size):
        raise _refuse("The package unpacks to more than any release can hold.")
    # The other methods cannot be unpacked a piece at a time.
    if {member.compress_type for member in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise _damaged()
    if not {MANIFEST, SIGNATURE, SIGNER} <= set(names):
        raise _refuse("The package has no signed manifest.")
    manifest, signer = _head(archive, MANIFEST), from_pem(_head(archive, SIGNER))
    if any(archive.getinfo(name).file_size > limits.MIB for name in (MANIFEST, SIGNATURE, SIGNER)):
        raise _damaged()
    try:
        sm2.verify(signer, manifest, _head(archive, SIGNATURE))
    except VerificationError:
        raise _refuse("The signature does not match the manifest.") from None
    listed = {line.partition(" *")[2]: line + "\n" for line in manifest.decode().splitlines()}
    for name in sorted({*names, *listed} - {MANIFEST, SIGNATURE, SIGNER}):
        if name not in names or listed.get(name) != _line(archive, name):
            raise _refuse("“%(name)s” was changed, added or removed after signing.", name=name)
    if len(names) != len(set(names)):
        raise _refuse("The package holds two files of one name.")
    return signer


def verify(package: bytes) -> bytes:
    """Returns the public key that signed it. Whether to trust that key is for the caller to settle."""
    if limits.has_too_many_members(package):
        raise _damaged()
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            if not _is_seamless(archive, package):
                raise _refuse("The package holds bytes that are none of its files. Download it again.")
            return _check(archive, len(package))
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError):
        raise _damaged() from None
