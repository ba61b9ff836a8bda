from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext

from gateway import commands
from gateway.setup.actions import check_initialized
from gateway.setup.migrating import check_current
from release.operations.retention import actions, neighbours


class Command(commands.Command):
    help = "List what has expired, and so will be removed by the hourly tidy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--list", action="store_true", help="name each thing")
        parser.add_argument("--remove", action="store_true", help="remove it now")

    def handle(self, *args: Any, **options: Any) -> None:
        check_initialized()
        check_current()
        for rule, days, names in actions.pending():
            period = gettext("after %(days)s days") % {"days": days} if days else gettext("kept for good")
            self.stdout.write(f"{rule:<18}{len(names):>8}  {period}")
            for name in names if options["list"] else ():
                self.stdout.write(f"  {name}")
        if neighbours.are_present():
            self.tell(neighbours.PAUSED)
        if options["remove"]:
            self.stdout.write(
                gettext("Removed: %(count)s.") % {"count": sum(actions.remove_expired().values())}
            )
        else:
            self.stdout.write(gettext("Nothing was removed."))
