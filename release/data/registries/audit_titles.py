from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.data.registries.differences import Choice
from release.data.registries.models import Change, CredentialType

AREAS = [(150, "registry", _("Registries"))]
ACTIONS = {
    "registry.created": _("Registry created"),
    "registry.uploaded": _("File uploaded"),
    "registry.import_confirmed": _("Import confirmed"),
    "registry.imported": _("Import applied"),
    "registry.import_held": _("Import held for a steward"),
    "registry.import_failed": _("Import failed"),
    "registry.import_discarded": _("Import discarded"),
    "registry.rolled_back": _("Change rolled back"),
    "registry.report_read": _("Import report read"),
    "registry.record_read": _("Record read"),
    "registry.corrected": _("Record corrected"),
    "lookup.refusals_unlogged": _("Further refused lookups not logged"),
    "registry.code_admitted": _("Credit code admitted"),
    "registry.code_withdrawn": _("Admission of a credit code withdrawn"),
    "registry.losses_accepted": _("Registry declared complete after a restore"),
    "registry.overlaps_reopened": _("Choices for overlapping rows undone"),
    "registry.overlaps_settled": _("Overlapping rows settled"),
}
DETAILS = {
    "credential": _("Credential"),
    "mode": _("Manner of import"),
    "added": _("Added"),
    "changed": _("Changed"),
    "unchanged": _("Unchanged"),
    "removed": _("Removed"),
    "revoked": _("Revoked"),
    "skipped": _("Skipped"),
    "error": _("Rows with errors"),
    "absent": _("Not on file"),
    "withheld": _("Withheld after a deletion"),
    "registry.overlaps_settled:choices": _("Rows, by choice"),
}
VALUES = {
    "credential": column_of(CredentialType, "title", by="slug"),
    "mode": Change.Mode.choices,
    "choices": Choice.choices,
    "code": {
        "refusals_a_minute": _("Too many refusals in this minute"),
        "refusals_a_day": _("Too many refusals on this day"),
    },
}
OBJECTS = {"credentialtype": _("Registry"), "change": _("Change to a registry")}
NAMES = {"credentialtype": column_of(CredentialType, "title")}
