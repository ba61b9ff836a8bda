from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.ledger.models import Accounting, Population

AREAS = [(130, "budget", _("Budget charges"))]
ACTIONS = {
    "budget.opened": _("Budget opened"),
    "budget.confirmed": _("Population confirmed"),
    "budget.carried_over": _("Charges carried over"),
    "budget.raised": _("Budget raised"),
    "budget.allowance_granted": _("Yearly allowance granted"),
    "budget.planned": _("Budget planned over time"),
    "budget.charged": _("Budget charged"),
    "budget.refused": _("Spending refused"),
}
DETAILS = {
    "epsilon": _("Privacy cost ε"),
    "delta": _("Privacy cost δ"),
    **{
        f"{action}:{key}": title
        for action in ("dataset.created", "budget.opened", "budget.raised", "budget.raise_proposed")
        for key, title in (("epsilon", _("Total ε")), ("delta", _("Total δ")))
    },
    "budget.allowance_granted:epsilon": _("Allowance ε"),
    "budget.allowance_granted:year": _("Year"),
    "version": _("Version id"),
    "further_versions": _("Ids of further versions"),
    "accounting": _("Accounting"),
    "reserved_percent": _("Held in reserve, in percent"),
    "charges": _("Charges"),
    "replayed": _("Replayed from the journal"),
    "charged_at": _("Charged at"),
    "written_off": _("Written off"),
}
VALUES = {
    "accounting": Accounting.choices,
    "code": {
        "budget_exhausted": _("The budget is used up"),
        "budget_held_back": _("The budget is held back for later"),
    },
}
OBJECTS = {"budget": _("Budget"), "population": _("Population"), "charge": _("Charge")}
NAMES = {"population": column_of(Population, "slug")}
