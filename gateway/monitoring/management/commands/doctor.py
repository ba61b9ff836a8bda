from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.management import CommandError
from django.utils.translation import gettext

from gateway import commands, keys
from gateway.monitoring import doctor


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


class Command(commands.Command):
    help = "Check every part of the installation, and say what to do about each fault."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--timeout", type=seconds, default=30, help="seconds for each check (30)")

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.HOME.exists():  # Every part would seem broken, and the checks would make the folder.
            keys.held()  # Refuses, and says what to run.
        faults = 0
        for finding in doctor.examine(seconds=options["timeout"]):
            faults += finding.is_serious()
            mark = "FAULT" if finding.is_serious() else "warn" if finding.is_serious(checks.WARNING) else "ok"
            self.stdout.write(f"{mark:<7}{finding.msg}")
            if finding.hint:
                self.stdout.write(f"{'':<7}{finding.hint}")
            self.stdout.flush()
        if faults:
            raise CommandError(gettext("Faults found: %(count)s.") % {"count": faults})
