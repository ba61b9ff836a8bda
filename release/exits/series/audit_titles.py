from django.utils.translation import gettext_lazy as _

from release.exits.series.models import Series

ACTIONS = {
    "publication.series_requested": _("Standing publication requested"),
    "publication.series_rejected": _("Standing publication rejected"),
    "publication.series_stopped": _("Standing publication stopped"),
    "publication.series_ended": _("Standing publication ended"),
}
DETAILS = {"pace": _("How often")}
VALUES = {"pace": Series._meta.get_field("pace").flatchoices}
OBJECTS = {"series": _("Standing publication")}
