from django.utils.translation import gettext_lazy as _

ACTIONS = {"organization.switched": _("Switched the organization acted for")}
