"""The steward's endpoints for registries."""

from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.response import Response

from gateway.jobs.actions import percent_done
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from release.data.registries import actions, records
from release.data.registries.differences import Choice, Outcome
from release.data.registries.models import Change, CredentialType
from release.data.registries.records import Record
from release.data.uploads import SheetUpload, take_upload


class Registry(serializers.ModelSerializer):
    slug = serializers.SlugField(max_length=80)
    term_years = serializers.IntegerField(min_value=1, max_value=100, allow_null=True, required=False)

    class Meta:
        model = CredentialType
        fields = [
            "slug",
            "title",
            "english_title",
            "subject_type",
            "term_years",
            "number_mask",
            "updated_at",
            "is_behind",
        ]
        read_only_fields = ["updated_at", "is_behind"]


class NewImport(SheetUpload):
    mode = serializers.ChoiceField(["merge", "replace"], default="merge")
    default_start = serializers.DateField(required=False, help_text="For rows that give no start date.")


class ChangeShape(serializers.ModelSerializer):
    credential = serializers.CharField(source="credential_type.slug")
    reading = serializers.JSONField(allow_null=True)
    error = serializers.SerializerMethodField()
    percent = serializers.SerializerMethodField(help_text="Of the work, while it is checking or applying.")

    class Meta:
        model = Change
        fields = ["id", "credential", "mode", "state", "percent", "counts", "reading", "error", "created_at"]

    def get_percent(self, change: Change) -> int | None:
        at_work = change.state in (Change.State.CHECKING, Change.State.APPLYING)
        return percent_done(change.id) if at_work else None

    def get_error(self, change: Change) -> dict[str, Any] | None:
        return stored_problem(change.problem)


class ReportLine(serializers.Serializer):
    row = serializers.IntegerField(allow_null=True)
    outcome = serializers.ChoiceField(Outcome.values)
    subject = serializers.CharField()
    name = serializers.CharField()
    detail = serializers.CharField()


class RowChoice(serializers.Serializer):
    row = serializers.IntegerField(min_value=1)
    choice = serializers.ChoiceField(Choice.values)


class Choices(serializers.Serializer):
    rows = serializers.ListField(child=RowChoice(), max_length=10_000, default=list)
    others = serializers.ChoiceField(
        Choice.choices, required=False, help_text="For every overlapping row that `rows` does not name."
    )

    def validate_rows(self, rows: list[dict[str, Any]]) -> dict[int, str]:
        chosen = {each["row"]: each["choice"] for each in rows}
        if len(chosen) < len(rows):
            raise serializers.ValidationError(_("A row is named twice."))
        return chosen


class LossesAccepted(serializers.Serializer):
    reason = serializers.CharField(max_length=500, help_text="It goes into the log.")


class Sought(serializers.Serializer):
    subject = serializers.CharField(max_length=100)


class RecordShape(Sought):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(allow_blank=True, required=False)
    number = serializers.CharField(allow_blank=True, required=False)
    scope = serializers.CharField(allow_blank=True, required=False)
    valid_from = serializers.DateField()
    valid_until = serializers.DateField(allow_null=True, required=False)
    revoked_on = serializers.DateField(allow_null=True, required=False)


class NewRecord(RecordShape):
    separate = serializers.BooleanField(
        default=False, help_text="It is another credential, although it overlaps a record of the subject."
    )


def _kind(slug: str) -> CredentialType:
    return get_object_or_404(CredentialType, slug=slug)


class Registries(Endpoint):
    @operation(LOGGED_IN, response=Paged(Registry))
    def get(self) -> object:
        """The kinds of credential."""
        return CredentialType.objects.all()

    @operation(Role.STEWARD, body=Registry, response=Registry, status=201)
    def post(self) -> object:
        """Add a kind of credential."""
        return actions.create_type(actor=self.actor, **self.body)


class Imports(UploadEndpoint):
    @operation(Role.STEWARD, response=Paged(ChangeShape))
    def get(self, slug: str) -> object:
        """A registry's imports and corrections, newest first."""
        return _kind(slug).changes.all()

    @operation(Role.STEWARD, body=NewImport, response=ChangeShape, status=202, uploads=True)
    def post(self, slug: str) -> object:
        """Upload a spreadsheet. Poll until the state is `preview`, read the report, then apply it."""
        kind, sent = _kind(slug), self.body
        upload = take_upload(sent)
        return actions.begin_import(actor=self.actor, kind=kind, upload=upload, **sent)


class OneImport(Endpoint):
    @operation(Role.STEWARD, response=ChangeShape)
    def get(self, id: UUID) -> object:
        """An import's state and counts."""
        return get_object_or_404(Change, id=id)


class ImportRows(Endpoint):
    @operation(Role.STEWARD, response=Paged(ReportLine))
    def get(self, id: UUID) -> Response:
        """The row-by-row report: errors first, then overlaps, revocations, changes and additions."""
        return self.paged(actions.read_report(actor=self.actor, change=get_object_or_404(Change, id=id)))


class ImportStep(Endpoint):
    step: Any = None

    @operation(Role.STEWARD, response=ChangeShape)
    def post(self, id: UUID) -> object:
        """Apply or discard a previewed import, or roll back an applied one."""
        self.step(actor=self.actor, change=get_object_or_404(Change, id=id))
        return Change.objects.get(id=id)


class Choose(Endpoint):
    @operation(Role.STEWARD, body=Choices, response=ChangeShape, status=202)
    def post(self, id: UUID) -> object:
        """Say what becomes of the preview's overlapping rows. Poll until it is `preview` again."""
        actions.choose(actor=self.actor, change=get_object_or_404(Change, id=id), **self.body)
        return Change.objects.get(id=id)


class AcceptLosses(Endpoint):
    @operation(Role.STEWARD, body=LossesAccepted, response=Registry)
    def post(self, slug: str) -> object:
        """After a restore, let the registry answer although it lacks records that the journal tells of."""
        actions.accept_losses(actor=self.actor, kind=_kind(slug), **self.body)
        return _kind(slug)


class FindRecords(Endpoint):
    @operation(Role.STEWARD, body=Sought, response=Paged(RecordShape))
    def post(self, slug: str) -> Response:
        """One subject's records. A POST, so that an ID number never stands in a URL."""
        found = actions.find(actor=self.actor, kind=_kind(slug), **self.body)
        return self.paged([{"id": row.id, **RecordShape(Record.of(row)).data} for row in found])


class Correct(Endpoint):
    @operation(Role.STEWARD, body=NewRecord, response=ChangeShape)
    def post(self, slug: str, id: int | None = None) -> object:
        """Add one record or, given its id, rewrite one whole."""
        kind = _kind(slug)
        old = None if id is None else get_object_or_404(records.current(kind), id=id)
        sent = self.body
        separate = sent.pop("separate")
        return actions.correct(actor=self.actor, kind=kind, old=old, new=Record(**sent), separate=separate)


class Remove(Endpoint):
    @operation(Role.STEWARD, response=ChangeShape)
    def post(self, slug: str, id: int) -> object:
        """Remove a record that was entered by mistake. To revoke one, correct its `revoked_on`."""
        kind = _kind(slug)
        old = get_object_or_404(records.current(kind), id=id)
        return actions.correct(actor=self.actor, kind=kind, old=old, new=None)
