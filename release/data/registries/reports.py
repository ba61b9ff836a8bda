"""An import's row-by-row report. It is stored encrypted, and masks ID numbers and people's names."""

import json
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Any

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway import keys
from gateway.translation import say
from release.data import stored_tables
from release.data.registries.differences import Line, Outcome, batches
from release.data.registries.models import Change, SubjectType
from release.data.registries.records import DATES

FIELD_TITLES = {
    "subject": _("ID number or credit code"),
    "name": _("Name"),
    "number": _("Certificate number"),
    "scope": _("Service area or field"),
    "valid_from": _("First day"),
    "valid_until": _("Last day"),
    "revoked_on": _("Revoked from"),
}
_COLUMNS: dict[str, Any] = {"row": pl.Int64, "outcome": pl.Enum(Outcome.values)} | dict.fromkeys(
    ("subject", "name", "changes", "note", "token"), pl.String
)


# An ID number may stand in any column, by mistake or as a certificate's number.
_ID_NUMBER = re.compile(r"(?<!\d)(?:\d{14}(\d{3}[\dXx])|\d{11}(\d{4}))(?!\d)")


def _shown(field: str, value: object, personal: bool) -> str:
    if not isinstance(value, str):
        return str(value or "")
    if field == "name" and personal and value:
        return value[: min(1, len(value) - 1)] + "**"
    return _ID_NUMBER.sub(r"…\1\2", value)


@lru_cache(maxsize=2**15)
def _given(name: str, day: date) -> str:
    return json.dumps([name, "", str(day)])


def _changes(line: Line, personal: bool) -> str:
    """As JSON: each field that differs, with its old and new value. Of one that comes or goes, its dates."""
    old, new = line.old, line.new
    if new == old:
        return "[]"
    if old is None or new is None:
        only = new or old
        return f"[{', '.join([_given(name, day) for name in DATES if (day := getattr(only, name))])}]"
    values = [(name, getattr(old, name), getattr(new, name)) for name in FIELD_TITLES]
    return json.dumps(
        [
            (name, _shown(name, was, personal), _shown(name, now, personal))
            for name, was, now in values
            if was != now or (was and name in DATES and line.outcome is Outcome.OVERLAPPING)
        ]
    )


def _stored_line(line: Line, personal: bool, token: str) -> tuple[Any, ...]:
    subject, name = "", ""
    if record := line.new or line.old:
        subject, name = f"…{record.subject[4:][-4:]}", _shown("name", record.name, personal)
    note = json.dumps(line.note.to_json()) if line.note else None
    return line.row, line.outcome, subject, name, _changes(line, personal), note, token


def store(change: Change, lines: Sequence[Line]) -> str:
    """Each line keeps its subject's token, by which a deletion finds it."""
    personal = change.credential_type.subject_type != SubjectType.USCC
    parts = [pl.DataFrame(schema=_COLUMNS)]
    for batch in batches(lines):
        tokens = keys.subject_tokens(each.subject if (each := line.new or line.old) else "" for line in batch)
        stored = [_stored_line(line, personal, token) for line, token in zip(batch, tokens, strict=True)]
        parts.append(pl.DataFrame(stored, schema=_COLUMNS, orient="row"))
    return stored_tables.put(change.folder, pl.concat(parts).sort("outcome", "row"))


def _side_by_side(changes: list[list[str]], titles: dict[str, str]) -> str:
    record, row = (
        ", ".join(f"{titles[values[0]]} {values[side] or '—'}" for values in changes) for side in (1, 2)
    )
    return gettext("The registry has: %(record)s. The row has: %(row)s.") % {"record": record, "row": row}


def _detail(outcome: str, changes: str, note: str | None, titles: dict[str, str]) -> str:
    if note:
        return say(json.loads(note))
    if outcome == Outcome.OVERLAPPING:
        return _side_by_side(json.loads(changes), titles)
    return "; ".join(
        f"{titles[name]}: {f'{old} → ' if old else ''}{new or '—'}" for name, old, new in json.loads(changes)
    )


class Report:
    """A sequence of lines in the reader's language, worded only as they are paged."""

    def __init__(self, change: Change) -> None:
        self.table = stored_tables.get(change.report) if change.report else pl.DataFrame(schema=_COLUMNS)

    def __len__(self) -> int:
        return self.table.height

    def rows_with(self, outcome: Outcome) -> set[int]:
        return set(self.table.filter(pl.col("outcome").cast(pl.String) == outcome.value)["row"])

    def worded(self, span: slice = slice(None)) -> pl.DataFrame:
        lines, titles = self.table[span], {name: str(title) for name, title in FIELD_TITLES.items()}
        word = lru_cache(maxsize=2**12)(partial(_detail, titles=titles))
        details = pl.Series(
            list(map(word, lines["outcome"], lines["changes"], lines["note"])), dtype=pl.String
        )
        return lines.select("row", pl.col("outcome").cast(pl.String), "subject", "name", detail=details)

    def titled(self) -> pl.DataFrame:
        """As a file for people to read."""
        outcomes = {outcome.value: str(outcome.label) for outcome in Outcome}
        titles = {"row": _("Row"), "outcome": _("Outcome"), "detail": _("Details")} | FIELD_TITLES
        lines = self.worded().with_columns(pl.col("outcome").replace(outcomes))
        return lines.rename({name: str(titles[name]) for name in lines.columns})

    def __getitem__(self, span: slice) -> list[dict[str, Any]]:
        return self.worded(span).to_dicts()
