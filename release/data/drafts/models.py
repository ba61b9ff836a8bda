from dataclasses import asdict
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import UUIDModel
from gateway.workflow import Transition, Workflow
from release.data.datasets.models import Version
from release.data.drafts.columns import Column, Source
from release.data.staging import StagedUpload
from release.ledger import actions as ledger
from release.ledger.models import Budget, Charge, Population, Priced
from release.tables import persons
from release.tables.fields import parse_field
from release.tables.schema import Schema


class About(models.TextChoices):
    PUBLIC = "public", _("It is already public")
    ORGANIZATIONS = "organizations", _("It is about organizations")
    PEOPLE = "people", _("It is about people")


class Draft(StagedUpload, Priced):
    """A staged file and what its dataset will be. Its price is the dataset's budget."""

    class State(models.TextChoices):
        WORKING = "working", _("Reading")
        EDITING = "editing", _("Awaiting its schema")
        FINISHED = "finished", _("Finished")
        FAILED = "failed", _("Failed")
        DISCARDED = "discarded", _("Discarded")

    OPEN = (State.WORKING, State.EDITING)
    FOLDER = "drafts"

    steward = models.ForeignKey(User, models.PROTECT)
    state = models.CharField(max_length=10, choices=State, default=State.WORKING)
    about = models.CharField(max_length=13, choices=About, default=About.PEOPLE)
    slug = models.SlugField(max_length=80)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    population_slug = models.CharField(max_length=80)
    accounting = models.CharField(max_length=10, blank=True)
    # Encrypted: if the wrong row was taken for the header, the names are someone's data.
    stored_columns = EncryptedField(context="draft.columns", default=list)
    # What the steward is shown of the rows. See `glances`.
    glance = EncryptedField(context="draft.glance", null=True)
    unit = EncryptedField(context="draft.unit", default=str)
    max_rows = models.PositiveIntegerField(default=1)
    approximate_rows = models.PositiveIntegerField(null=True)
    # As last typed: the price and the reason for taking domains from the rows, or a list's declaration.
    typed = EncryptedField(context="draft.typed", null=True)
    problem = EncryptedField(context="draft.problem", null=True)
    # The latest import made from it.
    version = models.OneToOneField(Version, models.SET_NULL, null=True, related_name="draft")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["slug"],
                condition=models.Q(state__in=["working", "editing"]),
                name="one_open_draft_of_a_name",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_list(self) -> bool:
        return self.about == About.PUBLIC

    @property
    def population(self) -> Population | None:
        return ledger.find_population(self.population_slug)

    @property
    def charges(self) -> models.QuerySet[Charge]:
        return Charge.objects.filter(version_id=self.id)

    @property
    def budgets(self) -> list[Budget]:
        """The dataset's own is only reckoned here. The real one takes these charges on import."""
        population = self.population
        own = Budget.of(
            self.cost, population.budget.accounting_for(self.cost) if population else self.accounting
        )
        for charge in self.charges:
            own.bear(charge.spend)
        return [own, *([population.budget] if population else [])]

    @property
    def columns(self) -> list[Column]:
        return [Column(**stored) for stored in self.stored_columns]

    @columns.setter
    def columns(self, columns: list[Column]) -> None:
        self.stored_columns = [asdict(column) for column in columns]

    @property
    def identifiers(self) -> Schema:
        """The part of the schema that tells whose a row is."""
        fields = (parse_field(column.entry(), 1) for column in self.columns if column.is_identifier)
        return Schema(tuple(fields), self.unit or None)

    @property
    def beside_unit(self) -> list[list[str]]:
        """The columns, with their uses, by which one person's rows in several units are bounded together."""
        names = {field.name for field in persons.beside_unit(self.identifiers)} if self.unit else set()
        return [[column.name, column.use] for column in self.columns if column.name in names]

    @property
    def descriptor(self) -> dict[str, Any]:
        privacy: dict[str, Any] = {"unit": self.unit} if self.unit else {}
        if self.unit or self.max_rows > 1:
            privacy["maxRows"] = self.max_rows
        stored = [column for column in self.columns if column.is_attribute or column.is_identifier]
        keys = {
            "primaryKey": [column.name for column in stored if column.key],
            "foreignKeys": [column.foreign_key() for column in stored if column.link],
        }
        described = {"fields": [column.entry() for column in stored], "privacy": privacy}
        return described | {name: listed for name, listed in keys.items() if listed}


State = Draft.State
DRAFTS = Workflow(
    "dataset.",
    {
        "read": Transition([State.WORKING], State.EDITING, logged=False),
        "read_again": Transition([State.EDITING], State.WORKING, logged=False),
        "failed": Transition([State.WORKING], State.FAILED, logged=False),
        "edited": Transition(
            [State.EDITING], None, Message("This schema is not open for editing."), logged=False
        ),
        # The ledger logs the charge.
        "search_begun": Transition([State.EDITING], State.WORKING, logged=False),
        "domains_declared_public": Transition([State.EDITING], State.WORKING),
        "search_ended": Transition(Draft.OPEN, State.EDITING, logged=False),
        "imported": Transition(Draft.OPEN, State.FINISHED, logged=False),
        "staging_discarded": Transition([State.EDITING], State.DISCARDED),
        "dropped": Transition(State.values, State.DISCARDED, logged=False),
    },
)


class Finding(UUIDModel):
    """One reading of the staged rows for bounds or categories: paid for, or declared public."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="findings")
    source = models.CharField(max_length=12, choices=Source)
    charge = models.OneToOneField(Charge, models.PROTECT, null=True)
    question = EncryptedField(context="finding.question")
    domains = EncryptedField(context="finding.domains", null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(source="declared", charge=None)
                | models.Q(source="discovered", charge__isnull=False),
                name="a_finding_is_paid_for_or_declared",
            )
        ]

    def __str__(self) -> str:
        return self.source
