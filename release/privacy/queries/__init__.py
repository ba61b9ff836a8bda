"""Queries in JSON: each is checked against the schema, spelled one way, and put to the SQL engine."""

from release.privacy.queries.dummy import dummy_rows
from release.privacy.queries.query import Query, parse
from release.privacy.queries.subset import parse_sql

__all__ = ["Query", "dummy_rows", "parse", "parse_sql"]
