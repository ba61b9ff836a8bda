import json
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from time import sleep
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.utils.translation import gettext

from gateway import commands
from gateway.crypto.keyring import Purpose
from gateway.errors import Conflict
from gateway.keys.models import Resealing
from gateway.messages import Message
from gateway.rotation import actions, key_files, reencryption, report, settling, status

ACTIONS = {
    "list": "show every key and its status",
    "status": "the same, with what is left under each old key (the default)",
    "stage": "add new keys to the key file, to be copied before they are used",
    "rotate": "put new keys to use, or finish a rotation that was cut short",
    "reseal": "bring files and rows under the current keys here, rather than in a worker",
    "retire": "stop accepting old keys, if nothing live needs them",
    "export": "write or update an offline copy",
    "check": "check that a copy holds every key",
    "import": "add a copy's keys to this machine's key file",
    "prune": "take retired keys off this machine, if the copy holds them",
}


def _purpose(text: str) -> Purpose:
    try:
        return Purpose(text.lower())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is none of {', '.join(Purpose)}") from None


class Command(commands.Command):
    help = "Show, rotate, retire and copy this installation's keys, while it runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        group = parser.add_subparsers(dest="action", metavar="ACTION")
        sub = {name: group.add_parser(name, help=text, description=text) for name, text in ACTIONS.items()}
        for name in ("list", "status"):
            sub[name].add_argument("--json", action="store_true")
        for name in ("stage", "rotate", "retire"):
            known = f"{', '.join(Purpose)}; by default all"
            sub[name].add_argument("purposes", nargs="*", type=_purpose, metavar="PURPOSE", help=known)
        for name in ("export", "check", "import", "prune"):
            sub[name].add_argument("file", type=Path, metavar="FILE")
        sub["rotate"].add_argument("--wait", action="store_true", help="then reseal here, until it is done")
        sub["retire"].add_argument(
            "--leaked",
            action="store_true",
            help="end the logins under them; if pseudonyms is named, change recipients' pseudonyms",
        )

    def handle(self, *args: Any, action: str | None, **options: Any) -> None:
        if action != "import" and settings.KEY_FILE.exists():
            key_files.read(settings.KEY_FILE)  # Says so if it is damaged.
        getattr(self, f"_{action or 'status'}")(options)

    def _list(self, options: dict[str, Any], *, counting: bool = False) -> None:
        found = report.facts(counting=counting)
        as_json = options.get("json")
        self.tell(json.dumps(found, cls=DjangoJSONEncoder) if as_json else "\n".join(report.lines(found)))

    def _status(self, options: dict[str, Any]) -> None:
        self._list(options, counting=True)

    def _stage(self, options: dict[str, Any]) -> None:
        for purpose, key in key_files.stage(purposes=options["purposes"] or Purpose).items():
            self.tell(f"{purpose:<12}{key.id}  staged")
        self.tell(gettext("Update the offline copy and the other machines, then run `shuzha keys rotate`."))

    def _rotate(self, options: dict[str, Any]) -> None:
        status.check_ours()
        self.tell(gettext("Rotating. This waits until every process has had time to hear of the new keys."))
        for purpose, key_id in actions.rotate(purposes=options["purposes"]).items():
            self.tell(f"{purpose:<12}{key_id}  current")
        self.tell(gettext("Unless the offline copy has these keys, run `shuzha keys export FILE` now."))
        if options["wait"]:
            self._reseal(options)
        elif Resealing.objects.exists():
            self.tell(gettext("A worker is resealing files and rows. `shuzha keys status` shows how far."))

    def _reseal(self, options: dict[str, Any]) -> None:
        status.check_ours()
        while not settling.is_settled(*reencryption.PURPOSES):
            sleep(1)
        # A pass of its own, so that a worker's progress is not mistaken for it.
        work, shown = reencryption.begin(), None
        for _ in range(reencryption.QUICK_PASSES):
            for share in reencryption.one_pass(work):
                if shown != (shown := int(share * 10)):
                    self.tell(gettext("Resealing: %(done)s of %(total)s files and rows.") % vars(work))
            if not Resealing.objects.filter(id=work.id).exists():
                self.tell(gettext("Everything stored is under the current keys."))
                return
            sleep(1)
        message = Message("Some files or rows are locked or damaged, and are still under an old key.")
        raise Conflict("left_behind", message)

    def _retire(self, options: dict[str, Any]) -> None:
        retired = actions.retire(purposes=options["purposes"], leaked=options["leaked"])
        for state in retired:
            self.tell(f"{state.purpose:<12}{state.key_id}  retired")
        if retired:
            self.tell(gettext("They stay in the key file, where older backups and the journal need them."))
        else:
            self.tell(gettext("There is no old key to retire."))

    def _export(self, options: dict[str, Any]) -> None:
        key_files.export_to(path=options["file"])
        self._check(options)

    def _check(self, options: dict[str, Any]) -> None:
        key_files.check_copy(path=options["file"])
        self.tell(gettext("%(file)s holds every key.") % options)

    def _import(self, options: dict[str, Any]) -> None:
        added = key_files.import_from(path=options["file"])
        self.tell(gettext("Keys added: %(count)s.") % {"count": len(added)})

    def _prune(self, options: dict[str, Any]) -> None:
        gone = key_files.prune(copy=options["file"])
        self.tell(gettext("Keys taken off this machine: %(count)s.") % {"count": len(gone)})
        if gone:
            self.tell(
                gettext("To restore an older backup, first run `shuzha keys import %(file)s`.") % options
            )
