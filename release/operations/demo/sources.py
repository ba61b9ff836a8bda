"""A made-up business database, and a dataset that follows it."""

from collections.abc import Callable
from datetime import timedelta

import polars as pl
import sqlalchemy as sa
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.people.models import User
from release.data.connections import actions as connections
from release.data.connections.drivers import demo_file
from release.data.connections.models import Encryption, Product
from release.data.sources import actions, syncing
from release.data.sources.models import Into, Mode

SLUG, TABLE, STAMP = "demo-contracts", "技术合同", "修改时间"
CORRECTED = 25


def follow(
    rows: pl.DataFrame,
    *,
    admin: User,
    security: User,
    steward: User,
    wait_until: Callable[[Callable[[], bool]], None],
) -> None:
    """`rows` are those of the dataset. A few then change, so that the next sync has something to bring."""
    demo_file().unlink(missing_ok=True)
    now = timezone.localtime().replace(tzinfo=None, microsecond=0)
    stamps = pl.Series(STAMP, [str(now - timedelta(hours=1 + age)) for age in range(rows.height)])
    table = sa.Table(TABLE, sa.MetaData(), *(sa.Column(name, sa.Text) for name in [*rows.columns, STAMP]))
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(demo_file())), poolclass=sa.NullPool)
    with engine.begin() as line:
        table.create(line)
        line.execute(table.insert(), rows.cast(pl.String).with_columns(stamps).to_dicts())
    connection = connections.propose(
        actor=admin,
        slug="demo-business",
        title="示例技术合同登记系统",
        product=Product.DEMO,
        database=demo_file().name,
        encryption=Encryption.NONE,
        takes_deliveries=True,
        stewards=[steward.username],
    )
    approvals.approve(actor=security, approval=approvals.pending(connections.CONNECTION, connection))
    source = actions.follow(
        actor=steward,
        into=Into.DATASET,
        target=SLUG,
        connection=connection.slug,
        table=TABLE,
        mode=Mode.CHANGED_AT,
        order_column=STAMP,
    )

    def is_done() -> bool:
        syncing.settle(source)
        return not syncing.is_under_way(source)

    wait_until(is_done)
    key, amount = table.c[0], table.c[rows.width - 1]
    with engine.begin() as line:
        corrected = table.update().where(key.in_(rows.to_series().head(CORRECTED).to_list()))
        line.execute(corrected.values({amount: "100", table.c[STAMP]: str(now)}))
