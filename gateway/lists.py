"""Lists as people type them, in Chinese or Western punctuation. No Django."""

import re
from collections.abc import Iterable

SEPARATORS = ",，、;；\t\r\n"


def split_list(text: str, *, spaces: bool = False, known: Iterable[str] = ()) -> list[str]:
    """The items, stripped, without blanks. One of `known` is kept whole though it holds a separator."""
    ends = SEPARATORS + (r"\s" if spaces else "")
    whole = (
        rf"{re.escape(name)}(?=\s*(?:[{ends}]|\Z))" for name in sorted(known, key=len, reverse=True) if name
    )
    items = re.findall("|".join([*whole, rf"[^\s{ends}][^{ends}]*"]), text)
    return [item.strip() for item in items]
