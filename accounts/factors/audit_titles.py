from django.utils.translation import gettext_lazy as _

ACTIONS = {"factor.recovery_code_used": _("Recovery code used")}
DETAILS = {"left": _("Recovery codes left")}
