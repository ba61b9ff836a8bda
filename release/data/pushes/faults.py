"""What is wrong with a pushed file itself. Nothing here reads a stored row, since its sender is told."""

from gateway.errors import Invalid, Refusal
from gateway.messages import Message
from release.data.archives import sheets as archive_sheets
from release.data.archives.sections import section_named
from release.data.datasets import intake
from release.data.datasets.models import Dataset, Version
from release.data.pushes.models import Push
from release.data.registries.models import CredentialType
from release.data.registries.sheets import read_registry
from release.data.sources.targets import DatasetTarget, RegistryTarget

MAX_NAMED = 200


def _of_dataset(push: Push, dataset: Dataset) -> list[Message]:
    file = {"upload": push.upload, "sheet": push.sheet, "header_row": push.header_row}
    return intake.own_misfits(
        Version(dataset=dataset, schema_number=dataset.schema_number, mode=push.mode, **file)
    )


def _of_registry(push: Push, kind: CredentialType) -> list[Message]:
    rows = read_registry(kind, push.as_upload(), None, is_delivery=True).rows
    faulty = sorted(row for row, read in rows.items() if isinstance(read, Message))[:MAX_NAMED]
    return [Message("Row %(row)s: %(cause)s", row=row, cause=rows[row]) for row in faulty]


def find(push: Push) -> Refusal | None:
    """Raises if nothing can be taken from it. Returns faults that leave it to the steward."""
    fed, found = push.permit.fed, []
    if isinstance(fed, DatasetTarget):
        found = _of_dataset(push, fed.dataset)
    elif isinstance(fed, RegistryTarget):
        found = _of_registry(push, fed.kind)
    else:
        archive_sheets.read(section_named(push.permit.target), push.as_upload())
    message = Message("Some rows do not fit, and may wait for the steward. Correct them and push again.")
    return Invalid("rows_do_not_fit", message, details=found) if found else None
