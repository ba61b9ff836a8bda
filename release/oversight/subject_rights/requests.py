"""Requests for correction or deletion. An approver decides; a steward corrects, and a job deletes."""

from collections.abc import Collection
from copy import copy
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway import mail
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.web import rates
from gateway.workflow import Transition, Workflow, refusing_duplicates, require
from release.access.subjects.models import Petition
from release.access.subjects.permissions import Subject, check_speaks_for, subjects_of
from release.data.suppression.models import Part, Suppression
from release.oversight.subject_rights import holdings
from release.oversight.subject_rights.redaction import forget_words

ERASE_JOB = "subject.erase"
PER_DAY, MAX_TEXT = 10, 2000
HANDLERS = (Role.APPROVER, Role.STEWARD, Role.AUDITOR)
State = Petition.State


def _details(petition: Petition) -> dict[str, Any]:
    return {"subject": petition.subject, "kind": petition.kind, "parts": petition.parts}


# Each step is named after the state that it leads to.
WORKFLOW = Workflow(
    "subject.request_",
    {
        "accepted": Transition([State.SUBMITTED], State.ACCEPTED),
        "rejected": Transition([State.SUBMITTED], State.REJECTED),
        "withdrawn": Transition([State.SUBMITTED], State.WITHDRAWN),
        "done": Transition([State.ACCEPTED], State.DONE),
    },
    about=lambda petition: (petition, _details(petition)),
)


def submit(
    *, actor: User, subject: Subject, kind: str, parts: Collection[str], details: str = ""
) -> Petition:
    check_speaks_for(actor, subject)
    if not (parts := [part for part in Part.values if part in parts]):
        raise Invalid("invalid_request", Message("Choose at least one kind of data."), field="parts")
    if kind == Petition.Kind.CORRECTION and not details.strip():
        raise Invalid("invalid_request", Message("Say what is wrong, and what is right."), field="details")
    # What a person asks about themselves is no business of the organization that they happen to act for.
    requester = copy(actor)
    requester.acting_for = subject.organization
    too_many = Message("You can send %(limit)s requests a day.", limit=PER_DAY)
    message = Message("A request for deletion is open already.")
    with refusing_duplicates(Conflict("already_requested", message)):
        rates.take(f"petition:{subject.token}", rates.Limit(PER_DAY, rates.DAY, "rate_limited", too_many))
        petition = Petition.objects.create(
            kind=kind,
            subject=subject.token,
            requester=actor,
            organization=subject.organization,
            identity={"type": subject.type, "number": subject.number, "name": subject.name},
            parts=parts,
            details=details,
            reply_days=settings.SUBJECT_REPLY_DAYS,
        )
        approvals.submit(KINDS[kind], petition, requester=requester, summary=str(petition))
        log.record(actor, "subject.request_submitted", petition, **_details(petition))
    return petition


def close(actor: User | None, petition: Petition, state: str) -> None:
    """The caller holds the lock on `petition`."""
    petition.identity, petition.closed_at = None, timezone.now()
    WORKFLOW.take(actor, petition, state)
    forget_words(petition.subject)
    if state == State.DONE:
        body = Message("Your request about your data has been carried out. Log in to Shuzha to see it.")
        mail.send(petition.requester, Petition.Kind(petition.kind).label, body)


@transaction.atomic
def withdraw(*, actor: User, subject: Subject, petition: Petition) -> None:
    check_speaks_for(actor, subject)
    if petition.subject != subject.token:
        raise Forbidden("forbidden", Message("This is someone else's data."))
    WORKFLOW.begin(petition, "withdrawn")
    approvals.withdraw(petition)
    close(actor, petition, State.WITHDRAWN)


def _check_not_own(actor: User, petition: Petition) -> None:
    """The engine knows who sent it, but not the firm's other administrators."""
    if actor.id == petition.requester_id or petition.subject in [own.token for own in subjects_of(actor)]:
        raise Forbidden("own_request", Message("Nobody decides their own request. Another person must."))


def suppress(token: str, parts: Collection[str]) -> None:
    # The archives keep marks of their own.
    marks = [Suppression(subject=token, part=part) for part in parts if part != Part.ARCHIVES]
    Suppression.objects.bulk_create(marks, ignore_conflicts=True)


