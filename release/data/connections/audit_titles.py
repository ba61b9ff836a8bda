from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.data.connections.models import Connection

AREAS = [(152, "connection", _("Database connections"))]
ACTIONS = {
    "connection.proposed": _("Database connection proposed"),
    "connection.confirmed": _("Database connection confirmed"),
    "connection.ended": _("Database connection stopped"),
}
DETAILS = {"connection:host": _("Host")}
OBJECTS = {"connection": _("Database connection")}
NAMES = {"connection": column_of(Connection, "title")}
