"""SQL as a Chinese keyboard types it, respelled for the parser. What stands inside quotes stays as it is."""

import re
from collections.abc import Iterable

# One character for one, so that a match in the narrowed text is at the same place in the typed one.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F) if chr(wide) not in "＇＂"}
_NARROW |= {ord(wide): ord(plain) for wide, plain in zip("\u3000\u00a0、。−", "  ,.-", strict=True)}
_SIGNS = {"≥": ">=", "≤": "<=", "≠": "<>"}
_COMMENT = r"(?:--|#)[^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]?"""
# Input methods alternate the two curly forms, so either may open or close. So may a straight one.
_CURLY = {
    "'": r"[‘’＇][^‘’＇]*[‘’＇]|[‘’＇'][^‘’＇']*[‘’＇']",
    '"': r'[“”＂][^“”＂]*[“”＂]|[“”＂"][^“”＂"]*[“”＂"]',
}
_KEPT = re.compile(rf"{_COMMENT}|{_QUOTED}", re.DOTALL)
_REQUOTED = {quote: re.compile(pattern) for quote, pattern in _CURLY.items()}


def narrowed(text: str) -> str:
    return text.translate(_NARROW)


def _in_quotes(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


def _needs_quotes(heading: str) -> bool:
    """Such as 经费（万元） or 2024年收入. Whatever could be plain SQL is left to the parser."""
    if heading.isascii():
        return False
    narrow = narrowed(heading)
    return (not heading.isidentifier() or narrow != heading) and not re.search(r"[<>=]", narrow)


def respelled(text: str, headings: Iterable[str]) -> str:
    """`headings` are the columns' names and titles, which may hold punctuation of their own."""
    exact = sorted(filter(_needs_quotes, set(headings)), key=lambda each: (-len(each), each))
    known = {narrowed(heading): heading for heading in exact}
    heading = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, known)) or '(?!)'})(?!(?<=\w)\w)")
    narrow, pieces, at = narrowed(text), [], 0
    while at < len(text):
        if found := heading.match(narrow, at):
            typed = text[at : found.end()]
            pieces.append(_in_quotes(typed if typed in exact else known[found[0]], '"'))
        elif found := _KEPT.match(text, at):
            pieces.append(re.sub("^#", "--", found[0]))
        elif found := _REQUOTED["'"].match(text, at):
            pieces.append(_in_quotes(found[0][1:-1], "'"))
        elif found := _REQUOTED['"'].match(text, at):
            pieces.append(_in_quotes(found[0][1:-1], '"'))
        else:
            pieces.append(_SIGNS.get(text[at], narrow[at]))
        at = found.end() if found else at + 1
    return "".join(pieces)
