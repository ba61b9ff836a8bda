"""A business system's database, made for one test on a real server, with an account that the gateway uses."""

import os
import secrets
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from gateway.installation.models import Installation
from release.data.connections import actions as connections
from release.data.connections import drivers
from release.data.datasets import snapshots
from release.data.sources import actions, syncing
from tests.world import fresh, run_jobs

SERVERS = {
    "postgresql": ("TEST_POSTGRESQL_URL", "postgresql://postgres@127.0.0.1:5432/postgres"),
    "mysql": ("TEST_MYSQL_URL", "mysql://root@127.0.0.1:3306"),
}
PASSWORD = "s3cret-%:口令"
SCHEMA = {
    "fields": [
        {"name": "code", "role": "identifier"},
        {"name": "year", "type": "year", "constraints": {"minimum": 2020, "maximum": 2027}},
        {"name": "field", "constraints": {"enum": ["农业", "信息"]}},
        {"name": "amount", "type": "integer", "constraints": {"minimum": 0, "maximum": 1000}},
    ],
    "primaryKey": ["code"],
    "privacy": {"unit": "code", "maxRows": 1},
}
COLUMNS = "code varchar(20), year int, field varchar(20), amount int"
LONG_AGO = "2026-01-01 00:00:00"


class Business:
    def __init__(self, product, url):
        self.product, self.url = product, url
        self.engine = sa.create_engine(url)

    def run(self, *statements, **values):
        with self.engine.begin() as line:
            for statement in statements:
                result = line.execute(sa.text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    def connect(self, world, **terms):
        """Proposed by one administrator, and confirmed by the other."""
        place = {"host": self.url.host or "", "port": self.url.port, "database": self.url.database}
        account = {"username": self.url.database, "password": PASSWORD, "encryption": "none"}
        named = {"slug": "business", "title": "业务库", "stewards": [world.steward.username]}
        terms = named | place | account | terms
        proposed = connections.propose(actor=world.admin, product=self.product, **terms)
        return world.approve(proposed, world.security)

    def projects(self, count=20):
        """The n-th was last changed n minutes after LONG_AGO."""
        moment = "timestamp" if self.product == "postgresql" else "datetime"
        rows = ", ".join(f"('P{n}', 2026, '农业', {n}, '2026-01-01 00:{n:02}:00')" for n in range(count))
        self.run(f"CREATE TABLE projects ({COLUMNS}, changed {moment}, PRIMARY KEY (code))")
        self.run(f"INSERT INTO projects VALUES {rows}")

    def rows(self):
        return sorted(self.run("SELECT year, field, amount FROM projects"))


@contextmanager
def on_server(product):
    variable, default = SERVERS[product]
    url = sa.make_url(os.environ.get(variable, default)).set(drivername=drivers.DRIVERS[product].name)
    try:
        admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect()
    except sa.exc.OperationalError:
        if variable in os.environ:
            raise
        pytest.skip(f"needs a {product} server, at {variable}")
    name, password = f"shuzha_source_{secrets.token_hex(4)}", PASSWORD.replace(":", r"\:")
    # The account may write, so that only the gateway's transaction keeps it from doing so.
    if product == "postgresql":
        making = [
            f"CREATE ROLE {name} LOGIN PASSWORD '{password}' IN ROLE pg_read_all_data, pg_write_all_data",
            f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'",
        ]
        dropping = [f"DROP DATABASE {name} WITH (FORCE)", f"DROP ROLE {name}"]
    else:
        account = f"{name}@'{url.host}'"
        making = [
            f"CREATE DATABASE {name} CHARACTER SET utf8mb4",
            f"GRANT ALL ON {name}.* TO {account} IDENTIFIED BY '{password}'",
        ]
        dropping = [f"DROP DATABASE {name}", f"DROP USER {account}"]
    with admin:
        for statement in making:
            admin.execute(sa.text(statement))
        business = Business(product, url.set(database=name))
        try:
            yield business
        finally:
            business.engine.dispose()
            for statement in dropping:
                admin.execute(sa.text(statement))


@contextmanager
def in_a_file():
    """As the demo has it, and with no server to skip for."""
    Installation.objects.update_or_create(id=1, defaults={"is_demo": True})
    business = Business("demo", sa.URL.create("sqlite", database=str(drivers.demo_file())))
    try:
        yield business
    finally:
        business.engine.dispose()
        drivers.demo_file().unlink(missing_ok=True)


def finish(source):
    """Does the worker's part, and returns the last sync."""
    run_jobs()
    syncing.settle(source)
    return source.syncs.first()


def sync(source):
    actions.sync_now(actor=source.steward, source=source)
    return finish(source)


def follow(world, into="dataset", target="projects", **terms):
    terms = terms if "query" in terms else {"table": "projects"} | terms
    source = actions.follow(actor=world.steward, into=into, target=target, connection="business", **terms)
    finish(source)
    return source


def dataset(world, schema=SCHEMA):
    return world.dataset("projects", rows="code,year,field,amount\nP0,2020,信息,7\n", schema=schema)


def stored(dataset):
    table = snapshots.contents(fresh(dataset).current).table
    return sorted(table.select("year", "field", "amount").rows())
