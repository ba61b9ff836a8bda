from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext

from accounts.administration import recovery
from gateway import commands
from gateway.commands import at_the_shell
from gateway.setup.actions import check_initialized


class Command(commands.Command):
    help = "Let an administrator back in when no two others can. It is logged, and all of them are told."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", required=True, help="shown to every administrator")
        parser.add_argument("--keep-factor", action="store_true", help="only the password is lost")
        parser.add_argument("--another", action="store_true", help="though another was recovered lately")

    def handle(self, *args: Any, **options: Any) -> None:
        check_initialized()
        asked = {name: options[name] for name in ("username", "reason", "keep_factor", "another")}
        password = recovery.recover(operator=at_the_shell(), **asked)
        self.stdout.write(gettext("Give this one-time password to the account's owner. It works for 3 days."))
        self.stdout.write(f"\n  {password}")
