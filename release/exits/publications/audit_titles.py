from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.exits.publications.genres import method_titled
from release.exits.publications.models import Publication

AREAS = [(20, "publication.download", _("Downloads")), (30, "publication", _("Publications"))]
ACTIONS = {
    "publication.requested": _("Release requested"),
    "publication.approved": _("Release approved"),
    "publication.computed": _("Result stored"),
    "publication.failed": _("Computation failed"),
    "publication.comparison_read": _("True figures read"),
    "publication.published": _("Release published"),
    "publication.rejected": _("Release rejected"),
    "publication.withdrawn": _("Release withdrawn"),
    "publication.downloaded": _("Release downloaded"),
    "publication.downloaded_rows": _("Released rows read"),
    "publication.returned": _("Release request returned"),
    "publication.amended": _("Release request changed"),
}
DETAILS = {
    "filtered_by": _("Filtered by"),
    "sm3": _("SM3 digest"),
    "recipient": _("Recipient"),
    "method": _("Method"),
}
VALUES = {"method": method_titled}
OBJECTS = {"draw": _("Result"), "publication": _("Release")}
DATASETS = {"publication": column_of(Publication, "dataset__slug")}
