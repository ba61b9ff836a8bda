from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.access.budgets.serializers import DivisionRequest, HorizonRequest, NewAllowance, RaiseRequest
from release.data.datasets.forms import amount_field
from release.tables.schema import Kind, Schema


class RaiseForm(SerializerForm, serializer=RaiseRequest):
    advanced = ("delta",)

    epsilon = amount_field(
        _("Privacy budget ε"),
        help_text=_("The new total, not the increase. More budget buys more results, or better ones."),
    )
    delta = amount_field(_("Privacy budget δ"))
    reason = Input(_("Reason"), rows=2)


class AllowanceForm(SerializerForm, serializer=NewAllowance):
    epsilon = amount_field(_("Allowance ε"))
    reason = Input(_("Reason"), _("What it is for, and why what has been released will not do."), rows=2)


class HorizonForm(SerializerForm, serializer=HorizonRequest):
    until = Input(_("Must last until"), _("Leave it blank to lift a plan."))
    reserved_percent = Input(
        _("Percentage reserved for standing publications"), _("Of what remains. Nothing else can spend it.")
    )


class DivisionForm(SerializerForm, serializer=DivisionRequest):
    column = forms.ChoiceField(label=_("Column that gives the cohort"), required=False)
    part = Input(_("For a date, a cohort is a"), blank="—")
    limit = Input(
        _("Most cohorts that one unit counts in"),
        _("A unit pays for each. Its rows in further cohorts count only in requests on all cohorts."),
    )

    def __init__(self, *args: Any, schema: Schema, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = [(f.name, f.label) for f in schema.attributes if f.kind is not Kind.NUMBER]
        self.fields["column"].choices = [("", _("No cohorts")), *offered]  # type: ignore[attr-defined]
