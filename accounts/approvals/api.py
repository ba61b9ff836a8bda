from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.approvals import actions, chains, changing, levels, permissions, serializers, stand_ins
from accounts.approvals.deputies import places_of
from accounts.approvals.kinds import TOPICS
from accounts.approvals.models import Approval
from accounts.approvals.serializers import ApprovalShape, Reason
from accounts.organizations.models import Organization
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from gateway.web.idempotency import idempotent

__all__ = ["ApprovalShape", "Reason"]

APPROVAL_PAGE = page_of(ApprovalShape(), "Approval")


class Queue(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=APPROVAL_PAGE)
    def get(self, request: Request) -> Response:
        """The requests that await your decision, in your own name or as a stand-in, oldest first."""
        permissions.check_has_inbox(self.actor)
        return self.paged(actions.awaiting(self.actor), ApprovalShape)


class Mine(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[serializers.OwnRequestQuery], responses=APPROVAL_PAGE)
    def get(self, request: Request) -> Response:
        """Your own requests, each at its latest revision, newest first."""
        asked = self.valid(serializers.OwnRequestQuery, request.query_params)
        filters = {name: asked[name] for name in ("state", "target_id") if name in asked}
        return self.paged(permissions.requested_by(self.actor).filter(**filters), ApprovalShape)


class OnApproval(Endpoint):
    def approval(self) -> Approval:
        return get_object_or_404(permissions.visible(self.actor), id=self.kwargs["id"])


class OneApproval(OnApproval):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.ApprovalInFull)
    def get(self, request: Request, id: UUID) -> Response:
        """A request's terms and timeline, for its requester and for those whose level it has reached."""
        return self.show(serializers.ApprovalInFull, self.approval())


class Decision(Endpoint):
    decide: Any = None

    @admit(LOGGED_IN)
    @extend_schema(request=Reason, responses=ApprovalShape)
    @idempotent
    def post(self, request: Request, id: UUID) -> Response:
        """Decide the level at which a request of any kind waits. A rejection or return needs a reason."""
        approval = get_object_or_404(actions.within_remit(self.actor), id=id)
        self.decide(actor=self.actor, approval=approval, **self.valid(Reason))
        return self.show(ApprovalShape, approval)


class Amend(OnApproval):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.RequestChange, responses={201: ApprovalShape})
    @idempotent
    def post(self, request: Request, id: UUID) -> Response:
        """Change a request and send it in again, under a new id. Grants and publications have their own."""
        approval, sent = self.approval(), self.valid(serializers.RequestChange)
        changes = changing.changes_here(self.actor, approval)
        target = get_object_or_404(approval.kind.model, pk=approval.target_id)
        form = changes.form(changes.initial(target) | sent["terms"])
        for name, value in sent["terms"].items():
            if name not in form.fields or not isinstance(value, str | int | float):
                raise Invalid("invalid", Message("This is no term that can be changed so."), field=name[:100])
        if not form.is_valid():
            raise ValidationError({name: list(map(str, errors)) for name, errors in form.errors.items()})
        again = changing.amend(
            actor=self.actor, approval=approval, terms=form.cleaned_data, note=sent["note"]
        )
        return self.show(ApprovalShape, again, 201)


class Withdraw(OnApproval):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=ApprovalShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Give up a request that could be amended here."""
        approval = self.approval()
        changing.give_up(actor=self.actor, approval=approval)
        return self.show(ApprovalShape, approval)


class Vacancies(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.VacancyShape(), "Vacancy"))
    def get(self, request: Request) -> Response:
        """Levels that nobody can decide: all for staff administrators, its own for an organization's."""
        return self.paged(permissions.vacancies(self.actor), serializers.VacancyShape)


class HandOver(Endpoint):
    @admit(Role.SECURITY)
    @extend_schema(request=Reason, responses=ApprovalShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Give an organization's vacant level to one more of the department's approvers, with a reason."""
        approval = get_object_or_404(permissions.vacancies(self.actor), approval=id).approval
        levels.hand_over(actor=self.actor, approval=approval, **self.valid(Reason))
        return self.show(ApprovalShape, approval)


class Topics(Endpoint):
    @admit(*chains.READERS)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.TopicShape(), "Topic"))
    def get(self, request: Request) -> Response:
        """The kinds of request that chains can be set for, and what each can match on."""
        return self.paged(list(TOPICS.values()), serializers.TopicShape)


class Chains(Endpoint):
    @admit(*chains.READERS)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.ChainShape(), "Chain"))
    def get(self, request: Request) -> Response:
        """The chains in force."""
        return self.paged(chains.in_force(), serializers.ChainShape)

    @admit(Role.ADMIN)
    @extend_schema(request=serializers.ChainTerms, responses={201: ApprovalShape})
    @idempotent
    def post(self, request: Request) -> Response:
        """Propose a chain. A security administrator decides it under `approvals`."""
        sent = self.valid(serializers.ChainTerms)
        sent["replaces"] = sent["replaces"] and get_object_or_404(chains.in_force(), id=sent["replaces"])
        return self.show(ApprovalShape, chains.propose(actor=self.actor, **sent), 201)


class RemoveChain(Endpoint):
    @admit(Role.ADMIN)
    @extend_schema(request=None, responses={201: ApprovalShape})
    def post(self, request: Request, id: UUID) -> Response:
        """Propose to remove a chain. A security administrator decides it under `approvals`."""
        chain = get_object_or_404(chains.in_force(), id=id)
        return self.show(ApprovalShape, chains.propose_removal(actor=self.actor, chain=chain), 201)


class StandIns(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.StandInShape(), "StandIn"))
    def get(self, request: Request) -> Response:
        """Your stand-ins, those whom you stand in for, and those that you oversee."""
        return self.paged(stand_ins.visible(self.actor), serializers.StandInShape)

    @admit(LOGGED_IN)
    @extend_schema(request=serializers.StandInTerms, responses={201: serializers.StandInShape})
    @idempotent
    def post(self, request: Request) -> Response:
        """Name a stand-in. One for an approver of the department waits for a security administrator."""
        permissions.check_has_inbox(self.actor)
        sent = self.valid(serializers.StandInTerms)
        if sent["organization"]:
            places = Organization.objects.filter(id__in=[place.id for place in places_of(self.actor)])
            sent["organization"] = get_object_or_404(places, id=sent["organization"])
        return self.show(serializers.StandInShape, stand_ins.name(actor=self.actor, **sent), 201)


class EndStandIn(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=serializers.StandInShape)
    def post(self, request: Request, id: UUID) -> Response:
        """End a stand-in now. What they have decided stands."""
        stand_in = get_object_or_404(stand_ins.visible(self.actor), id=id)
        stand_ins.end(actor=self.actor, stand_in=stand_in)
        return self.show(serializers.StandInShape, stand_in)
