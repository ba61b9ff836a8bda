"""A finished federated run on generated rows, with every party played in this process."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from accounts.partners.models import Partner
from accounts.people.models import User
from release.exits.federation import actions, rounds
from release.exits.federation.models import Run
from release.privacy.cost import Cost
from release.privacy.federated.descent import Task
from release.privacy.federated.party import Party
from release.tables.schema import Field, Kind, Schema

ROWS = 8000
LABEL = Field("按期结题", Kind.CATEGORY, required=True, categories=("否", "是"))
SCHEMA = Schema(
    (
        Field("团队人数", Kind.INTEGER, required=True, minimum=1, maximum=30),
        Field("承担项目数", Kind.INTEGER, required=True, minimum=0, maximum=10),
        LABEL,
    )
)


def _projects(position: int) -> pl.DataFrame:
    """Each party has larger teams than the one before."""
    random = np.random.default_rng(position)
    team, earlier = random.poisson(5 + 5 * position, ROWS).clip(1, 30), random.integers(0, 11, ROWS)
    on_time = team + 2 * earlier + random.normal(0, 4, ROWS) > 19
    answers = pl.Series(LABEL.categories, dtype=LABEL.dtype).gather(on_time.astype(int))
    return pl.DataFrame({"团队人数": team, "承担项目数": earlier, LABEL.name: answers})


def train_together(*, steward: User, approver: User, partners: Sequence[Partner]) -> Run:
    """Leaves the model in review."""
    run = actions.request(
        actor=steward,
        title="市级科技项目按期结题预测（示例）",
        purpose="项目过程管理",
        new_population="市级项目负责人",
        schema=SCHEMA,
        cost=Cost.parse(1, "1e-9"),
        options={"label": LABEL.name, "rounds": 10},
        parties=[partner.client_id for partner in partners],
        overlap=1,
    )
    actions.approve(actor=approver, run=run)
    parties = [Party(run.terms, _projects(position)) for position in range(len(partners))]
    for number in range(run.terms.last_round + 1):
        for partner, party in zip(partners, parties, strict=True):
            task = rounds.assign(actor=partner, run=run)["task"]
            update = party.work(number, Task.from_json(task)) if number else party.introduce()
            rounds.receive(actor=partner, run=run, number=number, update=update)
        rounds.advance(run.id, lambda share: None)
    run.refresh_from_db()
    return run
