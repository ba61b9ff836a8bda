import json
from argparse import ArgumentParser
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from gateway import commands
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.translation import say
from release.operations.management import files
from release.privacy import adaptive, linked
from release.privacy.choosing import refuse
from release.privacy.cost import Cost
from release.privacy.method import Method, Plan
from release.privacy.registry import METHODS, REHEARSALS, get_method
from release.tables import limits
from release.tables.descriptor import load_schema
from release.tables.packages import Resource, read_package
from release.tables.writing import linked_files, to_csv, to_json, zipped


class Command(commands.Command):
    help = "Rehearse a method on a file that you hold. Charges nothing, and needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV, XLSX or XLS file, or a datapackage.json")
        parser.add_argument("--schema", type=Path, help="the file's table schema; a data package has its own")
        parser.add_argument(
            "--method", required=True, help=f"one of: {', '.join([*METHODS, *REHEARSALS, linked.NAME])}"
        )
        parser.add_argument("--epsilon", help="needed by every method but masked")
        parser.add_argument("--delta", help="default: 0")
        parser.add_argument(
            "--option", action="append", default=[], metavar="K=V", help="an option of the method; repeatable"
        )
        parser.add_argument(
            "--out",
            type=Path,
            required=True,
            help="where to write the result: CSV for a table, a folder or a .zip for a package, else JSON",
        )
        parser.add_argument("--sheet", metavar="NAME", help="default: the first visible sheet with cells")
        parser.add_argument(
            "--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        file = Path(options["file"])
        is_package = file.is_dir() or file.suffix.lower() == ".json"
        summary = _package(options) if is_package else _table(options)
        self.stdout.write(json.dumps(summary, indent=1, ensure_ascii=self.needs_ascii))


def _table(options: dict[str, Any]) -> dict[str, Any]:
    if options["schema"] is None:
        needed = Message("Give a table with its --schema or, for linked tables, a datapackage.json.")
        raise Invalid("invalid_schema", needed, field="schema")
    if options["method"] == linked.NAME:
        return _panel(options)
    method = REHEARSALS.get(options["method"]) or get_method(options["method"])
    cost, remarks = _cost(method, options["epsilon"], options["delta"])
    schema = load_schema(files.read(options["schema"], limits.MAX_SCHEMA_BYTES))
    plan = method.plan(schema, cost, _pairs(options["option"]))
    out = Path(options["out"])
    files.check_destination(out, sources=(options["file"], options["schema"]))

    result = method.run(files.load(options["file"], schema, options["sheet"], options["header_row"]), plan)
    files.write(out, to_csv(result.rows) if result.document is None else to_json(result.document))
    return _summary(method.name, plan, result.rows.height, result.facts, (*remarks, *result.notes))


def _panel(options: dict[str, Any]) -> dict[str, Any]:
    """One table, with a made-up unit that says which rows belong together."""
    cost, _ = _cost(adaptive.METHOD, options["epsilon"], options["delta"])
    schema, name = load_schema(files.read(options["schema"], limits.MAX_SCHEMA_BYTES)), options["file"].stem
    plan = linked.plan({name: linked.Source(schema, name)}, cost, _pairs(options["option"]))
    files.check_destination(options["out"], sources=(options["file"], options["schema"]))
    table = files.load(options["file"], schema, options["sheet"], options["header_row"])
    release = linked.rehearse({name: Resource(name, schema, table, False, "")}, plan)
    rows = release.tables[name][1]
    files.write(options["out"], to_csv(rows))
    return _summary(linked.NAME, plan, rows.height, release.facts, release.notes)


def _package(options: dict[str, Any]) -> dict[str, Any]:
    file, out = Path(options["file"]), Path(options["out"])
    if options["method"] not in (adaptive.NAME, linked.NAME):
        message = Message("A data package is released by --method adaptive. Other methods take one table.")
        raise Invalid("unknown_method", message, field="method")
    if any(options[name] is not None for name in ("sheet", "header_row")) or options["schema"] not in (
        None,
        file,
    ):
        message = Message(
            "A data package describes its own tables. Leave out --schema, --sheet and --header-row."
        )
        raise Invalid("invalid_package", message, field="schema")
    cost, _ = _cost(adaptive.METHOD, options["epsilon"], options["delta"])
    is_zip = out.suffix.lower() == ".zip"
    if is_zip:
        files.check_destination(out, sources=())
    else:
        files.check_folder(out)

    resources = read_package(file)
    plan = linked.plan(linked.sources_of(resources), cost, _pairs(options["option"]))
    release = linked.rehearse(resources, plan)
    rows = sum(release.tables[node.name][1].height for node in plan.tables)
    summary = _summary(linked.NAME, plan, rows, release.facts, release.notes)
    package = linked_files("synthetic", say(linked.TITLE), release.tables, plan.public, summary)
    if is_zip:
        files.write(out, zipped(package))
    else:
        files.write_folder(out, package)
    return summary


def _summary(
    method: str, plan: Plan, rows: int, facts: dict[str, Any], notes: Sequence[Message]
) -> dict[str, Any]:
    return {
        "method": method,
        "cost": plan.cost.to_json(),
        "options": plan.options,
        "forecast": {"quality": plan.forecast.quality, "sentences": [*map(say, plan.forecast.sentences)]},
        "rows": rows,
        "facts": facts,
        "notes": [*map(say, notes)],
    }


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
