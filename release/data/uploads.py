"""A spreadsheet as it arrives by portal or API, with the hints for reading it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from gateway.errors import Invalid
from gateway.messages import Message
from gateway.web.serializer_forms import Input, SerializerForm
from release.tables.limits import MAX_ROWS, check_upload
from release.tables.reading import Sheet, read_sheet


@dataclass(frozen=True)
class Upload:
    content: bytes
    sheet: str = ""
    header_row: int | None = None

    def read(self, expected: Collection[str] = ()) -> Sheet:
        return read_sheet(self.content, sheet=self.sheet, header_row=self.header_row, expected=expected)


def bad_file(code: str, message: Message) -> Invalid:
    return Invalid(code, message, field="file")


def check_has_rows(sheet: Sheet) -> None:
    if sheet.frame.is_empty():
        raise bad_file("empty_file", Message("The file has a header but no rows of data."))


def take_upload(sent: dict[str, Any]) -> Upload:
    """Removes the upload's fields from what a form or a serializer has checked."""
    file = sent.pop("file")
    check_upload(file.size)
    # Uploads are held in memory, and this shares the bytes where `read` would copy them.
    return Upload(file.file.getvalue(), sent.pop("sheet", ""), sent.pop("header_row", None))


class SheetUpload(serializers.Serializer):
    file = serializers.FileField(help_text="CSV, XLSX or XLS.")
    sheet = serializers.CharField(max_length=100, allow_blank=True, required=False)
    header_row = serializers.IntegerField(min_value=0, max_value=MAX_ROWS, required=False)


class SheetForm(SerializerForm, serializer=SheetUpload):
    advanced: tuple[str, ...] = ("sheet", "header_row")

    file = Input(
        _("Data file"),
        _("CSV, XLSX or XLS, up to 1 GiB. It is encrypted as it is stored."),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
    )
    sheet = Input(_("Sheet name"))
    header_row = Input(_("Header row"), _("Leave blank to have it found. Enter 0 if the file has no header."))
