from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from release.exits.federation.actions import JOIN_SECONDS, MAX_SECONDS, ROUND_SECONDS
from release.exits.federation.models import Party, Run, State
from release.ledger.serializers import Amount
from release.privacy.federated.terms import MAX_PARTIES, MAX_UPDATE_NUMBERS

MAX_NUMBER = 2**63 - 1


class FederatedRunRequest(serializers.Serializer):
    title = serializers.CharField(max_length=120)
    purpose = serializers.CharField(max_length=500)
    population = serializers.CharField(
        max_length=80, required=False, help_text="The known population whose budget pays."
    )
    new_population = serializers.CharField(
        max_length=80, required=False, help_text="In its place: a new one, which the run's approver confirms."
    )
    schema = serializers.DictField(help_text="The table schema that every party's file follows.")
    epsilon = Amount()
    delta = Amount()
    options = serializers.DictField(
        help_text="label, and optionally columns, algorithm, rounds, local_steps."
    )
    parties = serializers.ListField(
        child=serializers.CharField(max_length=40), max_length=MAX_PARTIES, help_text="Client IDs."
    )
    overlap = serializers.IntegerField(
        required=False, help_text="The most parties that hold one person. All of them by default."
    )
    quorum = serializers.IntegerField(required=False, help_text="Half the parties by default.")
    join_seconds = serializers.IntegerField(min_value=1, max_value=MAX_SECONDS, default=JOIN_SECONDS)
    round_seconds = serializers.IntegerField(min_value=1, max_value=MAX_SECONDS, default=ROUND_SECONDS)


class FederatedPartyShape(serializers.ModelSerializer):
    name = serializers.CharField(source="partner.name")
    sent = serializers.ListField(child=serializers.IntegerField(), help_text="The rounds that it answered.")
    late = serializers.ListField(child=serializers.IntegerField(), help_text="Those that had closed by then.")
    rho_spent = serializers.FloatField()
    epsilon_spent = Amount(help_text="The ε of one release of `rho_spent`. It is no bound: see `loss`.")
    loss = Amount(help_text="An upper bound on the ε lost through this party so far, at the run's δ.")

    class Meta:
        model = Party
        fields = ["name", "is_awaited", "sent", "late", "rho_spent", "epsilon_spent", "loss"]


class NoisyAccuracy(serializers.Serializer):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class FederatedRoundShape(serializers.Serializer):
    round = serializers.IntegerField()
    parties = serializers.IntegerField()
    accuracy = serializers.DictField(child=NoisyAccuracy(), help_text="By algorithm, as the round began.")


class FederatedRunSummary(serializers.ModelSerializer):
    population = serializers.CharField(source="population.slug")
    epsilon = Amount()
    delta = Amount()

    class Meta:
        model = Run
        fields = ["id", "title", "state", "population", "epsilon", "delta", "round", "created_at"]


class FederatedRunShape(FederatedRunSummary):
    schema = serializers.DictField()
    options = serializers.DictField()
    population_confirmed = serializers.BooleanField(
        source="population.is_confirmed", help_text="If not, approving the run confirms it as a new one."
    )
    parties = serializers.SerializerMethodField()
    progress = FederatedRoundShape(many=True)

    class Meta(FederatedRunSummary.Meta):
        fields = [
            *FederatedRunSummary.Meta.fields,
            *("purpose", "schema", "options", "overlap", "quorum", "join_seconds", "round_seconds"),
            *("deadline", "parties", "progress", "reason", "population_confirmed"),
        ]

    @extend_schema_field(FederatedPartyShape(many=True))
    def get_parties(self, run: Run) -> Any:
        return FederatedPartyShape(run.parties.select_related("partner"), many=True).data


_MATRIX = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))


class FederatedTask(serializers.Serializer):
    centre = serializers.ListField(child=serializers.FloatField())
    size = serializers.FloatField()
    offset = serializers.ListField(child=serializers.FloatField())
    rate = serializers.FloatField()
    models = serializers.DictField(
        child=serializers.DictField(child=_MATRIX), help_text="By algorithm: `weights`, and any `map`."
    )


class FederatedAssignment(serializers.Serializer):
    state = serializers.ChoiceField(State.values)
    round = serializers.IntegerField(allow_null=True, help_text="The update to send now, if any.")
    task = FederatedTask(allow_null=True, help_text="Round 0 needs none.")
    rounds_trained = serializers.IntegerField(help_text="How many of its updates went into the model.")


def _integers() -> serializers.ListField:
    number = serializers.IntegerField(min_value=-MAX_NUMBER, max_value=MAX_NUMBER)
    return serializers.ListField(child=number, max_length=MAX_UPDATE_NUMBERS)


class FederatedUpdate(serializers.Serializer):
    counts = _integers()
    sums = _integers()


class FederatedReceipt(serializers.Serializer):
    round = serializers.IntegerField()
    late = serializers.BooleanField(help_text="Counted as a loss, but not used.")
