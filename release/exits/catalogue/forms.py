from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.access.listings.models import (
    WORDING,
    Listing,
)
from release.exits.catalogue import sheet
from release.exits.catalogue.serializers import AssessmentShape, CatalogueQuery, SheetColumn
from release.exits.catalogue.wording import lacking, title_of

ANY = ("", _("Everything"))


class SearchForm(SerializerForm, serializer=CatalogueQuery):
    q = Input(_("Search"))
    kind = Input(_("Kind of resource"), blank=_("Everything"))
    sharing_class = Input(title_of("sharing_class"), blank=_("Everything"))
    openness = Input(title_of("openness"), blank=_("Everything"))
    update_frequency = Input(title_of("update_frequency"), blank=_("Everything"))
    grade = Input(title_of("grade"), blank=_("Everything"))
    listed = forms.NullBooleanField(
        label=_("Listing"),
        required=False,
        widget=forms.Select(choices=[ANY, ("true", _("In the catalogue")), ("false", _("Not listed yet"))]),
    )

    @property
    def is_filtered(self) -> bool:
        return bool(set(self.changed_data) - {"q"})


class AssessmentForm(SerializerForm, serializer=AssessmentShape):
    kind = Input(_("Kind of assessment"))
    assessor = Input(_("Assessed by"), _("A person, or an office."))
    assessed_on = Input(_("Assessed on"), initial=timezone.localdate)
    conclusion = Input(_("Conclusion"), widget=forms.RadioSelect)
    findings = Input(
        _("Findings"), _("The risks found, the measures taken, and the number of the report."), rows=4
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


class ColumnForm(SerializerForm, serializer=SheetColumn):
    position = forms.DecimalField(label=_("Position"), required=False)
    heading = Input(_("Heading"))
    source = Input(_("What it holds"), choices=[("", "—"), *sheet.SOURCES.items()])
    text = Input(_("Fixed text"))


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
