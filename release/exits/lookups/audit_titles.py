from django.utils.translation import gettext_lazy as _

from release.access.grants.models import Disclosure

AREAS = [(10, "lookup", _("Lookups"))]
ACTIONS = {
    "lookup.answered": _("Lookup answered"),
    "lookup.refused": _("Lookup refused"),
    "lookup.receipt_checked": _("Receipt checked"),
    "lookup.receipts_listed": _("Receipts listed"),
    "lookup.bulk_started": _("Bulk lookup started"),
    "lookup.bulk_stopped": _("Bulk lookup stopped"),
    "lookup.bulk_failed": _("Bulk lookup failed"),
    "lookup.bulk_downloaded": _("Answers of a bulk lookup downloaded"),
}
OBJECTS = {"bulklookup": _("Bulk lookup")}
DETAILS = {
    "holds": _("Holds it"),
    "as_of": _("As of"),
    "disclosed": _("Also disclosed"),
    "request_number": _("Caller's request number"),
    "lookup:certificate": _("Token of the certificate number"),
    "lookup:bulk": _("Bulk lookup"),
}
VALUES = {
    "disclosed": Disclosure.choices,
    "code": {
        "no_grant": _("No grant in force"),
        "purpose_not_granted": _("The purpose is not the granted one"),
        "consent_required": _("The person has not consented"),
        "malformed": _("The number is malformed"),
        "name_check_not_granted": _("The grant allows no check of a name"),
        "by_certificate_not_granted": _("The grant allows no lookup by certificate number"),
        "certificate_quota_exceeded": _("The day's lookups by certificate number are used up"),
        "certificate_ambiguous": _("Several subjects have that certificate number"),
        "name_not_on_file": _("The record has no name to check"),
        "cancelled": _("Cancelled by the caller"),
    },
}
