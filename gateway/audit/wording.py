"""Entries in the reader's language. What is stored and sealed stays as it was written.

Each app words what it records in its module `audit_titles`, with any of these:

AREAS    What the log's search offers: each a place in the list, the beginning of some actions, and a title.
ACTIONS  The title of each action.
DETAILS  The heading of each detail key. `area:key` and `area.action:key` come before a bare `key`.
VALUES   For such a key, the titles of its codes: choices, a mapping, or a function that may return None.
OBJECTS  The noun for each model that is a target, by its name in lower case.
NAMES    For such a model, a function from an id to the object's name, or None.
DATASETS For such a model, a function from an id to the slug of its dataset.
COLUMNS  A function from a dataset's slug to the titles of its columns. One app has it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext

from gateway.manifests import modules_named
from gateway.messages import Message
from gateway.translation import say

if TYPE_CHECKING:
    from gateway.audit.models import Event

# Details that name columns, as their values or as their own keys.
NAMING_COLUMNS = frozenset(
    {"column", "columns", "filtered_by", "group_by", "grouping", "sources", "unit", "where"}
)
_OBJECT = re.compile(r"[a-z]+:([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{1,18})")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


@dataclass
class Titles:
    areas: list[tuple[int, str, Any]] = field(default_factory=list)
    actions: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    values: dict[str, list[Callable[[str], Any]]] = field(default_factory=lambda: defaultdict(list))
    objects: dict[str, Any] = field(default_factory=dict)
    names: dict[str, Callable[[str], Any]] = field(default_factory=dict)
    datasets: dict[str, Callable[[str], Any]] = field(default_factory=dict)
    columns: Callable[[str], Mapping[str, str]] = lambda slug: {}


@cache
def titles() -> Titles:
    found = Titles()
    for own in map(vars, modules_named("audit_titles")):
        found.areas += own.get("AREAS", [])
        found.actions |= own.get("ACTIONS", {})
        found.details |= own.get("DETAILS", {})
        found.objects |= own.get("OBJECTS", {})
        found.names |= own.get("NAMES", {})
        found.datasets |= own.get("DATASETS", {})
        found.columns = own.get("COLUMNS", found.columns)
        for key, codes in own.get("VALUES", {}).items():
            found.values[key].append(codes if callable(codes) else dict(codes).get)
    return found


def column_of(model: type[Model], column: str, *, by: str = "pk") -> Callable[[str], Any]:
    """For VALUES and NAMES: looks a title up in a table."""

    def find(key: str) -> Any:
        try:
            return model._default_manager.filter(**{by: key}).values_list(column, flat=True).first()
        except (ValidationError, ValueError):
            return None

    return find


def _scopes(action: str, key: str) -> tuple[str, ...]:
    return f"{action}:{key}", f"{action.partition('.')[0]}:{key}", key


def heading(action: str, key: str) -> str | None:
    known = titles().details
    return next((str(known[scope]) for scope in _scopes(action, key) if scope in known), None)


def _is_blank(value: Any) -> bool:
    return value is None or value in ("", [], {})


def _pair(name: str, value: str) -> str:
    return gettext("%(name)s: %(value)s") % {"name": name, "value": value}


@dataclass(frozen=True)
class Worded:
    title: str
    target: str
    details: list[str]


class Wording:
    """For one page or file. It remembers the names that it looks up."""

    def __init__(self) -> None:
        self._code = cache(self._title_of_code)
        self._object = cache(self._name_of_object)
        self._columns = cache(self._titles_of_columns)

    def of(self, event: "Event") -> Worded:
        # A damaged entry must still be shown.
        detail = event.detail if isinstance(event.detail, dict) else {"note": event.detail}
        details = [
            _pair(heading(event.action, key) or key, self._value(event, key, value))
            for key, value in detail.items()
            if not _is_blank(value)
        ]
        return Worded(event.title, self._object(event.target, True), details)

    def naming_objects(self, text: str) -> str:
        """With each `kind:id` in words."""
        return _OBJECT.sub(lambda found: self._object(found[0], True), text)

    @staticmethod
    def _title_of_code(action: str, key: str, code: str) -> str | None:
        for scope in _scopes(action, key):
            for find in titles().values.get(scope, []):
                if title := find(code):
                    return say(title) if isinstance(title, Message) else str(title)
        return None

    @staticmethod
    def _name_of_object(text: str, with_id: bool) -> str:
        kind, _colon, id = text.partition(":")
        name = titles().names[kind](id) if kind in titles().names else None
        parts = (titles().objects.get(kind, kind), name, id if with_id or not name else None)
        return " ".join(str(part) for part in parts if part)

    @staticmethod
    def _titles_of_columns(target: str, slug: str) -> Mapping[str, str]:
        kind, _colon, id = target.partition(":")
        return titles().columns(titles().datasets[kind](id) if kind in titles().datasets else slug)

    def _column(self, event: "Event", key: str, name: str) -> str | None:
        if key not in NAMING_COLUMNS or not isinstance(event.detail, dict):
            return None
        # Many entries name one dataset, and each its own target.
        slug = str(event.detail.get("dataset", ""))
        return self._columns("" if slug else event.target, slug).get(name)

    def _value(self, event: "Event", key: str, value: Any) -> str:
        if isinstance(value, bool):
            return gettext("Yes") if value else gettext("No")
        if isinstance(value, list):
            return gettext(", ").join(self._value(event, key, item) for item in value)
        if isinstance(value, dict):
            members = (self._member(event, key, *pair) for pair in value.items() if not _is_blank(pair[1]))
            return gettext("(%(members)s)") % {"members": gettext("; ").join(members)}
        if isinstance(value, str):
            return self._column(event, key, value) or self._text(event.action, key, value)
        return "—" if value is None else str(value)

    def _member(self, event: "Event", key: str, name: str, value: Any) -> str:
        if column := self._column(event, key, name):
            # What is said of a column is its values, and none of those is a column or a code.
            return _pair(column, self._value(event, f"{key}_value", value))
        title = heading(event.action, name) or self._code(event.action, key, name) or name
        return _pair(title, self._value(event, name, value))

    def _text(self, action: str, key: str, text: str) -> str:
        if title := self._code(action, key, text):
            return title
        if key == "code":
            return gettext("Another cause")
        if key == "kind" and action.startswith("job."):
            return gettext("Background work")
        if _MOMENT.fullmatch(text):
            try:
                return f"{timezone.localtime(datetime.fromisoformat(text)):%Y-%m-%d %H:%M:%S}"
            except (ValueError, OverflowError):
                return text
        return self._object(text, False) if _OBJECT.fullmatch(text) else text
