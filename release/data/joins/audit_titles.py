from django.utils.translation import gettext_lazy as _

ACTIONS = {"dataset.view_created": _("Joined view created")}
