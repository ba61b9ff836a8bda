from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request

from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from gateway.web.idempotency import REQUIRED_KEY, always_idempotent
from release.data.pushes import actions, permits
from release.data.pushes.models import INTO, Push, PushPermit
from release.data.pushes.rows import MAX_ROWS
from release.data.uploads import SheetUpload, take_upload


class PushTerms(serializers.Serializer):
    mode = serializers.ChoiceField(Push.Mode.values, help_text="`append` is for datasets only.")


class PushedFile(PushTerms, SheetUpload):
    pass


class PushedRows(PushTerms):
    rows = serializers.ListField(child=serializers.DictField(), max_length=MAX_ROWS, default=list)
    deleted = serializers.ListField(
        child=serializers.DictField(), max_length=MAX_ROWS, default=list, help_text="Their keys."
    )


class PushReceipt(serializers.Serializer):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Push.Verdict.values, source="verdict")
    faults = serializers.SerializerMethodField(help_text="Those of the file itself.")
    created_at = serializers.DateTimeField()

    def get_faults(self, push: Push) -> dict[str, Any] | None:
        return stored_problem(push.faults)


class PushShape(PushTerms):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Push.State.values)
    made = serializers.UUIDField(allow_null=True, help_text="The version, import or feed that it became.")
    error = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()

    def get_error(self, push: Push) -> dict[str, Any] | None:
        return stored_problem(push.problem)


class PushProposal(serializers.Serializer):
    client_id = serializers.CharField(max_length=40)
    into = serializers.ChoiceField([value for value, _ in INTO])
    target = serializers.SlugField(max_length=80, help_text="A dataset, a registry or an archive's section.")
    name = serializers.CharField(
        max_length=60, allow_blank=True, required=False, help_text="An archive's list. The system's name."
    )


class PushPermitShape(PushProposal):
    id = serializers.UUIDField()
    client_id = serializers.CharField(source="partner.client_id")
    state = serializers.ChoiceField(PushPermit.State.values)
    created_at = serializers.DateTimeField()


class Sending(Endpoint):
    takes_pushers = True

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.permit = actions.admitted(self.actor, **kwargs)


class SendRows(Sending):
    @operation(LOGGED_IN, body=PushedRows, response=PushReceipt, status=202, parameters=[REQUIRED_KEY])
    @always_idempotent
    def post(self, into: str, target: str) -> object:
        """Push rows into a `dataset`, a `registry` or an `archive`'s section."""
        return actions.send_rows(actor=self.actor, permit=self.permit, **self.body)


class SendFile(Sending, UploadEndpoint):
    @operation(
        LOGGED_IN, body=PushedFile, response=PushReceipt, status=202, uploads=True, parameters=[REQUIRED_KEY]
    )
    @always_idempotent
    def post(self, into: str, target: str) -> object:
        """Push a spreadsheet."""
        sent = self.body
        return actions.send_file(actor=self.actor, permit=self.permit, upload=take_upload(sent), **sent)


class OnePush(Endpoint):
    takes_pushers = True

    @operation(LOGGED_IN, response=PushReceipt)
    def get(self, id: UUID) -> object:
        """Whether a push of yours could be read, and its faults. Never what it changed."""
        return get_object_or_404(actions.sent_by(self.actor), id=id)


class Permits(Endpoint):
    @operation(*permits.OVERSEERS, response=Paged(PushPermitShape))
    def get(self) -> object:
        """Which systems may push where."""
        return permits.listed()

    @operation(Role.STEWARD, body=PushProposal, response=PushPermitShape, status=201)
    def post(self) -> object:
        """Ask that a system may push. An approver decides it under `approvals`."""
        return permits.propose(actor=self.actor, **self.body)


class PermitsPushes(Endpoint):
    @operation(Role.STEWARD, response=Paged(PushShape))
    def get(self, id: UUID) -> object:
        """What became of each push."""
        return permits.pushes_of(self.actor, get_object_or_404(PushPermit, id=id))


class EndPermit(Endpoint):
    @operation(*permits.OVERSEERS, response=PushPermitShape)
    def post(self, id: UUID) -> object:
        """End a system's leave to push at once, or withdraw the request for it."""
        permit = get_object_or_404(PushPermit, id=id)
        permits.end(actor=self.actor, permit=permit)
        return permit
