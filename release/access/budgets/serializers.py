from rest_framework import serializers

from release.data.datasets.models import PARTS
from release.ledger.serializers import Amount, Balances
from release.privacy.queries.groups import MAX_BINS


class SpenderShape(serializers.Serializer):
    name = serializers.CharField()
    charges = serializers.IntegerField()
    epsilon = Amount()
    delta = Amount()
    share = serializers.FloatField(help_text="Of the population's budget, from 0 to 1.")


class DivisionShape(serializers.Serializer):
    column = serializers.CharField(source="group.field.name")
    part = serializers.CharField(source="group.part", allow_null=True)
    limit = serializers.IntegerField()


class AllowanceShape(serializers.Serializer):
    year = serializers.IntegerField()
    epsilon = Amount()


class StatementShape(serializers.Serializer):
    budget = Balances(source="budgets")
    spenders = SpenderShape(many=True, help_text="Over all the datasets of the population.")
    runs_out_on = serializers.DateField(allow_null=True, help_text="At the pace of the last 90 days.")
    allowances = AllowanceShape(many=True, help_text="The population's. Its total includes them.")
    cohorts = DivisionShape(source="division", allow_null=True)


class HorizonRequest(serializers.Serializer):
    until = serializers.DateField(allow_null=True, help_text="Null lifts the plan.")
    reserved_percent = serializers.IntegerField(
        min_value=0, max_value=100, default=0, help_text="Of what remains, for standing publications."
    )


class DivisionRequest(serializers.Serializer):
    column = serializers.CharField(max_length=200, allow_blank=True, help_text="Blank ends the division.")
    part = serializers.ChoiceField(list(PARTS.items()), required=False, help_text="Of a date.")
    limit = serializers.IntegerField(
        min_value=1, max_value=MAX_BINS, default=1, help_text="The most cohorts that one unit counts in."
    )


class RaiseRequest(serializers.Serializer):
    epsilon = Amount(help_text="The new total.")
    delta = Amount(default="0")
    reason = serializers.CharField(max_length=2000)


class NewAllowance(serializers.Serializer):
    epsilon = Amount(help_text="What to add to the population's total: at most 2 by default.")
    reason = serializers.CharField(max_length=2000)
