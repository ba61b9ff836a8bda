from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework.exceptions import ValidationError

from accounts.approvals import actions, amendments, chains, levels, permissions, serializers, stand_ins
from accounts.approvals.deputies import places_of
from accounts.approvals.kinds import TOPICS
from accounts.approvals.models import Approval
from accounts.approvals.serializers import ApprovalShape, Reason
from accounts.organizations.models import Organization
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.idempotency import idempotent


class Queue(Endpoint):
    @operation(LOGGED_IN, response=Paged(ApprovalShape))
    def get(self) -> object:
        """The requests that await your decision, in your own name or as a stand-in, oldest first."""
        permissions.check_has_inbox(self.actor)
        return actions.awaiting(self.actor)


class Mine(Endpoint):
    @operation(LOGGED_IN, query=serializers.OwnRequestQuery, response=Paged(ApprovalShape))
    def get(self) -> object:
        """Your own requests, each at its latest revision, newest first."""
        asked = self.query
        filters = {name: asked[name] for name in ("state", "target_id") if name in asked}
        return permissions.requested_by(self.actor).filter(**filters)


class OnApproval(Endpoint):
    def approval(self) -> Approval:
        return get_object_or_404(permissions.visible(self.actor), id=self.kwargs["id"])


class OneApproval(OnApproval):
    @operation(LOGGED_IN, response=serializers.ApprovalInFull)
    def get(self, id: UUID) -> object:
        """A request's terms and timeline, for its requester and for those whose level it has reached."""
        return self.approval()


class Decision(Endpoint):
    decide: Any = None

    @operation(LOGGED_IN, body=Reason, response=ApprovalShape)
    @idempotent
    def post(self, id: UUID) -> object:
        """Decide the level at which a request of any kind waits. A rejection or return needs a reason."""
        approval = get_object_or_404(actions.within_remit(self.actor), id=id)
        self.decide(actor=self.actor, approval=approval, **self.body)
        return approval


class Amend(OnApproval):
    @operation(LOGGED_IN, body=serializers.RequestChange, response=ApprovalShape, status=201)
    @idempotent
    def post(self, id: UUID) -> object:
        """Change a request and send it in again, under a new id. Grants and publications have their own."""
        approval, sent = self.approval(), self.body
        changes = amendments.changes_here(self.actor, approval)
        target = get_object_or_404(approval.kind.model, pk=approval.target_id)
        form = changes.form(changes.initial(target) | sent["terms"])
        for name, value in sent["terms"].items():
            if name not in form.fields or not isinstance(value, str | int | float):
                raise Invalid("invalid", Message("This is no term that can be changed so."), field=name[:100])
        if not form.is_valid():
            raise ValidationError({name: list(map(str, errors)) for name, errors in form.errors.items()})
        return amendments.amend(
            actor=self.actor, approval=approval, terms=form.cleaned_data, note=sent["note"]
        )


class Withdraw(OnApproval):
    @operation(LOGGED_IN, response=ApprovalShape)
    def post(self, id: UUID) -> object:
        """Give up a request that could be amended here."""
        approval = self.approval()
        amendments.give_up(actor=self.actor, approval=approval)
        return approval


class Vacancies(Endpoint):
    @operation(LOGGED_IN, response=Paged(serializers.VacancyShape))
    def get(self) -> object:
        """Levels that nobody can decide: all for staff administrators, its own for an organization's."""
        return permissions.vacancies(self.actor)


class HandOver(Endpoint):
    @operation(Role.SECURITY, body=Reason, response=ApprovalShape)
    def post(self, id: UUID) -> object:
        """Give an organization's vacant level to one more of the department's approvers, with a reason."""
        approval = get_object_or_404(permissions.vacancies(self.actor), approval=id).approval
        levels.hand_over(actor=self.actor, approval=approval, **self.body)
        return approval


class Topics(Endpoint):
    @operation(*chains.READERS, response=Paged(serializers.TopicShape))
    def get(self) -> object:
        """The kinds of request that chains can be set for, and what each can match on."""
        return list(TOPICS.values())


class Chains(Endpoint):
    @operation(*chains.READERS, response=Paged(serializers.ChainShape))
    def get(self) -> object:
        """The chains in force."""
        return chains.in_force()

    @operation(Role.ADMIN, body=serializers.ChainTerms, response=ApprovalShape, status=201)
    @idempotent
    def post(self) -> object:
        """Propose a chain. A security administrator decides it under `approvals`."""
        sent = self.body
        sent["replaces"] = sent["replaces"] and get_object_or_404(chains.in_force(), id=sent["replaces"])
        return chains.propose(actor=self.actor, **sent)


class RemoveChain(Endpoint):
    @operation(Role.ADMIN, response=ApprovalShape, status=201)
    def post(self, id: UUID) -> object:
        """Propose to remove a chain. A security administrator decides it under `approvals`."""
        chain = get_object_or_404(chains.in_force(), id=id)
        return chains.propose_removal(actor=self.actor, chain=chain)


class StandIns(Endpoint):
    @operation(LOGGED_IN, response=Paged(serializers.StandInShape))
    def get(self) -> object:
        """Your stand-ins, those whom you stand in for, and those that you oversee."""
        return stand_ins.visible(self.actor)

    @operation(LOGGED_IN, body=serializers.StandInTerms, response=serializers.StandInShape, status=201)
    @idempotent
    def post(self) -> object:
        """Name a stand-in. One for an approver of the department waits for a security administrator."""
        permissions.check_has_inbox(self.actor)
        sent = self.body
        if sent["organization"]:
            places = Organization.objects.filter(id__in=[place.id for place in places_of(self.actor)])
            sent["organization"] = get_object_or_404(places, id=sent["organization"])
        return stand_ins.name(actor=self.actor, **sent)


class EndStandIn(Endpoint):
    @operation(LOGGED_IN, response=serializers.StandInShape)
    def post(self, id: UUID) -> object:
        """End a stand-in now. What they have decided stands."""
        stand_in = get_object_or_404(stand_ins.visible(self.actor), id=id)
        stand_ins.end(actor=self.actor, stand_in=stand_in)
        return stand_in