def _accept(actor: User, petition: Petition) -> None:
    _check_not_own(actor, petition)
    petition.decided_at = timezone.now()
    WORKFLOW.take(actor, petition, "accepted")
    if petition.kind == Petition.Kind.DELETION:
        suppress(petition.subject, petition.parts)
        jobs.enqueue(ERASE_JOB, petition.id)


def _reject(actor: User, petition: Petition, reason: str) -> None:
    _check_not_own(actor, petition)
    petition.reason, petition.decided_at = reason, timezone.now()
    close(actor, petition, State.REJECTED)


def keep_reason(approval: Approval, target: Any, **_: object) -> None:
    if isinstance(target, Petition) and approval.state == Approval.State.APPROVED:
        Petition.objects.filter(id=target.id).update(reason=approval.reason)


def check_may_complete(actor: User, petition: Petition) -> None:
    require_role(actor, Role.STEWARD)
    _check_not_own(actor, petition)
    by_hand = petition.kind == Petition.Kind.CORRECTION and WORKFLOW.allows(petition, "done")
    require(by_hand, Message("Only an accepted correction is carried out by hand."))


@transaction.atomic
def complete(*, actor: User, petition: Petition, outcome: str) -> None:
    """A steward has made the correction, in the registry, the archives or a new version."""
    check_may_complete(actor, petition)
    if not outcome.strip():
        raise Invalid("invalid_request", Message("Say what was corrected."), field="outcome")
    WORKFLOW.begin(petition, "done")
    petition.outcome = outcome
    close(actor, petition, State.DONE)


def is_barred(subject: Subject) -> bool:
    return Suppression.objects.filter(subject=subject.token, part=Part.REGISTRIES).exists()


@transaction.atomic
def readmit(*, actor: User, subject: Subject) -> None:
    """Lets registries list them again. Datasets never do: which cohorts they have paid for is forgotten."""
    check_speaks_for(actor, subject)
    under_way = of(subject).filter(kind=Petition.Kind.DELETION, state=State.ACCEPTED)
    require(not under_way.exists(), Message("Wait until the deletion has been carried out."))
    if Suppression.objects.filter(subject=subject.token, part=Part.REGISTRIES).delete()[0]:
        log.record(actor, "subject.readmitted", subject=subject.token)


def of(subject: Subject) -> QuerySet[Petition]:
    return Petition.objects.filter(subject=subject.token)


def for_staff(actor: User, *, closed: bool = False) -> QuerySet[Petition]:
    """Open ones with the most urgent first, or closed ones with the newest first."""
    require_role(actor, *HANDLERS)
    found = Petition.objects.select_related("requester", "organization")
    if closed:
        return found.exclude(state__in=Petition.OPEN)
    return found.filter(state__in=Petition.OPEN).order_by("created_at")


def _facts(petition: Petition) -> Facts:
    facts: Facts = []
    if petition.identity:
        subject = Subject(**petition.identity)
        facts += [(_("Name"), subject.name), (_("ID number or credit code"), subject.number)]
        facts += holdings.for_staff(subject, deleting=petition.kind == Petition.Kind.DELETION)
    return [
        (_("Data concerned"), ", ".join(petition.part_titles)),
        (_("What the subject says"), petition.details),
        (_("Due by"), petition.due_on and petition.due_on.isoformat()),
        *facts,
    ]


def read_facts(*, actor: User, petition: Petition) -> Facts:
    require_role(actor, *HANDLERS)
    log.record(actor, "subject.request_read", petition, **_details(petition))
    return _facts(petition)


def pending_approval(petition: Petition) -> Approval | None:
    return Approval.objects.filter(target_id=petition.id, state=Approval.State.PENDING).first()


_COMMON: dict[str, Any] = {
    "role": Role.APPROVER,
    "model": Petition,
    "facts": _facts,
    "approve": _accept,
    "reject": _reject,
}
KINDS: dict[str, Kind] = {
    Petition.Kind.CORRECTION: Kind(
        name="subject_correction",
        title=_("Decide a request for correction"),
        advice=_("Once you approve, a data steward makes the correction. The subject reads your reason."),
        **_COMMON,
    ),
    Petition.Kind.DELETION: Kind(
        name="subject_deletion",
        title=_("Decide a request for deletion"),
        advice=_(
            "Approving deletes at once and for good, old versions included, and keeps the subject out of "
            "later imports. If the law requires the data to be kept, reject it and name the law. "
            "The subject reads your reason."
        ),
        **_COMMON,
    ),
}
