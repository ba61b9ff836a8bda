"""One table of a draft: picked from the dataset's columns, or written in SQL."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.translation import say
from release.exits.publications.filter_fields import FilterFields
from release.privacy.bulletins import axes, pivots, proposals, spec
from release.privacy.bulletins.lookups import Schemas
from release.tables import units
from release.tables.figures import is_number
from release.tables.schema import Field, Kind

Json = dict[str, Any]
SCALES = {1.0: _("As in the data"), 1e4: _("Divided by ten thousand"), 1e8: _("Divided by a hundred million")}
_PREFIXES = {0: "", 4: "万", 8: "亿", 12: "万亿"}
# More categories than this are chosen from a list, and not ticked.
MOST_TICKED = 40
_NUMBERS = (Kind.INTEGER, Kind.NUMBER)
_SLOTS = {
    "rows": (_("Down the side"), _("Within each row"), _("And within those")),
    "columns": (_("Across the top"), _("Within each column"), _("And within those")),
}


class TableForm(forms.Form):
    title = forms.CharField(label=_("Table's title"), max_length=200)
    unit = forms.CharField(
        label=_("Unit of measure"), max_length=20, required=False, widget=forms.TextInput({"class": "short"})
    )
    notes = forms.CharField(
        label=_("Notes under the table"), max_length=1000, required=False, widget=forms.Textarea({"rows": 2})
    )
    # Where a refusal of the table is shown.
    blamed: str | None = None

    def table(self) -> Json:
        return {name: self.cleaned_data[name] for name in self.fields}

    def spread(self, tables: list[Json]) -> list[Json]:
        """The draft's tables, with whatever this one passes on to them."""
        return tables


class SqlForm(TableForm):
    sql = forms.CharField(
        label="SQL",
        help_text=_(
            "One SELECT. ROLLUP adds totals, aliases become headings, and {year} is the reference year."
        ),
        max_length=spec.MAX_SQL,
        widget=forms.Textarea({"rows": 9, "spellcheck": "false"}),
    )
    across = forms.CharField(
        label=_("Across the top"),
        help_text=_("The name of a selected column, whose values then head the table's columns."),
        max_length=200,
        required=False,
    )
    field_order = ["title", "sql", "across"]
    blamed = "sql"


