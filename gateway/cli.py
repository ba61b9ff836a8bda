"""The `shuzha` command. Imports are most of a start, so it makes each only once it is needed."""

import gc
import os
import sys
from pathlib import Path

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
# The commands that work on files, and the apps whose models they import. No other app is set up for them.
FEW_APPS = {
    "ask": [],
    "federate": ["gateway.web"],
    "predict": [],
    "preview": [],
    "trial": [],
    "verify": ["gateway.keys"],
}


def summaries() -> dict[str, str]:
    """The first line of each command's `help`, read from its source."""
    import ast

    root, found = Path(__file__).parents[1], {}
    for package in PACKAGES:
        for app in ("*", "*/*"):
            for file in root.glob(f"{package}/{app}/management/commands/[!_]*.py"):
                for node in ast.parse(file.read_bytes()).body:
                    for line in node.body if isinstance(node, ast.ClassDef) else ():
                        if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "help":
                            found[file.stem] = ast.literal_eval(line.value).partition("\n")[0]
    return dict(sorted(found.items()))


def help_text() -> str:
    import textwrap

    commands = summaries()
    width = max(map(len, commands)) + 4
    lines = [
        textwrap.fill(text, width=110, initial_indent=f"  {name}".ljust(width), subsequent_indent=" " * width)
        for name, text in commands.items()
    ]
    return "\n".join(
        ["Usage: shuzha COMMAND [options]", "", *lines, "", "`shuzha COMMAND --help` says more."]
    )


def _run(command: str, arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
    if command != "serve":  # A person reads the others, even through a pipe.
        os.environ.setdefault("SHUZHA_LOG_FORMAT", "text")
    if command == "demo":
        from gateway.setup import demo_folder

        demo_folder.choose(arguments)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # On its small tables more would only spin.
    gc.disable()  # What is imported stays, and looking through it for garbage takes a sixth of the time.
    import django
    from django.apps import apps
    from django.conf import settings
    from django.core import management
    from django.core.exceptions import ImproperlyConfigured

    argv = ["shuzha", command, *arguments]
    try:
        settings.INSTALLED_APPS  # noqa: B018 (It reads the environment.)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if command in FEW_APPS:
        apps.populate(FEW_APPS[command])
        loaded = management.load_command_class("release.operations", command)
    else:
        django.setup()
    gc.freeze()
    gc.enable()
    if command in FEW_APPS:
        loaded.run_from_argv(argv)
    else:
        management.execute_from_command_line(argv)


def main() -> None:
    command, *arguments = sys.argv[1:] or ["help"]
    if command in CLOSED:
        sys.exit(f"Shuzha has no `{command}`. {CLOSED[command]}")
    if command in ("version", "--version"):
        from importlib.metadata import version

        print(version("shuzha"))
    elif command not in ("help", "--help", "-h"):
        _run(command, arguments)
    elif arguments == ["--commands"]:
        print(*summaries(), sep="\n")
    elif arguments and not arguments[0].startswith("-"):
        _run(arguments[0], ["--help"])
    else:
        print(help_text())
