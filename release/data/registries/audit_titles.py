from django.utils.translation import gettext_lazy as _

from release.data.registries.differences import Choice

ACTIONS = {
    "lookup.refusals_unlogged": _("Further refused lookups not logged"),
    "registry.code_admitted": _("Credit code admitted"),
    "registry.code_withdrawn": _("Admission of a credit code withdrawn"),
    "registry.losses_accepted": _("Registry declared complete after a restore"),
    "registry.overlaps_reopened": _("Choices for overlapping rows undone"),
    "registry.overlaps_settled": _("Overlapping rows settled"),
}
DETAILS = {"registry.overlaps_settled:choices": _("Rows, by choice")}
VALUES = {
    "choices": Choice.choices,
    "code": {
        "refusals_a_minute": _("Too many refusals in this minute"),
        "refusals_a_day": _("Too many refusals on this day"),
    },
}
