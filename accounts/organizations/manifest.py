from django.db.models import QuerySet

from accounts.organizations.models import Appointment, Invitation, JoinRequest, Membership, Organization
from gateway.journal.rules import Rule, Values, only_losses
from gateway.policies import Exempt, KeyedColumns, Why


def _shorten(rows: QuerySet[Appointment], key: Values, values: Values) -> int:
    return rows.filter(ends_at__gt=values["ends_at"]).update(**values)


_LOSSES = only_losses(
    standing=[Membership.State.REFUSED, Membership.State.ENDED], is_legal_representative=[False]
)


MANIFEST = [
    Rule(Organization, ("dissolved_at",), only=lambda organization: organization.dissolved_at),
    Rule(Membership, ("standing", "is_legal_representative"), deletions=True, apply=_LOSSES),
    Rule(Appointment, ("ends_at",), only=lambda row: row.ends_at, deletions=True, apply=_shorten),
    Rule(Invitation, deletions=True),
    KeyedColumns(Invitation, ["name_index", "id_index"]),
    Exempt(Organization, Membership, erasure=Why.ACCOUNT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
    Exempt(Appointment, Invitation, erasure=Why.ACCOUNT, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
    Exempt(
        JoinRequest,
        replay=Why.APPROVAL,
        erasure=Why.ACCOUNT,
        retention=Why.RECORD,
        reconciliation=Why.NO_RESULT,
    ),
]
