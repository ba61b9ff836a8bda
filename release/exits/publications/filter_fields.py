"""A filter as form fields: a choice for each category, and two ends for each number or date."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext

from gateway.web.forms import DateInput
from release.access.grants.models import Grant
from release.tables.schema import Field, Kind


class FilterFields:
    def __init__(self, columns: Iterable[Field]) -> None:
        self.fields: dict[str, forms.Field] = {}
        # By field name: its column, and which end of a range it is.
        self._meanings: dict[str, tuple[str, str]] = {}
        for place, column in enumerate(columns):
            title = column.label
            if column.kind is Kind.CATEGORY:
                widget = forms.SelectMultiple({"size": min(len(column.categories), 4)})
                choices = [(category, category) for category in column.categories]
                field = forms.MultipleChoiceField(label=title, choices=choices, widget=widget, required=False)
                self._add(f"is-{place}", field, column.name)
            elif column.kind is not Kind.TEXT:
                for end, label in (
                    ("gte", gettext("%(column)s, at least")),
                    ("lte", gettext("%(column)s, at most")),
                ):
                    self._add(
                        f"{end}-{place}", self._end(column, label % {"column": title}), column.name, end
                    )

    def _add(self, name: str, field: forms.Field, column: str, end: str = "") -> None:
        self.fields[name], self._meanings[name] = field, (column, end)

    @staticmethod
    def _end(column: Field, label: str) -> forms.Field:
        if column.kind is Kind.DATE:
            return forms.DateField(label=label, widget=DateInput, required=False)
        return forms.DecimalField(label=label, max_digits=30, required=False)

    def start_within(self, grant: Grant | None) -> None:
        """Fills in the region that the grant keeps to."""
        for name, (column, _) in self._meanings.items():
            if grant and column == grant.region_column:
                self.fields[name].initial = grant.regions

    def initial(self, where: dict[str, Any]) -> dict[str, Any]:
        """The fields' values for a filter as a plan spells it."""
        values = {}
        for name, (column, end) in self._meanings.items():
            condition = where.get(column)
            if isinstance(condition, dict):
                values[name] = condition.get(end)
            elif not (end and isinstance(condition, list)):
                values[name] = condition
        return values

    def _given(self, cleaned: dict[str, Any]) -> list[tuple[str, str, Any]]:
        return [
            (*self._meanings[name], cleaned[name]) for name in self.fields if cleaned[name] not in (None, [])
        ]

    def where(self, cleaned: dict[str, Any]) -> dict[str, Any]:
        """As a method's option."""
        conditions: dict[str, Any] = {}
        for column, end, value in self._given(cleaned):
            conditions[column] = conditions.get(column, {}) | {end: str(value)} if end else value
        return conditions

    def filters(self, cleaned: dict[str, Any]) -> dict[str, list[str]]:
        """As a download takes them."""
        return {
            f"{column}__{end or 'eq'}": [str(value)] if end else value
            for column, end, value in self._given(cleaned)
        }


class FilterForm(forms.Form):
    def __init__(self, data: Any, columns: Iterable[Field]) -> None:
        super().__init__(data)
        self.filter = FilterFields(columns)
        self.fields.update(self.filter.fields)
