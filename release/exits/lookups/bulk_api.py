from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from gateway.translation import stored_problem
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from gateway.web.files import FILE, attachment
from gateway.web.idempotency import idempotent
from release.data.uploads import SheetUpload, take_upload
from release.exits.lookups import bulk
from release.exits.lookups.api import Granted
from release.exits.lookups.models import BulkLookup


class NewBulkLookup(Granted, SheetUpload):
    format = serializers.ChoiceField(BulkLookup.Format.choices, default="csv", help_text="Of the answers.")


class BulkCounts(serializers.Serializer):
    yes = serializers.IntegerField()
    no = serializers.IntegerField()
    refused = serializers.IntegerField()


class BulkError(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()


class BulkLookupShape(serializers.ModelSerializer):
    credential = serializers.CharField(source="kind.slug")
    purpose = serializers.CharField(source="grant.purpose")
    columns = serializers.DictField(child=serializers.CharField(), help_text="The headings that were read.")
    done = serializers.IntegerField()
    counts = BulkCounts(source="*")
    resumes_at = serializers.DateTimeField(allow_null=True, help_text="While it waits for the grant's limit.")
    error = serializers.SerializerMethodField()

    class Meta:
        model = BulkLookup
        fields = [
            *("id", "state", "credential", "purpose", "as_of", "format", "columns"),
            *("total", "done", "counts", "resumes_at", "error", "created_at"),
        ]

    @extend_schema_field(BulkError(allow_null=True))
    def get_error(self, job: BulkLookup) -> Any:
        return BulkError(stored_problem(job.problem)).data if job.problem else None


class BulkLookups(UploadEndpoint):
    @operation(LOGGED_IN, response=Paged(BulkLookupShape))
    def get(self) -> object:
        """Your bulk lookups, newest first."""
        return bulk.visible_to(self.actor)

    @operation(LOGGED_IN, body=NewBulkLookup, response=BulkLookupShape, status=202, uploads=True)
    @idempotent
    def post(self) -> object:
        """Look up each row of a file. Poll until the state is `done`, then download the answers."""
        sent = self.body
        upload = take_upload(sent)
        return bulk.start(actor=self.actor, upload=upload, **sent)


class OneBulkLookup(Endpoint):
    @operation(LOGGED_IN, response=BulkLookupShape)
    def get(self, id: UUID) -> object:
        """A bulk lookup's state and counts."""
        return get_object_or_404(bulk.visible_to(self.actor), id=id)


class CancelBulkLookup(Endpoint):
    @operation(LOGGED_IN, response=BulkLookupShape)
    def post(self, id: UUID) -> object:
        """Ask no further rows. Those already answered still get their file."""
        bulk.cancel(actor=self.actor, job=(job := get_object_or_404(bulk.visible_to(self.actor), id=id)))
        return job


class BulkAnswers(Endpoint):
    @operation(LOGGED_IN, response=FILE)
    def get(self, id: UUID) -> object:
        """A row for each subject, with its answer and receipt or its error. The grant must be in force."""
        job = get_object_or_404(bulk.visible_to(self.actor), id=id)
        return attachment(*bulk.download(actor=self.actor, job=job))
