from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from gateway.web.forms import DateInput
from release.access.listings.models import (
    WORDING,
    Assessment,
    Frequency,
    Grade,
    Listing,
    Openness,
    ResourceKind,
    SharingClass,
)
from release.exits.catalogue import sheet
from release.exits.catalogue.search import MAX_QUERY_LENGTH
from release.exits.catalogue.wording import lacking, title_of

ANY = ("", _("Everything"))


def _filter(label: Any, choices: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[ANY, *choices], required=False)


class SearchForm(forms.Form):
    q = forms.CharField(label=_("Search"), max_length=MAX_QUERY_LENGTH, required=False)
    kind = _filter(_("Kind of resource"), ResourceKind.choices)
    sharing_class = _filter(title_of("sharing_class"), SharingClass.choices)
    openness = _filter(title_of("openness"), Openness.choices)
    update_frequency = _filter(title_of("update_frequency"), Frequency.choices)
    grade = _filter(title_of("grade"), Grade.choices)
    listed = forms.NullBooleanField(
        label=_("Listing"),
        required=False,
        widget=forms.Select(choices=[ANY, ("true", _("In the catalogue")), ("false", _("Not listed yet"))]),
    )

    @property
    def is_filtered(self) -> bool:
        return bool(set(self.changed_data) - {"q"})


class AssessmentForm(forms.Form):
    kind = forms.ChoiceField(label=_("Kind of assessment"), choices=Assessment.Kind.choices)
    assessor = forms.CharField(label=_("Assessed by"), help_text=_("A person, or an office."), max_length=200)
    assessed_on = forms.DateField(label=_("Assessed on"), widget=DateInput(), initial=timezone.localdate)
    conclusion = forms.ChoiceField(
        label=_("Conclusion"), choices=Assessment.Conclusion.choices, widget=forms.RadioSelect
    )
    findings = forms.CharField(
        label=_("Findings"),
        help_text=_("The risks found, the measures taken, and the number of the report."),
        max_length=4000,
        required=False,
        widget=forms.Textarea({"rows": 4}),
    )


class ListingForm(forms.Form):
    HELP: dict[str, Any] = {
        "code": _("As the exchange platform numbers it."),
        "classification": _("Its place in the platform's classification."),
        "provider_code": _("Usually the provider's unified social credit code."),
        "sharing_class": _("Unconditional means any government department, not the public."),
        "scope": _("Needed if it is shared on conditions."),
        "purpose": _("Needed if it is shared on conditions."),
        "legal_basis": _("Needed if it is not shared: the law or regulation, and its article."),
        "openness": _("For the catalogue only. The gateway itself serves nobody without a grant."),
        "further_conditions": _("The privacy budget and the limits on use are stated automatically."),
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        widgets: Any = {name: forms.Textarea({"rows": 3}) for name in ("abstract", "further_conditions")}
        self.fields |= forms.fields_for_model(Listing, WORDING, widgets=widgets, help_texts=self.HELP)

    def clean(self) -> None:
        if "sharing_class" in self.cleaned_data:
            for name in set(lacking(self.cleaned_data)) - set(self.errors):
                self.add_error(name, _("This sharing class needs it."))


class ColumnForm(forms.Form):
    position = forms.DecimalField(label=_("Position"), required=False)
    heading = forms.CharField(label=_("Heading"), max_length=sheet.MAX_HEADING_LENGTH)
    source = forms.ChoiceField(label=_("What it holds"), choices=[("", "—"), *sheet.SOURCES.items()])
    text = forms.CharField(label=_("Fixed text"), max_length=sheet.MAX_CONSTANT_LENGTH, required=False)


class BaseColumnForms(forms.BaseFormSet):
    def wanted(self) -> list[sheet.Column]:
        """In the order of their positions. A column that has none goes last."""
        rows = [form.cleaned_data for form in self if form.cleaned_data and form not in self.deleted_forms]
        rows.sort(key=lambda row: (row["position"] is None, row["position"] or 0))
        return [sheet.Column(row["heading"], row["source"], row["text"]) for row in rows]


ColumnForms = forms.formset_factory(
    ColumnForm,
    BaseColumnForms,
    extra=3,
    can_delete=True,
    can_delete_extra=False,
    max_num=sheet.MAX_COLUMNS,
    absolute_max=sheet.MAX_COLUMNS,
    validate_max=True,
)
