from functools import cached_property
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.response import Response

from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, operation
from gateway.web.files import attachment
from gateway.web.idempotency import KEY_HEADER, idempotent
from release.data.datasets.permissions import dataset_named, dataset_with_open_schema
from release.exits.exact import serving
from release.exits.queries import actions, batch_quotes, pacing
from release.exits.queries.models import Inquiry
from release.ledger.refusal_log import noting_refusal
from release.ledger.serializers import Amount, Balances
from release.privacy import queries
from release.privacy.queries import batches, dummy
from release.tables.writing import to_csv

DUMMY_ROWS = 200


class QuerySpec(serializers.Serializer):
    """Only describes the fields for OpenAPI: `queries.parse` is their one judge."""

    statistic = serializers.CharField(
        required=False, help_text="count, people, sum, mean, variance, median, quantile, histogram or top"
    )
    column = serializers.CharField(required=False)
    group_by = serializers.ListField(child=serializers.JSONField(), required=False)
    where = serializers.JSONField(required=False)
    q = serializers.FloatField(required=False)
    k = serializers.IntegerField(required=False)
    max_rows = serializers.IntegerField(required=False, help_text="Also beside `sql`.")


class QueryTerms(serializers.Serializer):
    sql = serializers.CharField(required=False, help_text="In place of a statistic.")
    queries = serializers.ListField(
        child=serializers.DictField(),
        max_length=100,
        required=False,
        help_text="A batch, in place of a statistic.",
    )
    epsilon = Amount(required=False, allow_null=True)
    delta = Amount(required=False)
    within = serializers.FloatField(
        required=False, help_text="In place of `epsilon`: the 95% margin that you want."
    )


class QueryRequest(QuerySpec, QueryTerms):
    pass


class QueryTable(serializers.Serializer):
    title = serializers.CharField()
    query = serializers.DictField(help_text="In its canonical spelling.")
    rows = serializers.ListField(child=serializers.DictField())


class QueryAnswer(serializers.Serializer):
    id = serializers.UUIDField(allow_null=True, help_text="Null for a dummy or an exact answer.")
    exact = serializers.BooleanField(
        help_text="True: declared data, with no noise and no differential privacy."
    )
    rows = serializers.ListField(
        child=serializers.DictField(),
        help_text="Of the first query: its groups, `value` (null if too few), `low`, `high`, `noisy`.",
    )
    answers = QueryTable(many=True)
    epsilon = Amount(help_text="Charged for this call: 0 for a repeated question.")
    delta = Amount()
    cost = serializers.DictField(
        allow_null=True, help_text="The ε and δ that the answer is private under; null if it is exact."
    )
    notes = serializers.ListField(child=serializers.CharField())


class QueryQuote(serializers.Serializer):
    epsilon = Amount(source="plan.cost.epsilon")
    delta = Amount(source="plan.cost.delta")
    exact = serializers.BooleanField(default=False, help_text="The answer will be exact, and not private.")
    free = serializers.BooleanField(source="is_free")
    budget = Balances(source="budgets")
    margins = serializers.SerializerMethodField(
        help_text="Each query's 95% half-width; null if it cannot be told."
    )
    notes = serializers.SerializerMethodField()

    def get_margins(self, quote: batch_quotes.BatchQuote) -> list[float | None]:
        return [margin for _, margin in quote.margins]

    def get_notes(self, quote: batch_quotes.BatchQuote) -> list[str]:
        return [say(sentence) for sentence in quote.plan.sentences]


def _rows(table: dict[str, Any]) -> list[dict[str, Any]]:
    """An answer of an earlier release has no marks. A group's column of that name keeps it."""
    marks = table.get("noisy") or [False] * len(table["rows"])
    rows = (dict(zip(table["columns"], row, strict=True)) for row in table["rows"])
    return [row | {"noisy": row.get("noisy", mark)} for row, mark in zip(rows, marks, strict=True)]


def _answer(
    plan: batches.Plan, order: list[int], tables: list[dict[str, Any]], inquiry: Inquiry | None = None
) -> Response:
    answers = [
        {
            "title": say(plan.queries[place].title),
            "query": plan.queries[place].to_json(),
            "rows": _rows(table),
        }
        for place, table in zip(order, tables, strict=True)
    ]
    charge = inquiry and inquiry.answer.charge
    id, cost = inquiry and inquiry.id, charge.cost if charge else plan.cost
    charged = cost.to_json() if inquiry and inquiry.paid else {"epsilon": "0", "delta": "0"}
    about = {"cost": cost.to_json(), "notes": [say(sentence) for sentence in batches.notes(plan, tables)]}
    return Response(
        {"id": id, "exact": False, "rows": answers[0]["rows"], "answers": answers} | charged | about
    )


