from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils import timezone

from gateway import commands
from gateway.messages import Message
from gateway.policies import Replay
from gateway.rotation import status
from release.operations.backups import restoring


def _report(outcome: Replay) -> Iterator[Message]:
    yield Message(
        "Replayed from the journal: charges %(charges)s, revocations and other changes %(changes)s, "
        "erasures %(erasures)s.",
        charges=outcome.charges,
        changes=outcome.changes,
        erasures=len(outcome.erasures),
    )
    yield Message(
        "Unfinished jobs and queries given up: %(count)s. Every session and token has ended.",
        count=outcome.jobs,
    )
    for slug in outcome.registries:
        yield Message(
            "The registry %(slug)s gives no answers until a steward enters again what this backup lacks.",
            slug=slug,
        )
    if outcome.forked:
        yield Message(
            "An earlier restore went back past this backup. What was made again after that and then revoked "
            "may be in force here: review the accounts, grants and registries."
        )
    if status.unfinished():
        yield Message("The key file has keys that are not in use yet. Run `shuzha keys rotate`.")
    if outcome.fault:
        yield Message(
            "%(fault)s Every budget now counts as exhausted. Deletions and revocations since the backup may "
            "be lost: repeat them before you serve.",
            fault=outcome.fault,
        )


class Command(commands.Command):
    help = "Restore a backup into an empty database, and replay what was spent, deleted and revoked since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("path", type=Path, nargs="?", help="A file that `shuzha backup` wrote.")
        source.add_argument(
            "--replay",
            action="store_true",
            help="Only replay, on a database that was put back by other means.",
        )
        source.add_argument(
            "--new-journal", action="store_true", help="Only begin a journal, if nothing else was lost."
        )
        parser.add_argument(
            "--without-journal",
            action="store_true",
            help="Go on if the journal is missing or incomplete. Every budget then counts as exhausted.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["new_journal"]:
            restoring.begin_new_journal()
            self.tell(Message("A new journal has begun. Make a backup now."))
            return
        if options["replay"]:
            outcome = restoring.catch_up(without_journal=options["without_journal"])
        else:
            with options["path"].open("rb") as file:
                manifest, outcome = restoring.restore(file, without_journal=options["without_journal"])
            made_at = f"{timezone.localtime(manifest.made_at):%Y-%m-%d %H:%M}"
            self.tell(Message("Restored the backup of %(time)s.", time=made_at))
        for line in _report(outcome):
            self.tell(line)
