from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import UUIDModel
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType

Resource = Dataset | CredentialType


class ResourceKind(models.TextChoices):
    DATASET = "dataset", _("Dataset")
    REGISTRY = "registry", _("Credential registry")


class SharingClass(models.TextChoices):
    UNCONDITIONAL = "unconditional", _("Shared unconditionally")
    CONDITIONAL = "conditional", _("Shared on conditions")
    NOT_SHARED = "not_shared", _("Not shared")


class SharingMethod(models.TextChoices):
    API = "api", _("By API")
    FILE = "file", _("By file")
    API_AND_FILE = "api_and_file", _("By API and by file")


class Openness(models.TextChoices):
    CLOSED = "closed", _("Not open to the public")
    CONDITIONAL = "conditional", _("Open to the public on conditions")
    OPEN = "open", _("Open to the public")


class Format(models.TextChoices):
    SPREADSHEET = "spreadsheet", _("Electronic table")
    DATABASE = "database", _("Database")
    SELF_DESCRIBING = "self_describing", _("Self-describing format")


class Frequency(models.TextChoices):
    CONTINUOUS = "continuous", _("In real time")
    DAILY = "daily", _("Daily")
    WEEKLY = "weekly", _("Weekly")
    MONTHLY = "monthly", _("Monthly")
    QUARTERLY = "quarterly", _("Quarterly")
    SEMIANNUAL = "semiannual", _("Twice a year")
    ANNUAL = "annual", _("Yearly")
    IRREGULAR = "irregular", _("At no fixed interval")


class DataClass(models.TextChoices):
    PERSONAL = "personal", _("Personal information")
    SENSITIVE_PERSONAL = "sensitive_personal", _("Sensitive personal information")
    ORGANIZATIONS = "organizations", _("Data about organizations")
    OTHER = "other", _("Other government data")


class Grade(models.TextChoices):
    GENERAL = "general", _("General data")
    IMPORTANT = "important", _("Important data")
    CORE = "core", _("Core data")


class AboutResource(models.Model):
    """Belongs to one dataset or one registry."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    credential_type = models.ForeignKey(CredentialType, models.PROTECT, null=True, related_name="+")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(
                condition=Q(dataset=None) ^ Q(credential_type=None), name="each_%(class)s_is_of_one_resource"
            )
        ]

    @property
    def resource(self) -> Resource:
        return self.dataset or self.credential_type  # type: ignore[return-value]


def about(resource: Resource) -> dict[str, Any]:
    return {"dataset" if isinstance(resource, Dataset) else "credential_type": resource}


class Assessment(AboutResource):
    """Never changed or deleted. Of each kind, the one made last stands."""

    class Kind(models.TextChoices):
        SECRECY = "secrecy", _("Secrecy assessment")
        IMPACT = "personal_information", _("Personal-information impact assessment")

    class Conclusion(models.TextChoices):
        MAY_SHARE = "may_share", _("May be shared")
        MAY_NOT_SHARE = "may_not_share", _("May not be shared")

    kind = models.CharField(max_length=20, choices=Kind)
    assessor = EncryptedField(context="assessment.assessor")
    assessed_on = models.DateField()
    conclusion = models.CharField(max_length=15, choices=Conclusion)
    findings = EncryptedField(context="assessment.findings")

    class Meta(AboutResource.Meta):
        ordering = ["-assessed_on", "-id"]

    def __str__(self) -> str:
        return f"{self.get_conclusion_display()} · {self.assessor} · {self.assessed_on}"

    @property
    def allows_sharing(self) -> bool:
        return self.conclusion == self.Conclusion.MAY_SHARE


class Listing(AboutResource, UUIDModel):
    """One wording of a catalogue entry. A change is a new row, so what was approved stays as it was."""

    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting a decision")
        LIVE = "live", _("In the catalogue")
        SUPERSEDED = "superseded", _("Superseded")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)

    name = models.CharField(_("Resource name"), max_length=200)
    code = models.CharField(_("Resource code"), max_length=60)
    classification = models.CharField(_("Resource classification"), max_length=200)
    abstract = models.TextField(_("Abstract"), max_length=2000)
    provider = models.CharField(_("Provider"), max_length=200)
    provider_code = models.CharField(_("Provider's code"), max_length=60)
    format = models.CharField(_("Resource format"), max_length=20, choices=Format)
    update_frequency = models.CharField(_("Update frequency"), max_length=20, choices=Frequency)
    data_class = models.CharField(_("Data class"), max_length=20, choices=DataClass)
    grade = models.CharField(_("Data grade"), max_length=20, choices=Grade)
    sharing_class = models.CharField(_("Sharing class"), max_length=20, choices=SharingClass)
    scope = models.CharField(_("Who may use it"), max_length=500, blank=True)
    purpose = models.CharField(_("What it may be used for"), max_length=500, blank=True)
    legal_basis = models.CharField(_("Legal basis for not sharing"), max_length=500, blank=True)
    sharing_method = models.CharField(_("Sharing method"), max_length=20, choices=SharingMethod, blank=True)
    openness = models.CharField(_("Open attribute"), max_length=20, choices=Openness)
    further_conditions = models.TextField(_("Further conditions of use"), max_length=2000, blank=True)

    # The assessments that it rests on.
    secrecy = models.ForeignKey(Assessment, models.PROTECT, related_name="+")
    impact = models.ForeignKey(Assessment, models.PROTECT, related_name="+")
    reason = EncryptedField(context="listing.reason", blank=True)
    # When the resource was first listed, and when this wording took effect.
    published_on = models.DateField(null=True)
    effective_on = models.DateField(null=True)

    class Meta(AboutResource.Meta):
        ordering = ["-created_at"]
        constraints = [
            *AboutResource.Meta.constraints,
            *(
                models.UniqueConstraint(
                    fields=[resource, "state"],
                    condition=Q(state__in=["pending", "live"]),
                    name=f"one_live_and_one_pending_listing_a_{resource}",
                )
                for resource in ("dataset", "credential_type")
            ),
            models.UniqueConstraint(
                fields=["code"], condition=Q(state="live"), name="a_resource_code_is_listed_once"
            ),
            models.CheckConstraint(
                condition=~Q(sharing_class="conditional") | (~Q(scope="") & ~Q(purpose="")),
                name="conditional_sharing_states_scope_and_purpose",
            ),
            models.CheckConstraint(
                condition=~Q(sharing_class="not_shared", legal_basis=""), name="not_sharing_has_a_legal_basis"
            ),
            models.CheckConstraint(
                condition=~Q(state="live", published_on=None), name="a_live_listing_has_a_publication_date"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def wording(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in WORDING}


# What a steward writes, in the order in which it is asked for.
WORDING = (
    "name",
    "code",
    "classification",
    "abstract",
    "provider",
    "provider_code",
    "format",
    "update_frequency",
    "data_class",
    "grade",
    "sharing_class",
    "scope",
    "purpose",
    "legal_basis",
    "sharing_method",
    "openness",
    "further_conditions",
)


class ColumnMap(models.Model):
    """The columns of the catalogue sheet, once staff have changed them. There is at most one."""

    id = models.PositiveSmallIntegerField(primary_key=True)
    columns = models.JSONField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="there_is_one_column_map")]

    def __str__(self) -> str:
        return ", ".join(column["heading"] for column in self.columns)
