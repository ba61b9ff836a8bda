from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.exits.exact.api import HeldFile, Proposal
from release.exits.exact.columns import offered
from release.exits.exact.models import Ground
from release.exits.exact.permissions import Access
from release.exits.exact.serving import true_schema
from release.exits.publications.filter_fields import FilterForm
from release.exits.queries.forms import QueryForm
from release.tables.schema import Kind, Schema


class DeclarationForm(SerializerForm, serializer=Proposal):
    ground = forms.ChoiceField(
        label=_("Why it can be served as it is"), choices=Ground, widget=forms.RadioSelect
    )
    evidence = Input(
        _("Evidence"),
        _("Where and when it was published, or why it is about nobody. Every reader sees this."),
        rows=3,
    )
    columns = forms.MultipleChoiceField(
        label=_("Columns"),
        help_text=_("Tick only those of which that is true. ID and phone numbers are never offered."),
        widget=forms.CheckboxSelectMultiple,
    )
    stands = Input(_("Serve later files with the same columns without asking again"))

    def __init__(self, *args: Any, schema: Schema, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(field.name, field.label) for field in offered(schema, phones=True)]
        self.fields["columns"].choices = choices  # type: ignore[attr-defined]
        if schema.is_list:
            self.initial.update(ground=Ground.PUBLIC, columns=[*dict(choices)], stands=True)
            self.fields["ground"].choices = [(Ground.PUBLIC, Ground.PUBLIC.label)]  # type: ignore[attr-defined]
        else:
            del self.fields["stands"]


class HeldFileForm(SerializerForm, serializer=HeldFile):
    columns = forms.MultipleChoiceField(
        label=_("Columns to add"),
        help_text=_("Tick only those that were published too."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    reason = Input(_("Where it was published"), rows=2, required=True)

    def __init__(self, *args: Any, offered: list[str], is_asked: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["columns"].choices = [(name, name) for name in offered]  # type: ignore[attr-defined]
        self.fields["columns"].required = not is_asked
        if not offered:
            del self.fields["columns"]


def _readable(access: Access) -> Schema:
    schema = true_schema(access.declaration)
    return replace(schema, fields=tuple(map(schema.field, access.columns)))


class RowsForm(FilterForm):
    """Names and codes can be looked for too."""

    def __init__(self, data: Any, access: Access) -> None:
        fields = _readable(access).fields
        super().__init__(data, fields)
        self.texts = {f"text-{place}": field for place, field in enumerate(fields) if field.kind is Kind.TEXT}
        for name, field in self.texts.items():
            self.fields[name] = forms.CharField(label=field.label, max_length=200, required=False)
        self.order_fields(self.texts)

    @property
    def filters(self) -> dict[str, list[str]]:
        sent = self.cleaned_data
        texts = {f"{field.name}__eq": [sent[name]] for name, field in self.texts.items() if sent[name]}
        return texts | self.filter.filters(sent)


class ExactQueryForm(QueryForm):
    """With no price to choose."""

    UNASKED = ("epsilon", "within", "delta", "max_rows")

    def __init__(self, *args: Any, access: Access, **kwargs: Any) -> None:
        super().__init__(*args, schema=_readable(access), **kwargs)
        self.filter.start_within(access.grants[0] if access.regions else None)
        for name in self.UNASKED:
            del self.fields[name]

    def clean(self) -> dict[str, Any]:
        return super().clean() | dict.fromkeys(self.UNASKED)
