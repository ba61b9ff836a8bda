from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.access.grants.models import Grant
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.ledger.actions import SHARE_TOO_LARGE

_dataset = column_of(Dataset, "title", by="slug")
_credential = column_of(CredentialType, "title", by="slug")
# A request for a grant records the title in its applicant's language.
_credential_in_english = column_of(CredentialType, "title", by="english_title")

AREAS = [(160, "grant", _("Grants"))]
ACTIONS = {
    "grant.requested": _("Grant applied for"),
    "grant.approved": _("Grant approved"),
    "grant.returned": _("Application returned for completion"),
    "grant.amended": _("Application amended"),
    "grant.extended": _("Time to reply extended"),
    "grant.numbered": _("Platform's application number recorded"),
    "grant.suspended": _("Grant suspended"),
    "grant.resumed": _("Grant resumed"),
    "grant.ended": _("Grant ended"),
}
DETAILS = {
    "holder": _("Holder"),
    "resource": _("Resource"),
    "days": _("Days"),
    "due_on": _("Reply due on"),
    "expires_on": _("Expires on"),
    "missing": _("Left out of the application"),
    "overdue": _("Decided late"),
}
VALUES = {
    "resource": lambda name: _dataset(name) or _credential(name) or _credential_in_english(name),
    "missing": {
        "scenario": _("Scenario of use"),
        "use_scope": _("Scope of use"),
        "sharing_method": _("Sharing method"),
        "head_agreed": _("Agreement of the head"),
    },
    "code": {SHARE_TOO_LARGE: _("The share exceeds the dataset's budget")},
}
OBJECTS = {"grant": _("Grant")}
DATASETS = {"grant": column_of(Grant, "dataset__slug")}
