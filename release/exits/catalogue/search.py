"""Finding entries. It is done here and not in SQL, so that SQLite and PostgreSQL fold and rank alike."""

from functools import lru_cache
from typing import Any

from release.exits.catalogue import matching
from release.exits.catalogue.entries import CatalogueEntry, catalogue
from release.exits.catalogue.items import item_names
from release.tables.words import fold

MAX_QUERY_LENGTH = 100
NAME, CODE, ITEM, ABSTRACT, PROVIDER = 8, 6, 3, 2, 1


@lru_cache(maxsize=20_000)
def _folded(*parts: str) -> str:
    """Folding drops line breaks, so no word can match across one."""
    return "\n".join(map(fold, parts))


def _fields(entry: CatalogueEntry) -> list[matching.Weighted]:
    listing, registry = entry.listing, entry.registry
    texts = {
        NAME: [entry.name, entry.resource.title, registry.english_title if registry else ""],
        CODE: [entry.slug, listing.code if listing else ""],
        ITEM: item_names(entry.resource) if entry.shows_items else [],
        ABSTRACT: [entry.abstract],
        PROVIDER: [listing.provider, listing.classification] if listing else [],
    }
    return [(_folded(*parts), weight) for weight, parts in texts.items()]


def _ranked(entries: list[CatalogueEntry], words: list[str]) -> list[CatalogueEntry]:
    """Of equal scores the shorter name comes first, since the words make up more of it."""
    scored = [(matching.score(words, fold(entry.name), _fields(entry)), entry) for entry in entries]
    scored.sort(key=lambda pair: (-pair[0], len(pair[1].name)))
    return [entry for score, entry in scored if score]


def find(
    actor: Any,
    *,
    q: str = "",
    kind: str = "",
    sharing_class: str = "",
    listed: bool | None = None,
    **stated: str,
) -> list[CatalogueEntry]:
    """`stated` filters by other fields of the listing. A blank filter lets everything through."""
    entries = [
        entry
        for entry in catalogue(actor)
        if kind in ("", entry.kind)
        and sharing_class in ("", entry.sharing_class)
        and listed in (None, entry.listing is not None)
        and all(wanted in ("", getattr(entry.listing, name, None)) for name, wanted in stated.items())
    ]
    words = matching.words_of(q)
    return _ranked(entries, words) if words else entries
