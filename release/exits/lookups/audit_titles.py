from django.utils.translation import gettext_lazy as _

from release.access.grants.models import Disclosure

AREAS = [(10, "lookup", _("Lookups"))]
ACTIONS = {
    "lookup.answered": _("Lookup answered"),
    "lookup.refused": _("Lookup refused"),
    "lookup.receipt_checked": _("Receipt checked"),
    "lookup.receipts_listed": _("Receipts listed"),
}
DETAILS = {"holds": _("Holds it"), "as_of": _("As of"), "disclosed": _("Also disclosed")}
VALUES = {
    "disclosed": Disclosure.choices,
    "code": {
        "no_grant": _("No grant in force"),
        "purpose_not_granted": _("The purpose is not the granted one"),
        "consent_required": _("The person has not consented"),
        "malformed": _("The number is malformed"),
    },
}
