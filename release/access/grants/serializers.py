"""Applications and grants in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.approvals.serializers import Reason, RevisedDecision
from gateway.web.api import PageQuery
from release.access.grants.models import STATUSES, Basis, Disclosure, Grant, SharingMethod, Step
from release.access.grants.terms import MAX_RATE
from release.ledger.serializers import Amount, Balances

MAX_NAMES = 5000


def _text(limit: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(max_length=limit, required=False, allow_blank=True, help_text=help_text)


def _names(help_text: str) -> serializers.ListField:
    name = serializers.CharField(max_length=500, trim_whitespace=False)
    return serializers.ListField(child=name, max_length=MAX_NAMES, required=False, help_text=help_text)


class Terms(serializers.Serializer):
    purpose = serializers.CharField(max_length=200, help_text="Each lookup must name this purpose.")
    basis_kind = serializers.ChoiceField(Basis.choices, required=False, help_text="A duty, unless stated.")
    basis = serializers.CharField(max_length=500, help_text="The law or duty, or how consent is obtained.")
    scenario = _text(1000, "The work in which the data is used.")
    use_scope = _text(500, "Which offices, staff or systems will see it.")
    sharing_method = serializers.ChoiceField(SharingMethod.choices, required=False)
    head_agreed = serializers.BooleanField(required=False, help_text="The applicant side's head has agreed.")
    starts_on = serializers.DateField(required=False, allow_null=True, help_text="By default, on approval.")
    expires_on = serializers.DateField()
    platform_number = _text(100, "The exchange platform's number for this application.")
    end_department_name = _text(120, "For an application that an exchange platform relays.")


class AllTerms(Terms):
    discloses = serializers.ListField(child=serializers.ChoiceField(Disclosure.choices), required=False)
    per_minute = serializers.IntegerField(min_value=1, max_value=MAX_RATE, required=False)
    per_day = serializers.IntegerField(min_value=1, max_value=MAX_RATE, required=False)
    certificates_per_day = serializers.IntegerField(
        min_value=0, max_value=MAX_RATE, required=False, help_text="With `by_certificate`. 200 by default."
    )
    epsilon = Amount(required=False, help_text="The share of the budget. 0 reaches only what is free.")
    delta = Amount(required=False)
    columns = _names("Empty for all.")
    region_column = _text(200, "A category column. Blank for all rows.")
    regions = _names("Declared values of `region_column`.")


class Application(AllTerms):
    partner = serializers.CharField(max_length=40, required=False, help_text="A client id, if not your own.")
    end_department = _text(
        40, "A credit code, when staff apply for a `partner` that is an exchange platform."
    )
    credential = serializers.CharField(max_length=80, required=False)
    dataset = serializers.CharField(max_length=80, required=False)


class Amendment(AllTerms):
    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for field in fields.values():
            field.required = False
        return fields


class GrantDecision(RevisedDecision):
    pass


class Extension(Reason):
    days = serializers.IntegerField(help_text="Further working days.")


class PlatformNumber(serializers.Serializer):
    platform_number = serializers.CharField(max_length=100)


class GrantQuery(PageQuery):
    state = serializers.ChoiceField(STATUSES, required=False)
    platform_number = serializers.CharField(max_length=100, required=False)


class GrantStep(serializers.ModelSerializer):
    reason = serializers.CharField(read_only=True)

    class Meta:
        model = Step
        fields = ["kind", "actor_name", "reason", "at"]


class GrantShape(serializers.ModelSerializer):
    state = serializers.ChoiceField(STATUSES, source="status")
    reason = serializers.CharField()
    holder = serializers.CharField(source="holder.actor_name")
    sharing_method = serializers.CharField(help_text="Blank if the application did not say.")
    missing = serializers.ListField(child=serializers.CharField(), help_text="Terms that were left out.")
    due_on = serializers.DateField(allow_null=True, help_text="The last day for a reply, while one is owed.")
    due_is_estimate = serializers.BooleanField(help_text="The year's holiday arrangement is not known.")
    overdue = serializers.BooleanField(source="is_overdue")
    credential = serializers.CharField(source="credential_type.slug", default=None, allow_null=True)
    discloses = serializers.ListField(child=serializers.ChoiceField(Disclosure.choices))
    dataset = serializers.CharField(source="dataset.slug", default=None, allow_null=True)
    roster = serializers.BooleanField(source="is_roster")
    columns = serializers.ListField(child=serializers.CharField())
    regions = serializers.ListField(child=serializers.CharField())
    budget = serializers.SerializerMethodField()
    history = GrantStep(source="steps", many=True)

    class Meta:
        model = Grant
        fields = [
            *("id", "state", "reason", "revision", "holder", "end_department", "end_department_name"),
            *("purpose", "basis_kind", "basis", "scenario", "use_scope", "sharing_method", "head_agreed"),
            *("starts_on", "expires_on", "platform_number", "missing"),
            *("sharing_class", "submitted_on", "due_on", "due_is_estimate", "overdue"),
            *("credential", "discloses", "per_minute", "per_day", "certificates_per_day"),
            *("dataset", "roster", "columns", "region_column", "regions", "budget", "history"),
        ]

    @extend_schema_field(Balances(allow_null=True))
    def get_budget(self, grant: Grant) -> Any:
        return Balances([grant.budget]).data if grant.budget else None
