"""The schema editor's forms, for a dataset that has a schema. They are never shown its rows."""

from copy import deepcopy
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.data.drafts.code_lists import CodeList
from release.data.drafts.columns import Column, Use
from release.data.drafts.forms import DomainForm
from release.data.revisions.api import NewRevision
from release.tables.conform import other_category
from release.tables.fields import describe_field
from release.tables.limits import MAX_NAME_LENGTH, MAX_ROWS_PER_UNIT
from release.tables.schema import Field, Role, Schema

Targets = list[tuple[str, str]]
CodeLists = dict[str, CodeList]
_AHEAD = {0: _("Up to the present year"), 1: _("Up to next year")}


def column_of(field: Field) -> Column:
    if field.role is Role.IDENTIFIER:
        return Column(field.name, Use.CODE, field.title)
    bounds = {"minimum": field.minimum, "maximum": field.maximum}
    domain = {} if field.categories else bounds
    return Column(
        field.name, field.kind, field.title, domain=domain, decimals=field.decimals, not_below=field.not_below
    )


class RevisedColumnForm(DomainForm):
    """`known` is the column as the schema has it, unless it is new."""

    def __init__(
        self,
        data: Any,
        column: Column,
        place: int,
        targets: Targets,
        lists: CodeLists,
        others: list[Column],
        known: Field | None = None,
        may_drop: bool = False,
    ) -> None:
        super().__init__(data, column, place, lists, others)
        self.known = known
        if column.is_identifier or (known and known.spellings):
            self.fields = {"from_rows": self.fields["from_rows"]}
        elif known and known.categories:
            self.fields["enum"].label = _("More categories, one a line")
        elif known and known.may_follow_calendar:
            own = {} if known.years_ahead is None else {known.years_ahead: f"+{known.years_ahead}"}
            self.fields["years_ahead"] = forms.TypedChoiceField(
                label=_("Highest follows the calendar"),
                choices=[("", _("No")), *(own | _AHEAD).items()],
                coerce=int,
                empty_value=None,
                initial=known.years_ahead,
                required=False,
            )
        if targets:
            self.fields["link"] = forms.ChoiceField(
                label=_("Refers to"), choices=[("", "—"), *targets], required=False
            )
        if may_drop:
            self.fields["drop"] = forms.BooleanField(label=_("Drop this column for good"), required=False)

    @property
    def offered(self) -> list[Any]:
        return [field for field in self if field.name != "from_rows"]

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if self.known is None and self.column.is_attribute and not self.entered.domain:
            raise forms.ValidationError(_("Say what values it can take."))
        return cleaned

    def entry(self) -> dict[str, Any]:
        if self.known is None:
            return self.entered.entry()
        entry, domain = describe_field(self.known), dict(self.entered.domain)
        if "enum" in domain:
            listed, other = (
                dict.fromkeys([*self.known.categories, *domain["enum"]]),
                self.known.categories[-1],
            )
            if other == other_category(self.known):  # It stays last.
                listed[other] = listed.pop(other)
            domain["enum"] = list(listed)
        entry["constraints"] = entry.get("constraints", {}) | domain
        return entry | self.entered.shape | {"yearsAhead": self.cleaned_data.get("years_ahead")}


class NewColumnForm(forms.Form):
    name = forms.CharField(label=_("Its heading in files"), max_length=MAX_NAME_LENGTH, required=False)
    use = forms.ChoiceField(
        label=_("What it is"), choices=[each for each in Use.choices if each[0] != Use.SKIP]
    )


class RevisionForm(SerializerForm, serializer=NewRevision):
    max_rows = forms.IntegerField(
        label=_("Most rows for one of them"), min_value=1, max_value=MAX_ROWS_PER_UNIT
    )
    key = forms.MultipleChoiceField(
        label=_("Primary key"),
        help_text=_("The columns that tell one row from another. With one, a file can update rows."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    reason = Input(_("Reason"), _("For the approver. Say where the new values are published."), rows=2)

    def __init__(self, data: Any, schema: Schema) -> None:
        super().__init__(data, initial={"max_rows": schema.max_rows})
        self.fields["key"].choices = [(field.name, field.label) for field in schema.in_file]  # type: ignore[attr-defined]
        if schema.unit is None:
            del self.fields["max_rows"]
        if schema.primary_key:
            del self.fields["key"]

    def descriptor(self, before: dict[str, Any], rows: list[RevisedColumnForm]) -> dict[str, Any]:
        after, sent = deepcopy(before), self.cleaned_data
        entries = {entry["name"]: entry for entry in after["fields"]}
        entries |= {row.column.name: row.entry() for row in rows if row.known}
        dropped = {row.column.name for row in rows if row.cleaned_data.get("drop")}
        kept = (entry for name, entry in entries.items() if name not in dropped)
        after["fields"] = [*kept, *(row.entry() for row in rows if not row.known)]
        if dropped and (rules := after.get("privacy", {}).get("impossible")):
            after["privacy"]["impossible"] = [rule for rule in rules if dropped.isdisjoint(rule)]
        linked = ((row.column.name, row.cleaned_data.get("link")) for row in rows)
        new_links = [Column(name, "", link=link).foreign_key() for name, link in linked if link]
        after["foreignKeys"] = [*after.get("foreignKeys", []), *new_links]
        if "max_rows" in sent:
            after["privacy"]["maxRows"] = sent["max_rows"]
        return after | ({"primaryKey": sent["key"]} if sent.get("key") else {})
