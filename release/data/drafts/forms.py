"""The editor's pages: what each column is, then what values it can take. A public list has one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.errors import Invalid
from gateway.lists import split_list
from gateway.translation import say
from gateway.web.forms import DateInput
from release.data.datasets import links
from release.data.datasets.forms import SizeForm, amount_field
from release.data.drafts import lists, proposals
from release.data.drafts.code_lists import CODE_LISTS, CodeList
from release.data.drafts.columns import Column, Source, Use
from release.data.drafts.models import Draft
from release.tables.amounts import unit_of
from release.tables.fields import MAX_DECIMALS, parse_field
from release.tables.limits import MAX_NAME_LENGTH, MAX_ROWS_PER_UNIT


class ColumnForm(forms.Form):
    """One column's part of a page."""

    def __init__(self, data: Any, column: Column, place: int) -> None:
        self.column = column
        super().__init__(data, prefix=f"c{place}", initial=self._initial())

    def _initial(self) -> dict[str, Any]:
        return vars(self.column)


def link_targets(steward: User) -> list[tuple[str, str]]:
    """A key of several columns takes a schema file."""
    keys = {dataset: links.key_of(dataset.schema) for dataset in links.linkable(steward)}
    return [
        (f"{dataset.slug}.{key[0]}", f"{dataset.title} · {dataset.schema.label(key[0])}")
        for dataset, key in keys.items()
        if len(key) == 1
    ]


class UseForm(ColumnForm):
    use = forms.ChoiceField(label=_("What it is"), choices=Use)
    title = forms.CharField(
        label=_("Name on pages and downloads"), max_length=MAX_NAME_LENGTH, required=False
    )
    quasi = forms.BooleanField(label=_("Outsiders may know it"), required=False)
    required = forms.BooleanField(label=_("Never blank"), required=False)
    key = forms.BooleanField(label=_("Part of the primary key"), required=False)

    def __init__(self, data: Any, column: Column, place: int, targets: list[tuple[str, str]]) -> None:
        super().__init__(data, column, place)
        if targets:
            self.fields["link"] = forms.ChoiceField(
                label=_("Refers to"), choices=[("", "—"), *targets], required=False
            )
            self.order_fields(["use", "title", "link"])

    @property
    def described(self) -> Column:
        column = replace(self.column, **self.cleaned_data)
        # The new name heads the downloads, whose figures are still in the file's unit.
        if column.title and column.measure and column.measure != unit_of(column.title):
            return replace(column, title=f"{column.title}（{column.measure.text}）"[:MAX_NAME_LENGTH])
        return column


class NameForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=200)
    slug = forms.SlugField(label=_("Short name"), max_length=80)


class ListColumnForm(ColumnForm):
    use = forms.ChoiceField(
        label=_("What it is"),
        choices={lists.TEXT: _("Text")}
        | {use: use.label for use in (Use.INTEGER, Use.NUMBER, Use.DATE, Use.SKIP)},
    )

    def __init__(self, data: Any, column: Column, place: int) -> None:
        super().__init__(data, column, place)
        self.fields["use"].disabled = column.looks_identifying


class ListForm(NameForm):
    advanced = ("slug", "key")

    evidence = forms.CharField(
        label=_("Where it was published"),
        help_text=_("A web address, or the notice's name and date. Approvers and readers see this."),
        max_length=1000,
    )
    rest_is_public = forms.BooleanField(
        label=_("Without the ID and phone numbers, all of this list has been published."), required=False
    )
    stands = forms.BooleanField(
        label=_("Serve later files with the same columns without asking again"), required=False
    )
    key = forms.ChoiceField(
        label=_("Primary key"),
        help_text=_("No two rows may share it. Other datasets can refer to it."),
        required=False,
    )

    def __init__(self, data: Any, draft: Draft) -> None:
        key = next((column.name for column in draft.columns if column.key), "")
        initial = {"title": draft.title, "slug": draft.slug, "key": key, "stands": True}
        super().__init__(data, initial=initial | (draft.typed or {}))
        names = [(column.name, column.heading) for column in draft.columns if not column.looks_identifying]
        self.fields["key"].choices = [("", "—"), *names]  # type: ignore[attr-defined]
        if len(names) == len(draft.columns):
            del self.fields["rest_is_public"]


class DraftForm(NameForm):
    unit = forms.ChoiceField(
        label=_("Whose each row is"),
        help_text=_("The column that tells one person or organization from another."),
        required=False,
    )
    max_rows = forms.IntegerField(
        label=_("Most rows for one of them"),
        help_text=_(
            "Further rows are left out at random, and a higher limit means more noise. "
            "A new link to their dataset raises a limit of 1."
        ),
        min_value=1,
        max_value=MAX_ROWS_PER_UNIT,
    )

    def __init__(self, data: Any, draft: Draft) -> None:
        super().__init__(data, initial={name: getattr(draft, name) for name in self.base_fields})
        names = [(column.name, column.heading) for column in draft.columns]
        self.fields["unit"].choices = [("", _("Each row is a different one")), *names]  # type: ignore[attr-defined]


# With more, a list in each column's form would fill the page. They share those of `drafts/comparable.html`.
MOST_LISTED = 20


