from django.contrib.auth.signals import user_logged_out
from django.utils.translation import gettext_lazy as _

from accounts.sso import policies, registering, signing_in, submitting
from gateway.manifests import Receiver, tidying
from gateway.web.navigation import MenuItem

MANIFEST = [
    registering.REGISTRATION,
    submitting.REQUEST,
    submitting.TOPIC,
    MenuItem(5, "launcher", _("Business systems"), signing_in.has_launcher),
    Receiver(user_logged_out, signing_in.end_with_session),
    Receiver(tidying, signing_in.forget_codes),
    *policies.POLICIES,
]
