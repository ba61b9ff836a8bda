from typing import Any

from django import forms
from django.core.validators import MaxValueValidator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.data.datasets.forms import amount_field
from release.exits.publications.filter_fields import FilterFields
from release.exits.queries import headings
from release.privacy.queries.query import MAX_K
from release.tables.schema import Kind, Schema

STATISTICS = (
    ("count", _("How many rows")),
    ("people", _("How many people or organizations")),
    ("sum", _("The total of a column")),
    ("mean", _("The average of a column")),
    ("median", _("The median of a column")),
    ("quantile", _("Another quantile of a column")),
    ("variance", _("The variance of a column")),
    ("histogram", _("How a column's values are spread")),
    ("top", _("A column's most common categories")),
)
DATE_PARTS = ("year", "quarter", "month")
# What SQL says for itself.
_CHOICES = ("statistic", "column", "group_by", "then_by", "width", "q", "k")
# The statistics that have a use for a field.
_TAKERS = {"q": ("quantile", "median"), "k": ("top",)}


class PriceForm(forms.Form):
    epsilon = amount_field(_("Privacy cost ε"), initial="0.1", required=False)
    within = forms.FloatField(
        label=_("Or the accuracy that you want"),
        help_text=_("Such as 5, for “within 5”. Leave ε as it is, or blank."),
        required=False,
    )
    delta = amount_field(_("Privacy cost δ"), initial="0")

    def clean(self) -> dict[str, Any]:
        sent = self.cleaned_data
        if sent.get("within") is not None and sent.get("epsilon") and "epsilon" in self.changed_data:
            self.add_error("within", gettext("Give either ε or the accuracy that you want."))
        return sent

    @property
    def price(self) -> dict[str, Any]:
        sent = self.cleaned_data
        price = {"epsilon": sent["epsilon"]} if sent["within"] is None else {"within": sent["within"]}
        return price | {"delta": sent["delta"]}


class QueryForm(PriceForm):
    field_order = ["statistic", "column", "group_by", "then_by", "sql", "width", "q", "k", "max_rows"]
    advanced = ("width", "q", "k", "max_rows", "delta")

    statistic = forms.ChoiceField(label=_("What to find"), choices=STATISTICS, initial="count")
    column = forms.ChoiceField(
        label=_("Of which column"), help_text=_("Not needed for a count."), required=False
    )
    group_by = forms.ChoiceField(label=_("For each"), required=False)
    then_by = forms.ChoiceField(label=_("And for each"), required=False)
    sql = forms.CharField(
        label=_("Or SQL, in place of the choices above"),
        help_text=_("Name columns by their titles. The filter goes in its WHERE."),
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "SELECT COUNT(*) FROM data"}),
    )
    width = forms.DecimalField(
        label=_("Width of each bin"),
        help_text=_(
            "For the columns of numbers that the answer is divided by. Leave it blank to have it chosen."
        ),
        max_digits=30,
        required=False,
    )
    q = forms.FloatField(label=_("Which quantile"), help_text=_("Between 0 and 1."), required=False)
    k = forms.IntegerField(label=_("How many categories"), min_value=1, max_value=MAX_K, required=False)
    max_rows = forms.IntegerField(
        label=_("Most rows for one of them"),
        help_text=_("Fewer than the schema's means less noise."),
        min_value=1,
        required=False,
    )

    def __init__(self, *args: Any, schema: Schema, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._numbers = {
            field.name for field in schema.attributes if field.kind in (Kind.INTEGER, Kind.NUMBER)
        }
        # By the value of its choice: a date column's part.
        self._parts: dict[str, dict[str, str]] = {}
        columns, groupings = [("", "—")], [("", "—")]
        for field in schema.attributes:
            title = field.label
            columns.append((field.name, title))
            groupings.append((field.name, title))
            for part in DATE_PARTS if field.kind is Kind.DATE else ():
                self._parts[f"{part}({field.name})"] = {"column": field.name, "part": part}
                groupings.append((f"{part}({field.name})", f"{title} · {headings.PARTS[part]}"))
        for name, choices in (("column", columns), ("group_by", groupings), ("then_by", groupings)):
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        self.fields["max_rows"].validators.append(MaxValueValidator(schema.max_rows))
        self.filter = FilterFields(schema.attributes)
        self.fields.update(self.filter.fields)
        self.conditions = list(self.filter.fields)

    def clean(self) -> dict[str, Any]:
        """Nothing that was chosen is passed over."""
        sent = super().clean()
        if sent.get("sql"):
            self._check_sql_is_alone(sent)
        else:
            self._check_choices_are_used(sent)
        return sent

    def _check_sql_is_alone(self, sent: dict[str, Any]) -> None:
        # A grant's region is filled in unasked, and the grant holds the SQL to it anyway.
        chosen = [
            str(self[name].label)
            for name in (*_CHOICES, *self.conditions)
            if name in self.changed_data and sent.get(name) not in (None, "", [])
        ]
        if chosen:
            advice = gettext("Use either SQL or the choices. Clear the SQL, or put these back: %(names)s.")
            self.add_error("sql", advice % {"names": gettext(", ").join(chosen)})

    def _check_choices_are_used(self, sent: dict[str, Any]) -> None:
        for name, statistics in _TAKERS.items():
            if sent.get(name) is not None and sent.get("statistic") not in statistics:
                self.add_error(name, gettext("What you chose to find has no use for this. Clear it."))
        if sent.get("width") is not None:
            binned = sent.get("column") if sent.get("statistic") in ("histogram", "top") else None
            if not self._numbers & {binned, sent.get("group_by"), sent.get("then_by")}:
                self.add_error("width", gettext("The answer is not divided by a column of numbers."))

    def _grouping(self, choice: str) -> dict[str, Any]:
        width = self.cleaned_data["width"] if choice in self._numbers else None
        return self._parts.get(choice) or {"column": choice, "width": width}

    @property
    def asked(self) -> dict[str, Any]:
        """As `quotes.read_plan` takes it."""
        sent = self.cleaned_data
        spec = {
            name: sent[name]
            for name in ("statistic", "column", "q", "k", "max_rows")
            if sent[name] not in ("", None)
        }
        spec |= {
            "group_by": [self._grouping(choice) for choice in (sent["group_by"], sent["then_by"]) if choice],
            "where": self.filter.where(sent),
        }
        if sent["statistic"] in ("histogram", "top"):
            spec |= self._grouping(sent["column"])
        written = {"sql": sent["sql"], "max_rows": sent["max_rows"]}
        return self.price | (written if sent["sql"] else {"specs": [spec]})
