"""Linked tables from the top down: the engine draws each table, whose rows are then dealt to parents."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import adaptive
from release.privacy.accountant import Accountant, Price
from release.privacy.domain import Ints
from release.privacy.linked import dealing, families, forecast, keys, measuring, mending
from release.privacy.linked.curator import LinkCurator
from release.privacy.linked.families import UNIT, Rows
from release.privacy.linked.layout import Lookup, Node
from release.privacy.linked.planning import LinkedPlan, Step
from release.privacy.linked.recounting import recounted
from release.privacy.linked.relations import Seats
from release.privacy.method import Size
from release.privacy.rows import MAX_RELEASED_ROWS
from release.privacy.synthetic.margins import Margins
from release.privacy.wording import rounded
from release.tables.progress import Progress, unreported

NOTES = (
    Message(
        "Every row of a private table is made up, and so is its key. A row that resembles a real one does so "
        "by chance. Public tables are as they were declared, and a made-up row that refers to one says "
        "nothing about what it names."
    ),
    Message(
        "Shares in single columns and the number of rows for each parent are the most accurate, then the "
        "relations within a table, then those between tables. Relations that were not measured may be weaker "
        "than they are."
    ),
    Message(
        "Rows of one parent are about as alike as the true ones, column by column, where noise allows. They "
        "tell no story in time: do not study careers or growth from them."
    ),
)


@dataclass(frozen=True)
class Release:
    """Everything here is private under the plan's cost, and all of it ships."""

    tables: dict[str, keys.Table]
    facts: dict[str, Any]
    notes: tuple[Message, ...]
    # Of the units.
    size: Size


def draw(
    tables: Mapping[str, pl.DataFrame],
    plan: LinkedPlan,
    accountant: Accountant,
    progress: Progress = unreported,
) -> Release:
    """`tables` are the private ones, each from `families.with_unit`."""
    drawing = _Drawing(families.gather(plan.nodes, tables), plan, accountant)
    for done, node in enumerate(plan.nodes, 1):
        drawing.made[node.name] = drawing.rows_of(node)
        progress(done / len(plan.nodes))
    released, price = keys.tables(plan, drawing.made), plan.price
    facts = {
        "noise": "gaussian" if price.concentrated else "laplace",
        **({"rho": rounded(price.amount)} if price.concentrated else {}),
        "rho_split" if price.concentrated else "epsilon_split": {
            step: rounded(amount) for step, amount in drawing.split.items()
        },
        "parts": [
            {
                "name": name,
                "title": plan.sources[name].title,
                "public": name in plan.public,
                "rows": rows.height,
                "columns": [{"name": column, "title": title} for column, title in schema.headings().items()],
            }
            for name, (schema, rows) in released.items()
        ],
        "relations": drawing.relations,
    }
    size = drawing.sizes[0]
    counted = Message(
        "The number of units carries noise too: 19 times in 20 it is within %(margin)s of the true number.",
        margin=f"{size.margin:,}",
    )
    notes = [*NOTES, counted]
    for node in plan.nodes:
        notes += [*forecast.on_sums(node, plan.models, size.rows)[1], *forecast.left_out(node)]
    return Release(released, facts, tuple(notes), replace(size, of_units=True))


