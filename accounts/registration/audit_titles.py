from django.utils.translation import gettext_lazy as _

ACTIONS = {"user.registered": _("Account registered"), "user.password_changed": _("Password changed")}
