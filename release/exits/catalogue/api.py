from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.response import Response

from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from release.access.listings.models import Assessment, Listing, ResourceKind, about
from release.access.listings.permissions import (
    REVIEWERS,
    SHEET_EDITORS,
    resource_named,
    resource_to_review,
    resource_to_write,
)
from release.exits.catalogue import actions, exports, serializers, sheet
from release.exits.catalogue.entries import entry_of, with_budgets
from release.exits.catalogue.search import find
from release.exits.catalogue.wording import check_all_used, defaults

KIND = OpenApiParameter("kind", str, OpenApiParameter.PATH, enum=ResourceKind.values)
FILES: dict[Any, Any] = {
    (200, media_type.partition(";")[0]): OpenApiTypes.BINARY for media_type in exports.MEDIA_TYPES.values()
} | {(200, exports.MEDIA_TYPES["jsonld"]): OpenApiTypes.OBJECT}


class Catalogue(Endpoint):
    @operation(LOGGED_IN, query=serializers.CatalogueQuery, response=Paged(serializers.EntryShape))
    def get(self) -> Response:
        """Datasets and registries, the best match first."""
        page = self.paged(find(self.actor, **self.query))
        shown = serializers.EntryShape(with_budgets(page.data["results"]), many=True)
        return Response(page.data | {"results": shown.data})


class Export(Endpoint):
    @operation(LOGGED_IN, query=serializers.ExportQuery, response=FILES)
    def get(self) -> HttpResponse:
        """The live listings, as the platform's sheet (`xlsx`, `csv`) or as DCAT (`jsonld`, `ttl`)."""
        return exports.export(actor=self.actor, **self.query)


class Columns(Endpoint):
    @operation(*SHEET_EDITORS, response=serializers.SheetColumns)
    def get(self) -> object:
        """The columns of the catalogue sheet."""
        return {"columns": sheet.columns()}

    @operation(*SHEET_EDITORS, body=serializers.SheetColumns, response=serializers.SheetColumns)
    def post(self) -> object:
        """Replace the columns of the catalogue sheet."""
        sent = self.body["columns"]
        actions.map_columns(actor=self.actor, columns=sent and [sheet.Column(**column) for column in sent])
        return {"columns": sheet.columns()}


class OneEntry(Endpoint):
    @operation(LOGGED_IN, response=serializers.FullEntry, parameters=[KIND])
    def get(self, kind: str, slug: str) -> object:
        """One entry, with the public schema that queries are written against."""
        return entry_of(self.actor, resource_named(self.actor, kind, slug))


class Assessments(Endpoint):
    @operation(Role.STEWARD, *REVIEWERS, response=Paged(serializers.AssessmentShape), parameters=[KIND])
    def get(self, kind: str, slug: str) -> object:
        """Every assessment, the latest first."""
        resource = resource_to_review(self.actor, kind, slug)
        return Assessment.objects.filter(**about(resource)).select_related("author")

    @operation(
        Role.STEWARD,
        body=serializers.AssessmentShape,
        response=serializers.AssessmentShape,
        status=201,
        parameters=[KIND],
    )
    def post(self, kind: str, slug: str) -> object:
        """Record an assessment. It cannot be changed or deleted."""
        resource = resource_to_write(self.actor, kind, slug)
        return actions.assess(actor=self.actor, resource=resource, **self.body)


class Listings(Endpoint):
    @operation(Role.STEWARD, *REVIEWERS, response=Paged(serializers.ListingShape), parameters=[KIND])
    def get(self, kind: str, slug: str) -> object:
        """Every wording of the listing, the latest first."""
        resource = resource_to_review(self.actor, kind, slug)
        return Listing.objects.filter(**about(resource)).select_related("author")

    @operation(
        Role.STEWARD,
        body=serializers.NewListing,
        response=serializers.ProposedListing,
        status=201,
        parameters=[KIND],
    )
    def post(self, kind: str, slug: str) -> object:
        """Propose a listing, or a change to the live one. It replaces a wording that is still waiting."""
        resource, sent = resource_to_write(self.actor, kind, slug), self.body
        check_all_used(sent, defaults(resource))
        return actions.propose(actor=self.actor, resource=resource, **sent)


class Withdraw(Endpoint):
    @operation(Role.STEWARD, response=serializers.ListingShape, parameters=[KIND])
    def post(self, kind: str, slug: str) -> object:
        """Take back the wording that awaits a decision."""
        return actions.withdraw(actor=self.actor, resource=resource_to_write(self.actor, kind, slug))
