"""The kinds of column that a section has, and what each accepts."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from django.utils import timezone
from django.utils.translation import get_language

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables.words import PADDING, fold

FIRST_YEAR = 1949
MAX_TEXT = 500
Value = str | int | float | None


@dataclass(frozen=True)
class Words:
    """Kept out of the translation catalogue, since spreadsheets and datasets rely on the Chinese."""

    chinese: str
    english: str

    def __str__(self) -> str:
        return self.english if get_language() == "en" else self.chinese


def bad(message: Message) -> Invalid:
    return Invalid("invalid_value", message)


@dataclass(frozen=True)
class Column:
    name: str
    title: Words
    required: bool = True
    # The class of its cells on a page.
    style: ClassVar[str] = "tight"

    def check(self, value: Any) -> Value:
        """The value as it is stored. Messages never quote it, since it may be about someone."""
        if isinstance(value, str):
            value = value.strip(PADDING)
        if value is not None and value != "":
            return self._accept(value)
        if self.required:
            raise bad(Message("A value is needed."))
        return None

    def _accept(self, value: Any) -> Value:
        raise NotImplementedError

    def show(self, value: Any) -> str:
        return str(value)

    @property
    def hint(self) -> Message:
        raise NotImplementedError


@dataclass(frozen=True)
class Text(Column):
    style = "text"
    limit: int = MAX_TEXT

    def _accept(self, value: Any) -> str:
        if type(value) not in (str, int) or len(str(value)) > self.limit:
            raise bad(self.hint)
        return re.sub(r"[\s\x00-\x1f]+", " ", str(value))

    @property
    def hint(self) -> Message:
        return Message("Write text of at most %(limit)s characters.", limit=self.limit)


@dataclass(frozen=True)
class Year(Column):
    def _accept(self, value: Any) -> int:
        if type(value) not in (int, float) or not FIRST_YEAR <= value <= self.last or value % 1:
            raise bad(self.hint)
        return int(value)

    @property
    def last(self) -> int:
        """Projects are approved for the year ahead."""
        return timezone.localdate().year + 1

    @property
    def hint(self) -> Message:
        return Message("Write a year from %(first)s to %(last)s.", first=FIRST_YEAR, last=self.last)


@dataclass(frozen=True, kw_only=True)
class Number(Column):
    style = "number"
    # A dataset's bounds. The archive itself keeps any value within `limit`.
    bounds: tuple[int, int]
    whole: bool = False
    # So much of it earns one point. Zero: it earns none.
    per_point: int = 0

    @property
    def limits(self) -> tuple[int, int]:
        limit = 10**6 if self.whole else 10**9
        return -limit if self.bounds[0] < 0 else 0, limit

    def _accept(self, value: Any) -> int | float:
        low, high = self.limits
        if type(value) not in (int, float) or not low <= value <= high or (self.whole and value % 1):
            raise bad(self.hint)
        # Six places of 万元 are a fen. One spelling, so that 5 and 5.0 are the same record.
        value = round(value, 6)
        return math.trunc(value) if value % 1 == 0 else float(value)

    def show(self, value: Any) -> str:
        return f"{value:,.6f}".rstrip("0").rstrip(".")

    @property
    def hint(self) -> Message:
        low, high = (f"{limit:,}" for limit in self.limits)
        if self.whole:
            return Message("Write a whole number from %(low)s to %(high)s.", low=low, high=high)
        return Message(
            "Write a number from %(low)s to %(high)s, in units of 10,000 yuan.", low=low, high=high
        )


@dataclass(frozen=True)
class Option:
    name: str
    title: Words
    # What it multiplies the record's points by.
    factor: float = 1


@dataclass(frozen=True, kw_only=True)
class Choice(Column):
    options: tuple[Option, ...]

    @cached_property
    def named(self) -> dict[str, Option]:
        return {option.name: option for option in self.options}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {
            fold(spelling): option.name
            for option in self.options
            for spelling in (option.name, option.title.chinese, option.title.english)
        }

    def _accept(self, value: Any) -> str:
        if isinstance(value, str) and (name := self._spellings.get(fold(value))):
            return name
        # In the spelling that the sender uses: programs give names, and people titles.
        raise bad(self._one_of(self.named) if str(value).isascii() else self.hint)

    def show(self, value: Any) -> str:
        return str(self.named[value].title)

    @property
    def hint(self) -> Message:
        return self._one_of(option.title.chinese for option in self.options)

    @staticmethod
    def _one_of(spellings: Iterable[str]) -> Message:
        return Message("Write one of: %(options)s.", options=", ".join(spellings))
