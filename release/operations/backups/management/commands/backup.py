from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext

from gateway import commands
from gateway.errors import Conflict
from gateway.journal import reading
from gateway.messages import Message
from release.operations.backups import backing_up


class Command(commands.Command):
    help = "Write the database and the files to one encrypted backup, while the gateway serves."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="A new file, or a folder to make one in.")
        parser.add_argument(
            "--check",
            action="store_true",
            help="Read this backup and the journal through, and change nothing.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["path"]
        totals = self._check(path) if options["check"] else self._make(path)
        if totals.lost_files:
            message = Message(
                "The backup holds all that there is, but the file store had lost files whose names end in: "
                "%(names)s",
                names=", ".join(totals.lost_files),
            )
            raise Conflict("lost_files", message)

    def _make(self, path: Path) -> backing_up.Totals:
        if path.is_dir():
            path /= f"shuzha-{timezone.localtime():%Y%m%d-%H%M%S}.backup"
        totals = backing_up.make(path)
        said = gettext(
            "Wrote %(rows)s rows and %(files)s files to %(path)s.\n"
            "Restoring it takes the key file and the journal, which it does not hold."
        )
        self.stdout.write(said % {"rows": totals.rows, "files": totals.files, "path": path})
        return totals

    def _check(self, path: Path) -> backing_up.Totals:
        with path.open("rb") as file:
            manifest, totals = backing_up.check(file)
        made_at = f"{timezone.localtime(manifest.made_at):%Y-%m-%d %H:%M}"
        said = gettext("The backup of %(time)s is whole: %(rows)s rows and %(files)s files.")
        self.stdout.write(said % {"time": made_at, "rows": totals.rows, "files": totals.files})
        tail = reading.tail(manifest.journal_number, manifest.journal_entry_id)
        if tail.fault:
            raise Conflict("journal_incomplete", tail.fault)
        said = gettext("The journal is whole too. Entries since the backup: %(count)s.")
        self.stdout.write(said % {"count": tail.last - tail.after})
        return totals
