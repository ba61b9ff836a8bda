from django.utils.translation import gettext_lazy as _

ACTIONS = {"login.revoked": _("Tokens revoked"), "login.refresh_token_reused": _("Refresh token used twice")}
DETAILS = {"secret": _("Serial number of the secret")}
