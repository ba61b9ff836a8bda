from typing import Any

from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input
from release.access.grants.forms import DatasetGrantForm, TermsForm, columns_field
from release.data.datasets.models import Dataset
from release.exits.exact.columns import offered
from release.exits.rosters.actions import DEFAULT_PER_DAY, DEFAULT_PER_MINUTE
from release.exits.rosters.api import RosterApplication


class RosterForm(DatasetGrantForm, serializer=RosterApplication):
    field_order = ["holder", "end_department", "end_department_name"]
    advanced = (*TermsForm.advanced, "per_minute", "per_day")

    # A roster spends nothing, and always rests on consent.
    epsilon = delta = basis_kind = None  # type: ignore[assignment]
    per_minute = Input(_("Reads a minute"), initial=DEFAULT_PER_MINUTE, required=True)
    per_day = Input(_("Reads a day"), initial=DEFAULT_PER_DAY, required=True)

    def __init__(self, *args: Any, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, dataset=dataset, **kwargs)
        self.fields["columns"] = columns_field(
            offered(dataset.schema, phones=False),
            help_text=_("No more than the purpose needs. People see this list before they consent."),
        )
