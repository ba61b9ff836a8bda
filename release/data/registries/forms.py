from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.forms import DateInput
from release.data.registries.differences import Choice
from release.data.registries.models import Change, SubjectType
from release.data.registries.reports import FIELD_TITLES
from release.data.uploads import SheetForm


class TypeForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=100)
    english_title = forms.CharField(label=_("Title in English"), max_length=100, required=False)
    slug = forms.SlugField(
        label=_("Short name"), max_length=80, help_text=_("Letters, digits and dashes. Programs use it.")
    )
    subject_type = forms.ChoiceField(label=_("Held by"), choices=SubjectType)
    term_years = forms.IntegerField(
        label=_("Term in years"),
        help_text=_("For rows that give no end date. Leave blank if they run until revoked."),
        min_value=1,
        max_value=100,
        required=False,
    )
    number_mask = forms.CharField(
        label=_("Form of the certificate number"),
        help_text=_("Write # for each digit, as in GR############."),
        max_length=60,
        required=False,
    )


class ImportForm(SheetForm):
    advanced = ("default_start", *SheetForm.advanced)

    mode = forms.ChoiceField(
        label=_("Records that the file does not list"),
        choices=[
            (Change.Mode.MERGE, _("Merge: keep them as they are")),
            (Change.Mode.REPLACE, _("Replace: revoke them from today")),
        ],
        initial=Change.Mode.MERGE,
        widget=forms.RadioSelect,
    )
    default_start = forms.DateField(
        label=_("Start date for rows that give none"), widget=DateInput, required=False
    )


class SubjectForm(forms.Form):
    subject = forms.CharField(
        label=FIELD_TITLES["subject"], max_length=100, widget=forms.TextInput({"autocomplete": "off"})
    )


class RecordForm(SubjectForm):
    name = forms.CharField(label=FIELD_TITLES["name"], required=False)
    number = forms.CharField(label=FIELD_TITLES["number"], required=False)
    scope = forms.CharField(label=FIELD_TITLES["scope"], required=False)
    valid_from = forms.DateField(label=FIELD_TITLES["valid_from"], widget=DateInput)
    valid_until = forms.DateField(
        label=FIELD_TITLES["valid_until"],
        help_text=_("If a term of years gave it, it moves with the first day, unless you change it."),
        widget=DateInput,
        required=False,
    )
    revoked_on = forms.DateField(
        label=FIELD_TITLES["revoked_on"],
        help_text=_("The first day on which it no longer holds. It may be in the past."),
        widget=DateInput,
        required=False,
    )
    separate = forms.BooleanField(
        label=_("This is another credential, even if it overlaps one of the subject's records"),
        required=False,
    )


class ChoicesForm(forms.Form):
    """For the overlapping rows on one page of a report."""

    others = forms.ChoiceField(
        label=_("For every row that has no choice of its own"),
        choices=[("", _("Decide later")), *Choice.choices],
        required=False,
    )

    def __init__(self, *args: Any, rows: Iterable[int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.rows = list(rows)
        for row in self.rows:
            widget = forms.Select({"aria-label": f"{_('Row')} {row}"})
            choices = [("", _("Choose…")), *Choice.choices]
            self.fields[f"row_{row}"] = forms.ChoiceField(choices=choices, required=False, widget=widget)

    def chosen(self) -> dict[int, str]:
        return {row: choice for row in self.rows if (choice := self.cleaned_data[f"row_{row}"])}


class LossesForm(forms.Form):
    reason = forms.CharField(label=_("How you know that the registry is complete"), max_length=500)
