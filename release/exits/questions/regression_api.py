from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers

from gateway.translation import say
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.files import FILE, attachment
from gateway.web.idempotency import KEY_HEADER
from release.data.datasets.permissions import dataset_named
from release.exits.queries import actions, regression_quotes, regression_results
from release.exits.queries.regression_quotes import RegressionQuote
from release.exits.queries.regression_results import Checked
from release.exits.questions.paying import Paying
from release.exits.questions.sql_api import SqlVersion
from release.ledger.serializers import Amount, Balances
from release.privacy.regression.findings import Verdict


def _optional(field: type[serializers.Field], help_text: str, **more: Any) -> serializers.Field:
    return field(required=False, allow_null=True, help_text=help_text, **more)


class RegressionRequest(serializers.Serializer):
    formula = serializers.CharField(help_text="Such as `hours ~ age + C(sex, 'Male') * log(income + 1)`.")
    model = _optional(serializers.CharField, "linear or logistic. By default, as the outcome suggests.")
    where = _optional(serializers.JSONField, "A filter, as for a release.")
    publication = _optional(serializers.UUIDField, "The release of rows that you explored.")
    coefficients = _optional(
        serializers.DictField,
        "In its place, your own: a number for each term.",
        child=serializers.FloatField(),
    )
    epsilon = Amount()
    delta = Amount(required=False)


class RegressionFinding(serializers.Serializer):
    value = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True, help_text="The lower end of the 95% interval.")
    high = serializers.FloatField(allow_null=True)


class RegressionCoefficient(RegressionFinding):
    """From the true rows. Its figures are null if too few units bear on it, or if it is collinear."""

    term = serializers.CharField()
    title = serializers.CharField()
    widening = serializers.FloatField(allow_null=True, help_text="Its width over that with no noise.")
    finding = RegressionFinding(allow_null=True, help_text="Yours, as given or as fitted to the release.")
    verdict = serializers.CharField(allow_null=True, help_text=f"{', '.join(Verdict)}.")
    reason = serializers.CharField(allow_null=True)


class RegressionAnswer(serializers.Serializer):
    id = serializers.UUIDField()
    formula = serializers.CharField()
    model = serializers.CharField()
    where = serializers.DictField()
    publication = serializers.UUIDField(allow_null=True)
    coefficients = RegressionCoefficient(many=True)
    epsilon = Amount(source="charged.epsilon", help_text="Charged for this call: 0 for a repeat.")
    delta = Amount(source="charged.delta")
    cost = serializers.DictField(source="cost.to_json", help_text="The ε and δ that it was drawn under.")
    version = SqlVersion(source="version.describe")
    notes = serializers.ListField(child=serializers.CharField())


class RegressionPrice(serializers.Serializer):
    epsilon = Amount(source="cost.epsilon", help_text="What asking would charge.")
    delta = Amount(source="cost.delta")
    free = serializers.BooleanField(source="is_free")
    model = serializers.CharField(source="plan.options.model")
    terms = serializers.ListField(source="plan.model.names", child=serializers.CharField())
    quality = serializers.CharField(source="plan.forecast.quality", help_text="good, fair, poor or unknown.")
    budget = Balances(source="budgets")
    notes = serializers.SerializerMethodField()

    def get_notes(self, quote: RegressionQuote) -> list[str]:
        return [*map(say, (quote.price, *quote.plan.forecast.sentences, *quote.notes))]


class RegressionInquiry(serializers.Serializer):
    id = serializers.UUIDField()
    formula = serializers.CharField(source="regression.formula")
    asker = serializers.CharField(source="holder")
    dataset = serializers.CharField(source="dataset.slug")
    paid = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class RegressionFormat(serializers.Serializer):
    format = serializers.ChoiceField(regression_results.FORMATS, default="csv")


class RegressionEndpoint(Endpoint):
    def quoted(self) -> RegressionQuote:
        dataset = dataset_named(self.actor, self.kwargs["slug"])
        return regression_quotes.quote(actor=self.actor, dataset=dataset, **self.body)

    def checked(self, id: UUID) -> Checked:
        inquiry = get_object_or_404(actions.visible_regressions(self.actor), id=id)
        return actions.read_regression(actor=self.actor, inquiry=inquiry)


class Ask(RegressionEndpoint, Paying):
    @operation(LOGGED_IN, body=RegressionRequest, response=RegressionAnswer, parameters=[KEY_HEADER])
    def post(self, slug: str) -> object:
        """Fit a regression to the true rows, with noise, and judge your findings. A repeat is free."""
        return self.checked(self.pay(self.quoted))


class Quote(RegressionEndpoint):
    @operation(LOGGED_IN, body=RegressionRequest, response=RegressionPrice)
    def post(self, slug: str) -> object:
        """What checking it would charge, and its terms. Free."""
        return self.quoted()


class History(Endpoint):
    @operation(LOGGED_IN, response=Paged(RegressionInquiry))
    def get(self) -> object:
        """Your regressions, newest first. A steward also sees those on their datasets."""
        return actions.visible_regressions(self.actor).defer("answer__tables")


class OneAnswer(RegressionEndpoint):
    @operation(LOGGED_IN, response=RegressionAnswer)
    def get(self, id: UUID) -> object:
        """An earlier regression, if your grants still cover it."""
        return self.checked(id)


class Download(RegressionEndpoint):
    @operation(LOGGED_IN, query=RegressionFormat, response=FILE)
    def get(self, id: UUID) -> HttpResponse:
        """The same as a file."""
        format = self.query["format"]
        return attachment(*regression_results.download(self.checked(id), format))
