from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import partner_choices
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.archives.feeding import MAX_SOURCE_NAME
from release.data.archives.indexes import MAX_WEIGHT
from release.data.archives.sections import ARCHIVES, SECTIONS, Archive
from release.data.archives.serializers import (
    ArchiveFile,
    CompilationOrder,
    FeederEnding,
    FeederProposal,
    Opening,
)
from release.data.archives.tables import TABLES
from release.data.datasets.forms import SizeForm, amount_field
from release.data.uploads import SheetForm


class OpeningForm(SerializerForm, serializer=Opening):
    archive = Input(
        _("Archive"), choices=lambda: [(name, str(each.title)) for name, each in ARCHIVES.items()]
    )
    subject = Input(_("ID number or credit code"), widget=forms.TextInput({"autocomplete": "off"}))
    purpose = Input(_("Purpose"), widget=forms.RadioSelect)


class FileForm(SheetForm, serializer=ArchiveFile):
    field_order = ["source", "file"]

    source = Input(
        _("Name of the list"),
        _("Use the same name each time. A row then replaces the list's record with the same id."),
        widget=forms.TextInput({"list": "lists"}),
        required=True,
        max_length=MAX_SOURCE_NAME,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].help_text = _("CSV, XLSX or XLS, up to 100,000 rows and 50 MiB.")


class ProposalForm(SerializerForm, serializer=FeederProposal):
    client_id = forms.ChoiceField(label=_("Partner system"), choices=lambda: [("", "—"), *partner_choices()])
    sections = Input(
        _("Sections"), choices=lambda: [(name, str(section.full_title)) for name, section in SECTIONS.items()]
    )


class EndingForm(SerializerForm, serializer=FeederEnding):
    remove_records = Input(_("Remove every record that this system has fed"))


class WeightsForm(forms.Form):
    def __init__(self, *args: Any, archive: Archive, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for section in archive.sections:
            self.fields[section.name] = forms.IntegerField(
                label=str(section.title), min_value=0, max_value=MAX_WEIGHT
            )


class CompilationForm(SizeForm, serializer=CompilationOrder):
    field_order = ["table", "population", "epsilon", "delta", "slug"]
    advanced = ("epsilon", "delta", "slug", "approximate_rows")

    table = Input(
        _("Archive or section"),
        _("A whole archive gives a row for each subject, and a section a row for each record."),
        choices=lambda: [(name, str(table.title)) for name, table in TABLES.items()],
    )
    population = Input(
        _("Whom it is about"),
        _("Datasets about the same people must share one budget. An approver confirms a new population."),
        widget=forms.TextInput({"list": "populations"}),
    )
    epsilon = amount_field(_("Privacy budget ε"), required=False, help_text=_("5 unless you give another."))
    delta = amount_field(_("Privacy budget δ"), required=False, help_text=_("1e-6 unless you give another."))
    slug = Input(_("Short name"))
