from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.data.registries.api import Choices, LossesAccepted, NewImport, NewRecord, Registry, Sought
from release.data.registries.differences import Choice
from release.data.registries.models import Change
from release.data.registries.reports import FIELD_TITLES
from release.data.uploads import SheetForm


class TypeForm(SerializerForm, serializer=Registry):
    title = Input(_("Title"))
    english_title = Input(_("Title in English"))
    slug = Input(_("Short name"), _("Letters, digits and dashes. Programs use it."))
    subject_type = Input(_("Held by"))
    term_years = Input(
        _("Term in years"), _("For rows that give no end date. Leave blank if they run until revoked.")
    )
    number_mask = Input(
        _("Form of the certificate number"), _("Write # for each digit, as in GR############.")
    )


class ImportForm(SheetForm, serializer=NewImport):
    advanced = ("default_start", *SheetForm.advanced)

    mode = Input(
        _("Records that the file does not list"),
        choices=[
            (Change.Mode.MERGE, _("Merge: keep them as they are")),
            (Change.Mode.REPLACE, _("Replace: revoke them from today")),
        ],
        widget=forms.RadioSelect,
    )
    default_start = Input(_("Start date for rows that give none"))


class SubjectForm(SerializerForm, serializer=Sought):
    subject = Input(FIELD_TITLES["subject"], widget=forms.TextInput({"autocomplete": "off"}))


class RecordForm(SubjectForm, serializer=NewRecord):
    name = Input(FIELD_TITLES["name"])
    number = Input(FIELD_TITLES["number"])
    scope = Input(FIELD_TITLES["scope"])
    valid_from = Input(FIELD_TITLES["valid_from"])
    valid_until = Input(
        FIELD_TITLES["valid_until"],
        _("If a term of years gave it, it moves with the first day, unless you change it."),
    )
    revoked_on = Input(
        FIELD_TITLES["revoked_on"], _("The first day on which it no longer holds. It may be in the past.")
    )
    separate = Input(_("This is another credential, even if it overlaps one of the subject's records"))


class ChoicesForm(SerializerForm, serializer=Choices):
    """For the overlapping rows on one page of a report."""

    others = Input(_("For every row that has no choice of its own"), blank=_("Decide later"))

    def __init__(self, *args: Any, rows: Iterable[int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.rows = list(rows)
        for row in self.rows:
            widget = forms.Select({"aria-label": f"{_('Row')} {row}"})
            choices = [("", _("Choose…")), *Choice.choices]
            self.fields[f"row_{row}"] = forms.ChoiceField(choices=choices, required=False, widget=widget)

    def chosen(self) -> dict[int, str]:
        return {row: choice for row in self.rows if (choice := self.cleaned_data[f"row_{row}"])}


class LossesForm(SerializerForm, serializer=LossesAccepted):
    reason = Input(_("How you know that the registry is complete"))
