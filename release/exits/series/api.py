from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.approvals import actions as approvals
from accounts.approvals.api import Reason
from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import PageQuery, page_of
from gateway.web.idempotency import KEY_HEADER, idempotent
from release.exits.publications.api import DOWNLOAD, PublicationEndpoint, PurposefulQuestion
from release.exits.publications.models import State
from release.exits.series import actions
from release.exits.series.models import Pace, Series
from release.exits.series.permissions import is_concerned, visible_series
from release.ledger.refusal_log import noting_refusal
from release.ledger.serializers import Amount


class SeriesRequest(PurposefulQuestion):
    pace = serializers.ChoiceField(Pace.values)


class SeriesShape(serializers.ModelSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    method = serializers.CharField(source="method_name")
    epsilon = Amount()
    delta = Amount()
    editions = serializers.SerializerMethodField(help_text="Publication ids, newest first.")
    editions_left = serializers.SerializerMethodField(help_text="What the budget would still pay for.")
    notice = serializers.SerializerMethodField(help_text="Why it is over, or its next edition is waiting.")

    class Meta:
        model = Series
        fields = [
            *("id", "state", "dataset", "method", "epsilon", "delta", "options", "pace"),
            *("due_at", "editions", "editions_left", "notice"),
        ]

    def get_editions(self, series: Series) -> list[UUID]:
        everything = is_concerned(self.context["actor"], series)
        return [
            edition.id for edition in series.editions.all() if everything or edition.state == State.PUBLISHED
        ]

    def get_editions_left(self, series: Series) -> int:
        return 0 if series.closed_at else actions.editions_left(series)

    def get_notice(self, series: Series) -> str | None:
        cause = series.cause if is_concerned(self.context["actor"], series) else None
        return " ".join(say(part) for part in (series.notice, cause) if part) or None


class SeriesEndpoint(PublicationEndpoint):
    def series(self, id: UUID) -> Series:
        return get_object_or_404(visible_series(self.actor), id=id)


class AllSeries(SeriesEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(SeriesShape(), "Series"))
    def get(self, request: Request) -> Response:
        """Standing publications."""
        return self.paged(visible_series(self.actor), SeriesShape)

    @idempotent
    def _request(self, request: Request) -> Response:
        return self.show(SeriesShape, actions.request(**self.question(SeriesRequest)), 201)

    @admit(LOGGED_IN)
    @extend_schema(request=SeriesRequest, responses={201: SeriesShape}, parameters=[KEY_HEADER])
    def post(self, request: Request) -> Response:
        """Request a release that is made anew, and charged anew, from each new version."""
        with noting_refusal(self.actor):
            return self._request(request)


class OneSeries(SeriesEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=SeriesShape)
    def get(self, request: Request, id: UUID) -> Response:
        """One standing publication, with its editions and how many more the budget allows."""
        return self.show(SeriesShape, self.series(id))


class Decide(SeriesEndpoint):
    approves = False

    @admit(Role.APPROVER)
    @extend_schema(request=Reason, responses=SeriesShape)
    @idempotent
    def post(self, request: Request, id: UUID) -> Response:
        """Decide the plan. Approving it charges for the first edition, which then goes to review."""
        decide = approvals.approve if self.approves else approvals.reject
        decide(
            actor=self.actor, approval=approvals.pending(actions.PLAN, self.series(id)), **self.valid(Reason)
        )
        return self.show(SeriesShape, self.series(id))


class End(SeriesEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=SeriesShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Make no further editions."""
        series = self.series(id)
        actions.end(actor=self.actor, series=series)
        return self.show(SeriesShape, series)


class Latest(SeriesEndpoint):
    filters_by_column = True

    @admit(LOGGED_IN)
    @DOWNLOAD
    def get(self, request: Request, id: UUID) -> HttpResponse:
        """The latest published edition, at an address that never changes."""
        return self.download(actions.latest_edition(self.series(id)))
