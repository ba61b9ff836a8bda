from django.utils.translation import gettext_lazy as _

from release.exits.exact.models import Ground

AREAS = [(50, "exact", _("Exact reads"))]
ACTIONS = {
    "declaration.proposed": _("Exact sharing proposed"),
    "declaration.approved": _("Exact sharing agreed"),
    "declaration.carried_on": _("Exact sharing carried on to a new version"),
    "declaration.file_sent": _("A public list's held file sent on"),
    "declaration.revoked": _("Exact sharing revoked"),
    "exact.rows_read": _("Exact rows read"),
    "exact.downloaded": _("Exact rows downloaded"),
    "exact.answered": _("Question answered exactly"),
    "exact.refused": _("Exact read refused"),
}
DETAILS = {
    "differential_privacy": _("Under differential privacy"),
    "ground": _("Ground"),
    "stands": _("Stands for later versions"),
    "grants": _("Grants"),
}
VALUES = {"declaration:ground": Ground.choices}
OBJECTS = {"declaration": _("Exact sharing"), "namedrow": _("Row of a public list")}
