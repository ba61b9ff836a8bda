from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import partner_choices
from gateway.errors import blaming
from gateway.web.serializer_forms import Input, SerializerForm
from release.exits.federation.serializers import FederatedRunRequest
from release.ledger import actions as ledger
from release.privacy.cost import Cost
from release.privacy.federated.terms import BOTH, MAX_ROUNDS, NAMES, ROUNDS
from release.tables import limits
from release.tables.descriptor import load_schema


class RunForm(SerializerForm, serializer=FederatedRunRequest):
    title = Input(_("Title"))
    purpose = Input(_("Purpose"))
    population: forms.ModelChoiceField = forms.ModelChoiceField(
        ledger.known_populations(),
        label=_("Population"),
        to_field_name="slug",
        empty_label="—",
        required=False,
        help_text=_("The people in the parties' files. Their budget pays for the run."),
    )
    new_population = Input(
        _("Name of a new population"),
        _("Only if these people are in none of those above. The approver must confirm that."),
    )
    parties = forms.MultipleChoiceField(
        label=_("Parties"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Two or more. A party's organization adds its own partner system."),
    )
    overlap = Input(
        _("Most parties that hold one person"),
        _("Enter 1 if nobody is in two files. Left blank, all may hold them, which takes most noise."),
    )
    schema = forms.FileField(
        label=_("Table schema"), help_text=_("The table schema that every party's file follows.")
    )
    label = forms.CharField(label=_("Label"), max_length=200, help_text=_("The category to predict."))
    columns = forms.CharField(
        label=_("Columns"),
        max_length=5000,
        required=False,
        help_text=_("The columns to predict from; all the others by default."),
    )
    epsilon = forms.CharField(label="ε", max_length=30, initial="1")
    delta = forms.CharField(label="δ", max_length=30, initial="1e-9")
    algorithm = forms.ChoiceField(
        label=_("Algorithm"),
        choices=[(BOTH, " + ".join(NAMES.values())), *NAMES.items()],
        help_text=_("With both, each gets half of the budget, and the more accurate one is released."),
    )
    rounds = forms.IntegerField(
        label=_("Rounds of training"), initial=ROUNDS, min_value=1, max_value=MAX_ROUNDS
    )
    quorum = Input(_("Fewest parties in a round"), _("Half of them by default."))
    join_seconds = Input(_("Seconds to wait for parties to join"))
    round_seconds = Input(_("Seconds to wait in each round"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["parties"].choices = partner_choices()  # type: ignore[attr-defined]

    def clean(self) -> None:
        """The action refuses this too, but only once the file has been chosen, and that would be lost."""
        if bool(self["population"].data) == bool(self.cleaned_data.get("new_population")):
            self.add_error("population", _("Choose a population or name a new one, but not both."))

    def terms(self) -> dict[str, Any]:
        """The arguments of `actions.request`."""
        asked = dict(self.cleaned_data)
        with blaming("schema"):
            schema = load_schema(asked["schema"].read(limits.MAX_SCHEMA_BYTES + 1))
        cost = Cost.parse(asked.pop("epsilon"), asked.pop("delta"))
        options = {name: asked.pop(name) for name in ("label", "columns", "algorithm", "rounds")}
        population = asked["population"].slug if asked["population"] else ""
        return asked | {"schema": schema, "cost": cost, "options": options, "population": population}
