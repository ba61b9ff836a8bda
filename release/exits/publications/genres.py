"""Bulletins and linked tables go through this workflow, but a higher app plans and computes each `Genre`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gateway import manifests
from gateway.messages import Message
from release.privacy.method import Method, Option
from release.privacy.registry import METHODS, get_method


@dataclass(frozen=True, kw_only=True)
class Genre:
    """It stands where other releases have a `Method`. A `year` among its options moves on in a series."""

    name: str
    title: Message
    exact: bool
    # Takes the arguments of `quotes.quote`, and for a stored request the `publication`.
    quote: Callable[..., Any]
    # Takes who would read it, and the publication.
    check_may_read: Callable[[Any, Any], None]
    # From its options: the title, and the lines that sum them up.
    headline: Callable[[dict[str, Any]], str]
    in_words: Callable[[dict[str, Any]], list[tuple[str, str]]]
    # From a bulletin's result and the lines of its label.
    workbook: Callable[[dict[str, Any], list[tuple[str, str]]], bytes] | None = None
    # For one who is trusted with all its private tables, and so needs no grant on those.
    check_trusted_may_read: Callable[..., None] | None = None
    not_protected: tuple[Message, ...] = ()
    document: str = "bulletin"
    aggregate: bool = True
    # Its own form asks for them.
    options: tuple[Option, ...] = ()


GENRES = manifests.by_name(Genre)
BULLETINS = ("bulletin", "official")


def method_named(name: str) -> Method | Genre:
    return GENRES.get(name) or get_method(name)


def method_titled(name: str) -> Message | None:
    return method_named(name).title if name in METHODS or name in GENRES else None


def moved_on(options: dict[str, Any], years: int) -> dict[str, Any]:
    """A bulletin's options, for a later reference year."""
    return options | {"year": options["year"] + years} if options.get("year") else options
