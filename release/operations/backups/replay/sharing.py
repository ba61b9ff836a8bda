"""What may no longer leave, and what has been spent outside the ledger."""

from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from accounts.approvals import actions as approvals
from release.access.grants.models import Grant, Step
from release.access.subjects.models import Consent, Proof
from release.data.archives.models import Permit
from release.data.datasets.journalling import population_again
from release.data.datasets.models import Dataset, Division
from release.data.drafts.models import Finding
from release.exits.exact.models import Declaration
from release.exits.federation import models as federation
from release.exits.publications.models import Draw, Publication, State
from release.exits.rosters.actions import follow_grant
from release.exits.series.models import Series
from release.exits.surveys import models as surveys
from release.exits.surveys import responding, tallying
from release.ledger.models import Population
from release.operations.backups.replay.rules import Rule, Values, end, ending, revive
from release.oversight.webhooks.models import Delivery, Webhook

_IN_FORCE = (Grant.State.ACTIVE, Grant.State.SUSPENDED)
_POPULATION = (
    "population__slug",
    *(f"population__budget__{name}" for name in ("epsilon", "delta", "accounting")),
)
_STEPS = {
    Grant.State.ACTIVE: Step.Kind.RESUMED,
    Grant.State.SUSPENDED: Step.Kind.SUSPENDED,
    Grant.State.ENDED: Step.Kind.ENDED,
    Grant.State.REJECTED: Step.Kind.REJECTED,
}


def _grant(rows: QuerySet[Grant], key: Values, values: Values) -> bool:
    grant, state = rows.first(), values["state"]
    if grant is None or grant.state == state or grant.state in (Grant.State.ENDED, Grant.State.REJECTED):
        return False
    if grant.state not in _IN_FORCE and state in _IN_FORCE:
        if state == Grant.State.ACTIVE:  # Its approval is lost, and can be given again.
            return False
        state = Grant.State.ENDED
    end(rows, key, values | {"state": state})
    grant.refresh_from_db()
    grant.steps.create(kind=_STEPS[state], actor_name="shuzha restore", reason=grant.reason)
    follow_grant(grant)
    return True


def _webhook(rows: QuerySet[Webhook], key: Values, values: Values) -> int:
    if values.get("state") in (Webhook.State.REMOVED, Webhook.State.REJECTED):
        waiting = Delivery.objects.filter(webhook__in=rows, state=Delivery.State.PENDING)
        waiting.update(state=Delivery.State.FAILED, due_at=None)
        return end(rows, key, values)
    return rows.update(secret=values["secret"]) if "secret" in values else 0


def _move_population(rows: QuerySet[Dataset], key: Values, values: Values) -> bool:
    slug, epsilon, delta, accounting = (values[name] for name in _POPULATION)
    if not rows.exclude(population__slug=slug).exists():
        return False
    population = population_again(slug, epsilon, delta, accounting)
    # An approver may have parted it again from the one that the backup has it merged into.
    Population.objects.filter(id=population.id).update(merged_into=None)
    rows.filter(named_population=population).update(named_population=None)
    rows.update(population=population)
    Dataset.objects.filter(join__base__in=rows).update(population=population)
    return True


def _leave(rows: QuerySet[Any], key: Values, values: Values) -> int:
    return 0


def _end_division(rows: QuerySet[Division], key: Values, values: Values) -> int:
    """It has admitted members whom the backup lacks, and who could now be put in further cohorts free."""
    return rows.filter(is_current=True).update(is_current=False)


def _respondent(rows: QuerySet[surveys.Respondent], key: Values, values: Values) -> bool:
    return not rows.filter(spent__gte=Decimal(values["spent"])).exists() and revive(rows, key, values)


def _participation(rows: QuerySet[surveys.Participation], key: Values, values: Values) -> bool:
    """A choice of ε stands even if they have yet to spend anything."""
    responding.enrol([key["respondent_id"]])
    return revive(rows, key, values)


def _survey(rows: QuerySet[surveys.Survey], key: Values, values: Values) -> int:
    for round in surveys.Round.objects.filter(survey__in=rows, is_open=True):
        tallying.finish(round)
    if values["state"] == surveys.State.CLOSED:
        return rows.filter(state=surveys.State.OPEN).update(**values)
    for survey in rows:
        approvals.withdraw(survey)
    # One that had not been submitted has no design, which a rejected one needs.
    return rows.update(state=surveys.State.WITHDRAWN)


def _run(rows: QuerySet[Any], key: Values, values: Values) -> int:
    federation.Checkpoint.objects.filter(run__in=rows).delete()
    federation.Update.objects.filter(party__run__in=rows).update(body=None)
    return end(rows, key, values | {"deadline": None})


RULES = [
    Rule(Grant, ("state", "reason"), only=lambda grant: grant.state in _STEPS, apply=_grant),
    Rule(
        Consent,
        ("given", "source", "signed_on", "evidence"),
        key=("grant_id", "subject"),
        only=lambda consent: not consent.given,
        deletions=True,
        apply=revive,
    ),
    Rule(Proof, ("revoked",), only=lambda proof: proof.revoked),
    ending(Publication, State.WITHDRAWN, State.REJECTED, also=("ground", "reason")),
    ending(
        Series, Series.State.ENDED, Series.State.STOPPED, Series.State.REJECTED, also=("notice", "closed_at")
    ),
    ending(Declaration, Declaration.State.REVOKED, Declaration.State.REJECTED, also=("reason",)),
    ending(Permit, Permit.State.ENDED, Permit.State.REJECTED),
    ending(
        federation.Run, federation.State.WITHDRAWN, federation.State.REJECTED, also=("reason",), apply=_run
    ),
    Rule(Webhook, ("state", "secret"), apply=_webhook),
    Rule(Dataset, _POPULATION, apply=_move_population),
    # Noted only so that a copy of the database in which these are still to be drawn is seen to be old.
    Rule(Draw, ("state",), only=lambda draw: draw.state == Draw.State.STORED, apply=_leave),
    Rule(Finding, ("source",), only=lambda finding: finding.domains is not None, apply=_leave),
    Rule(Division, ("members",), apply=_end_division),
    ending(
        surveys.Survey, surveys.State.CLOSED, surveys.State.WITHDRAWN, surveys.State.REJECTED, apply=_survey
    ),
    Rule(surveys.Respondent, ("spent", "limit"), key=("subject",), apply=_respondent),
    Rule(
        surveys.Participation,
        ("epsilon", "spent", "last_round", "collected"),
        key=("survey_id", "respondent_id"),
        creations=True,
        deletions=True,
        apply=_participation,
    ),
]
