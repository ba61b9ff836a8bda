from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "factor.enrolled": _("Second factor set up"),
    "factor.removed": _("Second factor removed"),
    "factor.codes_renewed": _("Recovery codes renewed"),
    "login.ended": _("A login ended by its owner"),
    "login.all_ended": _("All logins ended by their owner"),
}
