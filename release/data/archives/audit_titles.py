from django.utils.translation import gettext_lazy as _

from release.data.archives.reading import Purpose
from release.data.archives.sections import ARCHIVES, SECTIONS


def _archive_part(name: str) -> object:
    if name in SECTIONS:
        return SECTIONS[name].full_title
    return ARCHIVES[name].title if name in ARCHIVES else None


AREAS = [(90, "archive", _("Archives"))]
ACTIONS = {
    "archive.read": _("Archive read by its subject"),
    "archive.opened": _("Archive opened by staff"),
    "archive.consulted": _("Archive read by staff"),
    "archive.erased": _("Archive erased"),
    "archive.file_sent": _("File sent to the archives"),
    "archive.fed": _("Archives fed"),
    "archive.feed_failed": _("Archive feed refused"),
    "archive.feed_held": _("Archive feed held for a steward"),
    "archive.feed_confirmed": _("Held archive feed confirmed"),
    "archive.feed_discarded": _("Held archive feed discarded"),
    "archive.permit_proposed": _("Leave to feed the archives proposed"),
    "archive.permit_granted": _("Leave to feed the archives given"),
    "archive.permit_ended": _("Leave to feed the archives ended"),
    "archive.weights_set": _("Index weights set"),
    "archive.dataset_requested": _("Dataset requested from the archives"),
    "archive.compiled": _("Dataset version made from the archives"),
    "archive.compiling_failed": _("Dataset version from the archives failed"),
}
DETAILS = {
    "archive": _("Archive"),
    "section": _("Section"),
    "sections": _("Sections"),
    "table": _("Table"),
    "archive:source": _("Source number"),
    "records": _("Records"),
    "partner": _("Partner system"),
    "source": _("Source"),
}
VALUES = {
    **dict.fromkeys(
        ["archive", "section", "sections", "table", "archive:before", "archive:after"], _archive_part
    ),
    "archive:purpose": Purpose.choices,
    "code": {"empty_archive": _("The archive is empty")},
}
OBJECTS = {
    "permit": _("Leave to feed the archives"),
    "feed": _("Archive feed"),
    "compilation": _("Dataset from the archives"),
}
