"""Reports are added to sums as they come, and estimates move only by whole batches.

Who responded is known, so estimates that moved with each response would show that person's report. Sums fill
until they hold a batch, which is held back while the next one fills. Closing adds the held batch and the rest
together, so even the last difference between two results covers a batch or more, and nobody is left out.
The caller holds the lock on the survey.
"""

from collections.abc import Sequence
from dataclasses import asdict
from decimal import Decimal

from release.exits.surveys.models import Round, Tally
from release.privacy.local.design import Report
from release.privacy.local.planner import BATCH
from release.privacy.local.results import estimate
from release.privacy.local.tallies import Sums
from release.privacy.wording import rounded

Stage = Tally.Stage


def _add(round: Round, stage: Stage, epsilon: Decimal, sums: Sums) -> None:
    tally = round.tallies.filter(stage=stage, epsilon=epsilon).first()
    if tally:
        sums += Sums.from_json(tally.sums)
    tally = tally or Tally(round=round, stage=stage, epsilon=epsilon)
    tally.sums = sums.to_json()
    tally.save()


def _show(round: Round, *stages: Stage) -> None:
    joining = round.tallies.filter(stage__in=stages)
    for tally in joining:
        _add(round, Stage.SHOWN, tally.epsilon, Sums.from_json(tally.sums))
    joining.delete()
    shown = {tally.epsilon: Sums.from_json(tally.sums) for tally in round.tallies.filter(stage=Stage.SHOWN)}
    if (counted := sum(sums.respondents for sums in shown.values())) >= BATCH:
        round.counted = counted
        round.estimates = [
            [
                {
                    name: rounded(each) if isinstance(each, float) else each
                    for name, each in asdict(row).items()
                }
                for row in rows
            ]
            for rows in estimate(round.design, shown)
        ]


def count(round: Round, reports: Sequence[Report]) -> None:
    for epsilon in {report.epsilon for report in reports}:
        group = [report for report in reports if report.epsilon == epsilon]
        _add(round, Stage.FILLING, epsilon, Sums.of(round.design.protocols(epsilon), group))
    round.respondents += len(reports)
    round.filling += len(reports)
    if round.filling >= BATCH:
        _show(round, Stage.HELD)
        round.tallies.filter(stage=Stage.FILLING).update(stage=Stage.HELD)
        round.filling = 0
    round.save()


def would_lose(round: Round) -> bool:
    """Whether closing it now would leave responses, already paid for, in no result."""
    return 0 < round.respondents < BATCH


def finish(round: Round) -> None:
    """The sums go, since a group of very few would say nearly what each of them sent."""
    _show(round, Stage.HELD, Stage.FILLING)
    round.tallies.all().delete()
    round.is_open = False
    round.save()
