from django.utils.translation import gettext_lazy as _

from release.access.subjects.models import Consent

AREAS = [(70, "consent", _("Consents"))]
ACTIONS = {
    "consent.read": _("Consent looked up"),
    "consent.given": _("Consent given"),
    "consent.withdrawn": _("Consent withdrawn"),
}
DETAILS = {"signed_on": _("Signed on")}
VALUES = {"consent:source": Consent.Source.choices}
OBJECTS = {"consent": _("Consent"), "petition": _("Subject's request"), "proof": _("Proof of a credential")}
