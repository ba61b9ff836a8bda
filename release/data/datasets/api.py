from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from gateway.jobs.actions import percent_done
from gateway.roles import Role
from gateway.translation import say, stored_problem
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from release.data.datasets import actions, overlaps
from release.data.datasets.models import HELD, Dataset, Mode, Version
from release.data.datasets.permissions import (
    check_steward,
    dataset_named,
    is_steward_of,
    is_trusted_with,
    may_see_schema,
    visible_datasets,
)
from release.data.datasets.population_api import OverlapShape
from release.data.uploads import SheetUpload, take_upload
from release.ledger.models import Accounting
from release.ledger.serializers import Amount, Balances
from release.privacy.cost import Cost
from release.tables.limits import MAX_ROWS


class NewDataset(SheetUpload):
    slug = serializers.SlugField(max_length=80)
    title = serializers.CharField(max_length=200)
    description = serializers.CharField(max_length=2000, allow_blank=True, default="")
    schema = serializers.FileField(help_text="With no `privacy.unit`, you confirm that a row is a person.")
    epsilon = Amount()
    delta = Amount(default="0")
    population = serializers.CharField(max_length=80, allow_blank=True, default="")
    accounting = serializers.ChoiceField(
        Accounting.choices, required=False, help_text="Of a new population, for good. `basic` by default."
    )
    approximate_rows = serializers.IntegerField(min_value=1, max_value=MAX_ROWS, required=False)


class NewVersion(SheetUpload):
    mode = serializers.ChoiceField(
        Mode.choices[:3],
        default=Mode.REPLACE.value,
        help_text="`upsert` goes by the primary key, or by a unit with one row.",
    )


class Acceptance(serializers.Serializer):
    row_is_a_person = serializers.BooleanField(
        default=False, help_text="For a preview made in the portal, if the schema names no unit."
    )


class RoughSize(serializers.Serializer):
    approximate_rows = serializers.IntegerField(min_value=1, max_value=MAX_ROWS)
    official_rows = serializers.IntegerField(
        min_value=0,
        max_value=MAX_ROWS,
        required=False,
        help_text="If the exact figure is already public. Requests on this version then cost twice their ε.",
    )


class VersionShape(serializers.ModelSerializer):
    state = serializers.ChoiceField([*Version.State.values, HELD], source="status")
    reasons = serializers.SerializerMethodField(
        help_text="What does not fit. They hold any version but the first."
    )
    percent = serializers.SerializerMethodField(help_text="How far it has come, while it is `importing`.")
    report = serializers.SerializerMethodField()
    error = serializers.SerializerMethodField()

    class Meta:
        model = Version
        fields = ["id", "number", "mode", "state", "reasons", "percent", "created_at", "report", "error"]

    def get_reasons(self, version: Version) -> list[str]:
        return [*map(say, version.misfits)]

    def get_percent(self, version: Version) -> int | None:
        return percent_done(version.id) if version.state == Version.State.IMPORTING else None

    def get_report(self, version: Version) -> dict[str, Any] | None:
        if version.report is None:
            return None
        skipped = [{"row": row["row"], "reason": say(row["reason"])} for row in version.report["skipped"]]
        return {
            name: value
            for name, value in version.report.items()
            if name not in ("sample", "is_picked", "misfits", "cautions")
        } | {"skipped": skipped}

    def get_error(self, version: Version) -> dict[str, Any] | None:
        return stored_problem(version.problem)


