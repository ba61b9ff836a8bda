from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from gateway.roles import Role
from gateway.web.api import Endpoint, Paged, operation
from release.data.connections import actions
from release.data.connections.models import Connection, Encryption, Product


class NewConnection(serializers.Serializer):
    title = serializers.CharField(max_length=100)
    slug = serializers.SlugField(max_length=40, help_text="One that is in use proposes a change.")
    product = serializers.ChoiceField([choice for choice in Product.choices if choice[0] != Product.DEMO])
    host = serializers.CharField(max_length=253)
    port = serializers.IntegerField(min_value=1, max_value=65535, required=False, allow_null=True)
    database = serializers.CharField(max_length=128)
    username = serializers.CharField(max_length=128)
    password = serializers.CharField(max_length=500, allow_blank=True, trim_whitespace=False, default="")
    encryption = serializers.ChoiceField(Encryption.choices, default=Encryption.VERIFIED)
    takes_deliveries = serializers.BooleanField(default=False, help_text="Whether it may be written to.")
    stewards = serializers.ListField(
        child=serializers.CharField(max_length=150), allow_empty=False, max_length=100, help_text="Usernames."
    )


class ConnectionShape(serializers.ModelSerializer):
    product = serializers.CharField()
    stewards = serializers.SlugRelatedField("username", many=True, read_only=True)  # type: ignore[var-annotated]

    class Meta:
        model = Connection
        exclude = ["password"]


class OfferedConnection(serializers.ModelSerializer):
    product = serializers.CharField()

    class Meta:
        model = Connection
        fields = ["slug", "title", "product", "takes_deliveries"]


class Connections(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=Paged(ConnectionShape), operation_id="connections_list")
    def get(self) -> object:
        """Every set-up, the latest first."""
        return Connection.objects.prefetch_related("stewards")

    @operation(Role.ADMIN, body=NewConnection, response=ConnectionShape, status=201)
    def post(self) -> object:
        """Propose a connection to a database, or a change to one. A security administrator approves it."""
        return actions.propose(actor=self.actor, **self.body)


class Offered(Endpoint):
    @operation(Role.STEWARD, response=Paged(OfferedConnection))
    def get(self) -> object:
        """The confirmed connections that you may use."""
        return actions.offered_to(self.actor)


class OneConnection(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=ConnectionShape)
    def get(self, id: UUID) -> object:
        """One set-up. Its password is never shown."""
        return get_object_or_404(Connection, id=id)


class TryConnection(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY)
    def post(self, id: UUID) -> None:
        """Log in to a confirmed connection's database, and read nothing."""
        actions.try_out(actor=self.actor, connection=get_object_or_404(Connection, id=id))


class EndConnection(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=ConnectionShape)
    def post(self, id: UUID) -> object:
        """Withdraw a proposal, or stop a connection. Its password is erased."""
        connection = get_object_or_404(Connection, id=id)
        actions.end(actor=self.actor, connection=connection)
        return connection
