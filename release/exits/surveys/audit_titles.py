from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.exits.surveys.models import Survey

AREAS = [(100, "survey", _("Surveys"))]
ACTIONS = {
    "survey.written": _("Survey written or changed"),
    "survey.submitted": _("Survey sent for approval"),
    "survey.withdrawn": _("Survey withdrawn"),
    "survey.opened": _("Survey opened"),
    "survey.closed": _("Survey closed"),
    "survey.joined": _("Protection chosen for a survey"),
    "survey.responded": _("Survey answered"),
    "survey.collected": _("Batch of survey reports received"),
    "survey.results_read": _("Survey results read"),
    "survey.lapsed": _("Survey's last day passed with too few responses"),
    "survey.extended": _("Survey's last day changed"),
}
DETAILS = {
    "round": _("Round"),
    "rounds": _("Rounds"),
    "forecast": _("Forecast accuracy"),
    "respondents": _("Responses"),
    "counted": _("Responses counted"),
    "sent": _("Responses sent"),
    "discarded": _("Responses discarded"),
    "closes_on": _("Last day for responses"),
}
VALUES = {
    "forecast": {
        "good": _("Good"),
        "fair": _("Fair"),
        "poor": _("Poor"),
        "unknown": _("Unknown"),
    }
}
OBJECTS = {"participation": _("Part in a survey"), "survey": _("Survey")}
NAMES = {"survey": column_of(Survey, "title")}
