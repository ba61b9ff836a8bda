import json
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel, UUIDModel
from gateway.prepared import Rows
from gateway.workflow import Transition, Workflow
from release.data.staging import StagedUpload
from release.ledger.models import Budget, Population
from release.privacy import cohorts
from release.privacy.accounting import Neighbour, Spend
from release.privacy.queries.groups import Group
from release.tables import fit
from release.tables.descriptor import parse_schema
from release.tables.schema import Schema

HELD = "held"
IMPORT_JOB = "dataset.import"


@lru_cache(maxsize=64)
def _parsed(descriptor: str) -> Schema:
    """Every question needs its tables' schemas, and checking one takes milliseconds."""
    return parse_schema(json.loads(descriptor))


class Dataset(DatedModel):
    slug = models.SlugField(max_length=80, unique=True)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    steward = models.ForeignKey(User, models.PROTECT)
    descriptor = models.JSONField()
    # The descriptors that revisions have replaced, oldest first. Their versions are still read under them.
    former = models.JSONField(default=list)
    # Bounds or categories that came from the rows are a release, and wait for a second person.
    schema_on_hold = models.BooleanField(default=False)
    # Whether a source or a push has ever fed it. It stays so, or later numbers would count the changes.
    is_fed = models.BooleanField(default=False)
    population = models.ForeignKey(Population, models.PROTECT)
    # The new population that it was given, if its people turned out to be those of a known one.
    named_population = models.ForeignKey(Population, models.SET_NULL, null=True, related_name="+")
    # Further populations that many of its people are in. Each bears its charges too.
    also_in = models.ManyToManyField(Population, related_name="further_datasets")
    # The most that this dataset may take of its population's budget. A view has none of its own.
    budget = models.OneToOneField(Budget, models.PROTECT, null=True)
    # A view's rows are joined from its sources, and it spends their budgets.
    sources = models.ManyToManyField("self", symmetrical=False, related_name="views")
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")

    _read: tuple[object, Schema] | None = None

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    @property
    def is_view(self) -> bool:
        return self.budget_id is None

    @property
    def origins(self) -> list["Dataset"]:
        """The imported datasets that its rows come from."""
        return list(self.sources.all()) if self.is_view else [self]

    @property
    def hides_versions(self) -> bool:
        """A delivery makes a version only if a row changed, so numbers and dates would tell of the rows."""
        return any(origin.is_fed and not origin.schema.is_list for origin in self.origins)

    @property
    def schema(self) -> Schema:
        """Follows `descriptor`, which is read again whenever the row is locked."""
        if self._read is None or self._read[0] is not self.descriptor:
            self._read = self.descriptor, _parsed(json.dumps(self.descriptor))
        return self._read[1]

    @property
    def schema_with_dropped(self) -> Schema:
        """For putting into words what was asked for under an earlier one."""
        fields = {field.name: field for field in self.schema.fields}
        for descriptor in reversed(self.former):
            if any(entry["name"] not in fields for entry in descriptor["fields"]):
                fields |= {f.name: f for f in _parsed(json.dumps(descriptor)).fields if f.name not in fields}
        return replace(self.schema, fields=tuple(fields.values()))

    @property
    def schema_number(self) -> int:
        return len(self.former)

    @property
    def populations(self) -> list[Population]:
        """All that bear its charges, its own first."""
        if self.is_view:
            return list({each: None for source in self.sources.all() for each in source.populations})
        return [self.population, *self.also_in.all()]

    @property
    def budgets(self) -> list[Budget]:
        if self.budget is None:
            return list({budget: None for source in self.sources.all() for budget in source.budgets})
        return [*(population.budget for population in self.populations), self.budget]

    @property
    def tightest_budget(self) -> Budget:
        return min(self.budgets, key=lambda budget: budget.available.epsilon)


class Mode(models.TextChoices):
    REPLACE = "replace", _("Replace all the rows")
    APPEND = "append", _("Add its rows to those in use")
    UPSERT = "upsert", _("Update rows by their key, and add the rest")
    # It has no file.
    REVISE = "revise", _("The same rows, under a revised schema")


