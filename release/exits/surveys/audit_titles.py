from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "survey.lapsed": _("Survey's last day passed with too few responses"),
    "survey.extended": _("Survey's last day changed"),
}
DETAILS = {"discarded": _("Responses discarded"), "closes_on": _("Last day for responses")}
