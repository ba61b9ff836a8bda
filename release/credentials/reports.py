"""An import's row-by-row report. It is stored encrypted, and masks ID numbers and people's names."""

import json
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Any

import polars as pl
from django.utils.translation import gettext_lazy as _

from gateway import keys
from gateway.web.text import say
from release import stored_tables
from release.credentials.differences import Line, Outcome, batches
from release.credentials.models import Change, SubjectType
from release.credentials.records import DATES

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
    """As JSON: each field that differs, with its old and new value. Of a new record, its dates."""
    old, new = line.old, line.new
    if new is None or new == old:
        return "[]"
    if old is None:
        return f"[{', '.join([_given(name, day) for name in DATES if (day := getattr(new, name))])}]"
    values = [(name, getattr(old, name), getattr(new, name)) for name in FIELD_TITLES]
    return json.dumps(
        [
            (name, _shown(name, was, personal), _shown(name, now, personal))
            for name, was, now in values
            if was != now
        ]
    )


def _stored_line(line: Line, personal: bool, token: str) -> tuple[Any, ...]:
    subject, name = "", ""
    if line.new:
        subject, name = f"…{line.new.subject[4:][-4:]}", _shown("name", line.new.name, personal)
    note = json.dumps(line.note.to_json()) if line.note else None
    return line.row, line.outcome, subject, name, _changes(line, personal), note, token


def store(change: Change, lines: Sequence[Line]) -> str:
    """Each line keeps its subject's token, by which a deletion finds it."""
    personal = change.credential_type.subject_type != SubjectType.USCC
    parts = [pl.DataFrame(schema=_COLUMNS)]
    for batch in batches(lines):
        tokens = keys.subject_tokens(line.new.subject if line.new else "" for line in batch)
        stored = [_stored_line(line, personal, token) for line, token in zip(batch, tokens, strict=True)]
        parts.append(pl.DataFrame(stored, schema=_COLUMNS, orient="row"))
    return stored_tables.put(change.folder, pl.concat(parts).sort("outcome", "row"))


def _detail(changes: str, note: str | None, titles: dict[str, str]) -> str:
    if note:
        return say(json.loads(note))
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
        return set(self.table.filter(pl.col("outcome") == outcome.value)["row"])

    def worded(self, span: slice = slice(None)) -> pl.DataFrame:
        lines, titles = self.table[span], {name: str(title) for name, title in FIELD_TITLES.items()}
        word = lru_cache(maxsize=2**12)(partial(_detail, titles=titles))
        details = pl.Series(list(map(word, lines["changes"], lines["note"])), dtype=pl.String)
        return lines.select("row", pl.col("outcome").cast(pl.String), "subject", "name", detail=details)

    def __getitem__(self, span: slice) -> list[dict[str, Any]]:
        return self.worded(span).to_dicts()
