from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiCallback, OpenApiParameter, extend_schema
from rest_framework import serializers

from accounts.partners.models import Partner
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, PageQuery, operation
from release.oversight.webhooks import actions
from release.oversight.webhooks.models import Delivery, EventType, Webhook
from release.oversight.webhooks.permissions import visible_webhooks


class WebhookAddress(serializers.Serializer):
    url = serializers.CharField(help_text="http or https.")
    partner = serializers.CharField(max_length=40, required=False, help_text="A client id, if not your own.")


class WebhookShape(serializers.ModelSerializer):
    partner = serializers.CharField(source="partner.client_id")
    reason = serializers.CharField(help_text="Why it was rejected.")

    class Meta:
        model = Webhook
        fields = ["id", "partner", "url", "state", "reason", "created_at"]
        read_only_fields = fields


class WebhookWithSecret(WebhookShape):
    secret = serializers.CharField(help_text="The HMAC-SM3 key, as UTF-8 text. Shown only now.")

    class Meta(WebhookShape.Meta):
        fields = [*WebhookShape.Meta.fields, "secret"]


class WebhookEvent(serializers.Serializer):
    id = serializers.UUIDField(help_text="The same in every attempt.")
    type = serializers.ChoiceField(EventType.values)
    object_id = serializers.UUIDField(
        help_text="Of the grant, roster, publication, series, request or webhook."
    )
    state = serializers.CharField(help_text="The object's state when this happened.")
    end_department = serializers.CharField(
        allow_null=True, help_text="Whom an exchange platform should tell."
    )


class DeliveryShape(serializers.ModelSerializer):
    event = WebhookEvent()
    outcome = serializers.CharField(help_text="Of the latest attempt, like `http_status`. Blank before any.")

    class Meta:
        model = Delivery
        fields = [
            *("id", "event", "state", "attempts", "outcome", "http_status"),
            *("created_at", "attempted_at", "due_at"),
        ]
        read_only_fields = fields


class DeliveryQuery(PageQuery):
    state = serializers.ChoiceField(Delivery.State.values, required=False)


def _header(name: str, meaning: str) -> OpenApiParameter:
    return OpenApiParameter(name, str, OpenApiParameter.HEADER, required=True, description=meaning)


EVENTS = OpenApiCallback(
    name="event",
    path="{$request.body#/url}",
    decorator=extend_schema(
        description="Answer 2xx within five seconds, or it is sent again.",
        request=WebhookEvent,
        responses={204: None},
        parameters=[
            _header("Webhook-Id", "The event's id."),
            _header("Webhook-Timestamp", "Of this attempt, in Unix seconds."),
            _header("Webhook-Signature", "`sm3=` and the hex HMAC-SM3 of `id.timestamp.body`."),
        ],
    ),
)


class WebhookEndpoint(Endpoint):
    def webhook(self, id: UUID) -> Webhook:
        return get_object_or_404(visible_webhooks(self.actor), id=id)


class Webhooks(Endpoint):
    @operation(LOGGED_IN, response=Paged(WebhookShape))
    def get(self) -> object:
        """Your addresses, or those of the systems that you look after."""
        return visible_webhooks(self.actor)

    @operation(LOGGED_IN, body=WebhookAddress, response=WebhookWithSecret, status=201, callbacks=[EVENTS])
    def post(self) -> object:
        """Register an address. Nothing is sent until an administrator allows it."""
        sent = self.body
        partner = get_object_or_404(Partner, client_id=sent["partner"]) if "partner" in sent else self.actor
        if not isinstance(partner, Partner):
            message = Message("Name the partner system by its client id.")
            raise Invalid("partner_required", message, field="partner")
        return actions.register(actor=self.actor, partner=partner, url=sent["url"])


class OneWebhook(WebhookEndpoint):
    @operation(LOGGED_IN, response=WebhookShape)
    def get(self, id: UUID) -> object:
        """One address, and whether it is allowed."""
        return self.webhook(id)


class Secret(WebhookEndpoint):
    @operation(LOGGED_IN, response=WebhookWithSecret)
    def post(self, id: UUID) -> object:
        """Replace the secret. The old one signs nothing more."""
        actions.replace_secret(actor=self.actor, webhook=(webhook := self.webhook(id)))
        return webhook


class Remove(WebhookEndpoint):
    @operation(LOGGED_IN, response=WebhookShape)
    def post(self, id: UUID) -> object:
        """Stop sending to an address, for good."""
        actions.remove(actor=self.actor, webhook=(webhook := self.webhook(id)))
        return webhook


class SendTest(WebhookEndpoint):
    @operation(LOGGED_IN, response=DeliveryShape, status=202)
    def post(self, id: UUID) -> object:
        """Send a `webhook.test` event to an allowed address."""
        return actions.send_test(actor=self.actor, webhook=self.webhook(id))


class Deliveries(WebhookEndpoint):
    @operation(LOGGED_IN, query=DeliveryQuery, response=Paged(DeliveryShape))
    def get(self, id: UUID) -> object:
        """The events for an address, newest first, and what became of each."""
        deliveries = self.webhook(id).deliveries.all()
        state = self.query.get("state")
        return deliveries.filter(state=state) if state else deliveries


class Redeliver(WebhookEndpoint):
    @operation(LOGGED_IN, response=DeliveryShape, status=202)
    def post(self, id: UUID, delivery_id: UUID) -> object:
        """Send an event again now, under the same id."""
        delivery = get_object_or_404(self.webhook(id).deliveries, id=delivery_id)
        actions.redeliver(actor=self.actor, delivery=delivery)
        return delivery
