from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.errors import Invalid
from gateway.translation import say
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.datasets.forms import amount_field
from release.exits.linked.forms import TableFields
from release.exits.publications.api import ReleaseRequest
from release.exits.publications.filter_fields import FilterFields
from release.exits.publications.genres import Genre
from release.exits.series.models import Pace
from release.ledger import prices
from release.privacy.cost import Cost
from release.privacy.method import Method, Option, OptionKind
from release.privacy.registry import METHODS
from release.tables.schema import Schema

# Options that have sound defaults.
_TUNING = (OptionKind.WEIGHTS, OptionKind.CHOICE, OptionKind.INTEGER)


class ReleaseForm(SerializerForm, serializer=ReleaseRequest):
    """Built from the method's own options, so a new method needs no new page."""

    purpose = Input(_("Purpose"), _("What the data will be used for."))
    epsilon = amount_field(
        _("Privacy cost ε"),
        initial="1",
        help_text=_(
            "A larger ε gives more accurate data, protects people less, and uses more of the budget."
        ),
    )
    delta = amount_field(_("Privacy cost δ"), initial="0")

    pace = forms.ChoiceField(
        label=_("Repeat for each new version"),
        help_text=_("A standing publication spends as much again for every edition."),
        choices=[("", _("No, release once")), *Pace.choices],
        required=False,
    )
    recipient = Input(_("Recipient"), _("A username or a partner's client id. Leave it blank for yourself."))

    def __init__(
        self, *args: Any, method: Method | Genre, schema: Schema, names_recipient: bool, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.method, self.schema, self.filter = method, schema, FilterFields(schema.attributes)
        self.columns = {field.name: field.label for field in schema.attributes}
        self.advanced, self.conditions = ["epsilon", "delta", "pace"], list(self.filter.fields)
        unused = ["epsilon", "delta", "pace"] if method.exact else []
        for name in unused + ([] if method.exact and names_recipient else ["recipient"]):
            del self.fields[name]
        for option in method.options:
            fields = self._fields_for(option)
            self.fields.update(fields)
            is_tuning = option.kind in _TUNING and not method.exact
            self.advanced += list(fields) if is_tuning else []
        self.advanced = [name for name in self.advanced if name in self.fields]
        self._rescale()

    def _rescale(self) -> None:
        """Its buttons for more accuracy or less cost change the ε that it shows."""
        if way := self.data.get("scale"):
            with suppress(Invalid):  # The form says what is wrong with it.
                epsilon = prices.rescaled(self.data.get("epsilon"), way)
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["epsilon"] = epsilon

    def add_error(self, field: str | None, error: Any) -> None:
        """A method's refusal names options and methods as programs do. This form knows them by title."""
        if isinstance(error, str):
            titles = {name: method.title for name, method in METHODS.items()}
            for option in self.method.options:
                titles |= {option.name: option.title, **dict(option.choices)}
            for name in titles.keys() - self.columns.values():
                error = error.replace(f"“{name}”", f"“{say(titles[name])}”")
        super().add_error(field, error)

    def _offered(self) -> dict[str, str]:
        """Real rows may also carry those identifiers that can be masked."""
        if isinstance(self.method, Genre) or not self.method.exact:
            return self.columns
        names = self.method.plan(self.schema, Cost(Decimal(0)), {"l": 1}).options["columns"]
        return {name: self.schema.label(name) for name in names}

    def _fields_for(self, option: Option) -> dict[str, forms.Field]:
        label, help = say(option.title), say(option.help)
        if option.kind is OptionKind.COLUMNS:
            boxes = forms.MultipleChoiceField(
                label=label,
                help_text=help,
                choices=list(self._offered().items()),
                initial=list(self._offered()),
                widget=forms.CheckboxSelectMultiple,
            )
            return {option.name: boxes}
        if option.kind is OptionKind.WEIGHTS:
            return {
                f"{option.name}-{place}": forms.FloatField(
                    label=f"{label}: {title}", help_text="" if place else help, required=False
                )
                for place, title in enumerate(self.columns.values())
            }
        if option.kind in (OptionKind.COLUMN, OptionKind.CHOICE):
            listed = {value: say(title) for value, title in option.choices} or self.columns
            choices = [("", "—"), *listed.items()]
            return {
                option.name: forms.ChoiceField(label=label, help_text=help, choices=choices, required=False)
            }
        if option.kind is OptionKind.FILTER:
            return self.filter.fields
        return {option.name: forms.IntegerField(label=label, help_text=help, required=False)}

    def start_from(self, options: dict[str, Any]) -> None:
        """Fills in what an earlier request had."""
        for option in self.method.options:
            value = options.get(option.name)
            if option.kind is OptionKind.FILTER:
                self.initial.update(self.filter.initial(value or {}))
            elif option.kind is OptionKind.WEIGHTS:
                weights = (value or {}).get
                for place, name in enumerate(self.columns):
                    self.initial[f"{option.name}-{place}"] = weights(name)
            else:
                self.initial[option.name] = value

    def _value(self, option: Option) -> Any:
        if option.kind is OptionKind.FILTER:
            return self.filter.where(self.cleaned_data)
        if option.kind is not OptionKind.WEIGHTS:
            return self.cleaned_data[option.name]
        weights = {
            name: self.cleaned_data[f"{option.name}-{place}"] for place, name in enumerate(self.columns)
        }
        return {name: weight for name, weight in weights.items() if weight is not None}

    @property
    def options(self) -> dict[str, Any]:
        return {option.name: self._value(option) for option in self.method.options}


class LinkedForm(ReleaseForm):
    def __init__(self, *args: Any, method: Genre, tables: TableFields, **kwargs: Any) -> None:
        super().__init__(*args, method=method, schema=Schema(()), names_recipient=False, **kwargs)
        self.tables = tables
        self.fields.update(tables.fields)

    def start_from(self, options: dict[str, Any]) -> None:
        self.initial.update(self.tables.initial(options))

    @property
    def options(self) -> dict[str, Any]:
        return self.tables.options(self.cleaned_data)
