"""The staff's pages and endpoints for subjects' requests. Deciding one is an ordinary approval."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals.actions import check_may_decide
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.api import Endpoint, Paged, PageQuery, operation
from gateway.web.forms import bind, page, submitted
from gateway.web.serializer_forms import Input, SerializerForm
from release.access.subjects.models import Petition
from release.oversight.subject_rights import requests
from release.oversight.subject_rights.serializers import PetitionShape, PetitionState

ON_HOME = 5


class Outcome(serializers.Serializer):
    outcome = serializers.CharField(max_length=requests.MAX_TEXT, help_text="The subject reads it.")


class OutcomeForm(SerializerForm, serializer=Outcome):
    outcome = Input(_("What was corrected"), _("The subject reads this."), rows=4)


@admit(*requests.HANDLERS)
def index(request: UserRequest) -> HttpResponse:
    closed = "closed" in request.GET
    context = {"page": page(request, requests.for_staff(request.user, closed=closed)), "closed": closed}
    return render(request, "subject_rights/queue.html", context)


@admit(*requests.HANDLERS)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, petition, form = request.user, get_object_or_404(Petition, id=id), bind(request, OutcomeForm)
    if submitted(form, requests.complete, actor=user, petition=petition):
        return redirect("handle_petition", id)
    approval = requests.pending_approval(petition)
    context = {
        "petition": petition,
        "facts": requests.read_facts(actor=user, petition=petition),
        "approval": approval if approval and passes(check_may_decide, user, approval) else None,
        "may_complete": passes(requests.check_may_complete, user, petition),
        "form": form,
    }
    return render(request, "subject_rights/handle.html", context)


def home_section(user: User) -> dict[str, Any] | None:
    if user.roles.isdisjoint([Role.APPROVER, Role.STEWARD]):
        return None
    return {"petitions": waiting} if (waiting := requests.for_staff(user)[:ON_HOME]) else None


class QueueQuery(PageQuery):
    closed = serializers.BooleanField(default=False, help_text="List the closed ones instead.")


class QueuedPetition(PetitionState):
    subject = serializers.CharField(source="__str__", help_text="The username, or the firm's name.")


class PetitionFact(serializers.Serializer):
    name = serializers.CharField()
    value = serializers.CharField()


class HandledPetition(PetitionShape):
    approval = serializers.UUIDField(allow_null=True, help_text="The approval that waits for a decision.")
    facts = PetitionFact(many=True)


class Queue(Endpoint):
    @operation(*requests.HANDLERS, query=QueueQuery, response=Paged(QueuedPetition))
    def get(self) -> object:
        """Open requests for correction or deletion, the most urgent first."""
        closed = self.query["closed"]
        return requests.for_staff(self.actor, closed=closed)


class Handle(Endpoint):
    @operation(*requests.HANDLERS, response=HandledPetition)
    def get(self, id: UUID) -> Response:
        """One request, with whom it is about and what holds them. Reading it is logged."""
        petition = get_object_or_404(Petition, id=id)
        facts, approval = (
            requests.read_facts(actor=self.actor, petition=petition),
            requests.pending_approval(petition),
        )
        more = {
            "approval": approval and approval.id,
            "facts": [{"name": str(name), "value": value} for name, value in facts if value],
        }
        return Response({**PetitionShape(petition).data, **more})


class Complete(Endpoint):
    @operation(Role.STEWARD, body=Outcome, response=PetitionShape)
    def post(self, id: UUID) -> object:
        """Say that an accepted correction has been made."""
        petition = get_object_or_404(Petition, id=id)
        requests.complete(actor=self.actor, petition=petition, **self.body)
        return petition
