"""What a source feeds. Each kind takes its rows as it would a file, and tells what became of them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any
from uuid import UUID

import polars as pl
from django.urls import reverse
from django.utils import timezone

from accounts.people.models import User
from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.errors import Invalid, passes
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.data.archives import feeding
from release.data.archives import sheets as archive_sheets
from release.data.archives.models import Feed, Work
from release.data.archives.permissions import check_may_feed
from release.data.archives.sections import section_named
from release.data.datasets import actions as datasets
from release.data.datasets import merging, schemas
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_not_view, check_steward, dataset_named, ready_version
from release.data.drafts import actions as drafts
from release.data.drafts.models import Draft
from release.data.registries import actions as registries
from release.data.registries import sheets as registry_sheets
from release.data.registries.models import Change, CredentialType
from release.data.sources.holders import Holders
from release.data.sources.models import Into, Mode, Source, Sync
from release.data.suppression.models import Part, Suppression
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.privacy.cost import Cost
from release.tables.conform import match_columns
from release.tables.descriptor import describe
from release.tables.reading import Sheet, sheet_of
from release.tables.words import fold

State = Sync.State
# A sync's state, and the stored refusal that explains it.
Outcome = tuple[str, dict[str, Any] | None]
NEW_BUDGET = ("5", "1e-6")
# The states of versions, registry changes and archive feeds.
_STATES = {
    **dict.fromkeys(["queued", "importing", "checking", "applying"], State.APPLYING),
    **dict.fromkeys(["preview", "held"], State.HELD),
    **dict.fromkeys(["ready", "applied"], State.APPLIED),
    "unchanged": State.UNCHANGED,
    "failed": State.FAILED,
}


def _outcome(made: Version | Change | Feed | None) -> Outcome:
    return (_STATES.get(made.state, State.DISCARDED), made.problem) if made else (State.DISCARDED, None)


class Target(ABC):
    # The URL name of the page about what a delivery made.
    made_page: str

    def __init__(self, source: Source) -> None:
        self.source = source

    @property
    @abstractmethod
    def title(self) -> Any: ...

    @property
    @abstractmethod
    def url(self) -> str: ...

    def check(self, actor: User) -> None:
        """Refuses whoever may not feed it, and a target that cannot be fed."""
        require_role(actor, Role.STEWARD)

    def key(self, columns: list[str]) -> list[str]:
        """The columns by which it tells rows apart. Refuses a source that lacks any that it needs."""
        return self._key(sheet_of(pl.DataFrame(schema=dict.fromkeys(columns, pl.String))))

    @abstractmethod
    def _key(self, sheet: Sheet) -> list[str]: ...

    def holders(self, key: list[str]) -> Holders | None:
        """If it can take all the rows of some subjects, in place of all the rows."""
        return None

    def rules(self) -> object:
        """What decides how it takes a row. When that changes, rows that have not are sent again."""
        return None

    def mark(self, made: UUID | None = None) -> object:
        """It differs once anything else has changed the target. With `made`, as that delivery left it."""
        return None

    @abstractmethod
    def deliver(self, upload: Upload, *, whole: bool, by_subject: bool = False) -> UUID: ...

    @abstractmethod
    def outcome(self, made: UUID) -> Outcome: ...

    def discard(self, made: UUID) -> None:  # noqa: B027
        """A held delivery, which a later one replaces."""

    def mark_day(self) -> None:  # noqa: B027
        """Moves any date that it shows to requesters on to today, whatever the rows have done."""


class DatasetTarget(Target):
    made_page = "version"

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.objects.select_related("current").get(slug=self.source.target)

    @property
    def title(self) -> str:
        return self.dataset.title

    @property
    def url(self) -> str:
        return reverse("dataset", args=[self.source.target])

    def check(self, actor: User) -> None:
        check_steward(actor, dataset := dataset_named(actor, self.source.target))
        check_not_view(dataset)
        ready_version(dataset)

    def _key(self, sheet: Sheet) -> list[str]:
        schema = self.dataset.schema
        try:
            found = match_columns(sheet, replace(schema, fields=schema.in_file))
        except Invalid as refusal:
            if refusal.code != "missing_column":
                raise
            message = Message(  # In place of advice about sheets and headers.
                "The source lacks columns that the dataset has: %(columns)s. "
                "Name them with AS in a query, or drop them in a revision.",
                columns=", ".join(each.to_json()["values"]["column"] for each in refusal.details),
            )
            raise Invalid(refusal.code, message) from None
        if self.source.mode != Mode.EXCHANGE and not passes(merging.upsert_key, schema):
            return []
        return [found[name] for name in merging.upsert_key(schema)]

    def rules(self) -> object:
        return describe(schemas.of_today(self.dataset.schema))["fields"], sorted(
            Suppression.tokens(Part.DATASETS)
        )

    def mark(self, made: UUID | None = None) -> object:
        ours = Version.objects.filter(id=made, state=Version.State.READY).exists() if made else False
        return made if ours else self.dataset.current_id

    def deliver(self, upload: Upload, *, whole: bool, by_subject: bool = False) -> UUID:
        mode = "replace" if whole else "upsert"
        return datasets.add_version(
            actor=self.source.steward, dataset=self.dataset, upload=upload, mode=mode
        ).id

    def outcome(self, made: UUID) -> Outcome:
        return _outcome(Version.objects.filter(id=made).first())

    def discard(self, made: UUID) -> None:
        datasets.discard(actor=self.source.steward, version=Version.objects.get(id=made))


class NewDatasetTarget(Target):
    """The first rows go to the schema editor. The source then follows the dataset that comes of them."""

    made_page = "draft"

    @property
    def title(self) -> str:
        return self.source.name

    @property
    def url(self) -> str:
        return reverse("sources")

    def check(self, actor: User) -> None:
        super().check(actor)
        if not self.source.name:
            raise Invalid("invalid_source", Message("Give the new dataset a title."), field="name")
        if self.source._state.adding:
            datasets.check_slug_free(actor, self.source.target)

    def _key(self, sheet: Sheet) -> list[str]:
        return []

    def deliver(self, upload: Upload, *, whole: bool, by_subject: bool = False) -> UUID:
        source, total = self.source, Cost.parse(*NEW_BUDGET)
        return drafts.begin(
            actor=source.steward,
            slug=source.target,
            title=source.name,
            upload=upload,
            total=total,
            accounting=ledger.best_accounting(total, "", source.target),
        ).id

    def outcome(self, made: UUID) -> Outcome:
        draft = Draft.objects.filter(id=made).first()
        if draft is None or draft.state == Draft.State.DISCARDED:
            return State.DISCARDED, None
        states = {"finished": State.APPLIED, "failed": State.FAILED}
        return states.get(draft.state, State.DESCRIBING), draft.problem if draft.state == "failed" else None

    def slug_made(self, made: UUID) -> str:
        """Its steward may have given it another in the editor."""
        return Dataset.objects.get(versions__draft=made).slug


class RegistryTarget(Target):
    made_page = "change"

    @cached_property
    def kind(self) -> CredentialType:
        return registries.credential_type_named(self.source.target)

    @property
    def title(self) -> str:
        return str(self.kind)

    @property
    def url(self) -> str:
        return reverse("registry", args=[self.source.target])

    def check(self, actor: User) -> None:
        super().check(actor)
        registries.credential_type_named(self.source.target)

    def _key(self, sheet: Sheet) -> list[str]:
        found = registry_sheets.match_columns(self.kind, sheet, False)
        return [
            found[name] for name in ("subject", "number", "scope", "valid_from", "period") if name in found
        ]

    def holders(self, key: list[str]) -> Holders | None:
        return Holders(self.kind, key[0]) if self.source.mode == Mode.CHANGED_AT else None

    def rules(self) -> object:
        return sorted(Suppression.tokens(Part.REGISTRIES)), keys.ring().current(Purpose.INDEX).id

    def mark(self, made: UUID | None = None) -> object:
        ours = Change.objects.filter(id=made, state=Change.State.APPLIED).first() if made else None
        return (ours or self.kind).revision

    def deliver(self, upload: Upload, *, whole: bool, by_subject: bool = False) -> UUID:
        return registries.deliver(
            actor=self.source.steward, kind=self.kind, upload=upload, whole=whole, by_subject=by_subject
        ).id

    def outcome(self, made: UUID) -> Outcome:
        return _outcome(Change.objects.filter(id=made).first())

    def discard(self, made: UUID) -> None:
        registries.discard(actor=self.source.steward, change=Change.objects.get(id=made))

    def mark_day(self) -> None:
        today = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
        CredentialType.objects.filter(slug=self.source.target, updated_at__lt=today).update(updated_at=today)


class ArchiveTarget(Target):
    made_page = "archive_feed"

    @property
    def title(self) -> str:
        return f"{section_named(self.source.target).full_title} · {self.source.name}"

    @property
    def url(self) -> str:
        return reverse("send_archive_file", args=[self.source.target])

    def check(self, actor: User) -> None:
        check_may_feed(actor, section_named(self.source.target))
        if not 0 < len(self.source.name) <= feeding.MAX_SOURCE_NAME:
            message = Message("Name the list that these records come from, in at most 60 characters.")
            raise Invalid("invalid_source", message, field="name")

    def _key(self, sheet: Sheet) -> list[str]:
        return [archive_sheets.id_column(section_named(self.source.target), sheet)]

    def mark(self, made: UUID | None = None) -> object:
        feeds = Feed.objects.filter(section_name=self.source.target, state=Work.APPLIED)
        listed = feeds.filter(source__partner=None, source__name=fold(self.source.name))
        return made or listed.values_list("id", flat=True).first()

    def deliver(self, upload: Upload, *, whole: bool, by_subject: bool = False) -> UUID:
        source = self.source
        return feeding.deliver(
            actor=source.steward,
            section=section_named(source.target),
            source=source.name,
            upload=upload,
            whole=whole,
        ).id

    def outcome(self, made: UUID) -> Outcome:
        return _outcome(Feed.objects.filter(id=made).first())

    def discard(self, made: UUID) -> None:
        feeding.discard(actor=self.source.steward, feed=Feed.objects.get(id=made))


_KINDS: dict[str, type[Target]] = {
    Into.DATASET: DatasetTarget,
    Into.NEW_DATASET: NewDatasetTarget,
    Into.REGISTRY: RegistryTarget,
    Into.ARCHIVE: ArchiveTarget,
}


def target_of(source: Source) -> Target:
    return _KINDS[source.into](source)
