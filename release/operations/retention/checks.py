from collections.abc import Iterator

from django.core.checks import CheckMessage, Error, Info, Warning
from django.core.files.storage import default_storage
from django.utils.translation import gettext

from gateway.monitoring.doctor import check
from gateway.translation import say
from release.data.datasets.models import Dataset
from release.operations.retention import neighbours

SAMPLED = 50


@check
def snapshots() -> Iterator[CheckMessage]:
    """An empty folder where a volume should be mounted passes every other check."""
    newest = Dataset.objects.exclude(current=None).values_list("slug", "current__snapshot")[:SAMPLED]
    if missing := [slug for slug, snapshot in newest if not default_storage.exists(snapshot)]:
        yield Error(
            gettext("The file store lacks the rows of: %(datasets)s.") % {"datasets": ", ".join(missing)},
            gettext("Check SHUZHA_FILES, and that its volume is mounted."),
        )
    else:
        yield Info(gettext("The newest datasets' files are in the store."))


@check
def store_is_unshared() -> Iterator[CheckMessage]:
    if neighbours.are_present():
        yield Warning(
            say(neighbours.PAUSED),
            gettext(
                "This passes a week after a restore. If both copies run, give each its own SHUZHA_FILES."
            ),
        )
    else:
        yield Info(gettext("No other copy of the database uses the file store."))