def _exact_answer(question: serving.Question) -> Response:
    answers = [
        {
            "title": say(query.title),
            "query": serving.spec(query),
            "rows": [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]],
        }
        for query, table in zip(question.queries, serving.answer(question), strict=True)
    ]
    about = {"epsilon": "0", "delta": "0", "cost": None, "notes": serving.notes(question.access)}
    return Response({"id": None, "exact": True, "rows": answers[0]["rows"], "answers": answers} | about)


def _exact_quote(question: serving.Question) -> Response:
    price = {"epsilon": "0", "delta": "0", "exact": True, "free": True}
    about = {"margins": [0] * len(question.queries), "notes": serving.notes(question.access)}
    return Response(price | {"budget": Balances(question.access.declaration.dataset.budgets).data} | about)


class QueryEndpoint(Endpoint):
    def asked(self) -> dict[str, Any]:
        terms = dict(self.valid(QueryTerms))
        # Generated clients send the fields that were left unset as null or [].
        sent, known = dict(self.request.data), QueryTerms().fields
        spec = {name: value for name, value in sent.items() if name not in known and value not in (None, [])}
        if "sql" in terms:
            terms["max_rows"] = spec.pop("max_rows", None)
        return {"specs": [*([spec] if spec else []), *terms.pop("queries", [])], **terms}

    @cached_property
    def question(self) -> dict[str, Any]:
        return {
            "actor": self.actor,
            "dataset": dataset_named(self.actor, self.kwargs["slug"]),
            **self.asked(),
        }

    def inquiry(self, id: UUID) -> Inquiry:
        return get_object_or_404(actions.visible_batches(self.actor), id=id)

    def answer(self, inquiry: Inquiry) -> Response:
        tables = actions.read(actor=self.actor, inquiry=inquiry)
        return _answer(inquiry.answer.plan, inquiry.order, tables, inquiry)


class Ask(QueryEndpoint):
    # None when an Idempotency-Key has replayed an earlier call's id.
    made: Inquiry | None = None

    @idempotent
    def _pay(self) -> Response:
        self.made = actions.ask(actor=self.actor, quote=batch_quotes.quote(**self.question))
        return Response({"id": self.made.id})

    @operation(LOGGED_IN, body=QueryRequest, response=QueryAnswer, parameters=[KEY_HEADER])
    def post(self, slug: str) -> Response:
        """Ask, and spend. The same question, however spelled, gets the stored answer free.

        One that keeps to columns declared public or non-personal is answered exactly, and costs nothing.
        """
        if exact := serving.covered(**self.question):
            return _exact_answer(exact)
        pacing.count_question(self.actor)
        with noting_refusal(self.actor):
            id = self._pay().data["id"]
        if self.made:
            actions.settle(actor=self.actor, inquiry=self.made)
        return self.answer(self.made or self.inquiry(id))


class Quote(QueryEndpoint):
    @operation(LOGGED_IN, body=QueryRequest, response=QueryQuote)
    def post(self, slug: str) -> object:
        """Turn `epsilon` into accuracy, or `within` into ε. Free."""
        if exact := serving.covered(**self.question):
            return _exact_quote(exact)
        return batch_quotes.quote(**self.question)


class DummyAnswer(QueryEndpoint):
    @operation(LOGGED_IN, body=QueryRequest, response=QueryAnswer)
    def post(self, slug: str) -> Response:
        """An answer of the right shape, made up from the schema. Free, and needs no grant."""
        plan, order = batch_quotes.read_plan(dataset_with_open_schema(self.actor, slug), **self.asked())
        tables = dummy.answers(plan)
        return _answer(plan, order, [tables[place] for place in order])


class DummyRows(Endpoint):
    @operation(LOGGED_IN, response={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, slug: str) -> HttpResponse:
        """Rows made up from the schema. Free, and needs no grant."""
        dataset = dataset_with_open_schema(self.actor, slug)
        return attachment(to_csv(queries.dummy_rows(dataset.schema, DUMMY_ROWS)), f"{dataset.slug}-dummy.csv")


class OneAnswer(QueryEndpoint):
    @operation(LOGGED_IN, response=QueryAnswer)
    def get(self, id: UUID) -> Response:
        """An earlier answer, as it was given."""
        return self.answer(self.inquiry(id))


class Losses(QueryEndpoint):
    @operation(Role.STEWARD, response=OpenApiTypes.OBJECT)
    def get(self, id: UUID) -> Response:
        """What `maxRows` and clamping took off each query. True figures, for the dataset's steward."""
        return Response({"losses": actions.read_losses(actor=self.actor, inquiry=self.inquiry(id))})