class Version(StagedUpload):
    class State(models.TextChoices):
        IMPORTING = "importing", _("Importing")
        PREVIEW = "preview", _("Awaiting your confirmation")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Failed")
        DISCARDED = "discarded", _("Discarded")
        UNCHANGED = "unchanged", _("Nothing changed")

    OPEN = (State.IMPORTING, State.PREVIEW)
    FOLDER, FILES = "versions", ("upload", "snapshot", "identities")

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    state = models.CharField(max_length=10, choices=State, default=State.IMPORTING)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.REPLACE)
    # Whether its rows came from a database, and not in a file.
    is_delivery = models.BooleanField(default=False)
    # The version that was in use when it was read.
    base = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # Set if it was held and accepted, but had to be read again first.
    is_accepted = models.BooleanField(default=False)
    # Its schema's place among the dataset's `former` descriptors, or one past them for the present one.
    schema_number = models.PositiveIntegerField(default=0)
    # The descriptor that it will give its dataset, until it has.
    revised = models.JSONField(null=True)
    # Given only to a version that is accepted, so that gaps tell requesters of no failed import.
    number = models.PositiveIntegerField(null=True)
    # An exact number of rows that is already public, which counts are made to add up to.
    official_rows = models.PositiveBigIntegerField(null=True)
    # Whether it ever had one. Withdrawing the figure does not make it secret again.
    size_is_public = models.BooleanField(default=False)
    # Whether its rows were sorted by person when it was made. If not, that is done as they are read.
    by_person = models.BooleanField(default=True)
    needs_preview = models.BooleanField()
    # Blank in a superseded version whose rows retention has removed.
    snapshot = models.CharField(max_length=120, blank=True)
    identities = models.CharField(max_length=120, blank=True)
    # These come from true rows: for the steward and approvers only.
    report = EncryptedField(context="version.report", null=True)
    problem = EncryptedField(context="version.problem", null=True)
    overlaps = EncryptedField(context="version.overlaps", null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Requesters see no earlier date, which would tell them that it was held.
    ready_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["dataset", "number"], name="version_numbers_are_unique"),
            models.CheckConstraint(
                condition=~models.Q(state="ready") | models.Q(number__isnull=False),
                name="a_ready_version_has_a_number",
            ),
        ]

    def __str__(self) -> str:
        return f"v{self.number}"

    @property
    def public_number(self) -> int | None:
        return None if self.dataset.hides_versions else self.number

    @property
    def public_day(self) -> date | None:
        return None if self.dataset.hides_versions else timezone.localdate(self.ready_at or self.created_at)

    def named(self, title: str, joint: str = " · ") -> str:
        """`title`, and the number if requesters may know it."""
        return f"{title}{joint}{self}" if self.public_number else title

    @property
    def public_title(self) -> str:
        return self.named(self.dataset.title)

    def describe(self) -> dict[str, Any]:
        """For an answer or a label."""
        dataset, day = self.dataset, self.public_day
        about = {"dataset": dataset.slug, "title": dataset.title}
        return about | {"version": self.public_number, "date": day and str(day)}

    @property
    def schema(self) -> Schema:
        """The one that its rows were stored under, which revisions do not change."""
        if self.revised:
            return _parsed(json.dumps(self.revised))
        dataset = self.dataset
        if self.schema_number > dataset.schema_number:  # The dataset was loaded before the revision.
            dataset = Dataset.objects.get(id=dataset.id)
        if self.schema_number == dataset.schema_number:
            return dataset.schema
        return _parsed(json.dumps(dataset.former[self.schema_number]))

    @property
    def misfits(self) -> list[Message]:
        """Why it is held, or was. A first version is never held, but may have these all the same."""
        report = self.report or {}
        held_for = [Message.from_json(reason) for reason in report.get("misfits", [])]
        return held_for or (fit.misfits(report, self.schema) if report and self.mode == Mode.REPLACE else [])

    @property
    def is_held(self) -> bool:
        """A held version is a preview that nobody asked for, and is erased, kept and restored like one."""
        return self.state == Version.State.PREVIEW and bool(self.report and self.report.get("misfits"))

    @property
    def is_behind(self) -> bool:
        """Whether the schema, or the rows that it was merged with, have changed since it was read."""
        merged_with_other = self.mode != Mode.REPLACE and self.base_id != self.dataset.current_id
        return merged_with_other or self.schema_number != self.dataset.schema_number

    @property
    def asks_about_unit(self) -> bool:
        """In the API, sending a schema with no unit is that confirmation already."""
        schema = self.dataset.schema
        return self.needs_preview and schema.unit is None and not schema.is_list

    @property
    def status(self) -> str:
        return HELD if self.is_held else self.state

    @property
    def status_title(self) -> Any:
        return _("Held: it does not fit") if self.is_held else self.get_state_display()

    @property
    def has_public_size(self) -> bool:
        """Asks the database each time, so that under the dataset's lock no declaration is missed."""
        if not self.dataset.is_view:
            return bool(_sized(self.id))
        replaced = Version.objects.filter(
            dataset=models.OuterRef("dataset"),
            number__gt=models.OuterRef("number"),
            ready_at__lte=self.created_at,
        )
        # A view's rows may be those of any version of a source that was not yet replaced when it was begun.
        among = models.Q(id=self.id) | models.Q(~models.Exists(replaced), dataset__views=self.dataset_id)
        return Version.objects.filter(among, size_is_public=True).exists()

    def priced(self, spend: Spend) -> Spend:
        """What `spend` costs on this version."""
        return replace(spend, neighbour=Neighbour.REPLACED) if self.has_public_size else spend


