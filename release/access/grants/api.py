from collections.abc import Callable
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.approvals.serializers import Reason
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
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

GRANT_PAGE = page_of(GrantShape(), "Grant")


def holder_named(actor: User | Partner, client_id: str | None) -> User | Partner:
    if client_id is None or (isinstance(actor, Partner) and actor.client_id == client_id):
        return actor
    return get_object_or_404(Partner, client_id=client_id)


class Grants(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[GrantQuery], responses=GRANT_PAGE)
    def get(self, request: Request) -> Response:
        """Your applications and grants, newest first."""
        asked = self.valid(GrantQuery, request.query_params)
        grants = visible_grants(self.actor).filter(Grant.with_status(asked.get("state")))
        if "platform_number" in asked:
            grants = grants.filter(platform_number=asked["platform_number"])
        return self.paged(with_stops(grants).prefetch_related("steps"), GrantShape)

    @admit(LOGGED_IN)
    @extend_schema(request=Application, responses={201: GrantShape})
    @idempotent
    def post(self, request: Request) -> Response:
        """Apply for lookups of one `credential`, or for a share `epsilon` of one `dataset`'s budget."""
        sent = self.valid(Application)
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
        return self.show(GrantShape, grant, 201)


class Overdue(Endpoint):
    @admit(*OVERSEERS)
    @extend_schema(parameters=[PageQuery], responses=GRANT_PAGE)
    def get(self, request: Request) -> Response:
        """Applications whose reply is late, the longest overdue first."""
        return self.paged(deadlines.overdue(visible_grants(self.actor).prefetch_related("steps")), GrantShape)


class OnGrant(Endpoint):
    def grant(self) -> Grant:
        return get_object_or_404(visible_grants(self.actor), id=self.kwargs["id"])

    def do(self, action: Callable[..., None], shape: type[Serializer]) -> Response:
        grant = self.grant()
        action(actor=self.actor, grant=grant, **self.valid(shape))
        return self.show(GrantShape, grant)


class OneGrant(OnGrant):
    @admit(LOGGED_IN)
    @extend_schema(responses=GrantShape)
    def get(self, request: Request, id: UUID) -> Response:
        """One application or grant."""
        return self.show(GrantShape, self.grant())


class Approve(OnGrant):
    @admit(Role.APPROVER)
    @extend_schema(request=GrantDecision, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Approve an application. Approving a dataset's first grant also confirms its population."""
        return self.do(actions.approve, GrantDecision)


class Reject(OnGrant):
    @admit(Role.APPROVER)
    @extend_schema(request=GrantDecision, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Refuse an application, with reasons."""
        return self.do(actions.reject, GrantDecision)


class Return(OnGrant):
    @admit(Role.APPROVER)
    @extend_schema(request=GrantDecision, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Return an application for completion, once. `reason` names all that is missing."""
        return self.do(actions.send_back, GrantDecision)


class Extend(OnGrant):
    @admit(Role.APPROVER)
    @extend_schema(request=Extension, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Extend the time to reply, once, with a reason."""
        return self.do(actions.extend, Extension)


class Amend(OnGrant):
    @admit(LOGGED_IN)
    @extend_schema(request=Amendment, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Change an application, which voids its approvals. Terms that you leave out stay as they were."""
        with noting_refusal(self.actor):
            return self.do(actions.amend, Amendment)


class Number(OnGrant):
    @admit(LOGGED_IN)
    @extend_schema(request=PlatformNumber, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Record or correct the exchange platform's application number."""
        return self.do(actions.set_platform_number, PlatformNumber)


class Suspend(OnGrant):
    @admit(Role.APPROVER, Role.SECURITY, Role.STEWARD)
    @extend_schema(request=Reason, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Stop a grant until it is resumed, with a reason."""
        return self.do(actions.suspend, Reason)


class Resume(OnGrant):
    @admit(Role.APPROVER, Role.SECURITY)
    @extend_schema(request=Reason, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Put a suspended grant back in force, with a reason."""
        return self.do(actions.resume, Reason)


class End(OnGrant):
    @admit(LOGGED_IN)
    @extend_schema(request=Reason, responses=GrantShape)
    def post(self, request: Request, id: UUID) -> Response:
        """End a grant, or withdraw an application, with a reason."""
        return self.do(actions.end, Reason)
