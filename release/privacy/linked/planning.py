"""What a linked release settles from public facts: its tables and columns, and each step's share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from gateway.lists import split_list
from gateway.messages import Message
from release.privacy import adaptive, choosing
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.linked import forecast, layout
from release.privacy.linked.families import UNIT
from release.privacy.linked.layout import Node, Source
from release.privacy.method import Option, OptionKind, Plan
from release.privacy.synthetic.planning import SyntheticPlan, portion
from release.tables.schema import Field, Kind, Role

TABLES = Option(
    "tables",
    OptionKind.COLUMNS,
    Message("Tables"),
    Message("The private tables to release together. Each table more leaves less for the others."),
)
OPTIONS = (TABLES, choosing.COLUMNS)

# Claims on the budget, where a column of a table with one row a unit claims 1.
_SEVERAL_ROWS, _COUNT, _KEYS, _RELATION = 1.8, 1.3, 1.6, 0.45
# A table's sums claim as much as this many more columns, times the root of its number of amounts.
_SUMS = 3.5
# Within a model. It has only a part of the budget, and sums by category are the first to suffer from that.
_COUNT_WEIGHT, _AMOUNT_WEIGHT, _CATEGORY_WEIGHT = 2, 3, 2
# Draws that a column takes, about: its histograms, tables and choices.
_STEPS_A_COLUMN = 4

# A table, and a lookup's column if the step is for its keys alone.
Step = tuple[str, str]


@dataclass(frozen=True)
class LinkedPlan(Plan):
    """`schema` is that of the first private table."""

    sources: Mapping[str, Source]
    nodes: tuple[Node, ...]
    # A run of the engine for each table, and for each long list of keys.
    models: Mapping[Step, SyntheticPlan]
    # The price of dealing each table to its parent, and each list of keys to its table.
    deals: Mapping[Step, Price]

    @property
    def price(self) -> Price:
        return Price.of(self.cost)

    def node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    @property
    def tables(self) -> list[Node]:
        return [node for node in self.nodes if node.name != layout.UNITS]

    @property
    def public(self) -> list[str]:
        return sorted({lookup.link.table for node in self.nodes for lookup in node.lookups})


def plan(sources: Mapping[str, Source], cost: Cost, options: Mapping[str, Any]) -> LinkedPlan:
    asked = choosing.given(options, OPTIONS)
    private = [name for name, source in sources.items() if source.rows is None]
    names = listed(asked.get("tables", private), "tables", private)
    if unknown := [name for name in names if name not in private]:
        raise choosing.refuse(
            "There is no private table “%(name)s”. Choose from: %(known)s.",
            name=unknown[0],
            known=", ".join(private),
        )
    sources = {name: source for name, source in sources.items() if name in names or name not in private}
    nodes = layout.tree(sources, _chosen({name: sources[name] for name in names}, asked.get("columns")))

    models, deals = _demands(nodes)
    cost = _quieter(cost, sum(len(node.drawn) for node in nodes))
    total = sum(models.values()) + sum(deals.values())
    by_name = {node.name: node for node in nodes}
    top = nodes[0].schema
    units = top.label(top.unit) if top.unit else nodes[0].title
    plans = {
        step: _model(by_name[step[0]], step[1], units, cost, each / total) for step, each in models.items()
    }
    if len(plans) + len(deals) == 1:
        # With all of the cost, the engine has chosen its own kind of noise.
        (cost,) = (each.cost for each in plans.values())
    prices = {step: Price.of(cost).part(each / total) for step, each in deals.items()}
    tables = [node for node in nodes if node.name != layout.UNITS]
    columns = {
        node.name: [n for n in node.released if node.schema.field(n) in node.schema.attributes]
        for node in tables
    }
    return LinkedPlan(
        schema=tables[0].schema,
        cost=cost,
        columns=(),
        options={"tables": [node.name for node in tables], "columns": columns},
        forecast=forecast.forecast(nodes, plans, prices),
        sources=sources,
        nodes=nodes,
        models=plans,
        deals=prices,
    )


def listed(value: Any, option: str, known: Sequence[str] = ()) -> list[str]:
    names = split_list(value, known=known) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise choosing.refuse("“%(name)s” must be a list of names.", name=option)
    return list(dict.fromkeys(names))


def _chosen(private: Mapping[str, Source], value: Any) -> dict[str, Sequence[Field]]:
    """From lists by table, or one list of `table.column`. A table that is not named keeps all its columns."""
    if not isinstance(value, Mapping):
        known = {
            f"{name}.{typed}": (name, typed)
            for name, source in private.items()
            for field in source.schema.fields
            for typed in (field.name, field.label)
        }
        items, value = listed(value or [], "columns", list(known)), {}
        for item in items:
            if item not in known:
                raise choosing.refuse("There is no column “%(name)s”. Write it as table.column.", name=item)
            value.setdefault(known[item][0], []).append(known[item][1])
    for name in value.keys() - private.keys():
        raise choosing.refuse("“columns” names “%(name)s”, which is not among the tables.", name=name)
    chosen: dict[str, Sequence[Field]] = {}
    for name, source in private.items():
        schema = source.schema
        typed = listed(value.get(name, [field.name for field in schema.attributes]), "columns")
        names = [field.name if (field := schema.find(each)) else each for each in typed]
        chosen[name] = choosing.columns(schema, names) if names else ()
    return chosen


def _demands(nodes: Sequence[Node]) -> tuple[dict[Step, Fraction], dict[Step, Fraction]]:
    models, deals = {}, {}
    for node in nodes:
        rows = _SEVERAL_ROWS if node.schema.max_rows > 1 else 1
        if node.together:
            extra = (_COUNT - 1) * len(node.counts) + _SUMS * len(node.amounts) ** 0.5
            models[node.name, ""] = portion(rows * (len(node.together) + extra))
        for lookup in node.lookups:
            if lookup.apart:
                models[node.name, lookup.field.name] = portion(rows * _KEYS)
                if node.together:
                    deals[node.name, lookup.field.name] = portion(_RELATION * min(len(node.together) + 1, 6))
        if node.parent is not None and node.drawn:
            # A parent that is no more than its number of children has little to relate them to.
            deals[node.name, ""] = portion(_RELATION * len(node.drawn) * (1.5 if node.link else 1))
    return models, deals


def _quieter(cost: Cost, columns: int) -> Cost:
    """Gaussian noise wins only where the steps are many."""
    step = Fraction(1, _STEPS_A_COLUMN * columns)
    return min(Cost(cost.epsilon), cost, key=lambda each: Price.of(each).part(step).deviation())


def _model(node: Node, keys: str, units: str, cost: Cost, part: Fraction) -> SyntheticPlan:
    fields = [field for field in node.drawn if field.name == keys] if keys else node.together
    unit = Field(UNIT, Kind.TEXT, Role.IDENTIFIER, title=units)
    schema = replace(
        node.schema, fields=(unit, *fields), unit=UNIT, primary_key=(), links=(), looked_up=False
    )
    return adaptive.plan(schema, cost, {"weights": {} if keys else _weights(node)}, part=part)


def _weights(node: Node) -> dict[str, int]:
    weights = {field.name: _COUNT_WEIGHT for field in node.counts.values()}
    if node.amounts:
        weights |= {field.name: _AMOUNT_WEIGHT for field in node.amounts}
        weights |= {field.name: _CATEGORY_WEIGHT for field in node.categories}
    return weights
