"""Whose each row of a registry's source is, by the index that the registry itself finds them by.

A source keeps no ID number. When a row vanishes, its index leads to the number in the registry's own record.
"""

from dataclasses import dataclass

import polars as pl

from gateway import identifiers, keys
from gateway.errors import Invalid
from release.data.registries.differences import batches
from release.data.registries.models import CredentialType
from release.data.registries.records import current


@dataclass(frozen=True)
class Holders:
    kind: CredentialType
    # The source's column of ID numbers or codes.
    column: str

    def _normal(self, text: str) -> str:
        try:
            return identifiers.normalize(self.kind.subject_type, text)
        except Invalid:
            return ""

    def indexes(self, rows: pl.DataFrame) -> pl.Series:
        """Rows whose number cannot be read share one, which no record has."""
        numbers = map(self._normal, rows[self.column].to_list())
        return pl.Series(keys.indexes(self.kind.subject_type, numbers), dtype=pl.String)

    def as_deleted(self, indexes: pl.Series, like: pl.DataFrame) -> pl.DataFrame | None:
        """Rows that are blank but for their numbers. None if the registry does not know them all."""
        numbers: dict[str, str] = {}
        for some in batches(indexes.to_list()):
            stored = current(self.kind).filter(subject_index__in=some)
            numbers |= {
                index: of["subject"] for index, of in stored.values_list("subject_index", "particulars")
            }
        if len(numbers) < len(indexes):
            return None
        blank = dict.fromkeys(like.columns, [""] * len(numbers))
        return pl.DataFrame(blank | {self.column: [*numbers.values()]}, like.schema)
