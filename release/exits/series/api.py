from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals import actions as approvals
from accounts.approvals.serializers import Reason
from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import LOGGED_IN
from gateway.web.api import Paged, operation
from gateway.web.files import FILE
from gateway.web.idempotency import KEY_HEADER, idempotent
from release.exits.publications.api import FORMAT, PublicationEndpoint, PurposefulQuestion
from release.exits.publications.models import State
from release.exits.publications.permissions import is_concerned
from release.exits.series import actions
from release.exits.series.models import Pace, Series
from release.exits.series.permissions import visible_series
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
    @operation(LOGGED_IN, response=Paged(SeriesShape))
    def get(self) -> object:
        """Standing publications."""
        return visible_series(self.actor)

    @operation(LOGGED_IN, body=SeriesRequest, response=SeriesShape, status=201, parameters=[KEY_HEADER])
    def post(self) -> Response:
        """Request a release that is made anew, and charged anew, from each new version."""
        return self.send(actions.request)


class OneSeries(SeriesEndpoint):
    @operation(LOGGED_IN, response=SeriesShape)
    def get(self, id: UUID) -> object:
        """One standing publication, with its editions and how many more the budget allows."""
        return self.series(id)


class Decide(SeriesEndpoint):
    approves = False

    @operation(Role.APPROVER, body=Reason, response=SeriesShape)
    @idempotent
    def post(self, id: UUID) -> object:
        """Decide the plan. Approving it charges for the first edition, which then goes to review."""
        decide = approvals.approve if self.approves else approvals.reject
        decide(actor=self.actor, approval=approvals.pending(actions.SERIES, self.series(id)), **self.body)
        return self.series(id)


class End(SeriesEndpoint):
    @operation(LOGGED_IN, response=SeriesShape)
    def post(self, id: UUID) -> object:
        """Make no further editions."""
        series = self.series(id)
        actions.end(actor=self.actor, series=series)
        return series


class Latest(SeriesEndpoint):
    filters_by_column = True

    @operation(LOGGED_IN, parameters=[FORMAT], response=FILE)
    def get(self, id: UUID) -> HttpResponseBase:
        """The latest published edition, at an address that never changes."""
        return self.download(actions.latest_edition(self.series(id)))
