"""A subject's data as JSON, for the API and the export alike."""

from typing import Any

from rest_framework import serializers

from gateway.translation import say
from release.access.grants.models import Grant
from release.access.subjects import recipients, sections
from release.access.subjects.models import Petition, Proof
from release.access.subjects.permissions import Subject, credentials_of, holds_today, registries_for
from release.data.registries.models import Credential
from release.data.suppression.models import Part
from release.ledger.serializers import Amount
from release.oversight.subject_rights import disclosures, proofs, requests
from release.oversight.subject_rights.holdings import Loss, standing


def _text(help_text: str = "", **options: Any) -> serializers.CharField:
    return serializers.CharField(allow_blank=True, help_text=help_text or None, **options)


def _names(help_text: str = "", **options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text or None, **options)


class DataSubject(serializers.Serializer):
    whose = serializers.CharField(source="key", help_text="`me`, or an organization's id.")
    type = serializers.CharField(help_text="resident_id or uscc.")
    name = serializers.CharField()


class OwnCredential(serializers.Serializer):
    credential = serializers.CharField(source="credential_type.slug")
    title = serializers.CharField(source="credential_type")
    name = _text(source="particulars.name")
    number = _text(source="particulars.number")
    scope = _text(source="particulars.scope")
    valid_from = serializers.DateField()
    valid_until = serializers.DateField(allow_null=True)
    revoked_on = serializers.DateField(allow_null=True)
    holds = serializers.SerializerMethodField(help_text="Null while its registry gives no answers.")

    def get_holds(self, row: Credential) -> bool | None:
        return holds_today(row)


class NamedDataset(serializers.Serializer):
    slug = serializers.CharField()
    title = serializers.CharField()


class DatasetHolding(serializers.Serializer):
    dataset = NamedDataset()
    versions = serializers.ListField(
        source="public_versions",
        child=serializers.IntegerField(),
        help_text="Empty after a deletion, or if a source or a push feeds it.",
    )
    in_current = serializers.BooleanField()
    own_rows = serializers.BooleanField(help_text="False if you are only named in rows about others.")
    official_periods = _names("Of the official tables made from this data. Those are exact, not DP.")


class PopulationLoss(serializers.Serializer):
    population = serializers.CharField()
    epsilon = Amount()
    delta = Amount()
    limit = Amount(help_text="The population's whole ε.")
    allowances = Amount(help_text="The part of `limit` that yearly allowances have added past the ceiling.")


class PrivacyLoss(serializers.Serializer):
    epsilon = Amount()
    delta = Amount()
    meaning = serializers.SerializerMethodField()
    populations = PopulationLoss(many=True)

    def get_meaning(self, loss: Loss) -> str:
        return say(loss.meaning)


class SubjectOverview(serializers.Serializer):
    subject = DataSubject()
    credentials = OwnCredential(many=True)
    registries_behind = _names("Those that a restore has left incomplete, so `credentials` may be too.")
    datasets = DatasetHolding(many=True)
    unsearchable = NamedDataset(many=True, help_text="These have no ID numbers or credit codes to search.")
    loss = PrivacyLoss(help_text="An upper bound, with each population counted once.")
    further_epsilon = Amount(help_text="The most that the unsearchable datasets could add.")
    barred_from_registries = serializers.BooleanField(help_text="After a deletion, until `readmit`.")
    sections = serializers.DictField(child=serializers.DictField(), help_text="What other features add.")

    def to_representation(self, subject: Subject) -> dict[str, Any]:
        facts = {
            "subject": subject,
            "credentials": credentials_of(subject),
            "registries_behind": [kind.slug for kind in registries_for(subject).filter(is_behind=True)],
            "barred_from_registries": requests.is_barred(subject),
            "sections": {section.name: data for section, data in sections.shown(subject)},
        }
        return super().to_representation(facts | vars(standing(subject)))


class SubjectDisclosure(serializers.Serializer):
    at = serializers.DateTimeField()
    kind = serializers.CharField(
        help_text=f"One of: {', '.join([*disclosures.KINDS.values(), disclosures.UNANSWERED])}."
    )
    about = serializers.CharField(help_text="The title of the credential, dataset or archive.")
    recipient = serializers.CharField()
    organization = _text("The recipient's.")
    end_department = _text("The credit code of the department that a platform relayed for.")
    end_department_name = _text()
    purpose = _text()
    basis = _text()
    holds = serializers.BooleanField(allow_null=True, help_text="The answer, if one was given.")
    columns = _names("A roster's columns, or what a lookup told beyond yes or no.")


class ConsentTerms(serializers.Serializer):
    id = serializers.UUIDField(help_text="The grant's id.")
    recipient = serializers.SerializerMethodField()
    organization = serializers.SerializerMethodField(help_text="The recipient's.")
    end_department = _text()
    end_department_name = _text()
    purpose = serializers.CharField()
    credential = serializers.CharField(source="credential_type.slug", default=None, allow_null=True)
    discloses = _names("What lookups tell beyond yes or no.")
    dataset = serializers.CharField(source="dataset.slug", default=None, allow_null=True)
    columns = _names("A roster's.")
    region_column = _text()
    regions = _names()
    expires_on = serializers.DateField()

    def get_recipient(self, grant: Grant) -> str:
        return recipients.name_of(grant)

    def get_organization(self, grant: Grant) -> str:
        return recipients.organization_of(grant)


class ConsentShape(serializers.Serializer):
    grant = ConsentTerms()
    state = serializers.CharField(help_text="none, given or withdrawn.")
    source = serializers.CharField(  # type: ignore[assignment]
        source="consent.source", default=None, allow_null=True, help_text="self or paper."
    )
    signed_on = serializers.DateField(source="consent.signed_on", default=None, allow_null=True)
    evidence = serializers.CharField(source="consent.evidence", default=None, allow_null=True)


class NewPetition(serializers.Serializer):
    kind = serializers.RegexField(
        f"^({'|'.join(Petition.Kind.values)})$", help_text="correction or deletion."
    )
    parts = serializers.ListField(child=serializers.ChoiceField(Part.values), max_length=len(Part))
    details = _text("Required for a correction.", max_length=requests.MAX_TEXT, required=False)


class PetitionState(serializers.Serializer):
    id = serializers.UUIDField()
    kind = serializers.CharField(help_text="correction or deletion.")
    state = serializers.CharField(help_text=f"One of: {', '.join(Petition.State.values)}.")
    parts = _names()
    created_at = serializers.DateTimeField()
    decided_at = serializers.DateTimeField(allow_null=True)
    closed_at = serializers.DateTimeField(allow_null=True)
    due_on = serializers.DateField(allow_null=True, help_text="While it is open.")
    due_is_estimate = serializers.BooleanField(help_text="That year's holidays are not announced yet.")
    is_overdue = serializers.BooleanField()


class PetitionShape(PetitionState):
    details = _text()
    reason = _text("The decider's.")
    outcome = _text("What the steward corrected.")


class ProofShape(serializers.Serializer):
    id = serializers.UUIDField()
    credential = serializers.CharField(source="credential_type.slug")
    state = serializers.SerializerMethodField(
        help_text="active, expired, revoked, used_up, or void while the credential cannot be vouched for."
    )
    expires_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField(help_text="What the QR code holds.")

    def get_state(self, proof: Proof) -> str:
        return proofs.state(proof)

    def get_url(self, proof: Proof) -> str:
        return proofs.address(proof)


class PicturedProof(ProofShape):
    image = serializers.SerializerMethodField(help_text="The QR code, as a data URI of SVG.")

    def get_image(self, proof: Proof) -> str:
        return proofs.picture(proof)
