"""Linked tables as a tree, from their schemas alone: whose child each is, and what becomes of each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from release.privacy import choosing
from release.privacy.synthetic.lattice import lattice_of
from release.tables import persons
from release.tables.links import unit_kinds
from release.tables.schema import Field, Kind, Link, Role, Schema

# The table of units, which stands above a first table that has several rows for each. It is not released.
UNITS = ""
MAX_TABLES = 12
MAX_PUBLIC_ROWS = 50_000
# With more keys than this, the engine would pool most of them, and lose what the public table says of them.
_FEW_KEYS = 40
_MOST_TRAITS = 8


@dataclass(frozen=True)
class Source:
    """Only a public table has its `rows` here."""

    schema: Schema
    title: str
    rows: pl.DataFrame | None = None


@dataclass(frozen=True)
class Lookup:
    """A link to a public table, as one category: `field` has a label for each of `rows`."""

    link: Link
    field: Field
    rows: pl.DataFrame
    # The public columns whose relations are kept, under names that no private column has.
    traits: Mapping[str, Field]
    # Whether its keys are drawn by themselves, and then dealt to the table's rows.
    apart: bool

    def with_traits(self, frame: pl.DataFrame) -> pl.DataFrame:
        places = frame[self.field.name].to_physical()
        return frame.with_columns(
            self.rows[field.name].gather(places).alias(name) for name, field in self.traits.items()
        )


@dataclass(frozen=True)
class Node:
    name: str
    title: str
    schema: Schema
    parent: str | None
    # None at the root, and below the table of units.
    link: Link | None
    # What is drawn: its own columns, its lookups' keys, and for each child table the number of its rows.
    columns: tuple[Field, ...]
    lookups: tuple[Lookup, ...]
    counts: Mapping[str, Field]
    # Its key's columns that are numbered afresh.
    serials: tuple[str, ...]
    # From the top down.
    ancestors: tuple[str, ...] = ()

    @property
    def together(self) -> tuple[Field, ...]:
        """The columns that one model draws."""
        keys = (lookup.field for lookup in self.lookups if not lookup.apart)
        return (*self.columns, *keys, *self.counts.values())

    @property
    def drawn(self) -> tuple[Field, ...]:
        return (*self.together, *(lookup.field for lookup in self.lookups if lookup.apart))

    @property
    def amounts(self) -> list[Field]:
        """Its columns that the engine may measure as sums."""
        return [field for field in self.columns if lattice_of(field).wide]

    @property
    def categories(self) -> list[Field]:
        """What those may be summed by."""
        return [field for field in self.together if field.kind is Kind.CATEGORY]

    @property
    def features(self) -> list[str]:
        """All that a relation may involve."""
        return [*(field.name for field in self.drawn), *(n for each in self.lookups for n in each.traits)]

    @property
    def inherited(self) -> tuple[str, ...]:
        """The columns that are copied from above: its parent's key, and its unit if its files have that."""
        unit = () if self.parent is None or self.schema.looked_up else (str(self.schema.unit),)
        return (*(self.link.columns if self.link else ()), *unit)

    @property
    def links(self) -> list[Link]:
        """Those that hold in the release."""
        kept = [self.link, *(lookup.link for lookup in self.lookups)]
        return [
            link
            for link in self.schema.links
            if link in kept or (link.table in self.ancestors and link.columns == (self.schema.unit,))
        ]

    @property
    def distinct(self) -> list[str]:
        """The drawn columns of its primary key, if two children of one parent could share that."""
        key = self.schema.primary_key
        if set(key) & set(self.serials):
            return []
        return [field.name for field in self.drawn if field.name in key]

    @property
    def released(self) -> list[str]:
        """Its columns in the release, in the schema's order."""
        looked_up = (name for lookup in self.lookups for name in lookup.link.columns)
        names = {*self.serials, *self.inherited, *looked_up, *(field.name for field in self.columns)}
        return [field.name for field in self.schema.fields if field.name in names]


