"""A subject's own endpoints. `whose` is `me`, or the id of a firm that the caller administers."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.response import Response

from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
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
    @operation(LOGGED_IN, response=Paged(DataSubject))
    def get(self) -> object:
        """Yourself, once verified, and each firm that you administer."""
        return subjects_of(self.actor)


class Overview(Endpoint):
    @operation(LOGGED_IN, response=SubjectOverview)
    def get(self, whose: str) -> object:
        """Your credentials, the datasets that hold you, and the privacy loss that you bear."""
        return subject_for(self.actor, whose)


class Disclosures(Endpoint):
    @operation(LOGGED_IN, response=Paged(SubjectDisclosure, "Disclosure"))
    def get(self, whose: str) -> Response:
        """Each lookup, roster and opened proof about you, newest first."""
        page = self.paged(disclosures.events(subject_for(self.actor, whose))).data
        lines = disclosures.lines(page["results"])
        return Response(page | {"results": SubjectDisclosure(lines, many=True).data})


class Export(Endpoint):
    @operation(LOGGED_IN, response=OpenApiTypes.OBJECT)
    def post(self, whose: str) -> HttpResponse:
        """The overview, with `account`, `replaced_credentials`, `archives`, `rows`, `disclosures`,
        `consents` and `requests`, as a file.
        """
        return export(actor=self.actor, subject=subject_for(self.actor, whose))


class Petitions(Endpoint):
    @operation(LOGGED_IN, response=Paged(PetitionShape))
    def get(self, whose: str) -> object:
        """Your requests for correction or deletion, newest first."""
        return requests.of(subject_for(self.actor, whose))

    @operation(LOGGED_IN, body=NewPetition, response=PetitionShape, status=201)
    def post(self, whose: str) -> object:
        """Ask for correction or deletion."""
        subject = subject_for(self.actor, whose)
        return requests.submit(actor=self.actor, subject=subject, **self.body)


class OnePetition(Endpoint):
    @operation(LOGGED_IN, response=PetitionShape)
    def get(self, whose: str, id: UUID) -> object:
        """How far a request has come."""
        return get_object_or_404(requests.of(subject_for(self.actor, whose)), id=id)


class WithdrawPetition(Endpoint):
    @operation(LOGGED_IN, response=PetitionShape)
    def post(self, whose: str, id: UUID) -> object:
        """Take back a request that has not been decided."""
        subject = subject_for(self.actor, whose)
        petition = get_object_or_404(requests.of(subject), id=id)
        requests.withdraw(actor=self.actor, subject=subject, petition=petition)
        return petition


class Readmit(Endpoint):
    @operation(LOGGED_IN, response=SubjectOverview)
    def post(self, whose: str) -> object:
        """After a deletion, let registries list you again. Nothing comes back by itself."""
        subject = subject_for(self.actor, whose)
        requests.readmit(actor=self.actor, subject=subject)
        return subject


class Proofs(Endpoint):
    @operation(LOGGED_IN, response=Paged(ProofShape))
    def get(self, whose: str) -> object:
        """Your codes of the last 30 days, newest first."""
        return proofs.of(subject_for(self.actor, whose))

    @operation(LOGGED_IN, body=NewProof, response=PicturedProof, status=201)
    def post(self, whose: str) -> object:
        """A short-lived code that proves one credential to whoever scans it."""
        subject = subject_for(self.actor, whose)
        kind = credential_type_named(self.body["credential"])
        return proofs.make(actor=self.actor, subject=subject, kind=kind)


class RevokeProof(Endpoint):
    @operation(LOGGED_IN, response=ProofShape)
    def post(self, whose: str, id: UUID) -> object:
        """End a code before its time."""
        subject = subject_for(self.actor, whose)
        proof = get_object_or_404(proofs.of(subject), id=id)
        proofs.revoke(actor=self.actor, subject=subject, proof=proof)
        return proof


class CheckProof(Endpoint):
    @operation(ANYONE, body=ProofCode, response=Proven, auth=[])
    def post(self) -> object:
        """What a scanned code proves at this moment. The subject sees that it was opened."""
        return proofs.open_by(self.body["code"].rpartition("/")[2])
