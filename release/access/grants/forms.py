import json
from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.web.forms import DateInput
from gateway.web.templatetags.portal import amount
from release.access.grants import terms
from release.access.grants.models import STATUSES, Basis, Disclosure, Grant, SharingMethod
from release.access.grants.terms import DEFAULT_PER_DAY, DEFAULT_PER_MINUTE, MAX_RATE
from release.data.datasets.forms import amount_field
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import may_see_schema
from release.data.registries.models import CredentialType
from release.tables.schema import Field


def _in_a_year() -> date:
    return timezone.localdate() + min(timedelta(days=365), settings.LONGEST_GRANT)


class Lines(forms.CharField):
    def __init__(self, rows: int = 2, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **options)


class TermsForm(forms.Form):
    """What every application states. Given a returned `grant`, it is the form that amends it."""

    advanced: tuple[str, ...] = ("starts_on", "platform_number")

    holder: forms.ModelChoiceField = forms.ModelChoiceField(None, label=_("Partner system"), empty_label=None)
    end_department = forms.CharField(
        label=_("End department's credit code"),
        max_length=40,
        required=False,
        help_text=_("Only if the system is an exchange platform that relays this department's calls."),
    )
    end_department_name = forms.CharField(label=_("End department's name"), max_length=120, required=False)
    purpose = forms.CharField(
        label=_("Purpose"),
        max_length=200,
        help_text=_("A short phrase. The data may be used for nothing else."),
    )
    scenario = Lines(
        label=_("Scenario of use"),
        max_length=1000,
        help_text=_("In which work, and at which step, it is used."),
    )
    use_scope = forms.CharField(
        label=_("Scope of use"), max_length=500, help_text=_("Which offices, staff or systems will see it.")
    )
    sharing_method = forms.ChoiceField(label=_("How it is obtained"), choices=SharingMethod)
    basis_kind = forms.ChoiceField(
        label=_("The use rests on"), choices=Basis, initial=Basis.DUTY, widget=forms.RadioSelect
    )
    basis = forms.CharField(
        label=_("Legal basis"),
        max_length=500,
        help_text=_("The law and article that give the duty, or how consent is obtained."),
    )
    starts_on = forms.DateField(
        label=_("First day of use"),
        widget=DateInput,
        required=False,
        help_text=_("Blank to start on approval."),
    )
    expires_on = forms.DateField(label=_("Last day"), widget=DateInput, initial=_in_a_year)
    platform_number = forms.CharField(
        label=_("Exchange platform's application number"),
        max_length=100,
        required=False,
        help_text=_("It can be added later."),
    )
    head_agreed = forms.BooleanField(
        label=_("The head of the applying organization has agreed"), required=False
    )

    def __init__(self, *args: Any, user: User, grant: Grant | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.grant = grant
        if grant:
            self.initial = {name: getattr(grant, name) for name in self.fields if hasattr(Grant, name)}
            self._drop("holder", "credential_type", "end_department")
            relayed = bool(grant.end_department)
        else:
            systems = partners.managed_by(user).filter(is_active=True)
            self.fields["holder"].queryset = systems  # type: ignore[attr-defined]
            if self.fields["holder"].required and len(systems) > 1:
                self.fields["holder"].empty_label = _("Choose a system")  # type: ignore[attr-defined]
            relayed = systems.filter(relay=Partner.Relay.CONFIRMED).exists()
        if not relayed:
            self._drop("end_department", "end_department_name")

    def _drop(self, *names: str) -> None:
        for name in names:
            self.fields.pop(name, None)

    def clean_head_agreed(self) -> bool:
        holder = self.grant.holder if self.grant else self.cleaned_data.get("holder")
        if isinstance(holder, Partner) and not self.cleaned_data["head_agreed"]:
            raise forms.ValidationError(_("An organization applies only once its head has agreed."))
        return self.cleaned_data["head_agreed"]


class LookupGrantForm(TermsForm):
    field_order = ["holder", "end_department", "end_department_name", "credential_type"]
    advanced = (*TermsForm.advanced, *terms.OF_LOOKUPS)

    sharing_method = None  # type: ignore[assignment]
    credential_type = forms.ModelChoiceField(
        CredentialType.objects.all(), label=_("Credential"), empty_label=None
    )
    discloses = forms.MultipleChoiceField(
        label=_("Also disclose"),
        help_text=_("By default the answer is yes or no, and nothing else."),
        choices=Disclosure,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    per_minute = forms.IntegerField(
        label=_("Lookups a minute"), min_value=1, max_value=MAX_RATE, initial=DEFAULT_PER_MINUTE
    )
    per_day = forms.IntegerField(
        label=_("Lookups a day"), min_value=1, max_value=MAX_RATE, initial=DEFAULT_PER_DAY
    )


def _columns_field(fields: list[Field], **options: Any) -> forms.MultipleChoiceField:
    choices = [(field.name, field.label) for field in fields]
    return forms.MultipleChoiceField(
        label=_("Columns"), choices=choices, widget=forms.CheckboxSelectMultiple, **options
    )


def _region(column: str, value: str) -> str:
    return json.dumps([column, value], ensure_ascii=False)


class DatasetGrantForm(TermsForm):
    advanced = (*TermsForm.advanced, "delta")
    conditions: tuple[str, ...] = ()

    holder = forms.ModelChoiceField(
        None,
        label=_("For"),
        empty_label=_("Myself"),
        required=False,
        help_text=_(
            "For an organization, choose one of its systems. If it is obtained in the portal or as files, "
            "the organization's members use it while they act for it."
        ),
    )
    epsilon = amount_field(
        _("Share of the budget, ε"),
        initial="1",
        help_text=_(
            "The most that your questions and releases may spend. With 0 you reach only what is free: "
            "exact data, and what is already answered or published."
        ),
    )
    delta = amount_field(_("Share of the budget, δ"), initial="0")

    def __init__(self, *args: Any, user: User, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        if may_see_schema(user, dataset):
            self._offer_limits(dataset)
        if (grant := self.grant) and grant.budget:
            self.initial = {
                **self.initial,
                "epsilon": amount(grant.budget.epsilon),
                "delta": amount(grant.budget.delta),
                "columns": grant.columns,
                "regions": [_region(grant.region_column, value) for value in grant.regions],
            }

    def _offer_limits(self, dataset: Dataset) -> None:
        self.fields["columns"] = _columns_field(
            list(dataset.schema.attributes),
            required=False,
            help_text=_("Tick those that the purpose needs. With none ticked, it covers them all."),
        )
        if fields := terms.region_fields(dataset):
            self.conditions = ("regions",)
            self.fields["regions"] = forms.MultipleChoiceField(
                label=_("Region"),
                required=False,
                help_text=_(
                    "Choose values of one column; hold Ctrl for several. With none, it covers all rows."
                ),
                choices=[
                    (field.label, [(_region(field.name, v), v) for v in field.categories]) for field in fields
                ],
                widget=forms.SelectMultiple({"size": 10}),
            )

    def clean_regions(self) -> list[str]:
        chosen = [json.loads(choice) for choice in self.cleaned_data["regions"]]
        columns = {column for column, _value in chosen}
        if len(columns) > 1:
            raise forms.ValidationError(_("Choose values of one column only."))
        self.cleaned_data["region_column"] = columns.pop() if columns else ""
        return [value for _column, value in chosen]


class RosterAmendmentForm(TermsForm):
    basis_kind = None  # type: ignore[assignment]

    def __init__(self, *args: Any, grant: Grant, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, grant=grant, **kwargs)
        asked = [field for field in dataset.schema.fields if field.name in grant.columns]
        self.fields["columns"] = _columns_field(asked, initial=grant.columns)


class DecisionForm(forms.Form):
    reason = Lines(
        3,
        label=_("Reason"),
        help_text=_("Needed unless you approve. The requester sees it."),
        max_length=2000,
        required=False,
    )
    revision = forms.IntegerField(required=False)

    def clean_revision(self) -> int:
        return self.cleaned_data["revision"] or 1


class WhyForm(forms.Form):
    reason = Lines(label=_("Reason"), help_text=_("The holder sees it."), max_length=2000)


class ExtensionForm(WhyForm):
    field_order = ["days"]

    days = forms.IntegerField(
        label=_("Further working days"), min_value=1, initial=lambda: settings.REPLY_EXTENSION_DAYS
    )


class NumberForm(forms.Form):
    platform_number = forms.CharField(label=_("Exchange platform's application number"), max_length=100)


class FilterForm(forms.Form):
    state = forms.ChoiceField(label=_("State"), choices=[("", _("Everything")), *STATUSES], required=False)
