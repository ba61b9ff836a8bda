"""The demo's folder. Settings depend on it and on its keys, so it is chosen before they are read."""

import os
from argparse import ArgumentError, ArgumentParser
from contextlib import suppress
from pathlib import Path

from gateway.crypto.keyring import KeyRing

DEMO_MARK = "is-demo"
OUTSIDE_STORAGE = ("SHUZHA_FILES", "SHUZHA_JOURNAL", "SHUZHA_CHECKPOINTS")


def add_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--home", type=Path, default=Path(os.environ.get("SHUZHA_HOME") or ".demo"))


def choose(arguments: list[str]) -> None:
    """Makes keys only where nothing can be another installation's. Whatever is amiss, the command says."""
    parser = ArgumentParser(add_help=False, exit_on_error=False)
    add_argument(parser)
    parser.add_argument("-h", "--help", "--version", action="store_true")
    with suppress(ArgumentError, OSError):
        options, _ = parser.parse_known_args(arguments)
        home = options.home.expanduser().resolve()
        os.environ["SHUZHA_HOME"] = str(home)
        if options.help or any(map(os.environ.get, ("DATABASE_URL", *OUTSIDE_STORAGE))):
            return
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(home.iterdir()):
            (home / DEMO_MARK).touch(exist_ok=False)
            KeyRing.generate().save_new(home / "keys.json")
