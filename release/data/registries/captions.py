"""Lists that say only in a title, a banner or a sheet's name that their records have been revoked.

Read as ordinary lists, they would add or confirm the very records that they were meant to end.
"""

import re
from collections.abc import Iterator

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables.non_data_rows import REASONS
from release.tables.reading import Sheet
from release.tables.words import fold

ENDED = re.compile(r"撤[销消回]|取消|[注吊]销|解聘|作废|失效|终止|离[任岗]|退出|revo[kc](?:ed|ation)?|cancel")
_WORD = rf"(?:{ENDED.pattern})"
# 不含已撤销, 撤销的除外, and advice on filling in 撤销日期.
_HARMLESS = re.compile(
    rf"(?:不含|不包[括含]|[剔排去]除|未|无|not|non-?|un|excluding|without)[已被]*(?:{_WORD}[、或和及/]?)+"
    rf"|{_WORD}\w{{0,6}}?除外|{_WORD}(?:资格)?(?:日期|时间)|revoked_?(?:on|at)|revocation_?date|失效分析"
)
# 认定及撤销名单, 含已撤销.
_HELD, _AND = r"(?:认定|新增|选派|聘任|通过|保留|有效|在[任岗]|active|valid)", r"(?:[及和与、/]|and)"
_MIXED = re.compile(
    rf"(?:含|包括|including|{_HELD}\w{{0,4}}{_AND})[已被]*{_WORD}|{_WORD}\w{{0,4}}{_AND}{_HELD}"
)


def is_revoked_status(status: str) -> bool:
    """已撤销 is, but not 拟撤销, 撤销中 or 未撤销."""
    return bool(re.fullmatch(rf"(?:资格)?[已被]*{_WORD}(?:资格|l?ed)?", fold(status)))


def _captions(sheet: Sheet) -> Iterator[tuple[str, pl.Series]]:
    """Each with the numbers of the rows that it stands over."""
    rows = sheet.row_numbers
    yield sheet.name or "", rows
    yield from ((line.text, rows) for line in sheet.skipped if line.reason is REASONS["title"])
    banners = [line for line in sheet.skipped if line.reason is REASONS["banner"]]
    ends = [*(banner.row for banner in banners), rows[-1] + 1][1:]
    for banner, end in zip(banners, ends, strict=True):
        first, last = rows.search_sorted(banner.row), rows.search_sorted(end)
        yield banner.text, rows.slice(first, max(last - first, 0))


def listed_as_revoked(sheet: Sheet, *, any_dated: bool) -> dict[int, Message]:
    """The rows that need a revocation date, and why. Refuses a list of them in which no row has one."""
    marked: dict[int, Message] = {}
    for caption, rows in _captions(sheet):
        words = _HARMLESS.sub("", fold(caption))
        found = ENDED.search(words)
        if not found or rows.is_empty() or (any_dated and _MIXED.search(words)):
            continue
        message = Message(
            "A title or the sheet's name says “%(word)s”, but no date says since when "
            "these records are revoked. Give each one a date under 撤销日期. "
            "If they are in force, take that word out.",
            word=found[0],
        )
        if not any_dated:
            raise Invalid("undated_revocations", message, field="file")
        marked |= dict.fromkeys(rows, message)
    return marked
