"""A bulletin is requested, decided and downloaded as any publication is. These are the calls that it adds."""

from uuid import UUID

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.response import Response

from gateway.roles import Role
from gateway.web.api import Endpoint, operation
from gateway.web.idempotency import KEY_HEADER, idempotent
from release.data.datasets.permissions import dataset_named
from release.exits.bulletins import actions
from release.exits.publications.api import PublicationEndpoint, PublicationShape
from release.ledger.refusal_log import noting_refusal
from release.privacy.bulletins.proposals import MAX_READY_COLUMNS


class BulletinYear(serializers.Serializer):
    year = serializers.IntegerField(min_value=1900, max_value=2200, required=False)


class BulletinWish(BulletinYear):
    columns = serializers.ListField(
        child=serializers.JSONField(),
        max_length=MAX_READY_COLUMNS,
        required=False,
        help_text="For the ready bulletin of all tables of up to three of them.",
    )


class Proposal(Endpoint):
    @operation(Role.STEWARD, body=BulletinWish, response=OpenApiTypes.OBJECT)
    def post(self, slug: str) -> Response:
        """The `options` of a bulletin, proposed from the schema alone. Nothing is stored or spent."""
        return Response(
            actions.propose(actor=self.actor, dataset=dataset_named(self.actor, slug), **self.body)
        )


class Rerun(PublicationEndpoint):
    @idempotent
    def _rerun(self, id: UUID) -> object:
        return actions.rerun(actor=self.actor, publication=self.find(id), **self.body)

    @operation(
        Role.STEWARD, body=BulletinYear, response=PublicationShape, status=201, parameters=[KEY_HEADER]
    )
    def post(self, id: UUID) -> Response:
        """Request the same bulletin of the present versions, for the next year or for `year`."""
        with noting_refusal(self.actor):
            return self._rerun(id)