class _Drawing:
    """True rows go from here to the engine and to the curator of links, and nowhere else."""

    def __init__(self, true: Mapping[str, Rows], plan: LinkedPlan, accountant: Accountant) -> None:
        self._true, self._plan, self._accountant = true, plan, accountant
        self._random = np.random.default_rng()
        self.made: dict[str, Rows] = {}
        self.sizes: list[Size] = []
        self.split: dict[str, Fraction] = defaultdict(Fraction)
        self.relations: list[dict[str, Any]] = []

    def rows_of(self, node: Node) -> Rows:
        """Its parent's have been made."""
        frame = self._table(node)
        if node.parent is None:
            return Rows(frame, np.zeros(frame.height, dtype=np.int64))
        seats = self._seats(node)
        if (node.name, "") in self._plan.deals:
            true = self._true[node.name]
            above = [
                families.lineage(self._plan.nodes, side, str(node.parent)).drop(UNIT)[parents]
                for side, parents in ((self._true, true.parents), (self.made, seats.parents))
            ]
            held = above[0], true.frame, Seats(true.parents, true.units)
            frame = self._dealt((node.name, ""), held, above[1], frame.drop(UNIT), seats, node.distinct)
        return _without_repeats(Rows(frame.with_columns(pl.Series(UNIT, seats.units)), seats.parents), node)

    def _recounted(self, node: Node, found: Margins) -> int:
        """How many rows to draw. Parents' counts give way first, or their error would be in every total."""
        parent = self._plan.node(str(node.parent))
        above, field = self.made[parent.name], parent.counts[node.name]
        noise = self._plan.models[parent.name, ""].price.part(Fraction(1, 2 * len(parent.together) - 1))
        counts = recounted(
            above.frame[field.name].to_numpy(),
            noise.deviation(),
            found.size,
            found.size_deviation,
            int(str(field.maximum)),
            self._random,
        )
        self.made[parent.name] = replace(above, frame=above.frame.with_columns(pl.Series(field.name, counts)))
        return len(self._seats(node).parents)

    def _seats(self, node: Node) -> Seats:
        above = self.made[parent := str(node.parent)]
        counts = above.frame[self._plan.node(parent).counts[node.name].name].to_numpy()
        replace(self._plan, most_rows=self._plan.most_rows or MAX_RELEASED_ROWS).check_room(counts.sum())
        parents = np.repeat(np.arange(len(counts)), counts)
        # A grandchild's limit is for the whole unit, whichever children it is spread over.
        parents = parents[_turns(above.units[parents]) < node.schema.max_rows]
        return Seats(parents, above.units[parents])

    def _paid(self, step: Step, price: Price) -> Accountant:
        """Pays a step's whole price now. What it returns holds the step's draws to that."""
        self._accountant.spend(price, "/".join(step))
        return Accountant(price)

    def _booked(self, accountant: Accountant) -> None:
        for step, amount in accountant.spent.items():
            self.split[step] += amount

    def _modelled(self, step: Step, sizing: Callable[[Margins], int] | None) -> pl.DataFrame:
        plan = replace(self._plan.models[step], most_rows=self._plan.most_rows)
        accountant = self._paid(step, plan.price)
        result = adaptive.draw(self._true[step[0]].frame, plan, accountant, unreported, sizing)
        self._booked(accountant)
        self.sizes += [result.size] if result.size else []
        return result.rows

    def _table(self, node: Node) -> pl.DataFrame:
        """Its features, with each row as a unit of its own."""
        sizing = None if node.parent is None else partial(self._recounted, node)
        columns = self._modelled((node.name, ""), sizing).get_columns() if node.together else []
        for lookup in sorted(node.lookups, key=lambda each: each.apart):
            if lookup.apart:
                columns += self._keys(node, lookup, pl.DataFrame(columns), sizing)
            else:
                columns = lookup.with_traits(pl.DataFrame(columns)).get_columns()
        height = len(columns[0]) if columns else len(self._seats(node).parents)
        return pl.DataFrame([pl.Series(UNIT, np.arange(height)), *columns])

    def _keys(
        self, node: Node, lookup: Lookup, frame: pl.DataFrame, sizing: Callable[[Margins], int] | None
    ) -> list[pl.Series]:
        """Keys of a public table, dealt to the rows as children are: by what that table says of them."""
        step = node.name, lookup.field.name
        drawn = lookup.with_traits(self._modelled(step, (lambda _: frame.height) if frame.width else sizing))
        if step in self._plan.deals:
            true, places = self._true[node.name], np.arange(drawn.height)
            seats = Seats(np.arange(true.frame.height), true.units)
            drawn = self._dealt(step, (true.frame, true.frame, seats), frame, drawn, Seats(places, places))
        return drawn.get_columns()

    def _dealt(
        self,
        step: Step,
        true: tuple[pl.DataFrame, pl.DataFrame, Seats],
        above: pl.DataFrame,
        below: pl.DataFrame,
        seats: Seats,
        distinct: Collection[str] = (),
    ) -> pl.DataFrame:
        price = self._plan.deals[step]
        accountant = self._paid(step, price)
        curator = LinkCurator(*true, price, accountant)
        targets = measuring.measure(curator, above, below, seats, price, distinct, self._random)
        self._booked(accountant)
        self.relations += [
            {"table": step[0], "columns": [*map(_plain, columns)], "noise_deviation": rounded(deviation, 3)}
            for columns, deviation in targets.measured
        ]
        dealt = below[dealing.deal(above, below, seats, targets, self._random)]
        if model := self._plan.models.get(step):
            # Swaps leave a few misfits. They are mended, where that breaks no rule of the schema.
            own = {field.name for field in model.columns}
            own -= {lookup.field.name for lookup in self._plan.node(step[0]).lookups}
            for column in mending.mended(dealt, own, seats.parents, targets, self._random):
                tried = dealt.with_columns(column)
                broken = model.rules.broken([each.encode(tried[each.field.name]) for each in model.lattices])
                dealt = dealt.with_columns(dealt[column.name].zip_with(pl.Series(broken), column))
        return dealt


def _without_repeats(rows: Rows, node: Node) -> Rows:
    """Less any whose primary key would be blank, or a sibling's."""
    if not node.distinct:
        return rows
    key = pl.DataFrame([pl.Series(UNIT, rows.parents), *(rows.frame[name] for name in node.distinct)])
    kept = key.select(pl.struct(pl.all()).is_first_distinct() & ~pl.any_horizontal(pl.all().is_null()))
    return Rows(rows.frame.filter(kept.to_series()), rows.parents[kept.to_series().to_numpy()])


def _turns(units: Ints) -> Ints:
    """For each row, how many of its unit's came before it."""
    return pl.DataFrame({UNIT: units}).select(pl.int_range(pl.len()).over(UNIT)).to_series().to_numpy()


def _plain(feature: str) -> str:
    """For the label: `people.单位`, `people.rows:projects` or `单位:省份`."""
    return feature.replace("shuzha:", "").replace("\x1f", ".").lstrip(".")
