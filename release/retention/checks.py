from collections.abc import Iterator

from django.core.checks import CheckMessage, Error, Info
from django.core.files.storage import default_storage
from django.utils.translation import gettext

from gateway.monitoring.doctor import check
from release.catalog.models import Dataset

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
