import json
import os
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from uuid import UUID

from django.utils.translation import get_language

from gateway import commands
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.exits.federation.client.journal import Journal
from release.exits.federation.client.link import Link
from release.exits.federation.client.member import UNDER_WAY, Member, offered_schema, path_of
from release.exits.federation.states import State
from release.operations.management import files
from release.privacy.cost import Cost
from release.tables import limits
from release.tables.descriptor import describe, load_schema
from release.tables.writing import to_json

VARIABLE = "SHUZHA_CLIENT_SECRET"
SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 5


class Command(commands.Command):
    help = "Take part in federated training with a file that stays here. Needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        join = actions.add_parser(
            "join", help=f"take part in a run; the client secret is read from {VARIABLE}"
        )
        schema = actions.add_parser("schema", help="save the table schema that a run asks for")
        fetch = actions.add_parser("fetch", help="save a run's model, once it is published")
        status = actions.add_parser("status", help="print the limit and what has been spent, as JSON")
        for each in (join, status):
            each.add_argument(
                "--state",
                type=Path,
                required=True,
                help="the folder that records these people's loss; keep it",
            )
        for each in (join, schema, fetch):
            each.add_argument("--gateway", required=True, metavar="URL")
            each.add_argument("--client-id", required=True)
            each.add_argument("--run", type=UUID, required=True, help="the run's id")
        schema.add_argument("--out", type=Path, required=True)
        fetch.add_argument("--out", type=Path, required=True, help="a .zip gets the signed package")
        join.add_argument("file", type=Path, help="a CSV, XLSX or XLS file")
        join.add_argument("--schema", type=Path, required=True, help="the file's table schema")
        join.add_argument("--epsilon-limit", help="over all runs, for ever; needed the first time")
        join.add_argument("--delta-limit", help="goes with --epsilon-limit; default: 1e-9")
        join.add_argument(
            "--patience", type=int, default=3600, metavar="SECONDS", help="for an outage; default: 3600"
        )
        join.add_argument("--sheet", metavar="NAME", help="default: the first visible sheet with cells")
        join.add_argument("--header-row", type=int, metavar="N", help="the row that names the columns")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "status":
            self.stdout.write(json.dumps(Journal(options["state"]).status(), indent=1))
            return
        if options["action"] in ("schema", "fetch"):
            self._save(options)
            return
        try:
            self._follow(self._member(options))
        except KeyboardInterrupt:
            raise Conflict(
                "interrupted", Message("Stopped. Run the same command again to carry on.")
            ) from None

    def _link(self, options: dict[str, Any]) -> Link:
        if not (secret := os.environ.get(VARIABLE)):
            raise Invalid("no_secret", Message("Put the client secret in %(name)s.", name=VARIABLE))
        return Link(
            options["gateway"],
            options["client_id"],
            secret,
            message_key=os.environ.get("SHUZHA_MESSAGE_KEY", ""),
            patience=options.get("patience", 0),
            language=get_language() or "en",
        )

    def _save(self, options: dict[str, Any]) -> None:
        link, run, out = self._link(options), options["run"], options["out"]
        files.check_destination(out, ())
        if options["action"] == "schema":
            files.write(out, to_json(describe(offered_schema(link, run))))
        else:
            format = "zip" if out.suffix.lower() == ".zip" else "json"
            files.write(out, link.download(f"{path_of(run)}/download?format={format}"))

    def _member(self, options: dict[str, Any]) -> Member:
        link = self._link(options)
        epsilon, delta = options["epsilon_limit"], options["delta_limit"]
        limit = Cost.parse(epsilon, delta or "1e-9") if epsilon or delta else None
        schema = load_schema(files.read(options["schema"], limits.MAX_SCHEMA_BYTES))
        table = files.load(options["file"], schema, options["sheet"], options["header_row"])
        return Member(link, Journal(options["state"], limit), str(options["run"]), schema, table, self.tell)

    def _follow(self, member: Member) -> None:
        terms = member.terms
        self.tell(
            Message(
                "This run predicts “%(label)s” at ε %(epsilon)s, δ %(delta)s. Waiting for its rounds.",
                label=terms.label.label,
                **terms.cost.to_json(),
            )
        )
        pause = SHORTEST_PAUSE
        while (outcome := member.step())[0] in UNDER_WAY:
            pause = SHORTEST_PAUSE if outcome[1] else min(1.3 * pause, LONGEST_PAUSE)
            time.sleep(pause)
        if outcome[0] not in ("review", "published"):
            state = dict(State.choices).get(outcome[0], outcome[0])
            raise Conflict("run_ended", Message("The run ended without a model: %(state)s.", state=state))
        if not member.rounds_trained:
            message = Message(
                "You came too late: training is over, and none of your rows went into the model."
            )
            raise Conflict("too_late", message)
        self.tell(
            Message(
                "Training is over, and you took part in %(count)s of its %(rounds)s rounds. Once the model "
                "is published, `shuzha federate fetch` saves it.",
                count=member.rounds_trained,
                rounds=terms.rounds,
            )
        )
