from uuid import UUID

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers

from gateway.roles import Role
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.files import MEDIA_TYPES
from release.oversight import verifying
from release.oversight.alerts import actions
from release.oversight.alerts.models import Alert
from release.oversight.auditing import exporting
from release.oversight.auditing.api import AuditSearch


class AuditExport(AuditSearch):
    format = serializers.RegexField(r"\A(csv|xlsx)\Z", default="csv", help_text="`csv` or `xlsx`.")
    worded = serializers.BooleanField(default=False, help_text="In words, as the portal exports it.")


class AuditAlert(serializers.ModelSerializer):
    kind = serializers.CharField(help_text=", ".join(Alert.Kind.values))
    title = serializers.CharField(source="get_kind_display")
    details = serializers.ListField(source="lines", child=serializers.CharField())
    search = serializers.DictField(child=serializers.CharField(), help_text="A body for `audit/search`.")
    acknowledged_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Alert
        fields = [
            "id",
            "kind",
            "title",
            "about",
            "name",
            "details",
            "search",
            "raised_at",
            "seen_at",
            "acknowledged_at",
            "acknowledged_by",
            "note",
        ]


class Acknowledgement(serializers.Serializer):
    note = serializers.CharField(max_length=500)


class FinishedVerification(serializers.Serializer):
    finished_at = serializers.DateTimeField()
    problem_count = serializers.IntegerField(help_text="An alert lists the first.")
    stopped_at_id = serializers.IntegerField(allow_null=True, help_text="Set while a long log is half read.")
    notes = serializers.ListField(source="lines", child=serializers.CharField())


class VerificationState(serializers.Serializer):
    running = serializers.BooleanField()
    latest = FinishedVerification(allow_null=True, help_text="A failure stands until the whole log passes.")


class Verifying(Endpoint):
    @operation(Role.AUDITOR, response=VerificationState)
    def get(self) -> object:
        """Whether a verification is running, and what the latest found."""
        return verifying.state()

    @operation(Role.AUDITOR, response=VerificationState, status=202)
    def post(self) -> object:
        """Start a verification, unless one is running."""
        verifying.start(actor=self.actor)
        return verifying.state()


class Export(Endpoint):
    @operation(
        Role.AUDITOR,
        body=AuditExport,
        response={
            (200, MEDIA_TYPES[name].partition(";")[0]): OpenApiTypes.BINARY for name in exporting.MOST_ROWS
        },
    )
    def post(self) -> HttpResponseBase:
        """A search of the log as a file. 400 `too_many_rows` if it would not hold every match."""
        return exporting.export(actor=self.actor, **self.body)


class Alerts(Endpoint):
    @operation(Role.AUDITOR, response=Paged(AuditAlert))
    def get(self) -> object:
        """Alerts on enumeration, spending and the log's verification. Open ones come first."""
        return actions.visible(self.actor)


class Acknowledge(Endpoint):
    @operation(Role.AUDITOR, body=Acknowledgement, response=AuditAlert)
    def post(self, id: UUID) -> object:
        """Close an alert with a note, which is logged."""
        alert = get_object_or_404(actions.visible(self.actor), id=id)
        actions.acknowledge(actor=self.actor, alert=alert, **self.body)
        return alert
