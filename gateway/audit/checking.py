"""Checks the entries against the chain, and the chain against checkpoints, while the gateway runs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import chain as joined
from itertools import islice

from django.conf import settings

from gateway import keys
from gateway.audit import canonical, chain, checkpoints, expiry, gaps
from gateway.audit.checkpoints import Checkpoint
from gateway.audit.models import Batch, Event
from gateway.audit.report import Report, when
from gateway.crypto import VerificationError, sm3
from gateway.messages import Message


def _differences(batch: Batch, marks: bytes, entries: list[tuple[int, bytes]]) -> Iterable[Message]:
    sealed = dict(chain.MARK.iter_unpack(marks))
    for id, digest in entries:
        if (mark := sealed.pop(id, None)) is None:
            yield Message("Entry %(id)s was inserted into batch %(batch)s.", id=id, batch=batch.number)
        elif not digest.startswith(mark):
            yield Message("Entry %(id)s of batch %(batch)s was changed.", id=id, batch=batch.number)
    for id in sealed:
        yield Message("Entry %(id)s of batch %(batch)s was removed.", id=id, batch=batch.number)


def _check_entries(report: Report, batch: Batch) -> None:
    entries = list(canonical.digests(batch.after_id, batch.last_id))
    stored = Batch.objects.filter(number=batch.number).values_list("marks", flat=True).first()
    marks = bytes(stored) if isinstance(stored, bytes | memoryview) else b""
    report.entries += len(entries)
    has_marks = sm3.digest(marks).hex() == batch.marks_digest
    if has_marks and chain.entries_digest(entries) == batch.entries_digest:
        return
    if batch.number <= expiry.boundary()[0]:  # It expired as it was being read.
        return
    unnamed = Message("Batch %(batch)s or its entries are not as they were sealed.", batch=batch.number)
    for problem in (has_marks and list(_differences(batch, marks, entries))) or [unnamed]:
        report.add(problem)


def _check_expiry(report: Report) -> None:
    for removal, note in islice(chain.notes(Batch.Kind.EXPIRY), 1):
        youngest = chain.batches().filter(number=note["batch"]).first()
        if (
            youngest
            and timedelta(seconds=removal.elapsed - youngest.elapsed).days < settings.AUDIT_LEAST_DAYS
        ):
            report.add(
                Message("The entries of batch %(batch)s were removed before their time.", batch=note["batch"])
            )
        else:
            report.notes.append(
                Message("The entries of batches 1 to %(batch)s have expired.", batch=note["batch"])
            )


def check_chain(report: Report, *, after_id: int = 0, most_entries: int | None = None) -> None:
    """Every batch, and the entries above `after_id`."""
    expired, expired_id = expiry.boundary()
    for id in Event.objects.filter(id__lte=expired_id).order_by("id").values_list("id", flat=True)[:1000]:
        report.add(Message("Entry %(id)s was inserted before the start of the log.", id=id))
    _check_expiry(report)
    previous, trusted = None, True
    for batch in chain.walk():
        report.batches += 1
        genuine, expected = chain.is_genuine(batch), previous.number + 1 if previous else 1
        if batch.number != expected:
            report.add(
                Message("Batches %(first)s to %(last)s were removed.", first=expected, last=batch.number - 1)
            )
        elif genuine and trusted and not chain.follows(batch, previous):
            report.add(Message("Batch %(batch)s does not follow the one before it.", batch=batch.number))
        if not genuine:
            message = Message(
                "Batch %(batch)s was changed, moved, or made without this gateway's keys.", batch=batch.number
            )
            report.add(message)
        elif batch.number > expired and batch.last_id > after_id and report.stopped_at_id is None:
            _check_entries(report, batch)
            if most_entries is not None and report.entries >= most_entries:
                report.stopped_at_id = batch.last_id
        previous, trusted = batch, genuine
    report.unsealed = Event.objects.filter(id__gt=previous.last_id if previous else 0).count()


def _disagreement(name: str, checkpoint: Checkpoint) -> Message | None:
    digest = Batch.objects.filter(number=checkpoint.batch).values_list("digest", flat=True).first()
    facts = {"name": name, "batch": checkpoint.batch, "time": when(checkpoint.signed_at)}
    if digest is None:
        return Message("The log was cut short: %(name)s vouched for batch %(batch)s at %(time)s.", **facts)
    if digest != checkpoint.digest:
        return Message("Batch %(batch)s is not the one that %(name)s vouched for at %(time)s.", **facts)
    return None


def _describe(gap: gaps.Gap, lost: int) -> Message:
    return Message(
        "A gap was declared at %(time)s in batch %(batch)s (%(reason)s). Entries written from %(since)s "
        "until then may be lost. Checkpoints that vouch for lost entries: %(lost)s.",
        time=when(gap.batch.sealed_at),
        batch=gap.batch.number,
        reason=gap.reason or Message("restored from a backup"),
        since=when(gap.since) if gap.since else Message("an unknown time"),
        lost=lost,
    )


def check_checkpoints(report: Report, given: Mapping[str, bytes], signers: Sequence[bytes] = ()) -> None:
    """Those in the storage, and those `given` by name, which `signers` must have signed if there are any."""
    own, declared, vouched = keys.public_signing_keys()[::-1], gaps.declared(), False
    lost: Counter[int] = Counter()
    # LATEST before KEPT, the way that files move.
    for name, content, trusted, is_kept in joined(
        ((*file, signers or own, False) for file in given.items()),
        ((*file, own, False) for file in checkpoints.stored(checkpoints.LATEST)),
        ((*file, own, True) for file in checkpoints.stored(checkpoints.KEPT)),
    ):
        report.checkpoints += 1
        try:
            checkpoint = Checkpoint.parse(content)
        except VerificationError:
            report.add(Message("%(name)s is not a checkpoint.", name=name))
            continue
        problem = _disagreement(name, checkpoint)
        # Signatures are slow, and an old checkpoint that agrees adds nothing to the latest.
        if (problem or not is_kept) and not checkpoint.is_signed_by(trusted):
            report.add(Message("%(name)s does not bear the signature of a trusted key.", name=name))
        elif checkpoint.installation != keys.ring().id:
            report.add(Message("%(name)s belongs to another installation.", name=name))
        elif problem is None:
            vouched = True
        elif gap := next((gap for gap in declared if gap.explains(checkpoint)), None):
            lost[gap.batch.number] += 1
        else:
            report.add(problem)
    report.notes += [_describe(gap, lost[gap.batch.number]) for gap in declared]
    if not vouched and chain.head():
        report.notes.append(
            Message("No checkpoint vouches for this log, so the loss of its end would not show.")
        )
