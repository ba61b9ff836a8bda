import getpass
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from accounts.people.legacy_hashes import RECIPES
from gateway import commands
from gateway.messages import Message
from gateway.setup.actions import check_initialized
from gateway.translation import say
from release.data.uploads import Upload
from release.operations.user_import import actions
from release.operations.user_import.models import Move
from release.operations.user_import.sheets import MAX_BYTES


class Command(commands.Command):
    help = "Import an old system's accounts, all or none. It needs no worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV, XLSX or XLS file")
        parser.add_argument("--recipe", required=True, help=f"one of {', '.join(RECIPES)}")
        parser.add_argument("--sheet", default="", metavar="NAME")
        parser.add_argument("--header-row", type=int, metavar="N", help="the row that names the columns")
        parser.add_argument(
            "--known", default="", metavar="USERNAME", help="ask for this old password, to prove the recipe"
        )
        parser.add_argument("--check", action="store_true", help="read the file and import nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        check_initialized()
        with Path(options["file"]).open("rb") as file:
            upload = Upload(file.read(MAX_BYTES + 1), options["sheet"], options["header_row"])
        recipe, known = options["recipe"], options["known"]
        password = getpass.getpass(f"{known}: ") if known else ""
        export = actions.check(upload=upload, recipe=recipe, known_username=known, known_password=password)
        for note in export.notes:
            self.tell(note)
        if options["check"]:
            self.tell(Message("Accounts that can be imported: %(count)s.", count=len(export.entries)))
        else:
            self._carry_out(actions.stage(actor=None, export=export, recipe=recipe))

    def _carry_out(self, move: Move) -> None:
        try:
            while actions.advance(move.id):
                move.refresh_from_db()
                self.stdout.write(f"{move.wrapped} / {move.accounts}")
        except KeyboardInterrupt:
            actions.cancel(actor=None, move=move)
        move.refresh_from_db()
        if move.state != Move.State.DONE:
            why = [move.problem["message"], *move.problem["details"]] if move.problem else []
            raise CommandError("\n  ".join([str(move.get_state_display()), *map(say, why)]))
        self.tell(Message("Accounts imported: %(count)s.", count=move.accounts))
