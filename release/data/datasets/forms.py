from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from gateway.web.templatetags.portal import amount
from release.data.uploads import SheetForm
from release.ledger import actions as ledger
from release.ledger.models import Accounting, Population
from release.tables.limits import MAX_ROWS


def amount_field(label: Any, **options: Any) -> forms.CharField:
    """Text, since `Cost.parse` is the one judge of an ε or δ."""
    return forms.CharField(label=label, max_length=40, widget=forms.TextInput({"class": "short"}), **options)


class SizeForm(forms.Form):
    approximate_rows = forms.IntegerField(
        label=_("Rough number of rows"),
        help_text=_(
            "A round figure that you declare public. It lets the gateway forecast a release's quality, "
            "and allow enough time for answers."
        ),
        min_value=1,
        max_value=MAX_ROWS,
        required=False,
    )


class DatasetForm(SizeForm, SheetForm):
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

    title = forms.CharField(label=_("Title"), max_length=200)
    slug = forms.SlugField(
        label=_("Short name"), max_length=80, help_text=_("Letters, digits and dashes. Programs use it.")
    )
    description = forms.CharField(
        label=_("Description"), max_length=2000, required=False, widget=forms.Textarea({"rows": 2})
    )
    schema = forms.FileField(
        label=_("Schema file"),
        help_text=_("A Table Schema in JSON. If you have none, you describe the columns on the next page."),
        required=False,
        widget=forms.FileInput({"accept": ".json"}),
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
    accounting = forms.ChoiceField(
        label=_("How spending is counted"),
        help_text=_(
            "For a new population, and for good. At ε 5, zCDP pays for 17 times as many queries of ε 0.01."
        ),
        choices=[("", _("As the population does, or else add up ε")), *Accounting.choices],
        required=False,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        known = [
            (population.slug, f"{population.slug} (ε {amount(population.budget.remaining.epsilon)})")
            for population in ledger.known_populations()
        ]
        self.fields["population"].choices = [("", _("People who are in no other dataset")), *known]  # type: ignore[attr-defined]


class AcceptForm(forms.Form):
    row_is_a_person = forms.BooleanField(
        label=_("Each row is a different person or organization: nobody has more than one."), required=False
    )


class PopulationForm(forms.Form):
    population: forms.ModelChoiceField = forms.ModelChoiceField(
        None, label=_("Population"), to_field_name="slug", empty_label="—"
    )

    def __init__(self, *args: Any, among: QuerySet[Population], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["population"].queryset = among  # type: ignore[attr-defined]


class SeparationForm(PopulationForm):
    prefix = "apart"

    reason = forms.CharField(label=_("Reason"), max_length=2000, widget=forms.Textarea({"rows": 2}))


class OfficialSizeForm(SizeForm):
    official_rows = forms.IntegerField(
        label=_("Official number of rows"),
        help_text=_(
            "Only if the exact figure for this version is already public. Counts will add up to it, and "
            "every request on this version, past or future, costs twice its ε."
        ),
        min_value=0,
        max_value=MAX_ROWS,
        required=False,
    )
