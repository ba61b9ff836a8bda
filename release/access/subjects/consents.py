"""Consent to a roster or to lookups. It is given to a recipient for a purpose, outlasts a renewal, and is
withdrawn from all of that recipient's grants for that purpose at once.
"""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.people.models import User
from gateway import identifiers, keys
from gateway.audit import log
from gateway.errors import blaming, passes
from gateway.journal import watching
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import require
from release.access.grants.models import Basis, Disclosure, Grant
from release.access.subjects import consent_forms, recipients
from release.access.subjects.models import Consent
from release.access.subjects.permissions import Subject, check_speaks_for
from release.data.datasets.permissions import check_steward
from release.tables.words import fold


def _use(grant: Grant) -> tuple[object, ...]:
    return grant.user_id, grant.partner_id, grant.end_department, fold(grant.purpose)


def _disclosed(grant: Grant) -> set[str]:
    # Being listed at all tells of the region's column.
    return {*grant.discloses, *grant.columns, grant.region_column} - {""}


def _covers(given: Grant, other: Grant) -> bool:
    """Whether consent to one is consent to the other, as when a grant is renewed."""
    same_data = (given.dataset_id, given.credential_type_id) == (other.dataset_id, other.credential_type_id)
    return same_data and _use(given) == _use(other) and _disclosed(other) <= _disclosed(given)


def _same_use(grant: Grant) -> list[Grant]:
    held = Grant.objects.filter(basis_kind=Basis.CONSENT, **Grant.by(grant.holder)).defer("reason")
    return [other for other in held if _use(other) == _use(grant)]


def consenting(grant: Grant, among: Collection[str] | None = None) -> QuerySet[Consent, str]:
    """The tokens of those whom it may tell about."""
    covering = [other for other in _same_use(grant) if _covers(other, grant)]
    given = Consent.objects.filter(grant__in=covering, given=True)
    given = given if among is None else given.filter(subject__in=among)
    return given.values_list("subject", flat=True).distinct()


def resting_on_consent() -> QuerySet[Grant]:
    """Rosters and lookups. A share of a budget tells about nobody in particular."""
    grants = Grant.objects.filter(basis_kind=Basis.CONSENT).exclude(kind=Grant.Kind.SHARE)
    return grants.select_related("user", "partner__organization", "dataset", "credential_type")


def taking_consent() -> Q:
    """In force, or will be on its first day. A roster needs its second approval too."""
    approved = Q(kind=Grant.Kind.LOOKUP) | Q(roster__approval__isnull=False)
    return approved & Q(state=Grant.State.ACTIVE, expires_on__gte=timezone.localdate())


def subject_type(grant: Grant) -> str:
    return grant.credential_type.subject_type if grant.credential_type else identifiers.RESIDENT_ID


def _check_takes_consent(grant: Grant) -> None:
    in_force = resting_on_consent().filter(taking_consent()).contains(grant)
    require(in_force, Message("This grant is not in force, so it takes no consent."))


def check_may_record(actor: User, grant: Grant) -> None:
    """A registry has no steward of its own."""
    if grant.dataset:
        check_steward(actor, grant.dataset)
    require_role(actor, Role.STEWARD)


def _lock_recipient(grant: Grant) -> None:
    """Changes for one recipient wait for each other, so that an import cannot miss a withdrawal."""
    holder = grant.holder
    type(holder).objects.select_for_update(no_key=True).get(id=holder.id)


def _write(actor: User, grant: Grant, consents: Sequence[Consent], *, kept: Container[str] = ()) -> None:
    """`kept` are the subjects whose earlier withdrawal takes precedence, and stays on file."""
    withdrawn = [consent.subject for consent in consents if not consent.given]
    Consent.objects.filter(grant__in=_same_use(grant), subject__in=withdrawn, given=True).delete()
    written = Consent.objects.bulk_create(
        [consent for consent in consents if consent.subject not in kept],
        update_conflicts=True,
        unique_fields=["grant", "subject"],
        update_fields=["given", "source", "signed_on", "evidence"],
    )
    watching.changed(Consent, written)
    for each in consents:
        action = "consent.given" if each.given else "consent.withdrawn"
        log.record(
            actor, action, each.grant, subject=each.subject, source=each.source, signed_on=each.signed_on
        )


