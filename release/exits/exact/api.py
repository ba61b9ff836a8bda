from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.response import Response

from accounts.approvals import actions as approvals
from accounts.approvals.serializers import Reason
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, PageQuery, operation
from gateway.web.files import MEDIA_TYPES, streamed
from release.data.datasets.api import VersionShape
from release.data.datasets.permissions import dataset_named
from release.exits.exact import actions, files, list_files, serving
from release.exits.exact.models import Declaration, Ground
from release.exits.exact.permissions import access_to, visible_declarations
from release.exits.publications.downloads import Rows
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
    stands = serializers.BooleanField(
        required=False, help_text="For a public list: whether it moves on to each later version."
    )

    def validate_ground(self, ground: str) -> str:
        return serializers.ChoiceField(Ground.choices).run_validation(ground)


class HeldFile(serializers.Serializer):
    columns = column_names(
        required=False, help_text="Those of the report's `new_columns` that the list gains."
    )
    reason = serializers.CharField(
        max_length=1000, required=False, allow_blank=True, help_text="Where this file was published."
    )


class DeclarationShape(serializers.ModelSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    version = serializers.IntegerField(source="version.public_number", allow_null=True)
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
            "stands",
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
    @operation(LOGGED_IN, response=Paged(DeclarationShape))
    def get(self, slug: str) -> object:
        """A dataset's declarations, newest first."""
        return visible_declarations(self.actor).filter(version__dataset=dataset_named(self.actor, slug))

    @operation(Role.STEWARD, body=Proposal, response=DeclarationShape, status=201)
    def post(self, slug: str) -> object:
        """Propose that columns of the current version are already public, or not personal."""
        dataset = dataset_named(self.actor, slug)
        return actions.propose(actor=self.actor, dataset=dataset, **self.body)


class OneDeclaration(Endpoint):
    @operation(LOGGED_IN, response=DeclarationShape)
    def get(self, id: UUID) -> object:
        """One declaration."""
        return get_object_or_404(visible_declarations(self.actor), id=id)


class Decide(Endpoint):
    approves = False

    @operation(Role.APPROVER, body=Reason, response=DeclarationShape)
    def post(self, id: UUID) -> object:
        """Decide a declaration. It is in force once two different approvers agree."""
        declaration = get_object_or_404(Declaration, id=id)
        decide = approvals.approve if self.approves else approvals.reject
        decide(actor=self.actor, approval=actions.decisions(declaration)[-1], **self.body)
        declaration.refresh_from_db()
        return declaration


class Revoke(Endpoint):
    @operation(Role.STEWARD, Role.APPROVER, Role.SECURITY, body=Reason, response=DeclarationShape)
    def post(self, id: UUID) -> object:
        """Stop exact sharing at once, or withdraw a proposal, with a reason."""
        declaration = get_object_or_404(visible_declarations(self.actor), id=id)
        actions.revoke(actor=self.actor, declaration=declaration, **self.body)
        return declaration


class SendFile(Endpoint):
    @operation(Role.STEWARD, body=HeldFile, response=VersionShape)
    def post(self, slug: str, id: UUID) -> object:
        """Send a public list's held file to two approvers, or on without its new columns."""
        version = get_object_or_404(dataset_named(self.actor, slug).versions, id=id)
        return list_files.send(actor=self.actor, version=version, **self.body)


class DeclaredRows(Endpoint):
    filters_by_column = True

    @operation(LOGGED_IN, query=PageQuery, response=ExactRows)
    def get(self, slug: str) -> Response:
        """The declared columns, exactly and free. Filter by `column=value`, `column__gte` and the like."""
        access = access_to(self.actor, dataset_named(self.actor, slug))
        self.valid(PageQuery, self.request.query_params)
        table = serving.rows(access=access, filters=self.filters(*PageQuery().fields))
        return labelled(self.paged(Rows(table)), columns=access.columns, notes=serving.notes(access))


class DeclaredFile(Endpoint):
    filters_by_column = True

    @operation(
        LOGGED_IN, response=FILES, parameters=[OpenApiParameter("format", enum=files.FORMATS, default="csv")]
    )
    def get(self, slug: str) -> HttpResponseBase:
        """The declared columns as a file, with the same filters as the rows."""
        access = access_to(self.actor, dataset_named(self.actor, slug))
        format = self.request.query_params.get("format", "csv")
        return streamed(*serving.download(access=access, filters=self.filters("format"), format=format))
