from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "budget.raise_proposed": _("Larger budget proposed"),
    "budget.horizon_proposed": _("Budget plan proposed"),
}
OBJECTS = {"raise": _("Larger budget"), "horizon": _("Budget plan")}