class DatasetShape(serializers.ModelSerializer):
    state = serializers.SerializerMethodField()
    version = serializers.SerializerMethodField(
        help_text="Once a source or a push has fed it, for its steward and approvers only."
    )
    schema = serializers.SerializerMethodField()
    population = serializers.CharField(source="population.slug")
    also_in = serializers.SerializerMethodField(help_text="Further populations that bear its charges.")
    overlaps = serializers.SerializerMethodField(help_text="As last compared. For its steward and approvers.")
    sources = serializers.SlugRelatedField("slug", many=True, read_only=True, help_text="Of a joined view.")  # type: ignore[var-annotated]
    budget = Balances(source="budgets")
    last_import = serializers.SerializerMethodField(help_text="For the dataset's steward only.")

    class Meta:
        model = Dataset
        fields = [
            "slug",
            "title",
            "description",
            "state",
            "version",
            "schema",
            "population",
            "also_in",
            "overlaps",
            "sources",
            "budget",
            "last_import",
        ]

    def get_version(self, dataset: Dataset) -> int | None:
        is_told = is_trusted_with(self.context["actor"], dataset) or not dataset.hides_versions
        return dataset.current.number if dataset.current and is_told else None

    def get_schema(self, dataset: Dataset) -> dict[str, Any] | None:
        return dataset.descriptor if may_see_schema(self.context["actor"], dataset) else None

    def get_also_in(self, dataset: Dataset) -> list[str]:
        return [each.slug for each in dataset.populations if each.id != dataset.population_id]

    @extend_schema_field(OverlapShape(many=True, allow_null=True))
    def get_overlaps(self, dataset: Dataset) -> Any:
        if dataset.current is None or not is_trusted_with(self.context["actor"], dataset):
            return None
        return OverlapShape(overlaps.last_found(dataset.current, dataset), many=True).data

    def _last_import(self, dataset: Dataset) -> Version | None:
        """One that is under way, or else the last. A revision that was applied has nothing to report."""
        if not is_steward_of(self.context["actor"], dataset):
            return None
        imports = dataset.versions.exclude(mode=Mode.REVISE, number__isnull=False)
        return imports.filter(state=Version.State.IMPORTING).first() or imports.first()

    @extend_schema_field(serializers.ChoiceField(["importing", "ready", "failed"]))
    def get_state(self, dataset: Dataset) -> str:
        last = self._last_import(dataset)
        if last and last.status in Version.OPEN:
            return "importing"
        return "ready" if dataset.current else "failed"

    @extend_schema_field(VersionShape(allow_null=True))
    def get_last_import(self, dataset: Dataset) -> Any:
        last = self._last_import(dataset)
        return VersionShape(last).data if last else None


class Datasets(UploadEndpoint):
    @operation(LOGGED_IN, response=Paged(DatasetShape))
    def get(self) -> object:
        """The catalogue."""
        return visible_datasets(self.actor)

    @operation(Role.STEWARD, body=NewDataset, response=DatasetShape, status=202, uploads=True)
    def post(self) -> object:
        """Upload a dataset. Poll it until its state is `ready` or `failed`."""
        sent = self.body
        upload, schema = take_upload(sent), sent.pop("schema").read()
        total = Cost.parse(sent.pop("epsilon"), sent.pop("delta"))
        version = actions.create_dataset(actor=self.actor, upload=upload, schema=schema, total=total, **sent)
        return version.dataset


class OneDataset(Endpoint):
    @operation(LOGGED_IN, response=DatasetShape)
    def get(self, slug: str) -> object:
        """A dataset's schema, state and budget."""
        return dataset_named(self.actor, slug)


class Stewarding(Endpoint):
    def _own(self, slug: str) -> Dataset:
        dataset = dataset_named(self.actor, slug)
        check_steward(self.actor, dataset)
        return dataset

    def _version(self, slug: str, id: UUID) -> Version:
        return get_object_or_404(self._own(slug).versions, id=id)


class Remove(Stewarding):
    @operation(Role.STEWARD)
    def post(self, slug: str) -> None:
        """Remove a dataset that has never held rows."""
        actions.remove_empty(actor=self.actor, dataset=self._own(slug))


class Versions(Stewarding, UploadEndpoint):
    @operation(Role.STEWARD, response=Paged(VersionShape))
    def get(self, slug: str) -> object:
        """Each import with its report, newest first."""
        return self._own(slug).versions.all()

    @operation(Role.STEWARD, body=NewVersion, response=VersionShape, status=202, uploads=True)
    def post(self, slug: str) -> object:
        """Replace, add to or update the rows. The budget carries on. A file that does not fit is held."""
        dataset, sent = self._own(slug), self.body
        return actions.add_version(actor=self.actor, dataset=dataset, upload=take_upload(sent), **sent)


class OneVersion(Stewarding):
    @operation(Role.STEWARD, response=VersionShape)
    def get(self, slug: str, id: UUID) -> object:
        """One import, with its report."""
        return self._version(slug, id)


class Accept(Stewarding):
    @operation(Role.STEWARD, body=Acceptance, response=VersionShape)
    def post(self, slug: str, id: UUID) -> object:
        """Put a held version, or a preview, into use."""
        version = self._version(slug, id)
        return actions.accept(actor=self.actor, version=version, **self.body)


class Discard(Stewarding):
    @operation(Role.STEWARD, response=VersionShape)
    def post(self, slug: str, id: UUID) -> object:
        """Delete the rows of a held version, or of a preview."""
        actions.discard(actor=self.actor, version=self._version(slug, id))
        return self._version(slug, id)


class Size(Stewarding):
    @operation(Role.STEWARD, body=RoughSize, response=DatasetShape)
    def post(self, slug: str) -> object:
        """Declare a rough number of rows public, so that forecasts and advice can use it."""
        dataset = self._own(slug)
        actions.declare_size(actor=self.actor, dataset=dataset, **self.body)
        return dataset
