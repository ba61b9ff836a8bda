"""What must hold after the faults. Each check yields its breaches, found from what callers were told."""

from collections import Counter, defaultdict

from gateway import vault
from gateway.audit.models import Event
from gateway.jobs.models import Job
from release.data.datasets.models import Dataset, Version
from release.data.registries.models import Change
from release.exits.lookups.models import BulkLookup, Receipt
from release.exits.publications.models import Draw, Publication
from release.exits.queries.models import Inquiry, Measurement
from release.ledger.models import Budget, Charge
from release.oversight.verifying import verify
from tests.chaos import exchange_verdict
from tests.chaos.callers import SETTLED

REACHED = {
    "request": {"submitted", "review", "published"},
    "approve": {"review", "published"},
    "publish": {"published"},
    "ask to withdraw": {"published", "withdrawn"},
    "withdraw": {"withdrawn"},
}


def _results(told):
    """Each result that a caller saw: its charge, the budget that had to bear it, and its digests."""
    for inquiry in Inquiry.objects.filter(id__in=told.answers).select_related("answer__charge"):
        yield inquiry.answer.charge, inquiry.dataset.population.budget, told.answers[str(inquiry.id)]
    for publication in Publication.objects.filter(id__in=told.downloads):
        charge = publication.draw and publication.draw.charge
        yield charge, publication.dataset.population.budget, told.downloads[str(publication.id)]


def no_budget_is_overspent(told):
    for budget in Budget.objects.prefetch_related("charges"):
        charged = sum(charge.epsilon for charge in budget.charges.all())
        if not charged == budget.epsilon_spent <= budget.epsilon:
            yield f"budget {budget.id} has charges of {charged} and shows {budget}"


def no_result_lacks_a_charge(told):
    for charge, budget, digests in _results(told):
        if not (charge and budget.charges.contains(charge)):
            yield f"result {digests[0]} was not charged to its population"


def no_charge_has_two_results(told):
    seen = defaultdict(set)
    for charge, _, digests in _results(told):
        seen[charge].update(digests)
    yield from (
        f"{charge!r} gave {len(digests)} results" for charge, digests in seen.items() if len(digests) > 1
    )
    shared = Charge.objects.filter(answer__isnull=False, draw__isnull=False)
    yield from (f"{charge!r} paid for an answer and a release" for charge in shared)


def no_bulletin_is_charged_or_drawn_twice(told):
    """Each of the run's bulletins has one table, and those of a dataset differ only in their price."""
    charges = defaultdict(list)
    reported = {each.dataset.id for each in Publication.objects.filter(id__in=told.bulletins)}
    for dataset in Dataset.objects.filter(id__in=reported):
        for charge in dataset.population.budget.charges.all():
            charges[dataset.slug, charge.epsilon].append(charge)
    for (slug, epsilon), paid in charges.items():
        drawn = Measurement.objects.filter(charge__in=paid).count()
        if (len(paid), drawn) != (1, 1):
            yield f"the bulletin of {slug} at {epsilon} has {len(paid)} charges and {drawn} measurements"


def no_free_answer_is_charged_or_changes(told):
    paid = Inquiry.objects.filter(id__in=told.free_inquiries, answer__charge__isnull=False)
    yield from (f"free inquiry {inquiry.id} has a charge" for inquiry in paid)
    if (charges := Dataset.objects.get(slug=SETTLED).population.budget.charges.count()) != 1:
        yield f"{SETTLED} has {charges} charges"
    yield from (f"{sql} had {len(seen)} answers" for sql, seen in told.free_answers.items() if len(seen) > 1)


def each_row_of_a_bulk_lookup_is_answered_once(told):
    logged = Counter(Event.objects.filter(action="lookup.answered").values_list("detail__bulk", flat=True))
    for id, receipts in told.bulk_receipts.items():
        if not len(receipts) == len(set(receipts)) == logged[id]:
            yield f"{id} has {len(receipts)} rows, {len(set(receipts))} receipts and {logged[id]} audit rows"


def no_disclosure_lacks_its_audit_row(told):
    kept = Receipt.objects.filter(event__action="lookup.answered").values_list("text", flat=True)
    yield from (f"receipt {receipt} has no row" for receipt in told.receipts - set(kept))
    for action, model, given in (
        ("query.answered", "inquiry", told.answers),
        ("publication.downloaded", "publication", told.downloads),
    ):
        logged = Counter(Event.objects.filter(action=action).values_list("target", flat=True))
        for id, digests in given.items():
            if logged[f"{model}:{id}"] < len(digests):
                yield f"{model} {id} left {len(digests)} times and has {logged[f'{model}:{id}']} rows"


def _states(rows, key):
    return {str(name): state for name, state in rows.values_list(key, "state")}


def no_acknowledged_write_is_lost(told):
    """Work that was accepted and then failed counts as lost."""
    inquiries = set(map(str, Inquiry.objects.values_list("id", flat=True)))
    yield from (f"inquiry {id} is gone" for id in told.answers.keys() - inquiries)
    publications = _states(Publication.objects, "id")
    for id, step in told.steps.items():
        if publications.get(id) not in REACHED[step]:
            yield f"publication {id} is {publications.get(id)} after {step}"
    for publication in Publication.objects.filter(id__in=told.steps, state__in=["review", "published"]):
        if publication.draw.comparison is None:
            yield f"publication {publication.id} has no report for its approver"
    versions = _states(Version.objects, "dataset__slug")
    yield from (f"{slug} is {versions.get(slug)}" for slug in told.datasets if versions.get(slug) != "ready")
    changes = _states(Change.objects, "id")
    for id, accepted in told.imports.items():
        if changes.get(id) not in ({"applied"} if accepted else {"preview", "applied"}):
            yield f"import {id} is {changes.get(id)}"
    snapshots = Version.objects.filter(state="ready").values_list("snapshot")
    for names in (*snapshots, *Draw.objects.filter(state="stored").values_list("rows", "package")):
        for name in names:
            try:
                vault.get(name)
            except Exception as error:
                yield f"{name} does not open: {type(error).__name__}"


def unfinished_jobs():
    return Job.objects.filter(state__in=["queued", "running"])


def no_job_is_stuck_or_given_up(told):
    yield from (f"job {job} is {job.state}" for job in unfinished_jobs() | Job.objects.filter(state="failed"))
    for model, states in (
        (Publication, ["computing"]),
        (Version, ["importing"]),
        (Change, ["checking", "applying"]),
        (BulkLookup, BulkLookup.UNFINISHED),
    ):
        yield from (f"{row!r} is {row.state}" for row in model.objects.filter(state__in=states))


def no_answer_is_wrong(told):
    yield from map(str, told.wrong_answers)
    if told.statuses[500]:
        yield f"{told.statuses[500]} requests ended in 500"


def the_log_verifies(told):
    yield from map(str, verify().problems)


CHECKS = (
    no_budget_is_overspent,
    no_result_lacks_a_charge,
    no_charge_has_two_results,
    no_bulletin_is_charged_or_drawn_twice,
    no_free_answer_is_charged_or_changes,
    each_row_of_a_bulk_lookup_is_answered_once,
    *exchange_verdict.CHECKS,
    no_disclosure_lacks_its_audit_row,
    no_acknowledged_write_is_lost,
    no_job_is_stuck_or_given_up,
    no_answer_is_wrong,
    the_log_verifies,
)


def breaches(told):
    return {check.__name__: list(check(told)) for check in CHECKS}
