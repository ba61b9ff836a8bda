from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.partners.choices import partner_choices
from release.data.archives.feeding import MAX_SOURCE_NAME
from release.data.archives.indexes import MAX_WEIGHT
from release.data.archives.reading import Purpose
from release.data.archives.sections import ARCHIVES, SECTIONS, Archive
from release.data.archives.tables import TABLES
from release.data.datasets.forms import SizeForm, amount_field
from release.data.uploads import SheetForm


class OpeningForm(forms.Form):
    archive = forms.ChoiceField(
        label=_("Archive"), choices=lambda: [(name, str(each.title)) for name, each in ARCHIVES.items()]
    )
    subject = forms.CharField(
        label=_("ID number or credit code"), max_length=100, widget=forms.TextInput({"autocomplete": "off"})
    )
    purpose = forms.ChoiceField(label=_("Purpose"), choices=Purpose, widget=forms.RadioSelect)


class FileForm(SheetForm):
    field_order = ["source", "file"]

    source = forms.CharField(
        label=_("Name of the list"),
        help_text=_("Use the same name each time. A row then replaces the list's record with the same id."),
        max_length=MAX_SOURCE_NAME,
        widget=forms.TextInput({"list": "lists"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].help_text = _("CSV, XLSX or XLS, up to 100,000 rows and 50 MiB.")


class ProposalForm(forms.Form):
    client_id = forms.ChoiceField(label=_("Partner system"), choices=lambda: [("", "—"), *partner_choices()])
    sections = forms.MultipleChoiceField(
        label=_("Sections"),
        choices=lambda: [(name, str(section.full_title)) for name, section in SECTIONS.items()],
        widget=forms.CheckboxSelectMultiple,
    )


class EndingForm(forms.Form):
    remove_records = forms.BooleanField(
        label=_("Remove every record that this system has fed"), required=False
    )


class WeightsForm(forms.Form):
    def __init__(self, *args: Any, archive: Archive, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for section in archive.sections:
            self.fields[section.name] = forms.IntegerField(
                label=str(section.title), min_value=0, max_value=MAX_WEIGHT
            )


class CompilationForm(SizeForm):
    field_order = ["table", "population", "epsilon", "delta", "slug"]
    advanced = ("epsilon", "delta", "slug", "approximate_rows")

    table = forms.ChoiceField(
        label=_("Archive or section"),
        help_text=_("A whole archive gives a row for each subject, and a section a row for each record."),
        choices=lambda: [(name, str(table.title)) for name, table in TABLES.items()],
    )
    population = forms.CharField(
        label=_("Whom it is about"),
        help_text=_(
            "Datasets about the same people must share one budget. An approver confirms a new population."
        ),
        max_length=80,
        required=False,
        widget=forms.TextInput({"list": "populations"}),
    )
    epsilon = amount_field(_("Privacy budget ε"), required=False, help_text=_("5 unless you give another."))
    delta = amount_field(_("Privacy budget δ"), required=False, help_text=_("1e-6 unless you give another."))
    slug = forms.SlugField(label=_("Short name"), max_length=80, required=False)
