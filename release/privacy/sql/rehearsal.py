"""Tables that their holder asks about, with no ledger."""

from collections.abc import Iterable, Mapping

import polars as pl

from release.privacy.sql.sources import Source, prepare
from release.privacy.sql.statement import Statement
from release.tables.packages import Resource


class Package:
    def __init__(self, resources: Mapping[str, Resource]) -> None:
        self._resources = resources
        self._prepared: dict[str, pl.DataFrame] = {}
        self.catalogue = {
            name: Source(
                name, each.schema, each.unit_kind, public_rows=each.rows.clone if each.public else None
            )
            for name, each in resources.items()
        }

    def tables(self, statements: Iterable[Statement]) -> dict[str, pl.DataFrame]:
        """The private ones that they name."""
        for source in (source for each in statements for source in each.sources):
            if not source.public_rows and source.name not in self._prepared:
                self._prepared[source.name] = prepare(self._resources[source.name].rows, source.schema)
        return self._prepared
