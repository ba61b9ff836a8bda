from django.conf import settings
from django.contrib.auth.signals import user_logged_out
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from accounts.sso import registering, signing_in, submitting
from accounts.sso.models import BusinessRequest, Code, Permission, Registration
from gateway.journal.rules import Rule, Values
from gateway.manifests import Receiver
from gateway.policies import Exempt, KeyedColumns, Why, deleted_by_restore, lapsing
from gateway.web.navigation import MenuItem


def _narrow(rows: QuerySet[Permission], key: Values, values: Values) -> int:
    if (given := rows.first()) is None:
        return 0
    return rows.update(scopes=[scope for scope in given.scopes if scope in values["scopes"]])


MANIFEST = [
    registering.REGISTRATION,
    submitting.REQUEST,
    submitting.TOPIC,
    MenuItem(62, "launcher", _("Business systems"), signing_in.has_launcher),
    Receiver(user_logged_out, signing_in.end_with_session),
    # A used code is kept for as long as its tokens could live.
    lapsing(Code, kept=settings.REFRESH_TOKEN_LIFE),
    ending(Registration, Registration.State.ENDED, Registration.State.REJECTED),
    ending(BusinessRequest, BusinessRequest.State.WITHDRAWN, BusinessRequest.State.REJECTED),
    Rule(Permission, ("scopes",), key=("user_id", "partner_id"), deletions=True, apply=_narrow),
    deleted_by_restore(Code),
    KeyedColumns(BusinessRequest, ["digest"]),
    Exempt(Registration, BusinessRequest, retention=Why.RECORD),
    Exempt(Permission, retention=Why.IN_USE),
    Exempt(Code, retention=Why.TIDIED),
    Exempt(
        Registration, BusinessRequest, Permission, Code, erasure=Why.ACCOUNT, reconciliation=Why.NO_RESULT
    ),
]
