from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from release.access.listings.models import Assessment, Listing, Resource, ResourceKind, of
from release.access.listings.permissions import (
    REVIEWERS,
    SHEET_KEEPERS,
    check_may_review,
    check_may_write,
    resource_named,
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
    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[serializers.CatalogueQuery, PageQuery],
        responses=page_of(serializers.EntryShape(), "Entry"),
    )
    def get(self, request: Request) -> Response:
        """Datasets and registries, the best match first."""
        asked = self.valid(serializers.CatalogueQuery, request.query_params)
        page = self.paged(find(self.actor, **asked))
        shown = serializers.EntryShape(with_budgets(page.data["results"]), many=True)
        return Response(page.data | {"results": shown.data})


class Export(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[serializers.ExportQuery], responses=FILES)
    def get(self, request: Request) -> HttpResponse:
        """The live listings, as the platform's sheet (`xlsx`, `csv`) or as DCAT (`jsonld`, `ttl`)."""
        return exports.export(actor=self.actor, **self.valid(serializers.ExportQuery, request.query_params))


class Columns(Endpoint):
    @admit(*SHEET_KEEPERS)
    @extend_schema(responses=serializers.SheetColumns)
    def get(self, request: Request) -> Response:
        """The columns of the catalogue sheet."""
        return self.show(serializers.SheetColumns, {"columns": sheet.columns()})

    @admit(*SHEET_KEEPERS)
    @extend_schema(request=serializers.SheetColumns, responses=serializers.SheetColumns)
    def post(self, request: Request) -> Response:
        """Replace the columns of the catalogue sheet."""
        sent = self.valid(serializers.SheetColumns)["columns"]
        actions.map_columns(actor=self.actor, columns=sent and [sheet.Column(**column) for column in sent])
        return self.get(request)


class OfResource(Endpoint):
    def to_review(self, kind: str, slug: str) -> Resource:
        resource = resource_named(self.actor, kind, slug)
        check_may_review(self.actor, resource)
        return resource

    def to_write(self, kind: str, slug: str) -> Resource:
        resource = resource_named(self.actor, kind, slug)
        check_may_write(self.actor, resource)
        return resource


class OneEntry(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[KIND], responses=serializers.FullEntry)
    def get(self, request: Request, kind: str, slug: str) -> Response:
        """One entry, with the public schema that queries are written against."""
        return self.show(serializers.FullEntry, entry_of(self.actor, resource_named(self.actor, kind, slug)))


class Assessments(OfResource):
    @admit(Role.STEWARD, *REVIEWERS)
    @extend_schema(
        parameters=[KIND, PageQuery], responses=page_of(serializers.AssessmentShape(), "Assessment")
    )
    def get(self, request: Request, kind: str, slug: str) -> Response:
        """Every assessment, the latest first."""
        made = Assessment.objects.filter(**of(self.to_review(kind, slug))).select_related("author")
        return self.paged(made, serializers.AssessmentShape)

    @admit(Role.STEWARD)
    @extend_schema(
        parameters=[KIND], request=serializers.AssessmentShape, responses={201: serializers.AssessmentShape}
    )
    def post(self, request: Request, kind: str, slug: str) -> Response:
        """Record an assessment. It cannot be changed or deleted."""
        resource = self.to_write(kind, slug)
        made = actions.assess(actor=self.actor, resource=resource, **self.valid(serializers.AssessmentShape))
        return self.show(serializers.AssessmentShape, made, 201)


class Listings(OfResource):
    @admit(Role.STEWARD, *REVIEWERS)
    @extend_schema(parameters=[KIND, PageQuery], responses=page_of(serializers.ListingShape(), "Listing"))
    def get(self, request: Request, kind: str, slug: str) -> Response:
        """Every wording of the listing, the latest first."""
        wordings = Listing.objects.filter(**of(self.to_review(kind, slug))).select_related("author")
        return self.paged(wordings, serializers.ListingShape)

    @admit(Role.STEWARD)
    @extend_schema(
        parameters=[KIND], request=serializers.NewListing, responses={201: serializers.ProposedListing}
    )
    def post(self, request: Request, kind: str, slug: str) -> Response:
        """Propose a listing, or a change to the live one. It replaces a wording that is still waiting."""
        resource, sent = self.to_write(kind, slug), self.valid(serializers.NewListing)
        check_all_used(sent, defaults(resource))
        listing = actions.propose(actor=self.actor, resource=resource, **sent)
        return self.show(serializers.ProposedListing, listing, 201)


class Withdraw(OfResource):
    @admit(Role.STEWARD)
    @extend_schema(parameters=[KIND], request=None, responses=serializers.ListingShape)
    def post(self, request: Request, kind: str, slug: str) -> Response:
        """Take back the wording that awaits a decision."""
        resource = self.to_write(kind, slug)
        return self.show(serializers.ListingShape, actions.withdraw(actor=self.actor, resource=resource))
