import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gateway import commands
from gateway.translation import say
from release.operations.management import files
from release.tables import limits
from release.tables.conform import conform, expected_names
from release.tables.descriptor import load_schema
from release.tables.reading import read_sheet


class Command(commands.Command):
    help = "Print how a file is read, as JSON. Needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV, XLSX or XLS file")
        parser.add_argument("--sheet", metavar="NAME", help="default: the first visible sheet with cells")
        parser.add_argument(
            "--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none"
        )
        parser.add_argument("--schema", type=Path, help="type the cells by this schema and report changes")

    def handle(self, *args: Any, **options: Any) -> None:
        schema = (
            load_schema(files.read(options["schema"], limits.MAX_SCHEMA_BYTES)) if options["schema"] else None
        )
        sheet = read_sheet(
            files.read(options["file"], limits.MAX_UPLOAD_BYTES),
            sheet=options["sheet"],
            header_row=options["header_row"],
            expected=expected_names(schema) if schema else (),
        )
        conformed = conform(sheet, schema) if schema else None
        table = conformed.table if conformed else sheet.frame
        result: dict[str, Any] = {
            "sheet": sheet.name,
            "sheets": sheet.sheets,
            "header_row": sheet.header_row,
            "columns": table.columns,
            "skipped": [{"row": skipped.row, "reason": say(skipped.reason)} for skipped in sheet.skipped],
        }
        if conformed:
            result["report"] = asdict(conformed.report)

        # One row a line: easy to scan, and a large table is never held as Python objects.
        encode = json.JSONEncoder(ensure_ascii=self.needs_ascii, default=str).encode
        self.stdout.write("{")
        for key, value in result.items():
            self.stdout.write(f" {encode(key)}: {encode(value)},")
        self.stdout.write(' "rows": [')
        for number, row in enumerate(table.iter_rows(), 1):
            self.stdout.write(f"  {encode(row)}{',' if number < table.height else ''}")
        self.stdout.write(" ]\n}")
