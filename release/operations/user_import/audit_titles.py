from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "move.begun": _("Import of accounts begun"),
    "move.done": _("Import of accounts finished"),
    "move.failed": _("Import of accounts failed"),
    "move.cancelled": _("Import of accounts cancelled"),
}
DETAILS = {"accounts": _("Accounts"), "move": _("Import number"), "recipe": _("Old password hash")}
OBJECTS = {"move": _("Import of accounts")}
