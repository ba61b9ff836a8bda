from django.utils.translation import gettext_lazy as _

from release.access.subjects.models import Petition
from release.data.suppression.models import Part

AREAS = [(80, "subject", _("Requests about one's own data"))]
ACTIONS = {
    "proof.made": _("Proof of a credential made"),
    "proof.opened": _("Proof of a credential opened"),
    "proof.revoked": _("Proof of a credential revoked"),
    "subject.deletion_interrupted": _("Deletion interrupted"),
    "subject.export_refused": _("Export of own data refused"),
    "subject.exported": _("Own data exported"),
    "subject.readmitted": _("Registries allowed to list a subject again"),
    "subject.request_accepted": _("Subject's request accepted"),
    "subject.request_done": _("Subject's request carried out"),
    "subject.request_read": _("Subject's request read"),
    "subject.request_rejected": _("Subject's request rejected"),
    "subject.request_submitted": _("Subject's request submitted"),
    "subject.request_withdrawn": _("Subject's request withdrawn"),
}
DETAILS = {"parts": _("Which data"), "erased": _("Erased")}
VALUES = {"subject:kind": Petition.Kind.choices, "parts": Part.choices, "erased": Part.choices}
