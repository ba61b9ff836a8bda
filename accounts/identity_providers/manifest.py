from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from accounts.identity_providers import providers
from accounts.identity_providers.models import Binding, Displacement, Provider
from gateway.journal.rules import Rule, revive
from gateway.policies import Exempt, KeyedColumns, Why
from gateway.web.navigation import MenuItem

MANIFEST = [
    providers.PROVIDER,
    MenuItem(72, "identity_providers", _("Identity providers")),
    ending(Provider, Provider.State.ENDED, Provider.State.REJECTED, also=("client_secret",)),
    Rule(Binding, deletions=True),
    Rule(Displacement, ("user_id",), key=("user_id",), creations=True, apply=revive),
    KeyedColumns(Binding, ["subject_index", "id_index"]),
    Exempt(Provider, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
    Exempt(Binding, Displacement, erasure=Why.ACCOUNT, retention=Why.IN_USE, reconciliation=Why.NO_RESULT),
]
