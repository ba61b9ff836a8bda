"""Comparing single cells. No Polars, so that the workbook process can use it."""

import re
import unicodedata

PADDING = " \t\n\r\v\f\x00\x1a\xa0\u2002\u2003\u2009\u200b\u200e\u200f\u202a\u202c\u202d\u202f\u3000\ufeff"
_INVISIBLE = re.compile(r"[\s\x00\u200b-\u200f\u202a-\u202e\ufeff]+")
_PLACEHOLDER = re.compile(
    r"[-—–―−_/\\?.…*]*|#?n/?a|n\.a\.|null|none|nil|\\n|unknown|[+-]?(?:nan|inf|infinity|∞)"
    r"|暂?无|空|未知|不详|未填写?|缺失|不适用"
)


def fold(text: str) -> str:
    """One spelling whatever the case, width and spacing: headers are often padded, as in `地  区`."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold()


def is_placeholder(text: str) -> bool:
    """Whether the cell is blank, or holds what people and programs write for "no value"."""
    return _PLACEHOLDER.fullmatch(fold(text)) is not None


def whole_digits(text: str) -> str:
    """A year or a phone number that was saved as `2,024`, `2024.0` or `2.024E+03`, if no digit was lost."""
    if re.fullmatch(r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:\.[0-9]{3})+)", text):
        return re.sub("[,.]", "", text)
    match = re.fullmatch(r"([1-9])\.([0-9]+)[eE]\+?([0-9]{1,2})", text)
    if match and len(match[2]) == int(match[3]):
        return match[1] + match[2]
    return re.sub(r"^([0-9]+)\.0+$", r"\1", text)
