"""The exact path: does this one subject hold this credential on this day?"""

from contextlib import AbstractContextManager, suppress
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.errors import Forbidden, Invalid, Refusal, TooOften
from gateway.messages import Message
from gateway.statements import Prepared
from gateway.web import rates
from release.access.grants.models import Basis, Disclosure, Grant
from release.access.grants.permissions import in_force_on, may_use_grants
from release.access.listings.terms import check_shared, not_shared_by
from release.access.subjects.consents import consenting
from release.data.registries import records
from release.data.registries.actions import credential_type_named
from release.data.registries.models import Credential, CredentialType
from release.exits.lookups import receipts
from release.tables.words import fold

MAX_BATCH = 100
# How many refusals for want of a grant the log takes from one caller.
REFUSALS_A_MINUTE, REFUSALS_A_DAY = 20, 500
Answer = dict[str, Any]
NO_CONSENT = Message("This grant rests on consent, and there is none from this subject for this purpose.")
_ZONE = timezone.get_default_timezone()
# The disclosures that are encrypted in a record's particulars.
_TEXTS = frozenset({Disclosure.NAME.value, Disclosure.NUMBER.value, Disclosure.SCOPE.value})
# What is read of a grant, here and by `consenting`.
_TERMS = (
    *("user", "partner", "end_department", "purpose", "basis_kind", "discloses", "per_minute", "per_day"),
    *("dataset", "columns", "region_column"),
)
_ABOUT_REGISTRY = ("slug", "subject_type", "updated_at", "is_behind")


@Prepared
def _grants(partner_id: UUID, end_department: str, slug: str, today: date) -> QuerySet[Grant]:
    """The newest first: it was applied for to change the terms of the one before."""
    held = in_force_on(today).filter(partner=partner_id, end_department=end_department)
    return (
        held.filter(credential_type__slug=slug)
        .annotate(is_not_shared=Exists(not_shared_by(credential_type=OuterRef("credential_type"))))
        .select_related("credential_type")
        .only(*_TERMS, *(f"credential_type__{name}" for name in _ABOUT_REGISTRY))
        .order_by("-created_at")
    )


def _choose(grants: list[Any], purpose: str) -> Grant:
    if not grants:
        raise Forbidden("no_grant", Message("You have no grant in force for this credential."))
    if grants[0].is_not_shared:
        check_shared(grants[0].credential_type)
    for grant in grants:
        if fold(grant.purpose) == fold(purpose):
            return grant
    message = Message("Your grant for this credential is for another purpose.")
    raise Forbidden("purpose_not_granted", message, field="purpose")


def _log_refusal(
    actor: User | Partner, target: Any, key: str, per_minute: int, per_day: int, **facts: Any
) -> None:
    """Past either limit the caller is still told why, and one entry says that the log takes no more."""
    message = Message("Too many lookups were refused.")
    limits = [
        rates.Limit(per_minute, rates.MINUTE, "refusals_a_minute", message),
        rates.Limit(per_day, rates.DAY, "refusals_a_day", message),
    ]

    def on_excess(code: str) -> None:
        log.record(actor, "lookup.refusals_unlogged", target, code=code)

    with suppress(TooOften), rates.allowance(key, limits, 1, on_excess=on_excess):
        log.record(actor, "lookup.refused", target, **facts)


def _grant(actor: User | Partner, credential: str, purpose: str, today: date) -> tuple[Grant, CredentialType]:
    grants: list[Any] = []
    if isinstance(actor, Partner) and may_use_grants(actor):
        grants = _grants(actor.id, actor.end_department, credential.lower(), today)
    kind = grants[0].credential_type if grants else credential_type_named(credential)
    try:
        return _choose(grants, purpose), kind
    except Forbidden as refusal:
        # Not by end department, which the caller names at will.
        limits = actor.actor_id, REFUSALS_A_MINUTE, REFUSALS_A_DAY
        _log_refusal(actor, kind, *limits, credential=kind.slug, code=refusal.code)
        raise


def _allowance(
    actor: User | Partner, grant: Grant, lookups: int
) -> AbstractContextManager[tuple[int, TooOften | None]]:
    too_fast = Message("This grant allows %(limit)s lookups a minute.", limit=grant.per_minute)
    too_many = Message("This grant allows %(limit)s lookups a day.", limit=grant.per_day)
    limits = [
        rates.Limit(grant.per_minute, rates.MINUTE, "rate_limited", too_fast),
        rates.Limit(grant.per_day, rates.DAY, "quota_exceeded", too_many),
    ]
    return rates.allowance(
        str(grant.id),
        limits,
        lookups,
        on_excess=lambda code: log.record(actor, "lookup.refused", grant, code=code),
    )