class DomainForm(ColumnForm):
    from_rows = forms.BooleanField(label=_("Take from the rows"), required=False)

    def __init__(
        self,
        data: Any,
        column: Column,
        place: int,
        code_lists: Mapping[str, CodeList] = CODE_LISTS,
        others: Sequence[Column] = (),
    ) -> None:
        self.code_lists = code_lists
        super().__init__(data, column, place)
        if column.use == Use.CATEGORY:
            self.fields["enum"] = forms.CharField(
                label=_("Categories, one a line"), widget=forms.Textarea({"rows": 4}), required=False
            )
            titles = [("", "—"), *((name, listed.title) for name, listed in code_lists.items())]
            self.fields["code_list"] = forms.ChoiceField(
                label=_("Add a public code list"), choices=titles, required=False
            )
            return
        for name, label in (("minimum", _("Lowest")), ("maximum", _("Highest"))):
            if column.use == Use.DATE:
                self.fields[name] = forms.DateField(label=label, widget=DateInput, required=False)
            else:
                number = forms.IntegerField if column.use == Use.INTEGER else forms.FloatField
                self.fields[name] = number(label=label, required=False)
        if column.use == Use.NUMBER:
            self.fields["decimals"] = forms.IntegerField(
                label=_("Decimal places"), min_value=0, max_value=MAX_DECIMALS, required=False
            )

        def alike() -> Iterator[tuple[str, str]]:
            rest = (each for each in others if each.name != column.name)
            return ((each.name, each.label) for each in rest if column.is_comparable(each))

        if count := len(list(islice(alike(), MOST_LISTED + 1))):
            shared = {"list": "dates" if column.use == Use.DATE else "numbers"}
            self.fields["not_below"] = forms.ChoiceField(
                label=_("Never earlier than") if column.use == Use.DATE else _("Never less than"),
                choices=lambda: [("", "—"), *alike()],
                widget=forms.TextInput(shared) if count > MOST_LISTED else None,
                required=False,
            )

    def _initial(self) -> dict[str, Any]:
        column = self.column
        # What the editor offers is only written into the boxes. It counts once the steward saves it.
        domain = column.domain or self.offer
        return vars(column) | {"code_list": ""} | domain | {"enum": "\n".join(domain.get("enum", ()))}

    @property
    def offer(self) -> dict[str, Any]:
        if self.column.use != Use.CATEGORY:
            return (
                proposals.propose_bounds(self.column, timezone.localdate())
                if self.column.offers_bounds
                else {}
            )
        listed = self.code_lists.get(self.column.code_list)
        return {"enum": listed.categories} if listed else {}

    @property
    def is_open(self) -> bool:
        """Whether it still needs the steward."""
        return bool(self.errors or self.column.from_rows or not (self.column.domain or self.offer))

    @property
    def summary(self) -> str:
        domain = self.column.domain or self.offer
        if categories := domain.get("enum"):
            return ", ".join(categories[:5]) + (f", … ({len(categories):,})" if categories[5:] else "")
        return " ~ ".join(map(str, domain.values()))

    def _is_code_list(self, categories: list[str]) -> bool:
        return any(categories == listed.categories for listed in self.code_lists.values())

    def _categories(self) -> list[str]:
        """A chosen list takes the place of another list, and joins whatever else was typed."""
        lines = [
            line.strip() for line in re.split(r"[\r\n]+", self.cleaned_data.get("enum", "")) if line.strip()
        ]
        if len(lines) == 1:
            lines = split_list(lines[0], known=self.column.domain.get("enum", ()))
        if chosen := self.cleaned_data.get("code_list"):
            listed = self.code_lists[chosen].categories
            return listed + (
                [] if self._is_code_list(lines) else [line for line in lines if line not in listed]
            )
        return lines

    def _entered(self) -> tuple[dict[str, Any], str]:
        typed = self.cleaned_data
        if self.column.use == Use.CATEGORY:
            lines = self._categories()
            source = Source.CODE_LIST if self._is_code_list(lines) else Source.TYPED
            return {"enum": lines} if lines else {}, source
        bounds = {name: typed[name] for name in ("minimum", "maximum") if typed.get(name) is not None}
        if self.column.use == Use.DATE:
            bounds = {name: str(day) for name, day in bounds.items()}
        return bounds, Source.TYPED

    def clean(self) -> dict[str, Any]:
        domain, source = self._entered()
        column = self.column if domain == self.column.domain else self.column.with_domain(domain, source)
        # Once the steward has seen the offer, an empty box stays empty.
        self.entered = replace(
            column,
            code_list="",
            offers_bounds=False,
            from_rows=self.cleaned_data["from_rows"],
            decimals=self.cleaned_data.get("decimals"),
            not_below=self.cleaned_data.get("not_below", ""),
        )
        if domain and not self.errors:
            if len(domain) == 1 and self.column.use != Use.CATEGORY:
                raise forms.ValidationError(_("Give both the lowest and the highest value."))
            try:
                parse_field(self.entered.entry(), 1)
            except Invalid as refusal:
                raise forms.ValidationError(say(refusal.message)) from None
        return self.cleaned_data

    @property
    def source(self) -> Any:
        return Source(self.column.source).label if self.column.source else ""


class FromRowsForm(SizeForm):
    epsilon = amount_field(
        _("Privacy cost ε"), initial="0.2", help_text=_("Shared among the ticked columns.")
    )
    delta = amount_field(_("Privacy cost δ"), initial="1e-9", help_text=_("Spent only on categories."))
    reason = forms.CharField(
        label=_("Where they are already public"),
        help_text=_("Recorded in the audit log under your name."),
        max_length=500,
        required=False,
    )

    def __init__(self, data: Any, draft: Draft) -> None:
        super().__init__(data, initial={"approximate_rows": draft.approximate_rows, **(draft.typed or {})})
