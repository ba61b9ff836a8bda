"""What statements read, as it is stored with their answers and measurements, and who may see those."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import polars as pl

from gateway.errors import Forbidden
from gateway.messages import Message
from release.access.grants import scope
from release.data.datasets.models import Version
from release.exits.queries.tables import Rights, Table
from release.privacy import sql
from release.privacy.sql.terms import Term
from release.tables.schema import Kind

# For one scan: its `dataset` and `columns`; then `where` if it is private, else `version`, `cut` and `names`.
Uses = list[dict[str, Any]]


def _leaves(terms: Iterable[Term]) -> list[Term]:
    """Also those that a subquery or a union takes its values from."""
    found: dict[int, Term] = {}
    waiting = list(terms)
    while waiting:
        for leaf in waiting.pop().expanded.leaves():
            if id(leaf) not in found:
                found[id(leaf)] = leaf
                waiting += leaf.choices
    return list(found.values())


def _shows_identifiers(statement: sql.Statement, scan: sql.Scan) -> bool:
    """Whether it does more with those of a public table than join on them. A list's are all its text."""
    schema, joined = scan.source.schema, {column for column, _ in scan.matched.values()}
    labels = _leaves(key for need in statement.needs for key in need.keys.values())
    grouped = {leaf.origin[1] for leaf in labels if leaf.origin and leaf.origin[0] is scan}
    return any(
        (field in schema.identifiers or field.kind is Kind.TEXT)
        and field.name in scan.used
        and (field in grouped or f"c{at}" not in joined)
        for at, field in enumerate(schema.fields)
    )


def of_scan(
    table: Table, statement: sql.Statement, scan: sql.Scan, regions: Collection[str] | None = None
) -> dict[str, Any]:
    """`regions` are the columns whose filters matter. With none, all that a grant could name."""
    used = [field for field in table.source.schema.fields if field.name in scan.used]
    use: dict[str, Any] = {"dataset": str(table.dataset.id)}
    if table.opened:
        use["names"] = _shows_identifiers(statement, scan)
        return use | {
            "columns": [field.name for field in used],
            "version": str(table.version.id),
            "cut": table.opened.cut,
        }
    # An identifier can only be joined on and counted, and no grant lists one.
    used = [field for field in used if field in table.source.schema.attributes]
    where = {}
    for field in used:
        matters = field.kind is Kind.CATEGORY if regions is None else field.name in regions
        if matters and (values := sql.allowed(scan, field.name)) is not None:
            where[field.name] = values.cast(pl.String).to_list()
    return use | {"columns": [field.name for field in used], "where": where}


def private(uses: Iterable[dict[str, Any]]) -> dict[str, list[scope.Use]]:
    """By the dataset's id."""
    found = defaultdict(list)
    for use in uses:
        if "where" in use:
            found[use["dataset"]].append(scope.Use(use["columns"], use["where"]))
    return found


def public(uses: Uses) -> Uses:
    return [use for use in uses if "cut" in use]


def may_name(uses: Uses, version: Version) -> bool:
    """Whether groups may be labelled by the identifiers of this version, as a public table."""
    return any(use["names"] and use["version"] == str(version.id) for use in public(uses))


def check(rights: Rights, uses: Uses) -> None:
    for id, scans in private(uses).items():
        scope.check_covered(rights.grants(rights.dataset(id)), scans)
    for use in public(uses):
        dataset = rights.dataset(use["dataset"])
        opened = rights.opened(dataset)
        if not (opened and set(use["columns"]) <= set(opened.columns) and opened.cut in ([], use["cut"])):
            message = Message(
                "This used columns or rows of “%(name)s” that are not open to you now.", name=dataset.title
            )
            raise Forbidden("outside_grant", message)
