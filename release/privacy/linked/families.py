"""Tables as the method sees them: each row with its unit, its parent's place, and its numbers of children.

A row is matched with a parent of its own unit only. So one unit's rows never change another's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from release.privacy.domain import Ints
from release.privacy.linked.layout import UNITS, Node, key_text

UNIT = "shuzha:unit"
_KEY, _PLACE = "shuzha:key", "shuzha:place"


@dataclass(frozen=True)
class Rows:
    """`frame` has `UNIT`, as numbers from 0, and the node's features. `parents` are places of rows."""

    frame: pl.DataFrame
    parents: Ints

    @property
    def units(self) -> Ints:
        return self.frame[UNIT].to_numpy()


def with_unit(rows: pl.DataFrame, unit: str | None, bounded: pl.Series | None = None) -> pl.DataFrame:
    """With the column `UNIT`. Where no unit is named, each row is one."""
    if bounded is None:
        bounded = rows[unit] if unit else pl.int_range(rows.height, eager=True)
    return rows.with_columns(bounded.cast(pl.String).alias(UNIT))


def released_with_units(nodes: Sequence[Node], tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The tables of a release, as `gather` takes them. Its keys say whose each row is."""
    found: dict[str, pl.DataFrame] = {}
    for node in nodes:
        if node.link:
            rows, above = tables[node.name], found[node.link.table]
            keys = key_text(rows, node.link.columns), key_text(above, node.link.references)
            units = keys[0].replace_strict(keys[1], above[UNIT], return_dtype=pl.String)
            found[node.name] = with_unit(rows, None, units)
        elif node.name != UNITS:
            found[node.name] = with_unit(tables[node.name], node.schema.unit)
    return found


def gather(nodes: Sequence[Node], tables: Mapping[str, pl.DataFrame]) -> dict[str, Rows]:
    """Each of `tables` has `UNIT`. A row whose parent is gone is left out."""
    kept: dict[str, pl.DataFrame] = {}
    parents: dict[str, Ints] = {}
    units: dict[str, Ints] = {}
    for node in nodes:
        rows = tables[nodes[1].name].select(UNIT).unique(maintain_order=True) if node.name == UNITS else None
        rows = tables[node.name] if rows is None else rows
        if node.parent is None:
            parents[node.name] = np.zeros(rows.height, dtype=np.int64)
            units[node.name] = rows[UNIT].rank("dense").cast(pl.Int64).to_numpy() - 1
        else:
            places = _places(rows, kept[node.parent], node)
            rows, parents[node.name] = rows.filter(places.is_not_null()), places.drop_nulls().to_numpy()
            units[node.name] = units[node.parent][parents[node.name]]
        kept[node.name] = rows
    return {
        node.name: Rows(_features(node, kept[node.name], units[node.name], parents), parents[node.name])
        for node in nodes
    }


def _places(rows: pl.DataFrame, above: pl.DataFrame, node: Node) -> pl.Series:
    def keys(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame([table[UNIT], key_text(table, names or [UNIT]).alias(_KEY)])

    ours = keys(rows, node.link.columns if node.link else ())
    theirs = keys(above, node.link.references if node.link else ()).with_row_index(_PLACE)
    joined = ours.join(theirs.unique([UNIT, _KEY], keep="first"), [UNIT, _KEY], "left", maintain_order="left")
    return joined[_PLACE].cast(pl.Int64)


def _features(node: Node, rows: pl.DataFrame, units: Ints, parents: Mapping[str, Ints]) -> pl.DataFrame:
    columns = [pl.Series(UNIT, units), *(rows[field.name] for field in node.columns)]
    for child, field in node.counts.items():
        columns.append(pl.Series(field.name, np.bincount(parents[child], minlength=rows.height)))
    for lookup in node.lookups:
        keys = key_text(rows, lookup.link.columns)
        columns.append(keys.cast(lookup.field.dtype, strict=False).alias(lookup.field.name))
    frame = pl.DataFrame(columns)
    for lookup in node.lookups:
        frame = lookup.with_traits(frame)
    return frame


def lineage(nodes: Sequence[Node], found: Mapping[str, Rows], name: str) -> pl.DataFrame:
    """A table's features, and beside each row those of its ancestors. Each is named by `qualified`."""
    node = next(each for each in nodes if each.name == name)
    frame = found[name].frame
    own = pl.DataFrame([frame[UNIT], *(frame[each].alias(qualified(node, each)) for each in node.features)])
    if node.parent is None:
        return own
    return own.with_columns(lineage(nodes, found, node.parent)[found[name].parents])


def qualified(node: Node, column: str) -> str:
    return f"{node.name}\x1f{column}"
