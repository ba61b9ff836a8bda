from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.data.connections.models import Connection
from release.data.sources.models import Mode, Source

AREAS = [(154, "source", _("Data sources"))]
ACTIONS = {
    "source.set": _("Source set up or changed"),
    "source.paused": _("Source paused"),
    "source.resumed": _("Source resumed"),
    "source.ended": _("Source no longer followed"),
    "source.sync_asked": _("Sync asked for"),
    "source.delivered": _("Rows brought in from a source"),
    "source.sync_failed": _("Sync failed"),
}
DETAILS = {"source:connection": _("Database connection"), "source:following": _("How changes are found")}
VALUES = {"source:connection": column_of(Connection, "title", by="slug"), "source:following": Mode}
OBJECTS = {"source": _("Data source")}
NAMES = {"source": column_of(Source, "target")}
