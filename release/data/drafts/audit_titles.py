from django.utils.translation import gettext_lazy as _

from release.data.drafts.columns import Source

ACTIONS = {
    "dataset.staged": _("File staged for the schema editor"),
    "dataset.samples_read": _("Sample values of a staged file read"),
    "dataset.staging_discarded": _("Staged file discarded"),
    "dataset.domains_declared_public": _("Bounds or categories declared public"),
    "dataset.schema_written": _("Schema written in the editor"),
}
VALUES = {"sources_value": Source.choices}
OBJECTS = {"draft": _("Staged file"), "finding": _("Search for bounds or categories")}