def _extras(grant: Grant, on_file: list[Credential], held: list[Credential]) -> dict[str, Any]:
    """Particulars are those of records that hold: a lapsed one tells nothing."""
    texts = sorted(_TEXTS.intersection(grant.discloses))
    dates = ["valid_from", "valid_until"] if Disclosure.VALIDITY in grant.discloses else []
    extras: dict[str, Any] = {"known": bool(on_file)} if Disclosure.KNOWN in grant.discloses else {}
    if texts or dates:
        extras["records"] = [
            {name: row.particulars[name] for name in texts} | {name: getattr(row, name) for name in dates}
            for row in held
        ]
    return extras


def _number(kind: CredentialType, subject: dict[str, Any]) -> str:
    if subject["type"] != kind.subject_type:
        message = Message("This credential's subjects are of type %(type)s.", type=kind.subject_type)
        raise Invalid("wrong_subject_type", message, field="subject")
    return records.normal_subject(kind, subject["id"])


def _log_malformed(actor: User | Partner, grant: Grant, kind: CredentialType, count: int) -> None:
    """Many of these are a sign of guessing. More may be logged than answers, so the alert sees it."""
    limits = str(grant.id), grant.per_minute + REFUSALS_A_MINUTE, grant.per_day + REFUSALS_A_DAY
    _log_refusal(actor, grant, *limits, credential=kind.slug, code="malformed", count=count)


def _answer(
    actor: User | Partner, grant: Grant, kind: CredentialType, asked: list[tuple[str, date]]
) -> list[Answer | Refusal]:
    """`asked` holds normalized numbers, each with its day. If a row cannot be logged, nothing is sent.

    The registry is not read without consent, so holders, strangers and those who withdrew look the same.
    """
    numbers = [number for number, _ in asked]
    tokens = keys.subject_tokens(numbers)
    agreed = set(consenting(grant, among=tokens) if grant.basis_kind == Basis.CONSENT else tokens)
    allowed = [number for number, token in zip(numbers, tokens, strict=True) if token in agreed]
    found = iter(records.held_by_each(kind, allowed, particulars=not _TEXTS.isdisjoint(grant.discloses)))
    terms = {"credential": kind.slug, "purpose": grant.purpose, "disclosed": grant.discloses}
    about = {"registry_updated_at": timezone.localtime(kind.updated_at, _ZONE).isoformat()}
    results: list[Answer | Refusal] = []
    for (_, day), token in zip(asked, tokens, strict=True):
        if token not in agreed:
            refusal = Forbidden("consent_required", NO_CONSENT)
            log.record(actor, "lookup.refused", grant, subject=token, credential=kind.slug, code=refusal.code)
            results.append(refusal)
            continue
        on_file = next(found)
        held = [row for row in on_file if row.holds_on(day)]
        said: Answer = {"holds": bool(held), "as_of": day.isoformat()}
        answer = said | about | _extras(grant, on_file, held)
        event = log.entry(actor, "lookup.answered", grant, subject=token, **terms, **said)
        results.append(answer | {"receipt": receipts.issue(grant, event)})
    return results


def look_up(
    *,
    actor: User | Partner,
    credential: str,
    subject: dict[str, Any],
    purpose: str,
    as_of: date | None = None,
) -> Answer:
    today = timezone.localdate(timezone=_ZONE)
    grant, kind = _grant(actor, credential, purpose, today)
    try:
        number = _number(kind, subject)
    except Invalid:
        _log_malformed(actor, grant, kind, 1)
        raise
    records.check_answers(kind)
    with _allowance(actor, grant, 1):
        (result,) = _answer(actor, grant, kind, [(number, subject.get("as_of") or as_of or today)])
    if isinstance(result, Refusal):
        raise result
    return result


def look_up_each(
    *,
    actor: User | Partner,
    credential: str,
    subjects: dict[int, dict[str, Any]],
    purpose: str,
    as_of: date | None = None,
) -> dict[int, Answer | Refusal]:
    """What single lookups would get in turn, under the same keys. A subject may have its own `as_of`."""
    today = timezone.localdate(timezone=_ZONE)
    grant, kind = _grant(actor, credential, purpose, today)
    records.check_answers(kind)
    results: dict[int, Answer | Refusal] = {}
    asked = {}
    for index, subject in subjects.items():
        try:
            asked[index] = _number(kind, subject), subject.get("as_of") or as_of or today
        except Invalid as refusal:
            results[index] = refusal
    if results:
        _log_malformed(actor, grant, kind, len(results))
    with _allowance(actor, grant, len(asked)) as (allowed, spent), transaction.atomic():
        answers = _answer(actor, grant, kind, list(asked.values())[:allowed])
    if spent:
        answers += [spent] * (len(asked) - allowed)
    return results | dict(zip(asked, answers, strict=True))
