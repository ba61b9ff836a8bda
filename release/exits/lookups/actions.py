"""The exact path: does this one subject hold this credential on this day?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import date
from math import ceil
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, Refusal, TooOften
from gateway.messages import Message
from gateway.sharing import Shared
from gateway.web import rates
from release.access.grants.models import Basis, Grant
from release.access.subjects.consents import consenting
from release.data.registries import records
from release.data.registries.actions import credential_type_named
from release.data.registries.models import CredentialType
from release.data.registries.records import CERTIFICATE, Record
from release.exits.lookups import questions, receipts
from release.exits.lookups.entries import Entries
from release.exits.lookups.permissions import ZONE, grant_for, today
from release.exits.lookups.questions import Answer, Question

MAX_BATCH = 100
# How many refusals for want of a grant the log takes from one caller.
REFUSALS_A_MINUTE, REFUSALS_A_DAY = 20, 500
# How much of a minute's and a day's lookups a bulk job may fill. The rest is kept for live ones.
BULK_SHARE = 0.8
NO_CONSENT = Message("This grant rests on consent, and there is none from this subject for this purpose.")
Result = Answer | Refusal
# A subject's token and their records, or None where they gave no consent.
Found = tuple[str, list[Record] | None]


def _log_refusal(
    actor: User | Partner, target: Any, key: str, per_minute: int, per_day: int, **facts: Any
) -> None:
    """Past either limit the caller is still told why, and one entry says that the log takes no more."""
    message = Message("Too many lookups were refused.")

    def on_excess(code: str) -> None:
        log.record(actor, "lookup.refusals_unlogged", target, code=code)

    with suppress(TooOften):
        rates.take(
            key, rates.Limit(per_minute, rates.MINUTE, "refusals_a_minute", message), on_excess=on_excess
        )
        rates.take(key, rates.Limit(per_day, rates.DAY, "refusals_a_day", message), on_excess=on_excess)
        log.record(actor, "lookup.refused", target, **facts)


@contextmanager
def logging_refusal(actor: User | Partner, credential: str) -> Iterator[None]:
    """Around the search for a grant, and outside any transaction that the refusal would undo."""
    try:
        yield
    except Forbidden as refusal:
        kind = credential_type_named(credential)
        # Not by end department, which the caller names at will.
        limits = actor.actor_id, REFUSALS_A_MINUTE, REFUSALS_A_DAY
        _log_refusal(actor, kind, *limits, credential=kind.slug, code=refusal.code)
        raise


class Desk:
    """Answers under a grant that has just been read. `bulk` is the id of the job that asks, if one does."""

    def __init__(self, actor: Partner, grant: Grant, bulk: UUID | None = None) -> None:
        self.actor, self.grant, self.bulk = actor, grant, bulk
        self.kind, self.extras = cast(CredentialType, grant.credential_type), questions.Extras(grant)
        records.check_answers(self.kind)

    def answer(self, asked: Sequence[Question]) -> list[Result]:
        """What single lookups would get in turn. If a row cannot be logged, nothing is counted or sent."""
        results: dict[int, Result] = {}
        by_type: dict[str, dict[int, Question]] = {}
        for place, question in enumerate(asked):
            try:
                sound = questions.checked(self.grant, self.kind, question)
                by_type.setdefault(sound.type, {})[place] = sound
            except (Invalid, Forbidden) as refusal:
                results[place] = refusal
        faults = list(results.values())
        with transaction.atomic() if len(by_type) > 1 else nullcontext():
            for type, alike in sorted(by_type.items()):
                results.update(zip(alike, self._answer_alike(type, list(alike.values())), strict=True))
        ordered = [results[place] for place in range(len(asked))]
        if faults:
            self._log_faults(faults)
        return ordered

    def _log_faults(self, faults: list[Any]) -> None:
        """Many of these are a sign of guessing. More may be logged than answers, so the alert sees it."""
        grant = self.grant
        limits = str(grant.id), grant.per_minute + REFUSALS_A_MINUTE, grant.per_day + REFUSALS_A_DAY
        codes = Counter(each.code if isinstance(each, Forbidden) else "malformed" for each in faults)
        for code, count in codes.items():
            _log_refusal(self.actor, grant, *limits, credential=self.kind.slug, code=code, count=count)

    def _limits(self, type: str) -> list[rates.Limit]:
        grant = self.grant
        too_fast = Message("This grant allows %(limit)s lookups a minute.", limit=grant.per_minute)
        too_many = Message("This grant allows %(limit)s lookups a day.", limit=grant.per_day)
        limits = [
            rates.Limit(grant.per_minute, rates.MINUTE, "rate_limited", too_fast),
            rates.Limit(grant.per_day, rates.DAY, "quota_exceeded", too_many),
        ]
        if type == CERTIFICATE:
            most = grant.certificates_per_day
            message = Message("This grant allows %(limit)s lookups a day by certificate number.", limit=most)
            limits.append(rates.Limit(most, rates.DAY, "certificate_quota_exceeded", message))
        return (
            [replace(each, calls=ceil(each.calls * BULK_SHARE)) for each in limits] if self.bulk else limits
        )

    def _agreed(self, tokens: list[str]) -> set[str]:
        return set(consenting(self.grant, among=tokens) if self.grant.basis_kind == Basis.CONSENT else tokens)

    def _of_subjects(self, asked: list[Question]) -> list[Found]:
        """Without consent the registry is not read, so holders and strangers look the same."""
        tokens = keys.subject_tokens([each.id for each in asked])
        agreed = self._agreed(tokens)
        numbers = [each.id for each, token in zip(asked, tokens, strict=True) if token in agreed]
        whole = not questions.TEXTS.isdisjoint(self.extras.fields) or any(each.name for each in asked)
        found = iter(records.found_by(self.kind, self.kind.subject_type, numbers, particulars=whole))
        return [(token, next(found) if token in agreed else None) for token in tokens]

    def _of_certificates(self, asked: list[Question]) -> list[Found]:
        """Each is logged under its holder, who then sees it, or else under the certificate number's token."""
        found = records.found_by(self.kind, CERTIFICATE, [each.id for each in asked], particulars=True)
        subjects = list({record.subject for on_file in found for record in on_file})
        tokens = dict(zip(subjects, keys.subject_tokens(subjects), strict=True))
        agreed, results = self._agreed(list(tokens.values())), list[Found]()
        for question, on_file in zip(asked, found, strict=True):
            told = [record for record in on_file if tokens[record.subject] in agreed]
            holders = {record.subject for record in questions.named(question, told) or told or on_file}
            token = tokens[holders.pop()] if len(holders) == 1 else receipts.certificate_token(question.id)
            results.append((token, told if told or self.grant.basis_kind != Basis.CONSENT else None))
        return results

    def _judge(self, question: Question, on_file: list[Record] | None) -> tuple[Result, dict[str, Any]]:
        """What the caller is told, but for the parts that all answers share, and what the log keeps."""
        number = {"request_number": question.request_number} if question.request_number else {}
        detail: dict[str, Any] = {"credential": self.kind.slug, **number}
        if self.bulk:
            detail["bulk"] = str(self.bulk)
        if question.type == CERTIFICATE:
            detail["certificate"] = receipts.certificate_token(question.id)
        if on_file is None:
            return Forbidden("consent_required", NO_CONSENT), detail | {"code": "consent_required"}
        own = questions.named(question, on_file)
        try:
            held = questions.holding(question, on_file, own)
        except Conflict as refusal:
            return refusal, detail | {"code": refusal.code}
        said = {"holds": bool(held), "as_of": question.as_of.isoformat()}
        detail.update(said, purpose=self.grant.purpose, disclosed=self.extras.disclosed + question.ways)
        return {**said, **number, **self.extras(own, held)}, detail

    def _answer_alike(self, type: str, asked: list[Question]) -> list[Result]:
        found = self._of_certificates(asked) if type == CERTIFICATE else self._of_subjects(asked)
        results, lines = [], []
        for question, (token, on_file) in zip(asked, found, strict=True):
            result, detail = self._judge(question, on_file)
            results.append(result)
            lines.append((token, detail))
        entries = Entries(self.actor, self.grant, lines)
        on_excess = None if self.bulk else self._log_excess
        allowed, spent = rates.spend(str(self.grant.id), self._limits(type), entries, on_excess=on_excess)
        updated_at = timezone.localtime(self.kind.updated_at, ZONE).isoformat()
        for result, receipt in zip(results, entries.receipts, strict=True):
            if isinstance(result, dict):
                result.update(registry_updated_at=updated_at, receipt=receipt)
        return results[:allowed] + [spent] * (len(asked) - allowed) if spent else results

    def _log_excess(self, code: str) -> None:
        log.record(self.actor, "lookup.refused", self.grant, code=code)


