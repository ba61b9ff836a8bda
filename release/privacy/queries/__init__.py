"""Interactive queries: read a question, price it from public facts, and answer it with a 95% interval."""

from release.privacy.queries.answering import losses, measure, run, tabulate
from release.privacy.queries.columns import Table, prepare, row_bytes
from release.privacy.queries.dummy import dummy_rows, dummy_run
from release.privacy.queries.planning import Plan, epsilon_for, plan
from release.privacy.queries.query import Query, parse
from release.privacy.queries.subset import parse_sql

__all__ = [
    "Plan",
    "Query",
    "Table",
    "dummy_rows",
    "dummy_run",
    "epsilon_for",
    "losses",
    "measure",
    "parse",
    "parse_sql",
    "plan",
    "prepare",
    "row_bytes",
    "run",
    "tabulate",
]
