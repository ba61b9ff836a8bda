from rest_framework import serializers

from gateway.roles import Role
from gateway.web.api import Endpoint, operation
from release.data.datasets import overlaps, populations
from release.data.datasets.permissions import check_not_view, check_steward, check_trusted, dataset_named
from release.ledger import actions as ledger


class OverlapShape(serializers.Serializer):
    population = serializers.CharField(source="population.slug")
    shared = serializers.IntegerField(help_text="How many subjects are in both.")
    share = serializers.FloatField(help_text="Of this dataset's subjects, from 0 to 1.")
    their_share = serializers.FloatField(help_text="Of the population's.")
    certain = serializers.BooleanField(
        source="is_certain", help_text="False if serial numbers agree that may mean other people."
    )
    joined = serializers.BooleanField(
        source="is_joined", help_text="Whether it bears this dataset's charges."
    )
    must_join = serializers.BooleanField(help_text="Whether the next import or approval will join it.")
    separated_because = serializers.CharField(source="separation.reason", allow_null=True)


class ComparisonShape(serializers.Serializer):
    population = serializers.CharField(source="dataset.population.slug")
    confirmed = serializers.BooleanField(source="dataset.population.is_confirmed")
    overlaps = OverlapShape(many=True)
    not_compared = serializers.ListField(
        child=serializers.CharField(), help_text="Populations that may hold the same people all the same."
    )


class PopulationChoice(serializers.Serializer):
    population = serializers.CharField(max_length=80)


class SeparationRequest(PopulationChoice):
    reason = serializers.CharField(max_length=2000)


class People(Endpoint):
    @operation(Role.STEWARD, Role.APPROVER, response=ComparisonShape)
    def get(self, slug: str) -> object:
        """How far a dataset overlaps each known population. True figures."""
        dataset = dataset_named(self.actor, slug)
        check_trusted(self.actor, dataset)
        check_not_view(dataset)
        return overlaps.comparison(dataset)

    @operation(Role.STEWARD, body=PopulationChoice, response=ComparisonShape)
    def post(self, slug: str) -> object:
        """Move a dataset from its new population to a known one, which takes over its charges."""
        dataset = dataset_named(self.actor, slug)
        check_steward(self.actor, dataset)
        population = ledger.known_population(self.body["population"])
        populations.join(actor=self.actor, dataset=dataset, population=population)
        return overlaps.comparison(dataset)


class Separate(Endpoint):
    @operation(Role.APPROVER, body=SeparationRequest, response=ComparisonShape)
    def post(self, slug: str) -> object:
        """Give a dataset its own budget, though it largely overlaps this population."""
        dataset, sent = dataset_named(self.actor, slug), self.body
        population = ledger.known_population(sent["population"])
        populations.separate(actor=self.actor, dataset=dataset, population=population, reason=sent["reason"])
        return overlaps.comparison(dataset)
