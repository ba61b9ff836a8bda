"""Requesting, deciding, withdrawing and downloading a run."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind, Topic, Traits
from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import vault
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.web.files import attachment
from gateway.workflow import Transition, Workflow
from release.exits.federation import labels
from release.exits.federation.models import Checkpoint, Party, Run, State, Update
from release.exits.federation.permissions import check_may_download, check_may_withdraw
from release.ledger import actions as ledger
from release.ledger.models import Population
from release.privacy.cost import Cost
from release.privacy.federated.terms import MAX_PARTIES, agree
from release.tables.descriptor import describe
from release.tables.schema import Schema

JOIN_SECONDS, ROUND_SECONDS, MAX_SECONDS = 24 * 3600, 300, 30 * 24 * 3600
FORMATS = ("json", "zip")


def _clear_rounds(run: Run) -> None:
    """However training ends, nothing of its rounds is kept but the model."""
    if run.deadline and run.state != State.TRAINING:
        run.deadline = None
        run.save(update_fields=["deadline"])
        Checkpoint.objects.filter(run=run).delete()
        Update.objects.filter(party__run=run).update(body=None)
        vault.keep_only(run.folder, run.package)


WORKFLOW = Workflow(
    "federation.",
    {
        "approved": Transition([State.SUBMITTED], State.TRAINING),
        "trained": Transition([State.TRAINING], State.REVIEW),
        "failed": Transition([State.TRAINING], State.FAILED),
        "published": Transition([State.REVIEW], State.PUBLISHED),
        "downloaded": Transition([State.PUBLISHED]),
        "rejected": Transition([State.SUBMITTED, State.REVIEW], State.REJECTED),
        "withdrawn": Transition(
            [State.SUBMITTED, State.TRAINING, State.REVIEW, State.PUBLISHED], State.WITHDRAWN
        ),
    },
    after=_clear_rounds,
)


def _partners(client_ids: Sequence[str]) -> list[Partner]:
    wanted = list(dict.fromkeys(client_ids))
    if not 2 <= len(wanted) <= MAX_PARTIES:
        message = Message("A run has from 2 to %(most)s parties.", most=MAX_PARTIES)
        raise Invalid("invalid_parties", message, field="parties")
    found = Partner.objects.filter(is_active=True).in_bulk(wanted, field_name="client_id")
    if unknown := [client_id for client_id in wanted if client_id not in found]:
        message = Message("No active partner system has the client ID “%(id)s”.", id=unknown[0])
        raise Invalid("invalid_parties", message, field="parties")
    return [found[client_id] for client_id in wanted]


def _among(parties: int, field: str, value: int) -> int:
    if not 1 <= value <= parties:
        message = Message("This must be from 1 to the number of parties, %(parties)s.", parties=parties)
        raise Invalid(f"invalid_{field}", message, field=field)
    return value


def _population(actor: User, known: str, new: str) -> Population:
    """A new one is asked for in so many words, or a slip in a name would open a second budget."""
    if bool(known.strip()) == bool(new.strip()):
        message = Message("Choose a population or name a new one, but not both.")
        raise Invalid("invalid_population", message, field="population")
    if known.strip():
        return ledger.known_population(known)
    ceiling = Cost(settings.EPSILON_CEILING, settings.DELTA_CEILING)
    return ledger.population_named(actor=actor, slug=ledger.population_slug(new), total=ceiling)


@transaction.atomic
def request(
    *,
    actor: User,
    title: str,
    purpose: str,
    schema: Schema,
    cost: Cost,
    options: Mapping[str, Any],
    parties: Sequence[str],
    population: str = "",
    new_population: str = "",
    overlap: int | None = None,
    quorum: int | None = None,
    join_seconds: int = JOIN_SECONDS,
    round_seconds: int = ROUND_SECONDS,
) -> Run:
    """Spends nothing. Unless `overlap` says otherwise, every party may hold the same person."""
    require_role(actor, Role.STEWARD)
    partners = _partners(parties)
    count = len(partners)
    terms = agree(
        schema, cost, options, overlap=_among(count, "overlap", count if overlap is None else overlap)
    )
    run = Run.objects.create(
        title=title,
        purpose=purpose,
        requester=actor,
        population=_population(actor, population, new_population),
        schema=describe(schema),
        options=terms.options,
        epsilon=cost.epsilon,
        delta=cost.delta,
        overlap=terms.overlap,
        quorum=_among(count, "quorum", (count + 1) // 2 if quorum is None else quorum),
        join_seconds=join_seconds,
        round_seconds=round_seconds,
    )
    ledger.check_affordable([run.population.budget], run.spend)
    Party.objects.bulk_create(Party(run=run, partner=partner) for partner in partners)
    named = [partner.actor_id for partner in partners]
    log.record(actor, "federation.requested", run, parties=named, overlap=run.overlap, **cost.to_json())
    approvals.submit(SPEND, run, requester=actor, summary=title)
    return run


def _start(actor: User, run: Run) -> None:
    if not run.requester.is_active or Role.STEWARD not in run.requester.roles:
        raise Conflict("requester_lapsed", Message("The requester is no longer a data steward."))
    # It may have turned out to be a known one since the request.
    run.population = ledger.known_population(run.population.slug)
    ledger.confirm(actor=actor, population=run.population)
    run.charge = ledger.charge(
        actor=actor,
        requester=run.requester,
        budgets=[run.population.budget],
        spend=run.spend,
        version_id=run.id,
    )
    run.deadline = timezone.now() + timedelta(seconds=run.join_seconds)
    WORKFLOW.take(actor, run, "approved")


def _reject(actor: User, run: Run, reason: str) -> None:
    # Nobody here has seen a true row, so the reason is free text.
    run.reason = reason
    WORKFLOW.take(actor, run, "rejected")


def pending(run: Run) -> Approval:
    return approvals.pending(REVIEW if run.state == State.REVIEW else SPEND, run)


def _decide(decide: Callable[..., None], step: str, *, actor: User, run: Run, reason: str = "") -> None:
    require_role(actor, Role.APPROVER)
    WORKFLOW.check(run, step)
    decide(actor=actor, approval=pending(run), reason=reason)


approve = partial(_decide, approvals.approve, "approved")
publish = partial(_decide, approvals.approve, "published")
reject = partial(_decide, approvals.reject, "rejected")


@transaction.atomic
def withdraw(*, actor: User, run: Run, reason: str) -> None:
    """There is no refund: a party may have drawn an update that has not arrived yet."""
    check_may_withdraw(actor, run)
    approvals.check_reason(reason)
    WORKFLOW.begin(run, "withdrawn")
    run.reason = reason
    WORKFLOW.take(actor, run, "withdrawn")
    approvals.withdraw(run)


@transaction.atomic
def download(*, actor: User | Partner, run: Run, format: str) -> HttpResponse:
    check_may_download(actor, run)
    WORKFLOW.check(run, "downloaded")
    if format not in FORMATS:
        raise Invalid("invalid_format", Message("The format must be json or zip."), field="format")
    log.record(actor, "federation.downloaded", run, format=format)
    content = vault.get(run.package)
    if format == "json":
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            content = package.read(labels.MODEL)
    return attachment(content, f"model-{run.id}.{format}")


STEPS: dict[str, Callable[..., None]] = {
    "approve": approve,
    "publish": publish,
    "reject": reject,
    "withdraw": withdraw,
}
SPEND = Kind(
    name="federation",
    title=_("Approve federated training"),
    role=Role.APPROVER,
    model=Run,
    page="federated_run",
    facts=labels.terms_in_words,
    approve=_start,
    reject=_reject,
)
REVIEW = replace(
    SPEND,
    name="federation_review",
    title=_("Review a federated model"),
    approve=lambda actor, run: WORKFLOW.take(actor, run, "published"),
)
RUNS = Topic(
    name="federation",
    title=_("Federated training"),
    kinds=[SPEND.name],
    has_epsilon=True,
    # The last level may confirm a population, and takes the requester's word for the overlap.
    traits=lambda run: Traits(epsilon=run.epsilon, in_person=True),
)
