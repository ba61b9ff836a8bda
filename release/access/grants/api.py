from collections.abc import Callable
from uuid import UUID

from django.shortcuts import get_object_or_404

from accounts.approvals.serializers import Reason
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.idempotency import idempotent
from release.access.grants import actions, deadlines, terms
from release.access.grants.models import Grant, with_stops
from release.access.grants.permissions import OVERSEERS, visible_grants
from release.access.grants.serializers import (
    Amendment,
    Application,
    Extension,
    GrantDecision,
    GrantQuery,
    GrantShape,
    PlatformNumber,
)
from release.data.datasets.permissions import dataset_named
from release.data.registries.actions import credential_type_named
from release.ledger.refusal_log import noting_refusal


def holder_named(actor: User | Partner, client_id: str | None) -> User | Partner:
    if client_id is None or (isinstance(actor, Partner) and actor.client_id == client_id):
        return actor
    return get_object_or_404(Partner, client_id=client_id)


class Grants(Endpoint):
    @operation(LOGGED_IN, query=GrantQuery, response=Paged(GrantShape))
    def get(self) -> object:
        """Your applications and grants, newest first."""
        asked = self.query
        grants = visible_grants(self.actor).filter(Grant.with_status(asked.get("state")))
        if "platform_number" in asked:
            grants = grants.filter(platform_number=asked["platform_number"])
        return with_stops(grants).prefetch_related("steps")

    @operation(LOGGED_IN, body=Application, response=GrantShape, status=201)
    @idempotent
    def post(self) -> object:
        """Apply for lookups of one `credential`, or for a share `epsilon` of one `dataset`'s budget."""
        sent = self.body
        credential, slug = sent.pop("credential", None), sent.pop("dataset", None)
        if bool(credential) == bool(slug):
            raise Invalid("invalid", Message("Name either a credential or a dataset."), field="credential")
        client_id, end_department = sent.pop("partner", None), sent.pop("end_department", "")
        terms.check_known(sent, terms.COMMON + (terms.OF_LOOKUPS if credential else terms.OF_SHARES))
        sent |= {
            "actor": self.actor,
            "holder": holder_named(self.actor, client_id),
            "end_department": end_department,
        }
        if credential:
            grant = actions.apply_for_lookups(credential_type=credential_type_named(credential), **sent)
        else:
            share = terms.parse_share(sent.pop("epsilon", None), sent.pop("delta", 0))
            with noting_refusal(self.actor):
                grant = actions.apply_for_dataset(
                    dataset=dataset_named(self.actor, slug), share=share, **sent
                )
        return grant


class Overdue(Endpoint):
    @operation(*OVERSEERS, response=Paged(GrantShape))
    def get(self) -> object:
        """Applications whose reply is late, the longest overdue first."""
        return deadlines.overdue(visible_grants(self.actor).prefetch_related("steps"))


class OnGrant(Endpoint):
    def grant(self) -> Grant:
        return get_object_or_404(visible_grants(self.actor), id=self.kwargs["id"])

    def do(self, action: Callable[..., None]) -> Grant:
        grant = self.grant()
        action(actor=self.actor, grant=grant, **self.body)
        return grant


class OneGrant(OnGrant):
    @operation(LOGGED_IN, response=GrantShape)
    def get(self, id: UUID) -> object:
        """One application or grant."""
        return self.grant()


class Approve(OnGrant):
    @operation(Role.APPROVER, body=GrantDecision, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Approve an application. Approving a dataset's first grant also confirms its population."""
        return self.do(actions.approve)


class Reject(OnGrant):
    @operation(Role.APPROVER, body=GrantDecision, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Refuse an application, with reasons."""
        return self.do(actions.reject)


class Return(OnGrant):
    @operation(Role.APPROVER, body=GrantDecision, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Return an application for completion, once. `reason` names all that is missing."""
        return self.do(actions.send_back)


class Extend(OnGrant):
    @operation(Role.APPROVER, body=Extension, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Extend the time to reply, once, with a reason."""
        return self.do(actions.extend)


class Amend(OnGrant):
    @operation(LOGGED_IN, body=Amendment, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Change an application, which voids its approvals. Terms that you leave out stay as they were."""
        with noting_refusal(self.actor):
            return self.do(actions.amend)


class Number(OnGrant):
    @operation(LOGGED_IN, body=PlatformNumber, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Record or correct the exchange platform's application number."""
        return self.do(actions.set_platform_number)


class Suspend(OnGrant):
    @operation(Role.APPROVER, Role.SECURITY, Role.STEWARD, body=Reason, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Stop a grant until it is resumed, with a reason."""
        return self.do(actions.suspend)


class Resume(OnGrant):
    @operation(Role.APPROVER, Role.SECURITY, body=Reason, response=GrantShape)
    def post(self, id: UUID) -> object:
        """Put a suspended grant back in force, with a reason."""
        return self.do(actions.resume)


class End(OnGrant):
    @operation(LOGGED_IN, body=Reason, response=GrantShape)
    def post(self, id: UUID) -> object:
        """End a grant, or withdraw an application, with a reason."""
        return self.do(actions.end)
