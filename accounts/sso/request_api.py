"""What a business system calls, with its own token, to have a request decided."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals import timeline
from accounts.approvals.serializers import TimelineEntry
from accounts.people.models import User
from accounts.sso import registering, submitting
from accounts.sso.models import BusinessRequest
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, PageQuery, operation
from gateway.web.idempotency import idempotent

MAX_DETAILS = 50
HEADER = "X-User-Token"
USER_TOKEN = OpenApiParameter(
    HEADER,
    str,
    OpenApiParameter.HEADER,
    required=True,
    description="The access token of the person who signed in.",
)


class RequestDetail(serializers.Serializer):
    name = serializers.CharField(max_length=60)
    value = serializers.CharField(max_length=2000)


class NewBusinessRequest(serializers.Serializer):
    reference = serializers.CharField(
        max_length=100, help_text="Your own number for it. Sending it again is safe."
    )
    type = serializers.CharField(
        max_length=registering.MAX_TYPE_LENGTH, help_text="One of your registered types."
    )
    title = serializers.CharField(max_length=200)
    details = serializers.ListField(child=RequestDetail(), max_length=MAX_DETAILS, default=list)


class BusinessRequestChange(serializers.Serializer):
    title = serializers.CharField(max_length=200, required=False)
    details = serializers.ListField(
        child=RequestDetail(), max_length=MAX_DETAILS, required=False, help_text="It replaces the whole list."
    )
    note = serializers.CharField(max_length=2000, allow_blank=True, default="", help_text="What was changed.")


class BusinessRequestQuery(PageQuery):
    state = serializers.ChoiceField(BusinessRequest.State.values, required=False)
    reference = serializers.CharField(max_length=100, required=False)


class BusinessRequestShape(serializers.ModelSerializer):
    sub = serializers.CharField(
        source="user.actor_id", help_text="The applicant, as `oauth/userinfo` names them."
    )
    title = serializers.CharField()
    reason = serializers.CharField(allow_blank=True, help_text="Given with the decision or return.")

    class Meta:
        model = BusinessRequest
        fields = read_only_fields = [
            *("id", "reference", "type", "title", "sub", "organization"),
            *("state", "reason", "revision", "created_at"),
        ]


class BusinessRequestInFull(BusinessRequestShape):
    details = RequestDetail(many=True)
    timeline = serializers.SerializerMethodField()

    class Meta(BusinessRequestShape.Meta):
        fields = [*BusinessRequestShape.Meta.fields, "details", "timeline"]

    @extend_schema_field(TimelineEntry(many=True))
    def get_timeline(self, request: BusinessRequest) -> Any:
        return TimelineEntry(
            timeline.entries(self.context["actor"], submitting.approvals_of(request)), many=True
        ).data


class SystemsEndpoint(Endpoint):
    def own(self, id: UUID) -> BusinessRequest:
        return get_object_or_404(submitting.submitted_by(self.actor), id=id)

    def person(self) -> User:
        partner = registering.registration_of(self.actor).partner
        return submitting.person_behind(partner, self.request.headers.get(HEADER, ""))


class Requests(SystemsEndpoint):
    @operation(LOGGED_IN, query=BusinessRequestQuery, response=Paged(BusinessRequestShape))
    def get(self) -> object:
        """The requests that this business system has submitted, newest first."""
        own, asked = (
            submitting.submitted_by(self.actor),
            self.query,
        )
        filters = {name: asked[name] for name in ("state", "reference") if name in asked}
        return own.filter(**filters)

    @operation(
        LOGGED_IN,
        body=NewBusinessRequest,
        response={201: BusinessRequestShape, 200: BusinessRequestShape},
        parameters=[USER_TOKEN],
    )
    def post(self) -> Response:
        """Submit a request for a signed-in person and their organization. A repeat answers 200."""
        made, is_new = submitting.submit(actor=self.actor, person=self.person(), **self.body)
        return self.show(BusinessRequestShape, made, 201 if is_new else 200)


class OneRequest(SystemsEndpoint):
    @operation(LOGGED_IN, response=BusinessRequestInFull)
    def get(self, id: UUID) -> object:
        """A request's state, details and timeline."""
        return self.own(id)


class Amend(SystemsEndpoint):
    @operation(LOGGED_IN, body=BusinessRequestChange, response=BusinessRequestShape, parameters=[USER_TOKEN])
    @idempotent
    def post(self, id: UUID) -> object:
        """Change a request that was returned or is passing several levels. It starts again from the first."""
        own = self.own(id)
        submitting.amend(actor=self.actor, person=self.person(), request=own, **self.body)
        return own


class Withdraw(SystemsEndpoint):
    @operation(LOGGED_IN, response=BusinessRequestShape)
    @idempotent
    def post(self, id: UUID) -> object:
        """Give up a request that is waiting or was returned."""
        submitting.withdraw(actor=self.actor, request=(own := self.own(id)))
        return own
