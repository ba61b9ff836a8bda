from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from gateway.translation import say
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.files import FILE, attachment
from gateway.web.idempotency import KEY_HEADER
from release.exits.queries import actions, quotes, reading, results
from release.exits.queries.models import Inquiry
from release.exits.queries.results import Result
from release.exits.questions.paying import Paying
from release.ledger.serializers import Amount, Balances


def _grid(help_text: str, cell: Any = None) -> serializers.ListField:
    cell = cell or serializers.JSONField(allow_null=True)
    return serializers.ListField(child=serializers.ListField(child=cell), help_text=help_text)


class SqlRequest(serializers.Serializer):
    sql = serializers.CharField(
        trim_whitespace=False, help_text="One SELECT. A table's name is its dataset's slug."
    )
    epsilon = Amount(required=False, allow_null=True, help_text="0 asks only what is already paid for.")
    within = serializers.FloatField(
        required=False, allow_null=True, help_text="In place of `epsilon`: the 95% margin that you want."
    )
    delta = Amount(required=False)
    versions = serializers.DictField(
        child=serializers.IntegerField(min_value=1, max_value=10**9),
        required=False,
        help_text="By slug, the number of an older version. It answers only what is already paid for. "
        "Where `version` is null, give the day on which it was paid for, as 20270131.",
    )


class SqlVersion(serializers.Serializer):
    dataset = serializers.CharField()
    title = serializers.CharField()
    version = serializers.IntegerField(allow_null=True, help_text="Null if a source or a push feeds it.")
    date = serializers.DateField(allow_null=True)


class SqlAnswer(serializers.Serializer):
    """Only describes the answer for OpenAPI, since a serializer would visit every cell."""

    id = serializers.UUIDField()
    sql = serializers.CharField()
    columns = serializers.ListField(child=serializers.CharField())
    types = serializers.ListField(
        child=serializers.CharField(), help_text="number, text, date, boolean or null."
    )
    figures = serializers.ListField(child=serializers.BooleanField(), help_text="Which columns carry noise.")
    rows = _grid("Each in the order of the SELECT.")
    low = _grid("The lower end of each figure's 95% interval. Labels are repeated.")
    high = _grid("The upper end.")
    noisy = _grid("True where a figure is mostly noise.", serializers.BooleanField())
    exact = serializers.BooleanField(
        help_text="True: declared data, with no noise and no differential privacy."
    )
    epsilon = Amount(help_text="Charged for this call: 0 if it was free.")
    delta = Amount()
    cost = serializers.DictField(
        allow_null=True, help_text="The ε and δ that it was drawn under; null if it is exact or derived."
    )
    versions = SqlVersion(many=True)
    notes = serializers.ListField(child=serializers.CharField())


class SqlPrice(serializers.Serializer):
    epsilon = Amount(source="cost.epsilon", help_text="What asking would charge.")
    delta = Amount(source="cost.delta")
    free = serializers.BooleanField(source="is_free")
    exact = serializers.BooleanField(source="is_exact")
    columns = serializers.ListField(child=serializers.CharField())
    margin = serializers.FloatField(
        allow_null=True, help_text="The 95% half-width; null if it cannot be told."
    )
    hopeless = serializers.BooleanField(help_text="The answer would be mostly noise.")
    budget = Balances(source="balances", allow_null=True)
    versions = SqlVersion(many=True)
    notes = serializers.ListField(child=serializers.CharField())


class SqlColumn(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField(source="label")
    type = serializers.CharField(source="kind")


class SqlTable(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField(source="dataset.title")
    version = serializers.IntegerField(source="version.public_number", allow_null=True)
    public = serializers.BooleanField(source="is_public", help_text="Its rows can be selected, exactly.")
    unit = serializers.CharField(source="schema.unit", allow_null=True)
    columns = SqlColumn(source="schema.fields", many=True)


class SqlInquiry(serializers.Serializer):
    id = serializers.UUIDField()
    sql = serializers.CharField()
    asker = serializers.CharField(source="holder")
    datasets = serializers.SerializerMethodField()
    paid = serializers.BooleanField()
    created_at = serializers.DateTimeField()

    def get_datasets(self, inquiry: Inquiry) -> list[str]:
        return sorted(dataset.slug for dataset in inquiry.datasets)


class SqlEndpoint(Endpoint):
    @property
    def inquiries(self) -> QuerySet[Inquiry]:
        return actions.visible_inquiries(self.actor).filter(sql__isnull=False)

    def result(self, id: UUID) -> Result:
        return actions.read_result(actor=self.actor, inquiry=get_object_or_404(self.inquiries, id=id))


class Ask(SqlEndpoint, Paying):
    @operation(LOGGED_IN, body=SqlRequest, response=SqlAnswer, parameters=[KEY_HEADER])
    def post(self) -> Response:
        """Ask in SQL. It spends only if you want more accuracy than follows from what is paid for."""
        id = self.pay(lambda: quotes.of_sql(actor=self.actor, **self.body))
        if self.made is None:
            return Response(self.result(id).to_json())
        return Response(actions.read_result(actor=self.actor, inquiry=self.made).to_json())


class Quote(Endpoint):
    @operation(LOGGED_IN, body=SqlRequest, response=SqlPrice)
    def post(self) -> object:
        """What asking would charge, and how accurate the answer would be. Free."""
        quote = quotes.of_sql(actor=self.actor, **self.body)
        told = ("cost", "is_free", "is_exact", "columns", "margin", "hopeless")
        return {name: getattr(quote, name) for name in told} | {
            "balances": quote.budgets or None,
            "versions": results.describe(table.version for table in quote.read.tables),
            "notes": [say(sentence) for sentence in (quote.price, *quote.sentences)],
        }


class Tables(Endpoint):
    @operation(LOGGED_IN, response=Paged(SqlTable))
    def get(self) -> object:
        """The tables that you may name, with the columns that your grants cover."""
        return reading.tables_for(self.actor)


class History(SqlEndpoint):
    @operation(LOGGED_IN, response=Paged(SqlInquiry))
    def get(self) -> object:
        """Your statements, newest first. A steward also sees those on their datasets."""
        light = self.inquiries.select_related(None).select_related("answer", "user", "partner")
        return light.defer("answer__tables").prefetch_related("answer__versions__dataset")


class OneAnswer(SqlEndpoint):
    @operation(LOGGED_IN, response=SqlAnswer)
    def get(self, id: UUID) -> Response:
        """An earlier answer, if your grants still cover it."""
        return Response(self.result(id).to_json())


class SqlFormat(serializers.Serializer):
    format = serializers.ChoiceField(results.FORMATS, default="csv")


class Download(SqlEndpoint):
    @operation(LOGGED_IN, query=SqlFormat, response=FILE)
    def get(self, id: UUID) -> HttpResponse:
        """The same as a file. Each figure comes with its interval, and a mark if it is mostly noise."""
        format = self.query["format"]
        return attachment(*results.download(self.result(id), format))
