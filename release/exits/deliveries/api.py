from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say, stored_problem
from gateway.web.api import Endpoint, Paged, operation
from release.data.datasets.permissions import dataset_named
from release.exits.deliveries import actions, sending
from release.exits.deliveries.actions import READERS
from release.exits.deliveries.layout import Layout
from release.exits.deliveries.models import Batch, FrontDelivery
from release.exits.publications.permissions import visible_publications
from release.exits.series.permissions import visible_series

KINDS = ("publication", "series", "dataset")
MANAGERS = (Role.STEWARD, Role.APPROVER, Role.SECURITY)


def deliverable(actor: User, kind: str, name: Any) -> actions.Deliverable:
    if kind == "dataset":
        return dataset_named(actor, name)
    if kind == "series":
        return get_object_or_404(visible_series(actor), id=name)
    return get_object_or_404(visible_publications(actor), id=name)


def _setting(name: str, help_text: str = "", length: int = 63, **more: Any) -> serializers.CharField:
    return serializers.CharField(
        max_length=length, default=getattr(Layout, name), help_text=help_text, **more
    )


class DeliveryTerms(serializers.Serializer):
    connection = serializers.CharField(max_length=40, help_text="The slug of one that takes deliveries.")
    table = serializers.CharField(max_length=127, help_text="`name` or `schema.name`. Made if it is missing.")
    recipient = serializers.CharField(max_length=200, help_text="Who reads the front database.")
    purpose = serializers.CharField(max_length=500)
    columns = serializers.DictField(
        child=serializers.CharField(max_length=200),
        default=dict,
        help_text="The front table's name for each column that it names otherwise.",
    )
    id_column = _setting("id_column", "Says which row an update or a deletion is of.")
    batch_column = _setting("batch_column", "In both tables.")
    operation_column = _setting("operation_column")
    time_column = _setting("time_column", "In both tables.")
    insert_flag = _setting("insert_flag", length=10)
    update_flag = _setting("update_flag", length=10)
    delete_flag = _setting("delete_flag", length=10)
    batch_table = _setting("batch_table", "It gets a row for each batch, to reconcile with.", 127)
    table_column = _setting("table_column")
    count_column = _setting("count_column")
    source_column = _setting(
        "source_column", "Gets the address of the label. May be blank.", allow_blank=True
    )


class NewDelivery(DeliveryTerms):
    publication = serializers.UUIDField(required=False, help_text="Give one of these three.")
    series = serializers.UUIDField(required=False)
    dataset = serializers.SlugField(required=False, help_text="The slug of one that is declared public.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if sum(kind in attrs for kind in KINDS) != 1:
            raise serializers.ValidationError(say(Message("Give one of: %(names)s.", names=", ".join(KINDS))))
        return attrs


class FrontBatchShape(serializers.ModelSerializer):
    count = serializers.IntegerField()

    class Meta:
        model = Batch
        fields = ["number", "state", "created_at", "inserted", "updated", "deleted", "count"]


class FrontDeliveryShape(serializers.ModelSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    connection = serializers.CharField(source="connection.slug")
    layout = serializers.JSONField(source="terms")
    approval = serializers.SerializerMethodField(help_text="The id to decide.")
    in_step = serializers.SerializerMethodField(help_text="Whether the front table has all that it should.")
    error = serializers.SerializerMethodField()
    last_batch = FrontBatchShape(source="batches.first", allow_null=True)

    class Meta:
        model = FrontDelivery
        fields = ["id", "state", "created_at", "dataset", "publication", "series", "recipient", "purpose"]
        fields += ["connection", "layout", "approval", "in_step", "error", "last_batch"]

    def get_approval(self, delivery: FrontDelivery) -> UUID | None:
        return approval.id if (approval := approvals.latest(delivery)) else None

    def get_in_step(self, delivery: FrontDelivery) -> bool:
        return delivery.state == FrontDelivery.State.ACTIVE and not (
            delivery.problem or sending.is_behind(delivery)
        )

    def get_error(self, delivery: FrontDelivery) -> dict[str, Any] | None:
        return stored_problem(delivery.problem)


def found(actor: User, id: UUID) -> FrontDelivery:
    return get_object_or_404(actions.visible(actor), id=id)


class Deliveries(Endpoint):
    @operation(*READERS, response=Paged(FrontDeliveryShape), operation_id="deliveries_list")
    def get(self) -> object:
        """Deliveries to front databases, the latest first. A steward sees their own datasets'."""
        return actions.visible(self.actor)

    @operation(Role.STEWARD, body=NewDelivery, response=FrontDeliveryShape, status=201)
    def post(self) -> object:
        """Ask to deliver a publication, a series or a public list to a table in a front database."""
        (kind,) = self.body.keys() & KINDS
        what = deliverable(self.actor, kind, self.body.pop(kind))
        return actions.request(actor=self.actor, what=what, **self.body)


class OneDelivery(Endpoint):
    @operation(*READERS, response=FrontDeliveryShape)
    def get(self, id: UUID) -> object:
        """One delivery, with its last batch."""
        return found(self.actor, id)


class Batches(Endpoint):
    @operation(*READERS, response=Paged(FrontBatchShape))
    def get(self, id: UUID) -> object:
        """Its batches and their counts, the latest first."""
        return found(self.actor, id).batches.all()


class Retry(Endpoint):
    @operation(*MANAGERS, response=FrontDeliveryShape)
    def post(self, id: UUID) -> object:
        """Look at the front table now, and send what it lacks."""
        actions.retry(actor=self.actor, delivery=(delivery := found(self.actor, id)))
        return delivery


class End(Endpoint):
    @operation(*MANAGERS, response=FrontDeliveryShape)
    def post(self, id: UUID) -> object:
        """Mark all its rows as deleted there, and then stop for good."""
        actions.end(actor=self.actor, delivery=(delivery := found(self.actor, id)))
        return delivery


class Abandon(Endpoint):
    @operation(*MANAGERS, response=FrontDeliveryShape)
    def post(self, id: UUID) -> object:
        """Give up ending it properly, because the front database cannot be reached. Its rows stay there."""
        actions.abandon(actor=self.actor, delivery=(delivery := found(self.actor, id)))
        return delivery
