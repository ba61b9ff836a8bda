from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.lists import split_list
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.connections.actions import offered_to
from release.data.sources.api import NewSource


class SourceForm(SerializerForm, serializer=NewSource):
    advanced = ("delete_flag", "key_columns", "hour", "quiet_days")

    connection = forms.ChoiceField(label=_("Database connection"))
    table = Input(
        _("Table or view"), _("As the database spells it, with its schema and a dot first if need be.")
    )
    query = Input(
        _("Or a query"), _("One SELECT. Use it to choose rows and columns, or to rename them."), rows=3
    )
    mode = Input(_("How changes are found"))
    order_column = Input(
        _("Changed-at or serial column"),
        _("When each row changed, or the order of an exchange table's entries."),
    )
    flag_column = Input(_("Flag column"), _("In an exchange table, or where deleted rows are only marked."))
    pace = Input(_("Schedule"))
    delete_flag = Input(_("Flag of a deletion"), _("Leave blank if the flags are I, U and D."))
    key_columns = forms.CharField(
        label=_("Key columns"),
        help_text=_("Separated by commas. Needed where an exchange table feeds a registry or a new dataset."),
        max_length=1000,
        required=False,
    )
    hour = Input(_("At this hour of the day"))
    quiet_days = Input(_("Alert me after this many days without a change"))

    def __init__(self, *args: Any, steward: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = offered_to(steward).values_list("slug", "title")
        self.fields["connection"].choices = list(offered)  # type: ignore[attr-defined]

    def clean_key_columns(self) -> list[str]:
        return list(split_list(self.cleaned_data["key_columns"]))


class ArchiveSourceForm(SourceForm, serializer=NewSource):
    field_order = ["name"]

    name = Input(_("Name of the list"), required=True)


class NewDatasetForm(SourceForm, serializer=NewSource):
    field_order = ["name", "target"]

    name = Input(_("Title"), required=True)
    target = Input(_("Short name"), _("Letters, digits and dashes. Programs use it."))
