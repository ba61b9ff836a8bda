from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "user.founded": _("First administrator created"),
    "user.created": _("Account created"),
    "user.role_granted": _("Role granted"),
    "user.role_removed": _("Role removed"),
    "user.enabled": _("Account enabled"),
    "user.disabled": _("Account disabled"),
    "user.unlocked": _("Account unlocked"),
    "user.reset_proposed": _("Account reset proposed"),
    "user.reset": _("Account reset by two administrators"),
    "user.recovered": _("An administrator's account was recovered at the server"),
}
DETAILS = {
    "password": _("Password reset"),
    "another": _("Another administrator could have done it"),
    "username": _("Username"),
}
