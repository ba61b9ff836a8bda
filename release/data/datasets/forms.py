from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from gateway.errors import passes
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.datasets import merging
from release.data.datasets.api import Acceptance, NewDataset, NewVersion, RoughSize
from release.data.datasets.models import Dataset, Mode
from release.data.datasets.population_api import SeparationRequest
from release.data.uploads import SheetForm
from release.ledger.models import Population


def amount_field(label: Any, **options: Any) -> forms.CharField:
    """Text, since `Cost.parse` is the one judge of an ε or δ."""
    return forms.CharField(label=label, max_length=40, widget=forms.TextInput({"class": "short"}), **options)


class SizeForm(SerializerForm, serializer=NewDataset):
    approximate_rows = Input(
        _("Rough number of rows"),
        _(
            "A round figure that you declare public. It lets the gateway forecast a release's quality, "
            "and allow enough time for answers."
        ),
    )


class VersionForm(SheetForm, serializer=NewVersion):
    mode = Input(_("What to do with it"), widget=forms.RadioSelect, required=False)

    def __init__(self, *args: Any, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if dataset.current_id is None:
            del self.fields["mode"]
        elif not passes(merging.upsert_key, dataset.schema):
            self.fields["mode"].choices = Mode.choices[:2]  # type: ignore[attr-defined]


class AcceptForm(SerializerForm, serializer=Acceptance):
    row_is_a_person = Input(_("Each row is a different person or organization: nobody has more than one."))


class PopulationForm(SerializerForm):
    population: forms.ModelChoiceField = forms.ModelChoiceField(
        None, label=_("Population"), to_field_name="slug", empty_label="—"
    )

    def __init__(self, *args: Any, among: QuerySet[Population], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["population"].queryset = among  # type: ignore[attr-defined]


class SeparationForm(PopulationForm, serializer=SeparationRequest):
    prefix = "apart"

    reason = Input(_("Reason"), rows=2)


class OfficialSizeForm(SizeForm, serializer=RoughSize):
    official_rows = Input(
        _("Official number of rows"),
        _(
            "Only if the exact figure for this version is already public. Counts will add up to it, and "
            "every request on this version, past or future, costs twice its ε."
        ),
    )
