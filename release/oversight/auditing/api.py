from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.response import Response

from gateway.audit import actions, chaining
from gateway.audit.models import MAX_ID, Event
from gateway.roles import Role
from gateway.web.api import Endpoint, Paged, PageQuery, operation


class AuditSearch(serializers.Serializer):
    who = serializers.CharField(max_length=200, required=False)
    organization = serializers.CharField(
        max_length=200,
        required=False,
        help_text="Its id, or part of its full name. Finds what its people and its systems did.",
    )
    end_department = serializers.CharField(max_length=40, required=False, help_text="A credit code.")
    action = serializers.CharField(max_length=60, required=False, help_text="A prefix, such as `lookup`.")
    target = serializers.CharField(max_length=120, required=False)
    subject = serializers.CharField(max_length=64, required=False, help_text="An ID number or credit code.")
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)


class AuditEvent(serializers.ModelSerializer):
    class Meta:
        model = Event
        fields = [
            "reference",
            "at",
            "actor_id",
            "actor_name",
            "organization_id",
            "organization_name",
            "end_department",
            "address",
            "action",
            "target",
            "subject",
            "detail",
        ]


class SearchPage(PageQuery):
    before = serializers.IntegerField(
        min_value=1,
        max_value=MAX_ID,
        required=False,
        help_text="Set in `next` and `previous`: where the search began.",
    )
    below = serializers.IntegerField(
        min_value=1, max_value=MAX_ID, required=False, help_text="Set in `next`: where the page before ended."
    )


class Search(Endpoint):
    @operation(Role.AUDITOR, body=AuditSearch, query=SearchPage, response=Paged(AuditEvent))
    def post(self) -> Response:
        """Search the audit log, newest first. A POST, so that an ID number never stands in a URL."""
        asked = self.query
        number, size, below = asked["page"], asked["page_size"], asked.get("below")
        before = asked.get("before") or (actions.last_begun(self.actor) if number > 1 else None)
        events, before = actions.search(actor=self.actor, before=before, **self.body)
        # By id where possible, since an entry that commits late shifts every offset.
        found = list((events.filter(id__lt=below) if below else events[(number - 1) * size :])[: size + 1])

        def link(page: int, **more: int) -> str:
            query = urlencode({"page": page, "page_size": size, "before": before, **more})
            return self.request.build_absolute_uri(f"{self.request.path}?{query}")

        return Response(
            {
                "count": events.count(),
                "next": link(number + 1, below=found[size - 1].id) if len(found) > size else None,
                "previous": link(number - 1) if number > 1 else None,
                "results": AuditEvent(found[:size], many=True).data,
            }
        )


class SealedBatch(serializers.Serializer):
    number = serializers.IntegerField()
    digest = serializers.CharField()
    sealed_at = serializers.DateTimeField()


class SignedCheckpoint(serializers.Serializer):
    batch = serializers.IntegerField()
    digest = serializers.CharField()
    signed_at = serializers.DateTimeField()


class SealState(serializers.Serializer):
    head = SealedBatch(allow_null=True)
    checkpoint = SignedCheckpoint(allow_null=True)
    unsealed = serializers.IntegerField(help_text="Entries that wait, counted up to a million.")
    waiting_since = serializers.DateTimeField(allow_null=True)


class Seal(Endpoint):
    @operation(Role.AUDITOR, response=SealState)
    def get(self) -> object:
        """How far the log is sealed, and the latest checkpoint."""
        return chaining.state()


def checkpoint_file(actor: Any) -> HttpResponse:
    latest = actions.download_checkpoint(actor=actor)
    headers = {"Content-Disposition": content_disposition_header(True, latest.name)}
    return HttpResponse(latest.text, "text/plain; charset=utf-8", headers=headers)


class LatestCheckpoint(Endpoint):
    @operation(Role.AUDITOR, response={(200, "text/plain"): OpenApiTypes.STR})
    def get(self) -> HttpResponse:
        """The latest signed checkpoint, to keep somewhere else. 409 `no_checkpoint` before the first."""
        return checkpoint_file(self.actor)
