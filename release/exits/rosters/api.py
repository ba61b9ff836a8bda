from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals import actions as approvals
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, PageQuery, operation
from gateway.web.files import attachment
from gateway.web.idempotency import idempotent
from release.access.grants import actions as grants
from release.access.grants.api import holder_named
from release.access.grants.serializers import GrantDecision, Terms
from release.access.grants.terms import MAX_RATE
from release.data.datasets.permissions import dataset_with_open_schema
from release.exits.exact.api import FILES, ExactRows, column_names, labelled
from release.exits.rosters import actions, disclosure
from release.exits.rosters.models import Roster
from release.exits.rosters.permissions import visible_rosters
from release.tables.limits import MAX_CATEGORIES


class RosterApplication(Terms):
    basis_kind = None  # type: ignore[assignment]
    end_department = serializers.CharField(
        max_length=40, required=False, help_text="A credit code, when staff apply for an exchange platform."
    )
    dataset = serializers.CharField(max_length=80)
    partner = serializers.CharField(max_length=40, required=False, help_text="A client id, if not your own.")
    columns = column_names()
    region_column = serializers.CharField(max_length=200, allow_blank=True, required=False)
    regions = serializers.ListField(child=serializers.CharField(), max_length=MAX_CATEGORIES, required=False)
    per_minute = serializers.IntegerField(min_value=1, max_value=MAX_RATE, required=False)
    per_day = serializers.IntegerField(min_value=1, max_value=MAX_RATE, required=False)


class RosterTerms(serializers.Serializer):
    id = serializers.UUIDField(source="grant_id", help_text="The grant's id.")
    dataset = serializers.CharField(source="dataset.slug")
    recipient = serializers.CharField(source="grant.holder")
    end_department = serializers.CharField(source="grant.end_department", allow_blank=True)
    purpose = serializers.CharField(source="grant.purpose")
    columns = column_names(source="grant.columns")
    region_column = serializers.CharField(source="grant.region_column", allow_blank=True)
    regions = serializers.ListField(source="grant.regions", child=serializers.CharField())
    expires_on = serializers.DateField(source="grant.expires_on")


class RosterShape(RosterTerms):
    state = serializers.CharField(
        source="grant.status", help_text="The grant's, but `second_approval` between the two approvals."
    )
    per_minute = serializers.IntegerField(source="grant.per_minute")
    per_day = serializers.IntegerField(source="grant.per_day")


class RosterSearch(serializers.Serializer):
    where = serializers.JSONField(
        required=False, allow_null=True, help_text="As in a query, on the roster's own columns."
    )


class RosterFile(RosterSearch):
    format = serializers.CharField(default="csv", max_length=20, help_text="csv, xlsx or parquet.")


class RosterEndpoint(Endpoint):
    def roster(self, id: UUID) -> Roster:
        return get_object_or_404(visible_rosters(self.actor), grant=id)


class Rosters(Endpoint):
    @operation(LOGGED_IN, response=Paged(RosterShape))
    def get(self) -> object:
        """Your roster grants."""
        return visible_rosters(self.actor)

    @operation(LOGGED_IN, body=RosterApplication, response=RosterShape, status=201)
    @idempotent
    def post(self) -> object:
        """Apply for some columns of the people who consent. It needs two approvers."""
        sent = self.body
        holder = holder_named(self.actor, sent.pop("partner", None))
        dataset = dataset_with_open_schema(self.actor, sent.pop("dataset"))
        return actions.apply(actor=self.actor, holder=holder, dataset=dataset, **sent)


class OneRoster(RosterEndpoint):
    @operation(LOGGED_IN, response=RosterShape)
    def get(self, id: UUID) -> object:
        """One roster grant."""
        return self.roster(id)


class Decide(RosterEndpoint):
    approves = False

    @operation(Role.APPROVER, body=GrantDecision, response=RosterShape)
    def post(self, id: UUID) -> object:
        """Decide whichever of the two approvals is due."""
        roster, sent = self.roster(id), self.body
        if second := approvals.latest(roster):
            decide = approvals.approve if self.approves else approvals.reject
            decide(actor=self.actor, approval=second, reason=sent["reason"])
        else:
            (grants.approve if self.approves else grants.reject)(actor=self.actor, grant=roster.grant, **sent)
        return self.roster(id)


class Search(RosterEndpoint):
    @operation(LOGGED_IN, body=RosterSearch, query=PageQuery, response=ExactRows)
    def post(self, id: UUID) -> Response:
        """Real rows of people who consented. Not differential privacy. Each person on the page is told."""
        roster = self.roster(id)
        asked = self.query
        matches = disclosure.search(actor=self.actor, roster=roster, **self.body)
        # Its count would tell of people who are on no page, and so are not told.
        if (asked["page"] - 1) * asked["page_size"] >= max(len(matches), 1):
            raise Http404
        names = [field.name for field in roster.fields]
        return labelled(self.paged(matches), columns=names, notes=disclosure.notes(roster))


class Download(RosterEndpoint):
    @operation(LOGGED_IN, body=RosterFile, response=FILES)
    def post(self, id: UUID) -> HttpResponse:
        """The same rows as a file."""
        roster, sent = self.roster(id), self.body
        matches = disclosure.search(actor=self.actor, roster=roster, where=sent.get("where"))
        return attachment(*matches.file(sent["format"]))