@transaction.atomic
def decide(*, actor: User, subject: Subject, grant: Grant, given: bool) -> None:
    """The subject's own decision. Withdrawing before consenting is a refusal that no import overrides."""
    check_speaks_for(actor, subject)
    if given:
        _check_takes_consent(grant)
    _lock_recipient(grant)
    values = {"given": given, "source": Consent.Source.SELF, "signed_on": timezone.localdate()}
    # A withdrawal is kept on each grant that it covers, so that consenting to one again leaves the others.
    covered = [] if given else grants_for(subject).filter(id__in=[other.id for other in _same_use(grant)])
    _write(actor, grant, [Consent(grant=each, subject=subject.token, **values) for each in {grant, *covered}])


@dataclass(frozen=True)
class Recorded:
    recorded: int
    # The rows of consents that the subject has withdrawn online, or on a paper signed no earlier.
    overruled: list[int]


@transaction.atomic
def record(*, actor: User, grant: Grant, lines: Sequence[consent_forms.Line], given: bool = True) -> Recorded:
    """Consents, or withdrawals, that were signed on paper."""
    check_may_record(actor, grant)
    if given:
        _check_takes_consent(grant)
    signed = consent_forms.checked(lines, timezone.localdate(), subject_type(grant))
    by_subject = dict(zip(keys.subject_tokens(form.id_number for form in signed), signed, strict=True))
    _lock_recipient(grant)
    withdrawals = Consent.objects.filter(grant__in=_same_use(grant), subject__in=by_subject, given=False)
    kept = {
        earlier.subject
        for earlier in withdrawals.defer("evidence")
        if earlier.source == Consent.Source.SELF or earlier.signed_on >= by_subject[earlier.subject].signed_on
    }
    overruled = kept if given else set()
    consents = [
        Consent(
            grant=grant,
            subject=subject,
            given=given,
            source=Consent.Source.PAPER,
            signed_on=form.signed_on,
            evidence=form.evidence,
        )
        for subject, form in by_subject.items()
        if subject not in overruled
    ]
    _write(actor, grant, consents, kept=kept)
    return Recorded(len(consents), sorted(by_subject[subject].row for subject in overruled))


def on_file(*, actor: User, grant: Grant, id_number: str) -> "ConsentStatus":
    """For the steward to show on what a subject was told about."""
    check_may_record(actor, grant)
    with blaming("id_number"):
        token = keys.subject_token(identifiers.normalize(subject_type(grant), id_number))
    log.record(actor, "consent.read", grant, subject=token)
    return statuses(token, [grant])[0]


def grants_for(subject: Subject) -> QuerySet[Grant]:
    """Those that they have decided on, then all that take consent, whether or not the data holds them."""
    fitting = Q(credential_type__subject_type=subject.type)
    if subject.is_person:
        fitting |= Q(kind=Grant.Kind.ROSTER)
    decided = Exists(Consent.objects.filter(subject=subject.token, grant=OuterRef("id")))
    grants = resting_on_consent().annotate(decided=decided)
    return grants.filter((taking_consent() & fitting) | Q(decided=True)).order_by("-decided", "-created_at")


@dataclass(frozen=True)
class ConsentStatus:
    """Whether one subject consents to one grant."""

    grant: Grant
    consent: Consent | None

    @property
    def state(self) -> str:
        return "none" if self.consent is None else "given" if self.consent.given else "withdrawn"

    @property
    def is_open(self) -> bool:
        return passes(_check_takes_consent, self.grant)

    @property
    def recipient(self) -> str:
        return recipients.name_of(self.grant)

    @property
    def organization(self) -> str:
        return recipients.organization_of(self.grant)

    @property
    def column_titles(self) -> list[str]:
        return self.grant.column_labels or [str(Disclosure(name).label) for name in self.grant.discloses]


def statuses(token: str, grants: Iterable[Grant]) -> list[ConsentStatus]:
    consents = list(Consent.objects.filter(subject=token).select_related("grant"))

    def applies(consent: Consent, grant: Grant) -> bool:
        return _covers(consent.grant, grant) if consent.given else _use(consent.grant) == _use(grant)

    def deciding(grant: Grant) -> Consent | None:
        applying = (consent for consent in consents if applies(consent, grant))
        return max(applying, key=lambda consent: (consent.given, consent.signed_on), default=None)

    return [ConsentStatus(grant, deciding(grant)) for grant in grants]
