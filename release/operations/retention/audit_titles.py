from django.utils.translation import gettext_lazy as _

from gateway.manifests import declared
from gateway.policies import Expiry

ACTIONS = {"retention.removed": _("Expired data was removed")}
DETAILS = {"rule": _("What expired"), "file": _("File")}
VALUES = {
    "rule": {rule.name: rule.title for rule in declared(Expiry)}
    | {"orphans": _("Files that nothing refers to")}
}
