import json
from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.serializers import Reason
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.web.serializer_forms import Input, SerializerForm
from gateway.web.templatetags.portal import amount
from release.access.grants import terms
from release.access.grants.models import Basis, Grant
from release.access.grants.serializers import Application, GrantQuery, PlatformNumber
from release.access.grants.terms import DEFAULT_PER_DAY, DEFAULT_PER_MINUTE
from release.data.datasets.forms import amount_field
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import may_see_schema
from release.data.registries.models import CredentialType
from release.tables.schema import Field


def _in_a_year() -> date:
    return timezone.localdate() + min(timedelta(days=365), settings.LONGEST_GRANT)


class TermsForm(SerializerForm, serializer=Application):
    """What every application states. Given a returned `grant`, it is the form that amends it."""

    advanced: tuple[str, ...] = ("starts_on", "platform_number")

    holder: forms.ModelChoiceField = forms.ModelChoiceField(None, label=_("Partner system"), empty_label=None)
    end_department = Input(
        _("End department's credit code"),
        _("Only if the system is an exchange platform that relays this department's calls."),
    )
    end_department_name = Input(_("End department's name"))
    purpose = Input(_("Purpose"), _("A short phrase. The data may be used for nothing else."))
    scenario = Input(
        _("Scenario of use"), _("In which work, and at which step, it is used."), rows=2, required=True
    )
    use_scope = Input(_("Scope of use"), _("Which offices, staff or systems will see it."), required=True)
    sharing_method = Input(_("How it is obtained"), required=True)
    basis_kind = Input(_("The use rests on"), initial=Basis.DUTY, widget=forms.RadioSelect, required=True)
    basis = Input(_("Legal basis"), _("The law and article that give the duty, or how consent is obtained."))
    starts_on = Input(_("First day of use"), _("Blank to start on approval."))
    expires_on = Input(_("Last day"), initial=_in_a_year)
    platform_number = Input(_("Exchange platform's application number"), _("It can be added later."))
    head_agreed = Input(_("The head of the applying organization has agreed"))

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


class LookupGrantForm(TermsForm, serializer=Application):
    field_order = ["holder", "end_department", "end_department_name", "credential_type"]
    advanced = (*TermsForm.advanced, *terms.OF_LOOKUPS)

    sharing_method = None  # type: ignore[assignment]
    credential_type = forms.ModelChoiceField(
        CredentialType.objects.all(), label=_("Credential"), empty_label=None
    )
    discloses = Input(_("Also disclose"), _("By default the answer is yes or no, and nothing else."))
    per_minute = Input(_("Lookups a minute"), initial=DEFAULT_PER_MINUTE, required=True)
    per_day = Input(_("Lookups a day"), initial=DEFAULT_PER_DAY, required=True)
    certificates_per_day = Input(
        _("Of those, by certificate number"),
        _("Only if you ask for such answers. Certificate numbers are easy to guess, so ask for few."),
        initial=terms.DEFAULT_CERTIFICATES,
    )


def columns_field(fields: list[Field], **options: Any) -> forms.MultipleChoiceField:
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
        self.fields["columns"] = columns_field(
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
        self.fields["columns"] = columns_field(asked, initial=grant.columns)


class DecisionForm(SerializerForm, serializer=Reason):
    reason = Input(_("Reason"), _("Needed unless you approve. The requester sees it."), rows=3)
    revision = forms.IntegerField(required=False)

    def clean_revision(self) -> int:
        return self.cleaned_data["revision"] or 1


class WhyForm(SerializerForm, serializer=Reason):
    reason = Input(_("Reason"), _("The holder sees it."), rows=2, required=True)


class ExtensionForm(WhyForm):
    field_order = ["days"]

    days = forms.IntegerField(
        label=_("Further working days"), min_value=1, initial=lambda: settings.REPLY_EXTENSION_DAYS
    )


class NumberForm(SerializerForm, serializer=PlatformNumber):
    platform_number = Input(_("Exchange platform's application number"))


class FilterForm(SerializerForm, serializer=GrantQuery):
    state = Input(_("State"), blank=_("Everything"))
