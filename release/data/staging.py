"""An uploaded file on its way in: stored encrypted, read by a job, and deleted once it is done with."""

import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from django.db import models, transaction
from django.db.models import QuerySet

from gateway import vault
from gateway.errors import Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.models import UUIDModel
from gateway.roles import Actor
from gateway.workflow import Workflow
from release.data.uploads import Upload
from release.tables.progress import Progress, unreported
from release.tables.reading import Sheet, read_sheet

BROKEN = Refusal("import_failed", Message("The import failed on our side. Nothing was imported; try again."))
Row = TypeVar("Row", bound=models.Model)
Staged = TypeVar("Staged", bound="StagedUpload")


class StagedUpload(UUIDModel):
    FOLDER: ClassVar[str]
    # The fields that hold names in the vault.
    FILES: ClassVar[tuple[str, ...]] = ("upload",)

    upload = models.CharField(max_length=120, blank=True)
    sheet = models.CharField(max_length=100, blank=True)
    header_row = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True

    @property
    def folder(self) -> str:
        return f"{self.FOLDER}/{self.id}"

    @property
    def files(self) -> list[str]:
        return [getattr(self, field) for field in self.FILES]

    def as_upload(self) -> Upload:
        return Upload(vault.get(self.upload), self.sheet, self.header_row)

    def read(
        self, expected: Collection[str], progress: Progress = unreported, *, headless: bool = False
    ) -> Sheet:
        """Unlike `Upload.read` it keeps no reference to the bytes, so a large file is freed early."""
        row = 0 if headless else self.header_row
        return read_sheet(
            vault.get(self.upload), sheet=self.sheet, header_row=row, expected=expected, progress=progress
        )


@contextmanager
def receiving(row: StagedUpload, upload: Upload) -> Iterator[None]:
    """Stores the file, then opens the transaction that saves `row`. If that fails, the file goes."""
    row.sheet, row.header_row = upload.sheet, upload.header_row
    with vault.staged(row.folder, upload.content) as row.upload:
        yield


@contextmanager
def storing(workflow: Workflow, row: Staged, step: str) -> Iterator[Staged | None]:
    """The row under its lock, or None if another attempt was first. Files that it does not name then go."""
    with transaction.atomic():
        now = locked(type(row)._default_manager.all(), row.id)
        yield now if now and workflow.allows(now, step) else None
        vault.keep_only(row.folder, *(now.files if now else ()))


@transaction.atomic
def close(workflow: Workflow, actor: Actor | None, row: StagedUpload, step: str, /, **detail: Any) -> None:
    """Takes a step after which the upload goes, with any other file that the row no longer names."""
    row.upload = ""
    workflow.take(actor, row, step, **detail)
    if actor:  # Otherwise it is the job itself that takes the step.
        jobs.stop(row.id)
    vault.keep_only(row.folder, *row.files)


def locked(rows: QuerySet[Row], id: uuid.UUID) -> Row | None:
    return rows.select_for_update(no_key=True).filter(id=id).first()


def job(
    name: str,
    waiting: QuerySet[Row],
    work: Callable[[Row, Progress], None],
    fail: Callable[[Row, Refusal], None],
    broken: Refusal = BROKEN,
) -> jobs.Kind:
    """A job for a row that is still among `waiting`. `fail` gets it locked, with its `problem` set.

    That is the refusal that `work` raised, a limit that it went over, or else `broken`.
    """

    @transaction.atomic
    def refuse(id: uuid.UUID, refusal: Refusal = broken) -> None:
        if row := locked(waiting, id):
            row.problem = refusal.to_json()  # type: ignore[attr-defined]
            fail(row, refusal)

    def run(id: uuid.UUID, progress: Progress) -> None:
        if row := waiting.filter(id=id).first():
            try:
                work(row, progress)
            except Refusal as refusal:
                refuse(id, refusal)

    if not issubclass(waiting.model, StagedUpload):
        return jobs.Kind(name, run, give_up=refuse, refuse=refuse)

    @transaction.atomic
    def clear(id: uuid.UUID) -> None:
        model: Any = waiting.model
        row = locked(model.objects.all(), id)
        vault.keep_only(model(id=id).folder, *(row.files if row else ()))

    return jobs.Kind(name, run, give_up=refuse, refuse=refuse, lane=jobs.Lane.IMPORTS, clear=clear)
