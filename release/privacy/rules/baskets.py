"""The items that a schema allows, and the baskets that hold each. Nothing here is private."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy.binning import Grouping, grouping
from release.privacy.domain import Ints
from release.tables.schema import Field, Schema

# Positions of items, in rising order.
Itemset = tuple[int, ...]

_BINS = 6


class Items:
    """Each category or public bin of each column. A blank is no item."""

    def __init__(self, fields: Sequence[Field], schema: Schema) -> None:
        groupings = [grouping(field, _BINS) for field in fields]
        # A column with one possible value is in every basket, and would pad every itemset.
        self.groupings: list[Grouping] = [each for each in groupings if len(each.labels) > 1] or groupings
        named = [
            (place, f"{each.field.name}={label}")
            for place, each in enumerate(self.groupings)
            for label in each.labels
            if label is not None
        ]
        self.columns = [place for place, _ in named]
        self.names = [name for _, name in named]
        self.single_rows = schema.unit is None or schema.max_rows == schema.max_units
        self.longest = min(len(named), len(self.groupings) * (1 if self.single_rows else schema.max_rows))

    def __len__(self) -> int:
        return len(self.names)

    def can_meet(self, itemset: Itemset) -> bool:
        """One row has one value in each column."""
        return not self.single_rows or len({self.columns[item] for item in itemset}) == len(itemset)

    def spell(self, itemset: Itemset) -> list[str]:
        return [self.names[item] for item in itemset]


class Baskets:
    """A list of baskets for each item, and a bitset too for those that are asked about together."""

    def __init__(self, table: pl.DataFrame, unit: str | None, items: Items) -> None:
        owners = np.arange(table.height)
        if unit is not None:
            owners = table[unit].rank("dense").cast(pl.Int64).to_numpy() - 1
        self.size = int(owners.max(initial=-1)) + 1
        self._lists: list[Ints] = []
        self._bitsets: dict[int, NDArray[np.uint64]] = {}
        for each in items.groupings:
            keys = pl.Series(each.codes(table) * self.size + owners).unique().sort().to_numpy()
            count = sum(label is not None for label in each.labels)
            edges = np.searchsorted(keys, np.arange(count + 1) * self.size)
            self._lists += [keys[edges[code] : edges[code + 1]] - code * self.size for code in range(count)]

    def _bitset(self, item: int) -> NDArray[np.uint64]:
        if item not in self._bitsets:
            held = np.zeros(-(-self.size // 64) * 64, dtype=bool)
            held[self._lists[item]] = True
            self._bitsets[item] = np.packbits(held).view(np.uint64)
        return self._bitsets[item]

    def _shared(self, itemset: Itemset) -> NDArray[np.uint64]:
        return reduce(np.bitwise_and, map(self._bitset, itemset))

    def holders(self, itemset: Itemset) -> Ints:
        if len(itemset) == 1:
            return self._lists[itemset[0]]
        return np.flatnonzero(np.unpackbits(self._shared(itemset).view(np.uint8)).view(bool))

    def count(self, itemset: Itemset) -> int:
        if len(itemset) == 1:
            return len(self._lists[itemset[0]])
        return int(np.bitwise_count(self._shared(itemset)).sum())
