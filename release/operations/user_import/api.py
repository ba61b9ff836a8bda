from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.people.recipes import RECIPES
from gateway.roles import Role
from gateway.translation import say, stored_problem
from gateway.web.access import admit
from gateway.web.api import Endpoint, PageQuery, page_of
from release.data.uploads import SheetUpload, take_upload
from release.operations.user_import import actions
from release.operations.user_import.models import Move


class NewUserImport(SheetUpload):
    recipe = serializers.ChoiceField([(name, recipe.formula) for name, recipe in RECIPES.items()])
    known_username = serializers.CharField(max_length=100, required=False, help_text="To prove the recipe.")
    known_password = serializers.CharField(max_length=200, required=False, trim_whitespace=False)


class UserImportProblem(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()
    details = serializers.ListField(child=serializers.CharField())


class UserImport(serializers.ModelSerializer):
    notes = serializers.SerializerMethodField()
    problem = serializers.SerializerMethodField()

    class Meta:
        model = Move
        fields = ["id", "recipe", "state", "accounts", "wrapped", "notes", "problem", "created_at"]

    def get_notes(self, move: Move) -> list[str]:
        return [say(note) for note in move.notes]

    @extend_schema_field(UserImportProblem(allow_null=True))
    def get_problem(self, move: Move) -> dict[str, Any] | None:
        return stored_problem(move.problem)


class Moves(Endpoint):
    parser_classes = [MultiPartParser]

    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(parameters=[PageQuery], responses=page_of(UserImport(), "UserImport"))
    def get(self, request: Request) -> Response:
        """Imports of accounts, the latest first."""
        return self.paged(Move.objects.order_by("-created_at"), UserImport)

    @admit(Role.ADMIN, uploads=True)
    @extend_schema(request=NewUserImport, responses={202: UserImport})
    def post(self, request: Request) -> Response:
        """Import an old system's accounts. If any row is bad, the problem names it and none is imported."""
        sent = self.valid(NewUserImport)
        return self.show(UserImport, actions.begin(actor=self.actor, upload=take_upload(sent), **sent), 202)


class OneMove(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(responses=UserImport)
    def get(self, request: Request, id: UUID) -> Response:
        """How far an import of accounts has come."""
        return self.show(UserImport, get_object_or_404(Move, id=id))


class Cancel(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(request=None, responses=UserImport)
    def post(self, request: Request, id: UUID) -> Response:
        """Stop an import that is under way. No account is made."""
        actions.cancel(actor=self.actor, move=get_object_or_404(Move, id=id))
        return self.show(UserImport, Move.objects.get(id=id))
