"""A subject's own endpoints. `whose` is `me`, or the id of a firm that the caller administers."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from release.access.subjects.permissions import subject_for, subjects_of
from release.data.registries.actions import credential_type_named
from release.oversight.subject_rights import disclosures, proofs, requests
from release.oversight.subject_rights.export import export
from release.oversight.subject_rights.serializers import (
    DataSubject,
    NewPetition,
    PetitionShape,
    PicturedProof,
    ProofShape,
    SubjectDisclosure,
    SubjectOverview,
)


class NewProof(serializers.Serializer):
    credential = serializers.CharField(max_length=80)


class ProofCode(serializers.Serializer):
    code = serializers.CharField(max_length=300, help_text="The address in the QR code, or its last part.")


class Proven(serializers.Serializer):
    credential = serializers.CharField(source="credential.slug")
    title = serializers.CharField(source="credential")
    name = serializers.CharField(help_text="A person's is masked.")
    number_ending = serializers.CharField(help_text="The last four of the ID number or credit code.")
    checked_at = serializers.DateTimeField()


class Subjects(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(DataSubject(), "DataSubject"))
    def get(self, request: Request) -> Response:
        """Yourself, once verified, and each firm that you administer."""
        return self.paged(subjects_of(self.actor), DataSubject)


class Overview(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=SubjectOverview)
    def get(self, request: Request, whose: str) -> Response:
        """Your credentials, the datasets that hold you, and the privacy loss that you bear."""
        return self.show(SubjectOverview, subject_for(self.actor, whose))


class Disclosures(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(SubjectDisclosure(), "Disclosure"))
    def get(self, request: Request, whose: str) -> Response:
        """Each lookup, roster and opened proof about you, newest first."""
        page = self.paged(disclosures.events(subject_for(self.actor, whose))).data
        lines = disclosures.lines(page["results"])
        return Response(page | {"results": SubjectDisclosure(lines, many=True).data})


class Export(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, whose: str) -> HttpResponse:
        """The overview, with `account`, `replaced_credentials`, `archives`, `rows`, `disclosures`,
        `consents` and `requests`, as a file.
        """
        return export(actor=self.actor, subject=subject_for(self.actor, whose))


class Petitions(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(PetitionShape(), "Petition"))
    def get(self, request: Request, whose: str) -> Response:
        """Your requests for correction or deletion, newest first."""
        return self.paged(requests.of(subject_for(self.actor, whose)), PetitionShape)

    @admit(LOGGED_IN)
    @extend_schema(request=NewPetition, responses={201: PetitionShape})
    def post(self, request: Request, whose: str) -> Response:
        """Ask for correction or deletion."""
        subject = subject_for(self.actor, whose)
        made = requests.submit(actor=self.actor, subject=subject, **self.valid(NewPetition))
        return self.show(PetitionShape, made, 201)


class OnePetition(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=PetitionShape)
    def get(self, request: Request, whose: str, id: UUID) -> Response:
        """How far a request has come."""
        found = get_object_or_404(requests.of(subject_for(self.actor, whose)), id=id)
        return self.show(PetitionShape, found)


class WithdrawPetition(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=PetitionShape)
    def post(self, request: Request, whose: str, id: UUID) -> Response:
        """Take back a request that has not been decided."""
        subject = subject_for(self.actor, whose)
        petition = get_object_or_404(requests.of(subject), id=id)
        requests.withdraw(actor=self.actor, subject=subject, petition=petition)
        return self.show(PetitionShape, petition)


class Readmit(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=SubjectOverview)
    def post(self, request: Request, whose: str) -> Response:
        """After a deletion, let registries list you again. Nothing comes back by itself."""
        subject = subject_for(self.actor, whose)
        requests.readmit(actor=self.actor, subject=subject)
        return self.show(SubjectOverview, subject)


class Proofs(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(ProofShape(), "Proof"))
    def get(self, request: Request, whose: str) -> Response:
        """Your codes of the last 30 days, newest first."""
        return self.paged(proofs.of(subject_for(self.actor, whose)), ProofShape)

    @admit(LOGGED_IN)
    @extend_schema(request=NewProof, responses={201: PicturedProof})
    def post(self, request: Request, whose: str) -> Response:
        """A short-lived code that proves one credential to whoever scans it."""
        subject = subject_for(self.actor, whose)
        kind = credential_type_named(self.valid(NewProof)["credential"])
        return self.show(PicturedProof, proofs.make(actor=self.actor, subject=subject, kind=kind), 201)


class RevokeProof(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=ProofShape)
    def post(self, request: Request, whose: str, id: UUID) -> Response:
        """End a code before its time."""
        subject = subject_for(self.actor, whose)
        proof = get_object_or_404(proofs.of(subject), id=id)
        proofs.revoke(actor=self.actor, subject=subject, proof=proof)
        return self.show(ProofShape, proof)


class CheckProof(Endpoint):
    @admit(ANYONE)
    @extend_schema(request=ProofCode, responses=Proven, auth=[])
    def post(self, request: Request) -> Response:
        """What a scanned code proves at this moment. The subject sees that it was opened."""
        return self.show(Proven, proofs.open_by(self.valid(ProofCode)["code"].rpartition("/")[2]))
