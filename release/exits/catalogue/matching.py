"""Matching text that has no spaces between its words, without a dictionary. No Django.

The entry itself is the dictionary: a word matches if it can be cut into pieces that the entry holds, so
专家职称 finds 科技专家库 with a column 职称. Fewer cuts, and pieces in weightier fields, score more.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from release.tables.words import fold

# Text that has been through `fold`, and what a character found in it is worth.
Weighted = tuple[str, float]

# Words that people put in a search without expecting an entry to spell them out.
FILLERS = ("的", "和", "与", "及", "或", "相关", "有关", "数据", "信息", "名单", "名录", "情况")
# In characters: what each piece loses, so that a word found whole beats the same word in pieces.
CUT_COST = 0.5
ABBREVIATION_WEIGHT = 0.5
# Cutting takes time with the square of the length. The words of a longer search must be found whole.
LONGEST_CUT = 30
_SEPARATORS = re.compile(r"[\s,;、。:!?\"'“”‘’()《》【】]+")
_UNBROKEN = re.compile(r"[a-z0-9]{2}")
_ABBREVIATION = re.compile(r"[\u3400-\u9fff]{2,6}")


def words_of(query: str) -> list[str]:
    words = map(fold, _SEPARATORS.split(unicodedata.normalize("NFKC", query)))
    return list(dict.fromkeys(filter(None, words)))


def _whole(word: str, fields: Sequence[Weighted]) -> float:
    return max((weight for text, weight in fields if word in text), default=0) * (len(word) - CUT_COST)


@lru_cache
def _cuts(word: str) -> tuple[set[int], list[list[int]]]:
    """Where a piece may end, and for each place, where the fillers that start there end."""
    ends = {end for end in range(1, len(word) + 1) if not _UNBROKEN.fullmatch(word[end - 1 : end + 1])}
    fillers = [
        [start + len(filler) for filler in FILLERS if word.startswith(filler, start)]
        for start in range(len(word))
    ]
    return ends, fillers


def _in_pieces(word: str, fields: Sequence[Weighted]) -> float:
    ends, fillers = _cuts(word)
    # The best score for each beginning of the word, by its length. Below zero where none accounts for it.
    best = [0.0] + [-1.0] * len(word)
    for start in range(len(word)):
        if (so_far := best[start]) < 0:
            continue
        for end in fillers[start]:
            best[end] = max(best[end], so_far)
        # One character alone is in nearly every entry, so it counts only as a word of its own.
        end = start + min(2, len(word))
        # A field that lacks a piece lacks every longer one, so each goes on where the weightier one stopped.
        for text, weight in fields:
            while end <= len(word) and word[start:end] in text:
                if end in ends and (reached := so_far + weight * (end - start - CUT_COST)) > best[end]:
                    best[end] = reached
                end += 1
    return max(best[-1], 0)


def _abbreviates(word: str, name: str) -> bool:
    """高企 is short for 高新技术企业."""
    rest = iter(name)
    return bool(_ABBREVIATION.fullmatch(word)) and all(character in rest for character in word)


def score(words: Sequence[str], name: str, fields: Sequence[Weighted]) -> float:
    """Zero unless every word is found, fillers aside. `fields` come weightiest first."""
    total, match = 0.0, _in_pieces if sum(map(len, words)) <= LONGEST_CUT else _whole
    for word in words:
        found = match(word, fields) or ABBREVIATION_WEIGHT * _abbreviates(word, name)
        if not found and word not in FILLERS:
            return 0
        total += found
    return total