def answer(asker: tuple[Any, str, str, str], asked: list[Question]) -> list[Result]:
    """`asker` is all that the lookups must have in common: caller, credential, purpose and address."""
    actor, credential, purpose, _ = asker
    return Desk(actor, grant_for(actor, credential, purpose)).answer(asked)


# Lookups that reach a process together are answered as one batch, and so share its statements and its commit.
_answer_together = Shared(answer)


def to_question(subject: dict[str, Any], day: date, request_number: str) -> Question:
    own = subject.get("as_of") or day, subject.get("name", ""), subject.get("request_number", request_number)
    return Question(subject["type"], subject["id"], *own)


def look_up(
    *,
    actor: User | Partner,
    credential: str,
    subject: dict[str, Any],
    purpose: str,
    as_of: date | None = None,
    request_number: str = "",
) -> Answer:
    asked = to_question(subject, as_of or today(), request_number)
    with logging_refusal(actor, credential):
        result = _answer_together((actor, credential, purpose, log.client_address.get()), asked)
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
    request_number: str = "",
) -> dict[int, Result]:
    """Under the same keys. Raises if a limit leaves room for none."""
    day = as_of or today()
    asked = [to_question(subject, day, request_number) for subject in subjects.values()]
    with logging_refusal(actor, credential):
        results = answer((actor, credential, purpose, ""), asked)
    sound = [result for result in results if not isinstance(result, Invalid)]
    if sound and all(isinstance(result, TooOften) for result in sound):
        raise cast(TooOften, sound[0])
    return dict(zip(subjects, results, strict=True))