def key_text(rows: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """A key as one text. It is blank if any part is."""
    parts = pl.DataFrame({str(place): rows[name].cast(pl.String) for place, name in enumerate(names)})
    return parts.select(pl.concat_str(parts.columns, separator="\x1f")).to_series()


def tree(sources: Mapping[str, Source], chosen: Mapping[str, Sequence[Field]]) -> tuple[Node, ...]:
    """Parents come before their children. `chosen` has the attributes to release, for each private table."""
    private = {name: source for name, source in sources.items() if source.rows is None}
    if not 0 < len(private) <= MAX_TABLES:
        raise choosing.refuse("A linked release takes 1 to %(limit)s private tables.", limit=MAX_TABLES)
    links = {name: _parent_link(name, private) for name in private}
    roots = [name for name, link in links.items() if link is None]
    if len(roots) > 1:
        raise choosing.refuse(
            "No foreign key brings these tables under one unit: %(tables)s. Add the table that links them, "
            "or release them apart.",
            tables=", ".join(private[name].title for name in roots),
        )
    order = list(roots)
    for name in order:
        order += sorted(child for child, link in links.items() if link and link.table == name)

    nodes, first = [], private[order[0]]
    if first.schema.max_units > 1:
        raise choosing.refuse("Stacked datasets with no common unit cannot be released as linked tables.")
    if several := first.schema.max_rows > 1:
        unit = first.schema.field(str(first.schema.unit))
        counts = {order[0]: _count(order[0], first, 1, first.schema.max_rows)}
        size = first.schema.approximate_rows
        # For the forecast alone: a unit is taken to have half the rows that it may.
        units = Schema(
            (unit,), unit.name, approximate_rows=size and max(2 * size // (first.schema.max_rows + 1), 1)
        )
        nodes.append(Node(UNITS, unit.label, units, None, None, (), (), counts, (unit.name,)))
    for name in order:
        link = links[name]
        children = {child: each for child, each in links.items() if each and each.table == name}
        parent = link.table if link else UNITS if several else None
        above = next(((*each.ancestors, each.name) for each in nodes if each.name == parent), ())
        nodes.append(replace(_node(name, sources, chosen[name], parent, link, children), ancestors=above))
    if not any(node.columns or node.lookups for node in nodes):
        raise choosing.refuse("Choose at least one column to release.")
    return tuple(nodes)


def _parent_link(name: str, private: Mapping[str, Source]) -> Link | None:
    """Of its links to tables of the same unit that every row has, the one that reaches furthest down."""
    schema, kinds = (
        private[name].schema,
        unit_kinds({each: source.schema for each, source in private.items()}),
    )
    links = [
        link
        for link in schema.links
        if link.table != name and kinds.get(link.table) == kinds[name]
        if link.inherits or not schema.unit_link or all(schema.field(each).required for each in link.columns)
    ]
    return max(links, key=lambda link: _depth(link.table, private), default=None)


def _depth(name: str, private: Mapping[str, Source]) -> int:
    link = _parent_link(name, private)
    return 1 + _depth(link.table, private) if link else 0


def _count(name: str, child: Source, least: int, most: int) -> Field:
    title = f"N({child.title})"
    return Field(f"shuzha:rows:{name}", Kind.INTEGER, required=True, minimum=least, maximum=most, title=title)


def _node(
    name: str,
    sources: Mapping[str, Source],
    chosen: Sequence[Field],
    parent: str | None,
    link: Link | None,
    children: Mapping[str, Link],
) -> Node:
    schema = sources[name].schema
    node = Node(name, sources[name].title, schema, parent, link, (), (), {}, ())
    taken, lookups = set(node.inherited), []
    # What children refer to is released whether or not it was chosen, and so is the primary key.
    key = {*schema.primary_key, *(column for each in children.values() for column in each.references)}
    wanted = {*key, *(field.name for field in (*chosen, *schema.identifiers))}
    own = key - taken
    # A key that tells apart one parent's children, such as a year, is drawn. Any other is numbered afresh.
    serials = {column for column in own if schema.field(column).role is Role.IDENTIFIER}
    outward = {column for each in schema.links for column in each.columns}
    serials = serials - outward if key & taken else serials or own
    if parent is None and schema.unit:
        serials.add(schema.unit)
    taken |= serials
    for each in schema.links:
        free = wanted.issuperset(each.columns) and taken.isdisjoint(each.columns)
        if free and (lookup := _lookup(schema, each, sources.get(each.table))):
            lookups.append(lookup)
            taken.update(each.columns)
    # A key that leads to no released row cannot be drawn, so a number stands for it.
    serials |= {column for column in own - taken if schema.field(column).role is Role.IDENTIFIER}
    columns = [field for field in schema.attributes if field.name in wanted - taken]
    counts = {}
    for child, each in sorted(children.items()):
        below = sources[child].schema
        single = below.primary_key and set(below.primary_key) <= set(each.columns)
        counts[child] = _count(child, sources[child], 0, 1 if single else below.max_rows)
    return replace(
        node, columns=tuple(columns), lookups=tuple(lookups), counts=counts, serials=tuple(sorted(serials))
    )


def _lookup(schema: Schema, link: Link, public: Source | None) -> Lookup | None:
    """None if the link's columns must be treated as any others."""
    if public is None or public.rows is None or public.rows.height > MAX_PUBLIC_ROWS:
        return None
    ours = [schema.field(column) for column in link.columns]
    # A made-up row must never be pinned on a real person.
    if any(map(persons.is_id_number, (*ours, *map(public.schema.field, link.references)))):
        return None
    labels = key_text(public.rows, link.references)
    possible = labels.is_not_null() & labels.is_first_distinct()
    for field, reference in zip(ours, link.references, strict=True):
        cells = public.rows[reference]
        if field.kind is Kind.CATEGORY:
            possible &= cells.cast(pl.String).is_in(field.categories)
        elif field.minimum is not None:
            cells = cells.cast(pl.String).cast(field.dtype, strict=False)
            possible &= cells.is_between(field.minimum, field.maximum)
    ruled = {condition.column for rule in schema.impossible for condition in rule} & set(link.columns)
    if not possible.any() or (ruled and [field.kind for field in ours] != [Kind.CATEGORY]):
        return None
    required = all(field.required for field in ours)
    categories = tuple(labels.filter(possible))
    field = Field(
        ours[0].name, Kind.CATEGORY, Role.QUASI, required, categories=categories, title=ours[0].title
    )
    described = [
        each
        for each in public.schema.attributes
        if each.name not in link.references and public.rows[each.name].n_unique() > 1
    ]
    described.sort(key=lambda each: each.kind is Kind.TEXT)
    traits = {f"shuzha:{field.name}:{each.name}": each for each in described[:_MOST_TRAITS]}
    apart = bool(traits) and len(categories) > _FEW_KEYS and not ruled
    return Lookup(link, field, public.rows.filter(possible), traits, apart)
