import json
from argparse import ArgumentParser
from decimal import Decimal
from pathlib import Path
from typing import Any

from gateway import commands
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.translation import say
from release.operations.management import files
from release.privacy.choosing import refuse
from release.privacy.cost import Cost
from release.privacy.method import Method
from release.privacy.registry import METHODS, REHEARSALS, get_method
from release.tables import limits
from release.tables.descriptor import load_schema
from release.tables.writing import to_csv, to_json


class Command(commands.Command):
    help = "Rehearse a method on a file that you hold. Charges nothing, and needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV, XLSX or XLS file")
        parser.add_argument("--schema", type=Path, required=True, help="the file's table schema")
        parser.add_argument("--method", required=True, help=f"one of: {', '.join(METHODS | REHEARSALS)}")
        parser.add_argument("--epsilon", help="needed by every method but masked")
        parser.add_argument("--delta", help="default: 0")
        parser.add_argument(
            "--option", action="append", default=[], metavar="K=V", help="an option of the method; repeatable"
        )
        parser.add_argument(
            "--out", type=Path, required=True, help="where to write the result: CSV for a table, else JSON"
        )
        parser.add_argument("--sheet", metavar="NAME", help="default: the first visible sheet with cells")
        parser.add_argument(
            "--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        method = REHEARSALS.get(options["method"]) or get_method(options["method"])
        cost, remarks = _cost(method, options["epsilon"], options["delta"])
        schema = load_schema(files.read(options["schema"], limits.MAX_SCHEMA_BYTES))
        plan = method.plan(schema, cost, _pairs(options["option"]))
        out = Path(options["out"])
        files.check_destination(out, sources=(options["file"], options["schema"]))

        result = method.run(
            files.load(options["file"], schema, options["sheet"], options["header_row"]), plan
        )
        files.write(out, to_csv(result.rows) if result.document is None else to_json(result.document))
        summary = {
            "method": method.name,
            "cost": plan.cost.to_json(),
            "options": plan.options,
            "forecast": {"quality": plan.forecast.quality, "sentences": [*map(say, plan.forecast.sentences)]},
            "rows": result.rows.height,
            "facts": result.facts,
            "notes": [*map(say, (*remarks, *result.notes))],
        }
        self.stdout.write(json.dumps(summary, indent=1, ensure_ascii=self.needs_ascii))


def _cost(method: Method, epsilon: str | None, delta: str | None) -> tuple[Cost, list[Message]]:
    """The cost, and what the summary must say about it."""
    if method.exact:
        ignored = Message("This method adds no noise, so --epsilon and --delta were ignored.")
        return Cost(Decimal(0)), [] if epsilon is None and delta is None else [ignored]
    if epsilon is None:
        needed = Message("The method “%(name)s” needs --epsilon, such as --epsilon 1.", name=method.name)
        raise Invalid("invalid_epsilon", needed, field="epsilon")
    return Cost.parse(epsilon, "0" if delta is None else delta), []


def _pairs(given: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in given:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise refuse("Write the option “%(option)s” as name=value.", option=item)
        if name in pairs:
            raise refuse("The option “%(name)s” is given twice.", name=name)
        pairs[name] = value
    return pairs
