from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from gateway.errors import passes
from gateway.web.serializer_forms import Input, SerializerForm
from gateway.web.templatetags.portal import amount
from release.data.datasets import merging
from release.data.datasets.api import Acceptance, NewDataset, NewVersion, RoughSize
from release.data.datasets.models import Dataset, Mode
from release.data.datasets.population_api import SeparationRequest
from release.data.uploads import SheetForm
from release.ledger import actions as ledger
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


class DatasetForm(SizeForm, SheetForm, serializer=NewDataset):
    field_order = [
        "title",
        "slug",
        "description",
        "file",
        "schema",
        "approximate_rows",
        "population",
        "epsilon",
    ]
    advanced = ("delta", "accounting", *SheetForm.advanced)

    title = Input(_("Title"))
    slug = Input(_("Short name"), _("Letters, digits and dashes. Programs use it."))
    description = Input(_("Description"), rows=2)
    schema = Input(
        _("Schema file"),
        _("A Table Schema in JSON. If you have none, you describe the columns on the next page."),
        widget=forms.FileInput({"accept": ".json"}),
        required=False,
    )
    population = forms.ChoiceField(
        label=_("Whom it is about"),
        help_text=_(
            "Datasets about the same people must share one budget. An approver confirms a new population."
        ),
        required=False,
    )
    epsilon = amount_field(
        _("Privacy budget ε"),
        initial="5",
        help_text=_(
            "The most that all releases from it may ever spend together. One release often costs about 1."
        ),
    )
    delta = amount_field(_("Privacy budget δ"), initial="1e-6")
    accounting = Input(
        _("How spending is counted"),
        _("For a new population, and for good. Each way keeps the same promise."),
        blank=_("Whichever lasts longest in usual use"),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        known = [
            (population.slug, f"{population.slug} (ε {amount(population.budget.remaining.epsilon)})")
            for population in ledger.known_populations()
        ]
        self.fields["population"].choices = [("", _("People who are in no other dataset")), *known]  # type: ignore[attr-defined]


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
