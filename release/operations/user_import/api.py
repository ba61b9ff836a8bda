from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.people.legacy_hashes import RECIPES
from gateway.roles import Role
from gateway.translation import say, stored_problem
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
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


class Moves(UploadEndpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=Paged(UserImport))
    def get(self) -> object:
        """Imports of accounts, the latest first."""
        return Move.objects.order_by("-created_at")

    @operation(Role.ADMIN, body=NewUserImport, response=UserImport, status=202, uploads=True)
    def post(self) -> object:
        """Import an old system's accounts. If any row is bad, the problem names it and none is imported."""
        sent = self.body
        return actions.begin(actor=self.actor, upload=take_upload(sent), **sent)


class OneMove(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=UserImport)
    def get(self, id: UUID) -> object:
        """How far an import of accounts has come."""
        return get_object_or_404(Move, id=id)


class Cancel(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=UserImport)
    def post(self, id: UUID) -> object:
        """Stop an import that is under way. No account is made."""
        actions.cancel(actor=self.actor, move=get_object_or_404(Move, id=id))
        return Move.objects.get(id=id)
