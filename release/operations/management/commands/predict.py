from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gateway import commands
from gateway.errors import Invalid
from gateway.messages import Message
from release.operations.management import files
from release.privacy.learning import model as models
from release.tables import limits
from release.tables.conform import ImportReport, conform, expected_names
from release.tables.reading import Sheet, read_sheet
from release.tables.schema import Schema
from release.tables.writing import to_csv


class Command(commands.Command):
    help = "Apply a released model to a file, and write the predictions as CSV. Needs no database or keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", type=Path, help="the model's JSON file")
        parser.add_argument("file", type=Path, help="a CSV, XLSX or XLS file with the model's columns")
        parser.add_argument("--out", type=Path, required=True, help="where to write the CSV")
        parser.add_argument("--sheet", metavar="NAME", help="default: the first visible sheet with cells")
        parser.add_argument(
            "--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        model = models.load(files.read(options["model"], models.MAX_BYTES))
        out = Path(options["out"])
        files.check_destination(out, sources=(options["model"], options["file"]))
        sheet = read_sheet(
            files.read(options["file"], limits.MAX_UPLOAD_BYTES),
            sheet=options["sheet"],
            header_row=options["header_row"],
            expected=expected_names(model.inputs),
        )
        try:
            conformed = conform(sheet, model.inputs)
        except Invalid as error:
            message = Message("The model cannot be applied to this file. %(cause)s", cause=error.message)
            raise Invalid(error.code, message, field="file", details=error.details) from None
        predictions = model.predict(conformed.table).insert_column(0, sheet.row_numbers.alias("row"))
        files.write(out, to_csv(predictions))
        self.tell(Message("Rows predicted: %(count)s.", count=f"{predictions.height:,}"))
        for remark in _remarks(sheet, conformed.report, model.inputs):
            self.tell(remark)


def _remarks(sheet: Sheet, report: ImportReport, schema: Schema) -> Iterator[Message]:
    if sheet.skipped:
        yield Message(
            "Rows skipped as not data: %(count)s. The column “row” says which row each prediction is for.",
            count=f"{len(sheet.skipped):,}",
        )
    for column in report.columns:
        if changed := column.outside + column.clamped + column.undeclared + column.unreadable:
            yield Message(
                "Values in “%(name)s” that are unreadable or outside what the model knows: %(count)s, first "
                "in row %(row)s. They count as the nearest bound, as “other” or as missing.",
                name=schema.label(column.name),
                count=f"{changed:,}",
                row=column.first_rows[0],
            )
