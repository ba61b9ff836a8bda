"""A steward asks that a system may push, an approver agrees, and any overseer can end it."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import lock, refusing_duplicates
from release.data.archives.feeding import MAX_SOURCE_NAME
from release.data.archives.permits import OVERSEERS
from release.data.pushes import forwarding
from release.data.pushes.models import PERMITS, Push, PushPermit
from release.data.sources.models import Into


def pushers() -> QuerySet[Partner]:
    return Partner.objects.filter(is_active=True, only_pushes=True)


def listed() -> QuerySet[PushPermit]:
    return PushPermit.objects.select_related("partner__organization", "steward")


def pushes_of(actor: User, permit: PushPermit) -> QuerySet[Push]:
    """What became of them comes from the true rows, which in a dataset only its own steward may see."""
    permit.fed.check(actor)
    return permit.pushes.all()


@transaction.atomic
def propose(*, actor: User, client_id: str, into: str, target: str, name: str = "") -> PushPermit:
    require_role(actor, Role.STEWARD)
    if (partner := pushers().filter(client_id=client_id).first()) is None:
        message = Message("Choose a working system that was added as one that only pushes.")
        raise Invalid("unknown_partner", message, field="client_id")
    if name and into != Into.ARCHIVE:
        raise Invalid("invalid_source", Message("Only the archives keep named lists."), field="name")
    name = name or (partner.name[:MAX_SOURCE_NAME] if into == Into.ARCHIVE else "")
    permit = PushPermit(partner=partner, into=into, target=target.lower(), name=name, steward=actor)
    permit.fed.check(actor)
    message = Message("This system has that leave already, or it has been asked for.")
    with refusing_duplicates(Conflict("already_proposed", message, field="client_id")):
        permit.save()
    approvals.submit(PUSHING, permit, requester=actor, beneficiary=partner, summary=partner.name)
    log.record(actor, "push.permit_proposed", permit, system=partner.name, target=permit.target)
    return permit


@transaction.atomic
def end(*, actor: User, permit: PushPermit) -> None:
    """What it has fed stays. Pushes that have not reached their target never do."""
    require_role(actor, *OVERSEERS)
    approvals.withdraw(permit)
    lock(permit)
    PERMITS.take(actor, permit, "ended")
    for push in permit.pushes.filter(state__in=Push.OURS):
        forwarding.close(push, Push.State.DISCARDED)


def in_force(actor: User | Partner) -> QuerySet[PushPermit]:
    if not (isinstance(actor, Partner) and actor.only_pushes and not actor.end_department):
        raise Forbidden("not_a_pusher", Message("This needs the token of a system that only pushes."))
    return listed().filter(partner=actor, state=PushPermit.State.ACTIVE)


def permit_for(actor: User | Partner, into: str, target: str) -> PushPermit:
    """The refusal is the same whether or not there is such a target."""
    if permit := in_force(actor).filter(into=into, target=target).first():
        return permit
    raise Forbidden("not_a_feeder", Message("This system has no leave to push there."))


PUSHING = Kind(
    name="pushing",
    title=_("Let a system push rows"),
    advice=_(
        "Check that this system is where these records are kept. It may then add, change, revoke and delete "
        "them with nobody confirming each time. It can read nothing."
    ),
    role=Role.APPROVER,
    model=PushPermit,
    facts=lambda permit: [
        (_("Partner system"), permit.partner.name),
        (_("Organization"), permit.partner.organization.name),
        (permit.get_into_display(), permit.fed.title),
    ],
    approve=lambda actor, permit: PERMITS.take(actor, permit, "granted"),
    reject=lambda actor, permit, reason: PERMITS.take(actor, permit, "rejected"),
)
