from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.forms import DateInput
from release.data.datasets.forms import amount_field
from release.data.datasets.models import PARTS
from release.privacy.queries.groups import MAX_BINS
from release.tables.schema import Kind, Schema


class RaiseForm(forms.Form):
    epsilon = amount_field(_("Privacy budget ε"))
    delta = amount_field(_("Privacy budget δ"))
    reason = forms.CharField(label=_("Reason"), max_length=2000, widget=forms.Textarea({"rows": 2}))


class HorizonForm(forms.Form):
    until = forms.DateField(
        label=_("Must last until"),
        help_text=_("Leave it blank to lift a plan."),
        required=False,
        widget=DateInput,
    )
    reserved_percent = forms.IntegerField(
        label=_("Percentage reserved for standing publications"),
        help_text=_("Of what remains. Nothing else can spend it."),
        min_value=0,
        max_value=100,
        initial=0,
    )


class DivisionForm(forms.Form):
    column = forms.ChoiceField(label=_("Column that gives the cohort"), required=False)
    part = forms.ChoiceField(
        label=_("For a date, a cohort is a"),
        choices=[("", "—"), *PARTS.items()],
        required=False,
    )
    limit = forms.IntegerField(
        label=_("Most cohorts that one unit counts in"),
        help_text=_(
            "A unit pays for each. Its rows in further cohorts count only in requests on all cohorts."
        ),
        min_value=1,
        max_value=MAX_BINS,
        initial=1,
    )

    def __init__(self, *args: Any, schema: Schema, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = [(f.name, f.label) for f in schema.attributes if f.kind is not Kind.NUMBER]
        self.fields["column"].choices = [("", _("No cohorts")), *offered]  # type: ignore[attr-defined]
