from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "budget.raise_proposed": _("Larger budget proposed"),
    "budget.horizon_proposed": _("Budget plan proposed"),
    "budget.allowance_proposed": _("Yearly allowance requested"),
}
DETAILS = {"budget.allowance_proposed:epsilon": _("Allowance ε")}
OBJECTS = {
    "raise": _("Larger budget"),
    "horizon": _("Budget plan"),
    "allowancerequest": _("Yearly allowance"),
}
