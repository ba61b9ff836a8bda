"""The `shuzha` command."""

import os
import sys
import textwrap
from importlib.metadata import version

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands

PACKAGES = ("gateway", "accounts", "release")
# Django's own, which know nothing of the audit log, the ledger or the three administrators.
CLOSED = {
    "createsuperuser": "There is no superuser. `shuzha init` makes the first administrators.",
    "changepassword": "Two administrators do that in the portal. See also `shuzha recover_administrator`.",
    "flush": "It would erase the audit log and the budget that has been spent.",
    "dumpdata": "It would write personal data in clear text. Use `shuzha backup`.",
    "loaddata": "It would change records with no approval and no audit row. Use `shuzha restore`.",
    "runserver": "Use `shuzha serve` or `shuzha demo`.",
    "testserver": "Use `shuzha demo`.",
}


class Utility(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        names = sorted(name for name, app in get_commands().items() if app.partition(".")[0] in PACKAGES)
        if commands_only:
            return "\n".join(names)
        width = max(map(len, names)) + 4
        lines = [
            textwrap.fill(
                self.fetch_command(name).help.partition("\n")[0],
                width=110,
                initial_indent=f"  {name}".ljust(width),
                subsequent_indent=" " * width,
            )
            for name in names
        ]
        return "\n".join(
            ["Usage: shuzha COMMAND [options]", "", *lines, "", "`shuzha COMMAND --help` says more."]
        )


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
    command = sys.argv[1] if sys.argv[1:] else "help"
    if command in CLOSED:
        sys.exit(f"Shuzha has no `{command}`. {CLOSED[command]}")
    if command in ("version", "--version"):
        print(version("shuzha"))
        return
    if command != "serve":  # A person reads the others, even through a pipe.
        os.environ.setdefault("SHUZHA_LOG_FORMAT", "text")
    try:
        settings.INSTALLED_APPS  # noqa: B018 (It reads the environment.)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    Utility(["shuzha", *sys.argv[1:]]).execute()
