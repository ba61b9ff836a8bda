import json
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gateway import commands
from gateway.errors import Invalid, Refusal
from gateway.messages import Message
from gateway.translation import say
from release.operations.management import files
from release.privacy import sql
from release.privacy.cost import Cost
from release.privacy.official import tables as official
from release.privacy.official.problem import Settings
from release.privacy.sql.rehearsal import Package
from release.tables.decoding import utf8_blocks
from release.tables.packages import read_package

_MAX_SCRIPT_BYTES = 2**22


class Command(commands.Command):
    help = "Rehearse SQL on a data package that you hold. Charges nothing, and needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("package", type=Path, help="a datapackage.json")
        parser.add_argument("file", type=Path, help="SQL statements, separated by semicolons")
        parser.add_argument("--epsilon", help="the price of each statement")
        parser.add_argument("--delta", default="0", help="default: 0")
        parser.add_argument("--together", action="store_true", help="share one price, as a bulletin does")
        parser.add_argument(
            "--suppress",
            action="store_true",
            help="official tables: exact, not DP, with null in hidden cells",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        cost = _cost(options)
        texts = sql.statements(_script(options["file"]))
        package = Package(read_package(options["package"]))
        results: list[Any] = [_attempt(partial(sql.read, text, package.catalogue)) for text in texts]
        if cost is None:
            results = _auditable(results)
        readable = [place for place, each in enumerate(results) if isinstance(each, sql.Statement)]
        is_one = (options["together"] or cost is None) and readable
        for batch in [readable] if is_one else [[place] for place in readable]:
            found = _attempt(partial(_answers, package, [results[place] for place in batch], cost))
            for at, place in enumerate(batch):
                results[place] = found[at] if isinstance(found, list) else found
        lines = (json.dumps(each, ensure_ascii=self.needs_ascii) for each in results)
        self.stdout.write("[" + ",\n ".join(lines) + "]")


def _cost(options: dict[str, Any]) -> Cost | None:
    """None for official tables."""
    if options["suppress"]:
        if options["epsilon"] is not None:
            message = Message("--suppress gives exact figures, so it takes no --epsilon.")
            raise Invalid("invalid_epsilon", message, field="epsilon")
        return None
    if options["epsilon"] is None:
        raise Invalid("invalid_epsilon", Message("Give --epsilon, such as --epsilon 1."), field="epsilon")
    return Cost.parse(options["epsilon"], options["delta"])


def _script(path: Path) -> str:
    data = files.read(path, _MAX_SCRIPT_BYTES)
    if len(data) > _MAX_SCRIPT_BYTES:
        raise Invalid("invalid_query", Message("The file of SQL may have at most 4 MB."), field="sql")
    return b"".join(utf8_blocks(data)).decode()


def _attempt(step: Any) -> Any:
    try:
        return step()
    except Refusal as refusal:
        return {"code": refusal.code, "detail": say(refusal.message)}


def _auditable(results: list[Any]) -> list[Any]:
    """With a refusal in place of each statement that official tables cannot have."""

    def sifted(found: list[Any], check: Callable[[sql.Statement], None]) -> list[Any]:
        return [
            (isinstance(each, sql.Statement) and _attempt(partial(check, each))) or each for each in found
        ]

    results = sifted(results, official.check)
    passed = [each for each in results if isinstance(each, sql.Statement)]
    return sifted(results, partial(official.check_beside, others=passed))


def _answers(
    package: Package, statements: Sequence[sql.Statement], cost: Cost | None
) -> list[dict[str, Any]]:
    if cost is None:
        answers = official.protect(statements, package.tables(statements), Settings()).answers
    else:
        answers = sql.run(package.tables(statements), sql.plan(statements, cost))
    return [
        answer.to_json() | ({"notes": [*map(say, statement.notes)]} if statement.notes else {})
        for statement, answer in zip(statements, answers, strict=True)
    ]
