from django.utils.translation import gettext_lazy as _

from accounts.identity_providers.models import Provider
from gateway.audit.wording import column_of

ACTIONS = {
    "identity.provider_proposed": _("Identity provider proposed"),
    "identity.provider_confirmed": _("Identity provider confirmed"),
    "identity.provider_ended": _("Identity provider stopped"),
    "identity.login_failed": _("Login through an identity provider failed"),
    "identity.vouched_for": _("Recognized by an identity provider"),
    "identity.made_personal": _("A shared account's password, factor and email address removed"),
    "identity.bound": _("Bound to an identity provider"),
    "identity.unbound": _("Unbound from an identity provider"),
    "identity.name_taken": _("Name updated from an identity provider"),
    "identity.displaced": _("Verification lost to the ID number's owner"),
}
DETAILS = {
    "disabled": _("Account disabled"),
    "provider": _("Identity provider"),
    "issuer": _("Issuer's address"),
}
VALUES = {
    "provider": column_of(Provider, "title", by="slug"),
    "code": {
        "answer_too_large": _("The provider's answer was too large"),
        "answer_unreadable": _("The provider's answer could not be read"),
        "discovery_invalid": _("The provider's configuration is invalid"),
        "id_token_invalid": _("The provider's ID token is invalid"),
        "no_access_token": _("The provider gave no access token"),
        "no_code": _("The provider gave no code"),
        "provider_declined": _("The provider declined"),
        "provider_timeout": _("The provider did not answer in time"),
        "provider_unreachable": _("The provider could not be reached"),
        "provider_untrusted": _("The provider's certificate is not trusted"),
        "wrong_issuer": _("The answer came from another issuer"),
    },
}
OBJECTS = {"provider": _("Identity provider")}
NAMES = {"provider": column_of(Provider, "title")}
