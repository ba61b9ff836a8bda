"""The exchange platform's catalogue sheet: a row for each data item, under columns that staff can map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.utils.translation import gettext_lazy as _

from gateway.errors import Invalid
from gateway.messages import Message
from release.access.listings.models import WORDING, ColumnMap, Listing
from release.exits.catalogue.entries import CatalogueEntry
from release.exits.catalogue.items import Item, ItemType
from release.exits.catalogue.wording import in_words, title_of
from release.tables.words import fold

MAX_COLUMNS, MAX_HEADING_LENGTH, MAX_CONSTANT_LENGTH = 60, 100, 500
CONSTANT = "constant"
# What a column can hold.
SOURCES: dict[str, Any] = {
    **{name: title_of(name) for name in WORDING},
    "conditions": _("Conditions of use"),
    "published_on": _("Publication date"),
    "effective_on": _("Takes effect from"),
    "slug": _("Short name"),
    "item_title": _("Data item"),
    "item_name": _("Data item's name in the API"),
    "item_type": _("Data type"),
    "row_number": _("Serial number"),
    CONSTANT: _("The same text in every row"),
}
# The platform's own codes, whatever the reader's language.
ITEM_TYPES = {
    ItemType.TEXT: "字符型C",
    ItemType.CATEGORY: "字符型C",
    ItemType.INTEGER: "数值型N",
    ItemType.NUMBER: "数值型N",
    ItemType.DATE: "日期型D",
    ItemType.BOOLEAN: "逻辑型L",
}


@dataclass(frozen=True)
class Column:
    heading: str
    source: str
    text: str = ""


STANDARD = [
    Column("信息资源分类", "classification"),
    Column("名称", "name"),
    Column("代码", "code"),
    Column("提供方", "provider"),
    Column("提供方代码", "provider_code"),
    Column("摘要", "abstract"),
    Column("格式", "format"),
    Column("信息项名称", "item_title"),
    Column("数据类型", "item_type"),
    Column("共享类型", "sharing_class"),
    Column("共享条件", "conditions"),
    Column("共享方式", "sharing_method"),
    Column("开放属性", "openness"),
    Column("更新周期", "update_frequency"),
    Column("发布日期", "published_on"),
]


def columns() -> list[Column]:
    mapped = ColumnMap.objects.first()
    return [Column(**column) for column in mapped.columns] if mapped else STANDARD


def check_columns(wanted: Sequence[Column]) -> None:
    def refusal(message: Message) -> Invalid:
        return Invalid("invalid_columns", message, field="columns")

    if not 0 < len(wanted) <= MAX_COLUMNS:
        raise refusal(Message("The sheet needs 1 to %(limit)s columns.", limit=MAX_COLUMNS))
    seen = set()
    for column in wanted:
        if fold(column.heading) in seen:
            raise refusal(Message("Two columns have the heading “%(heading)s”.", heading=column.heading))
        if column.text and column.source != CONSTANT:
            message = Message(
                "The column “%(heading)s” has both a field and a fixed text. Keep one.",
                heading=column.heading,
            )
            raise refusal(message)
        seen.add(fold(column.heading))


def _listing_cells(entry: CatalogueEntry, listing: Listing) -> dict[str, str]:
    return {name: in_words(listing, name) for name in WORDING} | {
        "sharing_class": str(entry.sharing_class.label),
        "conditions": "\n".join(entry.conditions),
        "published_on": str(listing.published_on),
        "effective_on": str(listing.effective_on),
        "slug": entry.slug,
    }


def _item_cells(item: Item) -> dict[str, str]:
    return {"item_title": item.title, "item_name": item.name, "item_type": ITEM_TYPES[item.type]}


def table(listed: Sequence[tuple[CatalogueEntry, Listing]]) -> pl.DataFrame:
    """With no column about data items there is a row for each listing, and not a run of equal rows."""
    layout, rows = columns(), []
    by_item = any(column.source.startswith("item_") for column in layout)
    for entry, listing in listed:
        cells, items = _listing_cells(entry, listing), entry.items if by_item else []
        rows += [cells | _item_cells(item) for item in items] or [cells]
    for number, row in enumerate(rows, 1):
        row["row_number"] = str(number)
    return pl.DataFrame(
        [
            pl.Series(
                column.heading, [row.get(column.source, column.text) or None for row in rows], pl.String
            )
            for column in layout
        ]
    )
