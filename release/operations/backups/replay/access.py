"""Who may no longer come in, or act. Rights given since the backup are lost, and asked for again."""

from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet

from accounts.approvals import actions as approvals
from accounts.approvals import chains
from accounts.approvals.models import Chain, ChainChange, StandIn
from accounts.factors.models import Factor, RecoveryCode
from accounts.identity_providers.models import Binding, Displacement, Provider
from accounts.organizations.models import Appointment, Invitation, Membership, Organization
from accounts.partners.models import Partner
from accounts.people.models import HeldRole, Link, PortalSession, Standing, User
from accounts.sso.models import Code, Permission, Registration
from accounts.tokens.models import TokenFamily
from gateway.journal import watching
from gateway.journal import writing as journal
from gateway.web.models import StoredResponse
from release.data.registries.models import Admission
from release.operations.backups.replay.rules import Rule, Values, ending, revive

Holder = Partner.secret_holders.through
_PASSWORD = (
    *("password", "wrapping", "earlier_passwords"),
    *("password_set_at", "password_lapses_at", "must_change_password"),
)
_SECRET = ("secret_digest", "secret_serial", "old_secret_digest", "overlap_ends_at", "secret_on_hold")
# Each of these is replayed only if it has a value that takes something away.
_LOSSES = {
    "standing": (Standing.REFUSED, Membership.State.ENDED),
    "is_legal_representative": (False,),
    "through_firm": (True,),
    "relay": (Partner.Relay.NO,),
}


def _without_gains(rows: QuerySet[Any], key: Values, values: Values) -> int:
    kept = {name: value for name, value in values.items() if value in _LOSSES.get(name, [value])}
    return rows.update(**kept) if kept else 0


def _partner(rows: QuerySet[Partner], key: Values, values: Values) -> int:
    # An approval that waits for an earlier secret must not let this one through.
    for partner in rows.exclude(secret_digest=values["secret_digest"]) if "secret_digest" in values else ():
        approvals.withdraw(partner)
    return _without_gains(rows, key, values)


def _shorten(rows: QuerySet[Appointment], key: Values, values: Values) -> int:
    return rows.filter(ends_at__gt=values["ends_at"]).update(**values)


def _narrow(rows: QuerySet[Permission], key: Values, values: Values) -> int:
    if (given := rows.first()) is None:
        return 0
    return rows.update(scopes=[scope for scope in given.scopes if scope in values["scopes"]])


def note_holders(instance: Partner, action: str, pk_set: set[Any], **_: object) -> None:
    """Whoever has seen a secret must not approve that system's requests."""
    if action == "post_add":
        watching.changed(Holder, Holder.objects.filter(partner=instance, user__in=pk_set))


def note_chains(target: object, **_: object) -> None:
    """All that are in force, since one that was added may be what stops a request."""
    if isinstance(target, ChainChange):
        journal.note("chains", chains=list(chains.in_force().values("id", *Chain.CONDITIONS, *Chain.LEVELS)))


@transaction.atomic
def replay_chains(noted: Values) -> None:
    chains.in_force().update(in_force=False)
    for values in noted["chains"]:
        Chain.objects.update_or_create(id=values["id"], defaults=values | {"in_force": True})
    for change in ChainChange.objects.filter(adds__in_force=True):
        approvals.withdraw(change)


RULES = [
    Rule(User, (*_PASSWORD, "is_active", "email", "standing", "through_firm"), apply=_without_gains),
    Rule(HeldRole, key=("user_id", "role"), deletions=True),
    Rule(Factor, ("secret", "last_step"), key=("user_id",), creations=True, deletions=True, apply=revive),
    # Not by its index, which a rotation rewrites. An id given out twice costs a spare code at worst.
    Rule(RecoveryCode, key=("factor_id", "id"), deletions=True),
    Rule(Binding, deletions=True),
    Rule(Displacement, ("user_id",), key=("user_id",), creations=True, apply=revive),
    ending(Provider, Provider.State.ENDED, Provider.State.REJECTED, also=("client_secret",)),
    Rule(Organization, ("dissolved_at",), only=lambda organization: organization.dissolved_at),
    Rule(Membership, ("standing", "is_legal_representative"), deletions=True, apply=_without_gains),
    Rule(Appointment, ("ends_at",), only=lambda row: row.ends_at, deletions=True, apply=_shorten),
    Rule(Invitation, deletions=True),
    Rule(Admission, deletions=True),
    ending(StandIn, StandIn.State.ENDED, StandIn.State.REJECTED),
    Rule(Partner, (*_SECRET, "is_active", "allowed_networks", "relay"), apply=_partner),
    Rule(Holder, key=("partner_id", "user_id"), apply=revive),
    ending(Registration, Registration.State.ENDED, Registration.State.REJECTED),
    Rule(Permission, ("scopes",), key=("user_id", "partner_id"), deletions=True, apply=_narrow),
]


def end_logins() -> None:
    """Sessions, tokens, emailed links, and the responses that were kept for repeated requests."""
    for model in (PortalSession, TokenFamily, Code, Link, StoredResponse):
        model._default_manager.all().delete()
    User.objects.update(stamp=uuid4())
    Partner.objects.update(stamp=uuid4())