class Edges(forms.CharField):
    def __init__(self, column: Field, **options: Any) -> None:
        super().__init__(**options)
        self.column = column

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(f"{edge:.15g}" for edge in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[float]:
        typed = unicodedata.normalize("NFKC", super().clean(value))
        try:
            edges = [float(each) for each in re.split(r"[\s,;、]+", typed) if each]
        except ValueError:
            edges = [math.nan]
        # 1,000 would otherwise be read as 1 and 0.
        if not all(map(math.isfinite, edges)) or edges != sorted(set(edges)):
            raise forms.ValidationError(
                gettext("Write rising numbers with commas between them, such as 30, 40, 50.")
            )
        low, high = self.column.minimum, self.column.maximum
        if is_number(low) and is_number(high) and not all(low <= edge <= high for edge in edges):
            raise forms.ValidationError(gettext("Keep within the column's range."))
        return edges


def _axis(given: Any) -> Json:
    return {"column": given} if isinstance(given, str) else given


def _scaled(unit: str, divisor: float) -> str:
    """万元 over ten thousand is 亿元."""
    if divisor == 1:
        return unit
    base = unit.lstrip("万亿")
    power = math.log10(divisor) + (found.power if (found := units.parse_unit(unit)) else 0)
    known = power in _PREFIXES and not re.match("[十百千]", base)
    return _PREFIXES[int(power)] + base if known else f"{divisor:.15g} {unit}".strip()


class PivotForm(TableForm):
    measure = forms.ChoiceField(label=_("What to measure"))
    shares = forms.BooleanField(label=_("Add each figure's share of the total"), required=False)
    growth = forms.BooleanField(label=_("Add growth on the year before"), required=False)
    subtotals = forms.BooleanField(label=_("Add totals and subtotals"), required=False)
    period = forms.ChoiceField(label=_("Keep to the reference year by"), required=False)
    years = forms.IntegerField(
        label=_("Years, up to the reference year"), min_value=1, max_value=pivots.MAX_YEARS
    )
    divide_by = forms.TypedChoiceField(label=_("Scale"), coerce=float)
    everywhere = forms.BooleanField(label=_("Group these columns alike in the other tables"), required=False)

    def __init__(self, data: Any, *, initial: Json, schemas: Schemas) -> None:
        pivot = {"subtotals": True, "years": 1, "divide_by": 1} | initial["pivot"]
        pivot["divide_by"] = float(pivot["divide_by"])
        super().__init__(data, initial=initial | pivot)
        self.dataset, self.schemas = pivot["dataset"], schemas
        self.columns = pivots.offered(self.dataset, schemas)
        self.filter = FilterFields(self.columns.values())
        self.fields.update(self.filter.fields)
        self.initial.update(self.filter.initial(pivot.get("where", {})))
        self.initial["measure"] = f"{pivot.get('measure', 'count')}:{pivot.get('of') or ''}"
        # Left blank, they follow the choices.
        for name, usual in self._usual(pivot).items():
            self.initial[name] = "" if initial.get(name, usual) == usual else initial[name]
            self.fields[name].required = False
            self.fields[name].help_text = _("Leave it blank to have it follow your choices.")
        timed = {name: each.label for name, each in self.columns.items() if axes.years_of(each)}
        self._choose("measure", dict(self._measures()))
        self._choose("period", {"": gettext("Nothing: all years together"), **timed})
        self._choose("divide_by", {pivot["divide_by"]: f"÷ {pivot['divide_by']:g}"} | SCALES)
        self.has_periods = bool(timed)
        self.slots = [name for side in _SLOTS for name in self._add_slots(side, pivot.get(side, []))]
        before = {axis["column"]: axis for side in _SLOTS for axis in map(_axis, pivot.get(side, []))}
        chosen = dict.fromkeys(self[slot].value() for slot in self.slots)
        # For each chosen column, the names of the fields that coarsen it.
        self._coarse = {
            name: self._add_coarsening(place, self.columns[name], before.get(name, {}))
            for name in chosen
            for place, known in enumerate(self.columns)
            if known == name
        }

    def _choose(self, name: str, choices: dict[Any, Any]) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]

    def _measures(self) -> Iterator[tuple[str, str]]:
        for measure in ("count", "units") if self.schemas[self.dataset].unit else ("count",):
            yield f"{measure}:", say(proposals.measured(measure))
        for name, column in self.columns.items():
            if column.kind in _NUMBERS and not column.is_time:
                yield f"sum:{name}", gettext("%(name)s: sum") % {"name": column.label}
                yield f"mean:{name}", gettext("%(name)s: mean") % {"name": column.label}

    def _add_slots(self, side: str, given: list[Any]) -> Iterator[str]:
        usable = (each for each in self.columns.values() if pivots.is_axis(each) or each.kind in _NUMBERS)
        choices = [("", "—"), *((each.name, each.label) for each in usable)]
        for place, label in enumerate(_SLOTS[side][: max(len(given), 2 if side == "rows" else 1)]):
            name = f"{side}-{place}"
            self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)
            self.initial[name] = _axis(given[place])["column"] if place < len(given) else ""
            yield name

    def _add_coarsening(self, place: int, column: Field, before: Json) -> list[str]:
        fields: dict[str, forms.Field] = {}
        if column.kind in _NUMBERS:
            fields[f"bins-{place}"] = Edges(
                column,
                label=gettext("Bins of %(name)s") % {"name": column.label},
                help_text=gettext(
                    "Where each bin starts, such as 30, 40, 50. Its values run from %(low)s to %(high)s."
                )
                % {"low": column.minimum, "high": column.maximum},
                initial=before.get("bins"),
                required=not pivots.is_axis(column),
                max_length=1000,
            )
        elif len(column.categories) > 2:
            groups = [*before.get("merge", {}).items()]
            # One more than have been filled in, so that there is always room for the next.
            filled = [at for at in range(len(column.categories)) if self.data.get(f"into-{place}-{at}")]
            for at in range(max(len(groups), max(filled, default=-1) + 1) + 1):
                label, members = groups[at] if at < len(groups) else ("", [])
                many = len(column.categories) > MOST_TICKED
                fields[f"merge-{place}-{at}"] = forms.MultipleChoiceField(
                    label=gettext("Categories to merge"),
                    choices=[(each, each) for each in column.categories],
                    initial=members,
                    required=False,
                    widget=forms.SelectMultiple({"size": 8}) if many else forms.CheckboxSelectMultiple,
                )
                fields[f"into-{place}-{at}"] = forms.CharField(
                    label=gettext("Name of merged category %(number)s") % {"number": at + 1},
                    initial=label,
                    required=False,
                    max_length=100,
                )
        self.fields.update(fields)
        return list(fields)

    def coarsenings(self) -> Iterator[Json]:
        for name, names in self._coarse.items():
            fields = [self[each] for each in names]
            is_open = any(each.value() or each.errors or each.field.required for each in fields)
            if fields:
                yield {"column": self.columns[name], "fields": fields, "is_open": is_open}

    def conditions(self) -> list[forms.BoundField]:
        return [self[name] for name in self.filter.fields]

    def is_filtered(self) -> bool:
        return any(each.value() or each.errors for each in self.conditions())

    def pickers(self) -> list[forms.BoundField]:
        return [self[name] for name in self.slots]

    def _groups(self, column: str) -> Iterator[tuple[str, str]]:
        """The names of the two fields of each merged category."""
        for name in self._coarse[column]:
            if name.startswith("merge-"):
                yield name, name.replace("merge", "into", 1)

    def clean(self) -> None:
        sent, chosen = self.cleaned_data, set()
        for slot in filter(sent.get, self.slots):
            if sent[slot] in chosen:
                self.add_error(slot, gettext("A column can be among the rows and columns only once."))
            chosen.add(sent.get(slot))
        for members, label in (group for column in self._coarse for group in self._groups(column)):
            if sent.get(members) and sent.get(label) == "":
                self.add_error(label, gettext("Name the merged category."))
            elif sent.get(label) and sent.get(members) == []:
                self.add_error(members, gettext("Choose the categories that it takes in, or clear its name."))
        if sent.get("growth") and not sent.get("period"):
            self.add_error(
                "period", gettext("Growth needs a period: the column that says which year a row belongs to.")
            )

    def _axis(self, column: str) -> Json:
        sent, merged = self.cleaned_data, dict[str, list[str]]()
        for members, label in self._groups(column):
            if sent[label]:
                merged.setdefault(sent[label], []).extend(sent[members])
        bins: list[float] = next(
            (sent[name] for name in self._coarse[column] if name.startswith("bins-")), []
        )
        return {"column": column, "bins": bins, "merge": merged}

    def _usual(self, pivot: Json) -> dict[str, str]:
        """The title and unit that follow from its choices."""
        name, unit = proposals.without_unit(self.columns[pivot["of"]]) if pivot.get("of") else ("", "")
        by = [self.columns[_axis(each)["column"]] for side in _SLOTS for each in pivot.get(side, [])]
        title = say(proposals.titled(proposals.measured(pivot.get("measure", "count"), name), by))[:200]
        return {"title": title, "unit": _scaled(unit, pivot["divide_by"])}

    def table(self) -> Json:
        sent = self.cleaned_data
        measure, _, of = sent["measure"].partition(":")
        pivot = {
            "dataset": self.dataset,
            "measure": measure,
            "of": of or None,
            "where": self.filter.where(sent),
        }
        pivot |= {
            name: sent[name] for name in ("shares", "growth", "subtotals", "period", "years", "divide_by")
        }
        for side in _SLOTS:
            pivot[side] = [
                self._axis(sent[slot]) for slot in self.slots if slot.startswith(side) and sent[slot]
            ]
        named = {name: sent[name] or usual for name, usual in self._usual(pivot).items()}
        return named | {"notes": sent["notes"], "pivot": pivot}

    def spread(self, tables: list[Json]) -> list[Json]:
        own = {column: self._axis(column) for column in self._coarse if self.cleaned_data["everywhere"]}

        def regrouped(pivot: Json) -> Json:
            sides = {
                side: [own.get(_axis(each)["column"], each) for each in pivot.get(side, [])]
                for side in _SLOTS
            }
            return pivot | sides if pivot["dataset"] == self.dataset else pivot

        return [each | {"pivot": regrouped(each["pivot"])} if each.get("pivot") else each for each in tables]
