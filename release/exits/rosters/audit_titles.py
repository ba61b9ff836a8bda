from django.utils.translation import gettext_lazy as _

AREAS = [(60, "roster", _("Rosters"))]
ACTIONS = {
    "roster.approved": _("Roster approved"),
    "roster.searched": _("Roster searched"),
    "roster.disclosed": _("Person named in a roster"),
    "roster.refused": _("Roster read refused"),
}
OBJECTS = {"roster": _("Roster")}
