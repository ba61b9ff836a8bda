from typing import Any
from uuid import UUID

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals.serializers import Reason, RevisedDecision
from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.roles import Role
from gateway.rotation import status
from gateway.translation import say
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import AnonymousEndpoint, Endpoint, Paged, PageQuery, operation
from gateway.web.files import FILE, streamed
from gateway.web.idempotency import KEY_HEADER, idempotent
from release.data.datasets.permissions import dataset_named, is_trusted_with
from release.exits.publications import actions, downloads, labels, pacing, quotes
from release.exits.publications.models import Publication, State
from release.exits.publications.permissions import is_concerned, may_read_label, visible_publications
from release.exits.publications.reviews import earlier_extracts, read_comparison
from release.ledger.refusal_log import noting_refusal
from release.ledger.serializers import Amount, Balances
from release.privacy.method import Forecast
from release.privacy.registry import METHODS
from release.tables.manifest import fingerprint, to_pem


class ReleaseQuestion(serializers.Serializer):
    dataset = serializers.CharField(max_length=80)
    method = serializers.CharField(
        max_length=30, help_text=", ".join([*METHODS, "linked", "bulletin", "official"])
    )
    epsilon = Amount(default="", allow_null=True, help_text="Left out for `masked` and `official`.")
    delta = Amount(default="0")
    options = serializers.DictField(default=dict)


class PurposefulQuestion(ReleaseQuestion):
    purpose = serializers.CharField(max_length=500)


class ReleaseRequest(PurposefulQuestion):
    recipient = serializers.CharField(
        max_length=100,
        required=False,
        help_text="For `masked`: a username or client id. Yourself by default.",
    )


class ReleaseChange(serializers.Serializer):
    purpose = serializers.CharField(max_length=500, required=False)
    epsilon = Amount(required=False)
    delta = Amount(required=False)
    options = serializers.DictField(required=False, help_text="All of them, in place of the present ones.")
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class ForecastShape(serializers.Serializer):
    quality = serializers.CharField(help_text="good, fair, poor or unknown")
    sentences = serializers.SerializerMethodField()

    def get_sentences(self, forecast: Forecast) -> list[str]:
        return [say(sentence) for sentence in forecast.sentences]


class TableForecastShape(ForecastShape):
    title = serializers.CharField()
    sql = serializers.CharField()
    margin = serializers.FloatField(allow_null=True, help_text="Of a figure's 95% interval.")
    relative = serializers.FloatField(
        allow_null=True, help_text="The expected error, as a share of the size."
    )
    hopeless = serializers.BooleanField()


class QuoteShape(serializers.Serializer):
    epsilon = Amount(source="plan.cost.epsilon")
    delta = Amount(source="plan.cost.delta")
    free = serializers.BooleanField(source="is_free")
    price = serializers.SerializerMethodField()
    budget = Balances(source="budgets")
    options = serializers.DictField(source="plan.options")
    forecast = ForecastShape()
    tables = TableForecastShape(many=True, required=False, help_text="Of a bulletin.")

    def get_price(self, quote: quotes.Quote) -> str:
        return f"{say(quote.price)} {say(quote.meaning)}"


class AdviceShape(ForecastShape):
    method = serializers.CharField(allow_null=True)
    epsilon = Amount(source="cost.epsilon", default=None, allow_null=True)
    delta = Amount(source="cost.delta", default=None, allow_null=True)
    options = serializers.DictField()