_sized = Rows(lambda id: Version.objects.filter(id=id, size_is_public=True), "id")
State = Version.State
_NOT_WAITING = Message("This import is not waiting for confirmation.")
VERSIONS = Workflow(
    "dataset.",
    {
        "read": Transition([State.IMPORTING], State.PREVIEW, logged=False),
        "version_held": Transition([State.IMPORTING], State.PREVIEW),
        "read_again": Transition([State.PREVIEW], State.IMPORTING, logged=False),
        "version_unchanged": Transition([State.IMPORTING], State.UNCHANGED, logged=False),
        "import_failed": Transition([State.IMPORTING], State.FAILED),
        "version_accepted": Transition([State.PREVIEW], refusal=_NOT_WAITING),
        "version_discarded": Transition([State.PREVIEW], State.DISCARDED, _NOT_WAITING),
        "version_ready": Transition(Version.OPEN, State.READY),
        "version_superseded": Transition(Version.OPEN, State.DISCARDED),
        "dropped": Transition([*Version.OPEN, State.READY], State.DISCARDED, logged=False),
    },
    about=lambda version: (version.dataset, {"version": version.id}),
)


class Shard(models.Model):
    """A piece of the index of a version's subjects: the tokens that begin with `prefix`. See `members`."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="shards")
    prefix = models.CharField(max_length=3)
    # Whether the rows are about them, or only name them.
    own = models.BooleanField()
    tails = EncryptedField(context="shard.tails")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["prefix", "version", "own"], name="one_shard_of_a_kind")
        ]

    def __str__(self) -> str:
        return self.prefix


class Separation(models.Model):
    """An approver's decision that two populations keep their own budgets, though they share people."""

    population = models.ForeignKey(Population, models.CASCADE, related_name="+")
    other = models.ForeignKey(Population, models.CASCADE, related_name="+")
    shared = EncryptedField(context="separation.shared")
    reason = EncryptedField(context="separation.reason")
    approver = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.population} / {self.other}"


PARTS: dict[str | None, Any] = {"year": _("Year"), "quarter": _("Quarter"), "month": _("Month")}


class Division(UUIDModel):
    """A dataset's rows divided into cohorts, which are charged in parallel. The latest one applies."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="divisions")
    # One entry of a query's `group_by`.
    grouping = models.JSONField()
    # The most cohorts that one unit counts in.
    limit = models.PositiveSmallIntegerField()
    # Names in the vault: for each version, the units that it brought into each cohort.
    members = models.JSONField(default=list)
    # How many rows of the current version count in no cohort. For the steward and approvers only.
    left_out = EncryptedField(context="division.left_out", default=int)
    is_current = models.BooleanField(default=True)
    # After a revision: each cohort's name, at the number that charges and `members` know it by.
    names = models.JSONField(default=list)

    class Meta:
        app_label = "spending"  # The app that it was released in.
        constraints = [
            models.UniqueConstraint(
                fields=["dataset"], condition=models.Q(is_current=True), name="one_division_applies"
            )
        ]

    def __str__(self) -> str:
        field = self.group.field
        return " · ".join(map(str, filter(None, [field.label, PARTS.get(self.group.part)])))

    @cached_property
    def group(self) -> Group:
        return cohorts.parse(self.dataset.schema_with_dropped, self.grouping)
