from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from gateway.errors import blaming
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from release.access.grants.models import Grant
from release.access.subjects import consent_forms, consents
from release.access.subjects.permissions import subject_for
from release.data.uploads import SheetUpload, take_upload
from release.oversight.subject_rights.serializers import ConsentShape


class ConsentSubject(serializers.Serializer):
    id_number = serializers.CharField(max_length=100)


class SignedPaper(serializers.Serializer):
    """Judged by `papers.checked`, which names each bad row."""

    id_number = serializers.CharField(allow_blank=True, default="")
    evidence = serializers.CharField(allow_blank=True, default="", help_text="Where the paper is filed.")
    signed_on = serializers.CharField(allow_blank=True, default="", max_length=100, help_text="A date.")


class SignedPapers(serializers.Serializer):
    people = serializers.ListField(child=SignedPaper(), max_length=consent_forms.MAX_FORMS)
    withdrawn = serializers.BooleanField(default=False, help_text="The papers withdraw consent.")


class SignedSheet(SheetUpload):
    withdrawn = serializers.BooleanField(default=False, help_text="The papers withdraw consent.")


class RecordedShape(serializers.Serializer):
    recorded = serializers.IntegerField()
    overruled = serializers.ListField(
        child=serializers.IntegerField(), help_text="Rows left out because the person has withdrawn."
    )


class OwnConsents(Endpoint):
    @operation(LOGGED_IN, response=Paged(ConsentShape))
    def get(self, whose: str) -> Response:
        """The rosters and lookups that rest on consent, and where you stand on each."""
        subject = subject_for(self.actor, whose)
        page = self.paged(consents.grants_for(subject))
        positions = consents.statuses(subject.token, page.data["results"])
        return Response(page.data | {"results": ConsentShape(positions, many=True).data})


class OwnWord(Endpoint):
    gives = False

    @operation(LOGGED_IN, response=ConsentShape)
    def post(self, whose: str, id: UUID) -> object:
        """Give or withdraw your own consent. It takes effect with the recipient's next call."""
        subject = subject_for(self.actor, whose)
        grant = get_object_or_404(consents.grants_for(subject), id=id)
        consents.decide(actor=self.actor, subject=subject, grant=grant, given=self.gives)
        return consents.statuses(subject.token, [grant])[0]


class PaperEndpoint(Endpoint):
    def grant(self, id: UUID) -> Grant:
        grant = get_object_or_404(consents.resting_on_consent(), id=id)
        consents.check_may_record(self.actor, grant)
        return grant


class Record(PaperEndpoint):
    @operation(Role.STEWARD, body=SignedPapers, response=RecordedShape)
    def post(self, id: UUID) -> object:
        """Record consents signed on paper, all or none. Rows count from 1."""
        grant, sent = self.grant(id), self.body
        lines = [
            (row, paper["id_number"], paper["evidence"], paper["signed_on"])
            for row, paper in enumerate(sent["people"], start=1)
        ]
        with blaming("people"):
            outcome = consents.record(actor=self.actor, grant=grant, lines=lines, given=not sent["withdrawn"])
        return outcome


class RecordSheet(PaperEndpoint, UploadEndpoint):
    @operation(Role.STEWARD, body=SignedSheet, response=RecordedShape, uploads=True)
    def post(self, id: UUID) -> object:
        """The same from a file with the columns 身份证号, 凭证编号 and 签署日期."""
        grant, sent = self.grant(id), self.body
        lines = consent_forms.read(**vars(take_upload(sent)))
        return consents.record(actor=self.actor, grant=grant, lines=lines, given=not sent["withdrawn"])


class OnFile(PaperEndpoint):
    @operation(Role.STEWARD, body=ConsentSubject, response=ConsentShape)
    def post(self, id: UUID) -> object:
        """One person's consent, with its evidence."""
        return consents.on_file(actor=self.actor, grant=self.grant(id), **self.body)
