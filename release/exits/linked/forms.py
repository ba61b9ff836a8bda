from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.data.datasets.models import Dataset
from release.tables.schema import Schema


class TableFields:
    """A box for each table below the first, and one for each column of each."""

    def __init__(self, offered: Sequence[tuple[Dataset, Schema]]) -> None:
        self._first, *below = (dataset for dataset, _schema in offered)
        self.fields: dict[str, forms.Field] = {}
        if below:
            self.fields["tables"] = _boxes(
                gettext("Tables to release with “%(name)s”") % {"name": self._first.title},
                {each.slug: each.title for each in below},
                _("Each table more leaves less of the budget for the others."),
            )
        for dataset, schema in offered:
            if columns := {field.name: field.label for field in schema.attributes}:
                label = gettext("Columns of “%(name)s”") % {"name": dataset.title}
                self.fields[f"columns-{dataset.slug}"] = _boxes(label, columns)

    def initial(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"tables": options["tables"]} | {
            f"columns-{slug}": names for slug, names in options["columns"].items()
        }

    def options(self, cleaned: dict[str, Any]) -> dict[str, Any]:
        tables = [self._first.slug, *cleaned.get("tables", ())]
        return {"tables": tables, "columns": {slug: cleaned.get(f"columns-{slug}", []) for slug in tables}}


def _boxes(label: str, choices: dict[str, str], help_text: Any = "") -> forms.Field:
    return forms.MultipleChoiceField(
        label=label,
        help_text=help_text,
        choices=list(choices.items()),
        initial=list(choices),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
