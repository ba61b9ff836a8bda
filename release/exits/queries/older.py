"""What requesters call a dataset's older versions: their numbers or, where those are hidden, days."""

from collections.abc import Mapping

from django.db.models import Exists, OuterRef
from django.utils import timezone

from gateway.errors import Invalid
from gateway.messages import Message
from release.data.datasets.models import Dataset, Version
from release.exits.queries import reading
from release.exits.queries.models import Measurement
from release.exits.queries.tables import Asker
from release.ledger.models import Charge, reads
from release.privacy import sql


def by_day(dataset: Dataset) -> dict[int, int]:
    """For each day on which figures were paid for, as 20270131, the number of the version last measured.

    Latest first. Which days are listed does not depend on when the rows changed.
    """
    ready = dataset.versions.filter(state=Version.State.READY)
    numbers = dict(ready.values_list("id", "number"))
    served = Measurement.objects.filter(charge=OuterRef("id"), serves=True)
    days: dict[int, int] = {}
    for charge in Charge.objects.filter(Exists(served), reads(ready.values("id"), "in")).order_by(
        "-created_at"
    ):
        day = int(f"{timezone.localdate(charge.created_at):%Y%m%d}")
        days.setdefault(day, max(numbers.get(id) or 0 for id in charge.version_ids))
    return days


def numbered(actor: Asker, named: Mapping[str, int]) -> dict[str, int]:
    """A hidden number is never taken, since trying them in turn would count the versions."""
    pins = {sql.folded(name): pin for name, pin in named.items()}
    for dataset in reading.datasets_named(actor, set(pins)) if pins else ():
        if dataset.hides_versions and (name := sql.folded(dataset.slug)) in pins:
            if (number := by_day(dataset).get(pins[name])) is None:
                message = Message(
                    "For “%(name)s”, give a day on which figures were paid for, written as 20270131.",
                    name=dataset.slug,
                )
                raise Invalid("unknown_version", message, field="versions")
            pins[name] = number
    return pins