class PublicationShape(serializers.ModelSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    version = serializers.IntegerField(source="version.public_number", allow_null=True)
    method = serializers.CharField(source="method_name")
    epsilon = Amount()
    delta = Amount()
    charged = serializers.BooleanField(source="paid", help_text="False for a repeated question.")
    differential_privacy = serializers.SerializerMethodField()
    recipient = serializers.CharField(source="recipient.actor_name", default=None, allow_null=True)
    other_extracts = serializers.SerializerMethodField(
        help_text="About the same people; for staff, on an extract."
    )
    purpose = serializers.SerializerMethodField()
    reason = serializers.CharField(source="requesters_reason")
    progress = serializers.SerializerMethodField(help_text="Percent of its deadline, while computing.")
    label = serializers.SerializerMethodField(help_text="Once published.")  # type: ignore[assignment]

    class Meta:
        model = Publication
        fields = [
            *("id", "state", "revision", "dataset", "version"),
            *("method", "epsilon", "delta", "options", "purpose"),
            *("differential_privacy", "recipient", "other_extracts"),
            *("charged", "progress", "reason", "label", "created_at", "published_at"),
        ]

    def get_differential_privacy(self, publication: Publication) -> bool:
        return not publication.is_exact

    def get_other_extracts(self, publication: Publication) -> list[UUID] | None:
        shown = publication.is_extract and is_trusted_with(self.context["actor"], publication.dataset)
        return [extract.id for extract in earlier_extracts(publication)] if shown else None

    def get_purpose(self, publication: Publication) -> str | None:
        return publication.purpose if is_concerned(self.context["actor"], publication) else None

    def get_progress(self, publication: Publication) -> int | None:
        computing = publication.state == State.COMPUTING
        return pacing.percent_shown(publication.draw_id) if computing and publication.draw_id else None

    def get_label(self, publication: Publication) -> dict[str, Any] | None:
        draw = publication.draw if may_read_label(self.context["actor"], publication) else None
        return labels.label(publication, draw) if draw else None


FORMAT = OpenApiParameter("format", str, enum=list(downloads.EXTENSIONS), default="csv")


class PublicationEndpoint(Endpoint):
    def download(self, publication: Publication) -> HttpResponseBase:
        format, filters = self.request.query_params.get("format", "csv"), self.filters("format")
        file = downloads.download(actor=self.actor, publication=publication, format=format, filters=filters)
        response = streamed(*file)
        response["Link"] = f'</api/v1/publications/{publication.id}>; rel="describedby"'
        return response

    def find(self, id: UUID) -> Publication:
        return get_object_or_404(visible_publications(self.actor), id=id)

    def question(self) -> dict[str, Any]:
        sent = dict(self.body)
        cost = quotes.read_cost(sent["method"], sent.pop("epsilon"), sent.pop("delta"))
        return sent | {
            "actor": self.actor,
            "cost": cost,
            "dataset": dataset_named(self.actor, sent["dataset"]),
        }

    @idempotent
    def _send(self, request: Any) -> object:
        return request(**self.question())

    def send(self, request: Any) -> Response:
        with noting_refusal(self.actor):
            return self._send(request)

    def take(self, step: Any, id: UUID) -> Publication:
        step(actor=self.actor, publication=self.find(id), **self.body)
        return Publication.objects.get(id=id)


class Quotes(PublicationEndpoint):
    @operation(LOGGED_IN, body=ReleaseQuestion, response=QuoteShape)
    def post(self) -> object:
        """What a release would cost and be good for. Free, and made from public facts alone."""
        return quotes.quote(**self.question())


class Publications(PublicationEndpoint):
    @operation(LOGGED_IN, response=Paged(PublicationShape))
    def get(self) -> object:
        """Your requests, and what is published from datasets that you have a grant on."""
        return visible_publications(self.actor)

    @operation(LOGGED_IN, body=ReleaseRequest, response=PublicationShape, status=201, parameters=[KEY_HEADER])
    def post(self) -> Response:
        """Request a release. Nothing is spent until it is approved."""
        return self.send(actions.request)


class OnePublication(PublicationEndpoint):
    @operation(LOGGED_IN, response=PublicationShape)
    def get(self, id: UUID) -> object:
        """A publication's state and, once published, its privacy label."""
        return self.find(id)


class Decide(PublicationEndpoint):
    step: Any = None

    @operation(Role.APPROVER, body=RevisedDecision, response=PublicationShape)
    @idempotent
    def post(self, id: UUID) -> object:
        """Approve (which, at the last level, charges), return for changes, publish or reject.

        At review the requester is told only a fixed reason: send `quality`, `risk` or `purpose`. Any other
        text is kept for staff, and the requester is told that the department decided not to release it.
        """
        return self.take(self.step, id)


class Amend(PublicationEndpoint):
    @idempotent
    def _amend(self, id: UUID) -> object:
        publication = self.find(id)
        kept = {"purpose": publication.purpose, "options": publication.options, **publication.cost.to_json()}
        sent = kept | self.body
        cost = quotes.read_cost(publication.method_name, sent.pop("epsilon"), sent.pop("delta"))
        actions.amend(actor=self.actor, publication=publication, cost=cost, **sent)
        return self.find(id)

    @operation(LOGGED_IN, body=ReleaseChange, response=PublicationShape, parameters=[KEY_HEADER])
    def post(self, id: UUID) -> object:
        """Change a request and send it in again, which voids its approvals. What you leave out stays."""
        with noting_refusal(self.actor):
            return self._amend(id)


class Withdraw(PublicationEndpoint):
    @operation(LOGGED_IN, body=Reason, response=PublicationShape)
    def post(self, id: UUID) -> object:
        """Withdraw a request or a publication, with a reason. Nothing is refunded."""
        return self.take(actions.withdraw, id)


class Review(PublicationEndpoint):
    @operation(Role.APPROVER, Role.STEWARD, response=OpenApiTypes.OBJECT)
    def get(self, id: UUID) -> Response:
        """Utility, risk and a verdict. Made from true rows: do not pass it on."""
        return Response(read_comparison(actor=self.actor, publication=self.find(id)) or {})


class Download(PublicationEndpoint):
    filters_by_column = True

    @operation(LOGGED_IN, parameters=[FORMAT], response=FILE)
    def get(self, id: UUID) -> HttpResponseBase:
        """The published file, free, with the filters of `rows`. A CSV's label is at its Link header."""
        return self.download(self.find(id))


class Advice(Endpoint):
    @operation(LOGGED_IN, response=AdviceShape)
    def get(self, slug: str) -> object:
        """A recommended method and ε, from public facts alone."""
        return quotes.advice(actor=self.actor, dataset=dataset_named(self.actor, slug))


class SigningKey(AnonymousEndpoint):
    @operation(ANYONE, response={(200, "application/x-pem-file"): OpenApiTypes.STR})
    def get(self) -> HttpResponse:
        """The SM2 public key that signs packages."""
        return HttpResponse(to_pem(keys.public_signing_keys()[-1]), "application/x-pem-file")


class Rows(PublicationEndpoint):
    filters_by_column = True

    @operation(LOGGED_IN, response=Paged(serializers.DictField, "Row"))
    def get(self, id: UUID) -> Response:
        """The published rows, free. Filter by `column=value`, or `column__gte`, `__lte`, `__gt`, `__lt`.

        Of linked tables, choose one by `table=slug`.
        """
        filters = self.filters(*PageQuery().fields)
        return self.paged(downloads.rows(actor=self.actor, publication=self.find(id), filters=filters))


class SigningKeyShape(serializers.Serializer[object]):
    id = serializers.CharField()
    status = serializers.CharField(help_text="staged, announced, current, old or retired.")
    since = serializers.DateTimeField(allow_null=True, help_text="When it took that status.")
    leaked = serializers.BooleanField(help_text="If true, others may have signed with it too.")
    fingerprint = serializers.CharField(help_text="The SM3 digest of the PEM text.")
    pem = serializers.CharField()


class SigningKeysShape(serializers.Serializer[object]):
    keys = SigningKeyShape(many=True)


class SigningKeys(AnonymousEndpoint):
    @operation(ANYONE, response=SigningKeysShape)
    def get(self) -> object:
        """Every SM2 public key that has signed packages and checkpoints or is about to, oldest first."""
        listed = []
        for each in status.of(Purpose.SIGNING):
            public = keys.public_key(keys.held().find(Purpose.SIGNING, each.id))
            listed.append(vars(each) | {"fingerprint": fingerprint(public), "pem": to_pem(public)})
        return {"keys": listed}
