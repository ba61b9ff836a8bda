"""A business system's permit to feed sections. A steward proposes it and an approver grants it."""

from collections.abc import Collection

from django.db import IntegrityError, transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.journal import watching
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import lock
from release.data.archives import locks
from release.data.archives.models import PERMITS, Permit, Record
from release.data.archives.sections import NO_SUCH_SECTION, SECTIONS

OVERSEERS = (Role.STEWARD, Role.APPROVER, Role.SECURITY)


@transaction.atomic
def propose(*, actor: User, client_id: str, sections: Collection[str]) -> Permit:
    """Once approved, it takes the place of any permit that the system has."""
    require_role(actor, Role.STEWARD)
    partner = Partner.objects.filter(client_id=client_id, is_active=True).first()
    if partner is None:
        raise Invalid("unknown_partner", Message("No working system has this client ID."), field="client_id")
    if not sections or not SECTIONS.keys() >= set(sections):
        raise Invalid("unknown_section", NO_SUCH_SECTION, field="sections")
    try:
        permit = Permit.objects.create(partner=partner, section_names=[n for n in SECTIONS if n in sections])
    except IntegrityError:
        message = Message("A proposal for this system is already waiting for a decision.")
        raise Conflict("already_proposed", message, field="client_id") from None
    approvals.submit(FEEDING, permit, requester=actor, beneficiary=partner, summary=partner.name)
    log.record(actor, "archive.permit_proposed", permit, partner=partner.id, sections=permit.section_names)
    return permit


@transaction.atomic
def end(*, actor: User, permit: Permit, remove_records: bool = False) -> None:
    """What the system fed stays, unless a steward has it all removed: nobody else could correct it now."""
    require_role(actor, *([Role.STEWARD] if remove_records else OVERSEERS))
    lock(permit)
    # Its records can still be removed after it has ended.
    if permit.is_open or not remove_records:
        PERMITS.take(actor, permit, "ended")
    approvals.withdraw(permit)
    locks.lock(SECTIONS.values())  # Waits for any feed that is being applied.
    removed = 0
    if remove_records:
        if Permit.objects.filter(partner=permit.partner, state=Permit.State.ACTIVE).exists():
            message = Message("The system still has leave to feed. End that to remove its records.")
            raise Conflict("still_feeding", message, field="remove_records")
        records = Record.objects.filter(source__partner=permit.partner)
        watching.removing(records)
        removed = records.delete()[0]
    log.record(actor, "archive.permit_ended", permit, partner=permit.partner_id, removed=removed)


def _grant(actor: User, permit: Permit) -> None:
    for earlier in Permit.objects.select_for_update().filter(
        partner=permit.partner, state=Permit.State.ACTIVE
    ):
        PERMITS.take(actor, earlier, "ended")
    PERMITS.take(actor, permit, "granted", partner=permit.partner_id, sections=permit.section_names)


FEEDING = Kind(
    name="archive_feeding",
    title=_("Let a system feed the archives"),
    advice=_(
        "Check that this system is where these records are kept. It may then write them for any person or "
        "organization. It cannot read an archive, or touch another source's records."
    ),
    role=Role.APPROVER,
    model=Permit,
    facts=lambda permit: [
        (_("Partner system"), permit.partner.name),
        (_("Organization"), permit.partner.organization.name),
        (_("Sections"), "; ".join(str(section.full_title) for section in permit.sections)),
    ],
    approve=_grant,
    reject=lambda actor, permit, reason: PERMITS.take(actor, permit, "rejected"),
)
