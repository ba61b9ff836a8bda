from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext

from gateway import commands, keys
from gateway.audit import chaining, checkpoints, gaps
from gateway.crypto import VerificationError
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.oversight import verifying
from release.tables import manifest


def _read_checkpoint(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(checkpoints.MAX_BYTES)
    try:
        return checkpoints.Checkpoint.parse(content).content
    except VerificationError:
        raise Invalid("not_a_checkpoint", Message("%(name)s is not a checkpoint.", name=path)) from None


class Command(commands.Command):
    help = "Verify or seal the audit log."

    def add_arguments(self, parser: ArgumentParser) -> None:
        steps = parser.add_subparsers(dest="step", required=True)
        files: dict[str, Any] = {
            "type": Path,
            "nargs": "+",
            "action": "extend",
            "default": [],
            "metavar": "FILE",
        }
        verify = steps.add_parser(
            "verify", help="Check the log, and reconcile it with the ledger and results."
        )
        verify.add_argument("--checkpoint", help="Checkpoints that were kept elsewhere.", **files)
        verify.add_argument(
            "--key", help="Public keys (PEM) for them. By default, this installation's.", **files
        )
        steps.add_parser("seal", help="Seal all that waits, and sign a checkpoint.")
        gap = steps.add_parser("declare-gap", help="Record for good that the end of the log was lost.")
        gap.add_argument("--reason", required=True, help="Every later verification shows it.")

    def handle(self, *args: Any, **options: Any) -> None:
        keys.ring()  # Refuses before `shuzha init`.
        if options["step"] == "verify":
            self._verify(options["checkpoint"], options["key"])
        elif options["step"] == "seal":
            counts = {"sealed": chaining.seal(), "unsealed": chaining.state().unsealed}
            self.stdout.write(gettext("Entries sealed: %(sealed)s. Not yet sealed: %(unsealed)s.") % counts)
        elif reason := " ".join(options["reason"].split()):
            gap = gaps.declare_gap(backup_made_at=None, reason=reason)
            self.stdout.write(gettext("The gap is recorded in batch %(batch)s.") % {"batch": gap.number})
        else:
            raise Invalid("reason_required", Message("Say why the end of the log was lost."))

    def _verify(self, files: list[Path], pems: list[Path]) -> None:
        if pems and not files:
            raise Invalid("no_checkpoint", Message("--key is for the files named with --checkpoint."))
        report = verifying.verify(
            checkpoints={str(path): _read_checkpoint(path) for path in files},
            signers=[manifest.from_pem(path.read_bytes()) for path in pems],
        )
        summary = Message(
            "Entries checked: %(entries)s. Batches: %(batches)s. Checkpoints: %(checkpoints)s. "
            "Not yet sealed: %(unsealed)s.",
            **{name: getattr(report, name) for name in ("entries", "batches", "checkpoints", "unsealed")},
        )
        for message in (*report.problems, *report.notes, summary):
            self.tell(message)
        if not report.ok:
            raise Conflict("not_verified", Message("Problems found: %(count)s.", count=report.problem_count))
        self.stdout.write(gettext("The log is as it was sealed, and agrees with the ledger and the results."))
