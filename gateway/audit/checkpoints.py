"""Signed statements of the chain's head, kept outside the database.

A file has two lines: the statement as JSON, and in Base64 the SM2 signature of that line with its newline.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.utils import timezone

from gateway import keys
from gateway.audit import canonical, chain
from gateway.audit.models import MAX_ID, Batch, CheckpointCopy
from gateway.crypto import VerificationError, sm2
from gateway.crypto.keyring import Purpose
from gateway.storage import listed

FORMAT = "shuzha-checkpoint-1"
MAX_BYTES = 4096
# Every pass of the sealer replaces the one in LATEST. The last of each hour moves to KEPT.
LATEST, KEPT = "latest", "kept"


@dataclass(frozen=True)
class Checkpoint:
    installation: str
    batch: int
    digest: str
    # The digest of the latest declared gap, which tells a restored chain from the one that was lost.
    since_gap: str
    signed_at: datetime
    content: bytes

    @classmethod
    def parse(cls, content: bytes) -> Self:
        try:
            said = json.loads(content[:MAX_BYTES].partition(b"\n")[0])
            signed_at = datetime.fromisoformat(said["signed_at"]).astimezone(UTC)
            if said["format"] == FORMAT and type(said["batch"]) is int and 0 < said["batch"] <= MAX_ID:
                installation, digest, gap = (
                    str(said[name]) for name in ("installation", "digest", "since_gap")
                )
                return cls(installation, said["batch"], digest, gap, signed_at, content)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            pass
        raise VerificationError("This is not a checkpoint of a known version.")

    @property
    def name(self) -> str:
        return f"checkpoint-{self.signed_at:%Y%m%dT%H%M%SZ}-{self.batch}-{self.digest[:12]}.txt"

    def is_signed_by(self, trusted: Iterable[bytes]) -> bool:
        statement, _, signature = self.content.partition(b"\n")
        for public in trusted:
            with suppress(VerificationError, ValueError):
                # Mail and editors on Windows add a carriage return.
                sm2.verify(public, statement.removesuffix(b"\r") + b"\n", base64.b64decode(signature))
                return True
        return False


def _sign(batch: Batch) -> Checkpoint:
    ring = keys.ring()
    key = ring.current(Purpose.SIGNING)
    said = {
        "format": FORMAT,
        "installation": ring.id,
        "batch": batch.number,
        "digest": batch.digest,
        "last_id": batch.last_id,
        "since_gap": next(
            (gap.digest for gap, _ in chain.notes(Batch.Kind.GAP) if gap.number <= batch.number), ""
        ),
        "signed_at": timezone.now().astimezone(UTC).isoformat(),
        "key_id": key.id,
    }
    statement = canonical.encode(said).encode() + b"\n"
    return Checkpoint.parse(statement + base64.b64encode(sm2.sign(key.secret, statement)) + b"\n")


def stored(folder: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file in a folder and below. A sealer may move one meanwhile."""
    storage = storages["checkpoints"]
    folders, files = listed("checkpoints", folder)
    for name in sorted(f"{folder}/{file}" for file in files if file.startswith("checkpoint-")):
        with suppress(FileNotFoundError):
            with storage.open(name) as file:
                content = file.read(MAX_BYTES)
            yield name, content
    for inner in sorted(folders):
        yield from stored(f"{folder}/{inner}")


def latest() -> dict[str, Checkpoint]:
    found = {}
    for name, content in stored(LATEST):
        with suppress(VerificationError):  # Left where it is, for verification to report.
            found[name] = Checkpoint.parse(content)
    return found


def _save(folder: str, checkpoint: Checkpoint) -> None:
    storage, name = storages["checkpoints"], f"{folder}/{checkpoint.name}"
    if not storage.exists(name):
        storage.save(name, ContentFile(checkpoint.content))


def _leads_to(checkpoint: Checkpoint, head: Batch) -> bool:
    """Link by link, or a batch put back for a moment would get the evidence against its successor deleted."""
    digest = checkpoint.digest
    for batch in chain.walk(after=checkpoint.batch):
        if batch.previous != digest or not chain.is_genuine(batch):
            return False
        if (digest := batch.digest) == head.digest:
            return True
    return False


def write() -> None:
    """Vouches for the head. An earlier checkpoint is dropped only if the new one says all that it said."""
    earlier, head = latest(), chain.head()
    if head is None or not chain.is_genuine(head):
        return
    new = next((each for each in earlier.values() if each.digest == head.digest), None)
    if new is None:
        _save(LATEST, new := _sign(head))
    if not CheckpointCopy.objects.filter(batch=new.batch).exists():
        copy = CheckpointCopy(new.batch, new.digest, new.name, new.content.decode(), new.signed_at)
        CheckpointCopy.objects.bulk_create([copy], ignore_conflicts=True)
        CheckpointCopy.objects.filter(batch__lt=new.batch).delete()
    for name, old in earlier.items():
        if old.digest != head.digest:
            if f"{old.signed_at:%F %H}" != f"{new.signed_at:%F %H}" or not _leads_to(old, head):
                _save(f"{KEPT}/{old.signed_at:%Y-%m}", old)
            storages["checkpoints"].delete(name)
