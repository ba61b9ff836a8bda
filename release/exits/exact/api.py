from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.approvals import actions as approvals
from accounts.approvals.api import Reason
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from gateway.web.files import MEDIA_TYPES, attachment
from release.data.datasets.permissions import dataset_named
from release.exits.exact import actions, files, serving
from release.exits.exact.models import Declaration, Ground
from release.exits.exact.permissions import access_to, visible_declarations
from release.exits.publications.downloads import Filters, Rows
from release.tables.limits import MAX_COLUMNS

FILES = {(200, MEDIA_TYPES[format].partition(";")[0]): OpenApiTypes.BINARY for format in files.FORMATS}


def column_names(**more: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=200), max_length=MAX_COLUMNS, **more)


class Proposal(serializers.Serializer):
    ground = serializers.CharField(help_text="`public` or `non_personal`.")
    evidence = serializers.CharField(
        max_length=1000, help_text="Where and when it was published, or why it is about nobody."
    )
    columns = column_names()

    def validate_ground(self, ground: str) -> str:
        return serializers.ChoiceField(Ground.choices).run_validation(ground)


class DeclarationShape(serializers.ModelSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    version = serializers.IntegerField(source="version.number")
    ground = serializers.CharField()
    columns = column_names()
    state = serializers.CharField(
        source="status", help_text="proposed, active, rejected, revoked, or expired by a new version."
    )
    reason = serializers.CharField()

    class Meta:
        model = Declaration
        fields = [
            "id",
            "dataset",
            "version",
            "ground",
            "evidence",
            "columns",
            "state",
            "reason",
            "created_at",
        ]


class ExactRows(serializers.Serializer):
    exact = serializers.BooleanField(help_text="Always true.")
    differential_privacy = serializers.BooleanField(help_text="Always false.")
    notes = serializers.ListField(child=serializers.CharField())
    columns = column_names()
    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = serializers.ListField(child=serializers.DictField())


def labelled(page: Response, *, columns: list[str], notes: list[str]) -> Response:
    label = {"exact": True, "differential_privacy": False, "notes": notes, "columns": columns}
    return Response(label | page.data)


class Declarations(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(DeclarationShape(), "Declaration"))
    def get(self, request: Request, slug: str) -> Response:
        """A dataset's declarations, newest first."""
        found = visible_declarations(self.actor).filter(version__dataset=dataset_named(self.actor, slug))
        return self.paged(found, DeclarationShape)

    @admit(Role.STEWARD)
    @extend_schema(request=Proposal, responses={201: DeclarationShape})
    def post(self, request: Request, slug: str) -> Response:
        """Propose that columns of the current version are already public, or not personal."""
        dataset = dataset_named(self.actor, slug)
        declaration = actions.propose(actor=self.actor, dataset=dataset, **self.valid(Proposal))
        return self.show(DeclarationShape, declaration, 201)


class OneDeclaration(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=DeclarationShape)
    def get(self, request: Request, id: UUID) -> Response:
        """One declaration."""
        return self.show(DeclarationShape, get_object_or_404(visible_declarations(self.actor), id=id))


class Decide(Endpoint):
    approves = False

    @admit(Role.APPROVER)
    @extend_schema(request=Reason, responses=DeclarationShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Decide a declaration. It is in force once two different approvers agree."""
        declaration = get_object_or_404(Declaration, id=id)
        decide = approvals.approve if self.approves else approvals.reject
        decide(actor=self.actor, approval=actions.decisions(declaration)[-1], **self.valid(Reason))
        declaration.refresh_from_db()
        return self.show(DeclarationShape, declaration)


class Revoke(Endpoint):
    @admit(Role.STEWARD, Role.APPROVER, Role.SECURITY)
    @extend_schema(request=Reason, responses=DeclarationShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Stop exact sharing at once, or withdraw a proposal, with a reason."""
        declaration = get_object_or_404(visible_declarations(self.actor), id=id)
        actions.revoke(actor=self.actor, declaration=declaration, **self.valid(Reason))
        return self.show(DeclarationShape, declaration)


def _filters(request: Request, *others: str) -> Filters:
    return {key: texts for key, texts in request.query_params.lists() if key not in others}


class DeclaredRows(Endpoint):
    filters_by_column = True

    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=ExactRows)
    def get(self, request: Request, slug: str) -> Response:
        """The declared columns, exactly and free. Filter by `column=value`, `column__gte` and the like."""
        access = access_to(self.actor, dataset_named(self.actor, slug))
        self.valid(PageQuery, request.query_params)
        table = serving.rows(access=access, filters=_filters(request, *PageQuery().fields))
        return labelled(self.paged(Rows(table)), columns=access.columns, notes=serving.notes(access))


class DeclaredFile(Endpoint):
    filters_by_column = True

    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[OpenApiParameter("format", enum=files.FORMATS, default="csv")], responses=FILES
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        """The declared columns as a file, with the same filters as the rows."""
        access = access_to(self.actor, dataset_named(self.actor, slug))
        format = request.query_params.get("format", "csv")
        return attachment(
            *serving.download(access=access, filters=_filters(request, "format"), format=format)
        )
