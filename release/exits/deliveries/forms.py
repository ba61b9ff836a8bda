from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.web.serializer_forms import Input, SerializerForm
from release.exits.deliveries import actions
from release.exits.deliveries.api import DeliveryTerms


class DeliveryForm(SerializerForm, serializer=DeliveryTerms):
    connection = forms.ChoiceField(label=_("Database connection"))
    table = Input(_("Front table"), _("It is made if it is missing. A schema and a dot may go first."))
    recipient = Input(_("Recipient"), _("Who reads the front database, such as the exchange platform."))
    purpose = Input(_("Purpose"))
    id_column = Input(_("Column of the row's id"))
    batch_column = Input(_("Column of the batch number"))
    operation_column = Input(_("Column of the operation flag"))
    time_column = Input(_("Column of the time"))
    insert_flag = Input(_("Flag of an insertion"))
    update_flag = Input(_("Flag of an update"))
    delete_flag = Input(_("Flag of a deletion"))
    batch_table = Input(_("Table of batches"), _("It gets a row for each batch, to reconcile with."))
    table_column = Input(_("Its column of the table's name"))
    count_column = Input(_("Its column of the count"))
    source_column = Input(_("Its column of the label's address"), _("Leave blank if it has none."))

    def __init__(self, *args: Any, steward: User, headings: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = actions.offered_to(steward).values_list("slug", "title")
        self.fields["connection"].choices = list(offered)  # type: ignore[attr-defined]
        self.fields["source_column"].initial = DeliveryTerms().fields["source_column"].default
        self.names = {f"column_{place}": name for place, name in enumerate(headings)}
        for field, name in self.names.items():
            label = gettext("Name there of “%(name)s”") % {"name": headings[name]}
            self.fields[field] = forms.CharField(label=label, max_length=200, initial=name)
        self.advanced = list(self.fields)[4:]

    @property
    def terms(self) -> dict[str, Any]:
        sent = self.cleaned_data
        columns = {name: sent[field] for field, name in self.names.items()}
        return {key: value for key, value in sent.items() if key not in self.names} | {"columns": columns}
