"""The kinds of question, and which protocols can carry each."""

import json
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from gateway.crypto import sm3
from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.domain import MAX_BOUND
from release.privacy.local.duchi import MeanEst
from release.privacy.local.harmony import Harmony
from release.privacy.local.krr import KaryResponse
from release.privacy.local.levels import FewLevels
from release.privacy.local.olh import LocalHashing
from release.privacy.local.orr import CohortResponse
from release.privacy.local.oue import UnaryEncoding
from release.privacy.local.piecewise import Piecewise
from release.privacy.local.protocol import Means, Protocol
from release.privacy.local.rappor import Rappor
from release.privacy.local.shist import SuccinctHistogram
from release.privacy.local.warner import Warner

MAX_OPTIONS = 200
MAX_TEXT = 300
MAX_OPTION_TEXT = 100
MAX_LENGTH = SuccinctHistogram.SIZES[-1]
# In a narrowed question, the option that stands for all that were dropped.
OTHER = "*"


class Kind(StrEnum):
    YES_NO = "yes_no"
    SINGLE = "single"
    MULTIPLE = "multiple"
    NUMBER = "number"
    KEY_VALUE = "key_value"
    TEXT = "text"


_ORACLES = (KaryResponse, UnaryEncoding, LocalHashing)
CARRIERS: dict[Kind, tuple[type[Protocol], ...]] = {
    Kind.YES_NO: (Warner, *_ORACLES, CohortResponse, Rappor),
    Kind.SINGLE: (Warner, *_ORACLES, CohortResponse, Rappor),
    Kind.MULTIPLE: (*_ORACLES, Harmony, MeanEst),
    Kind.NUMBER: (MeanEst, Harmony, Piecewise, FewLevels),
    Kind.KEY_VALUE: _ORACLES,
    Kind.TEXT: (SuccinctHistogram,),
}
PROTOCOLS = {carrier.NAME: carrier for carriers in CARRIERS.values() for carrier in carriers}


def refuse_field(field: str, template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_question", Message(template, **values), field=field)


def plain_text(text: str) -> str:
    """One spelling for a free answer. The browser does the same."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def fits(text: str, length: int) -> bool:
    return text.isprintable() and len(text.encode("utf-16-be")) <= 2 * length


@lru_cache(maxsize=256)
def _built(name: str, size: int, epsilon: Fraction) -> Protocol:
    """Kept, since some protocols work out a matrix."""
    return PROTOCOLS[name](size, epsilon)


@dataclass(frozen=True)
class Question:
    kind: Kind
    text: str
    # Choices or keys; the items of a number question, if several; texts to measure whether found or not.
    options: tuple[str, ...] = ()
    # How many options one person may pick.
    most: int = 1
    minimum: float = 0
    maximum: float = 1
    # The most characters of a free answer.
    length: int = 4
    # Blank for the one with least variance.
    protocol: str = ""
    # In an interactive survey. For the first group, the limits of the ranges that are an amount's options.
    edges: tuple[float, ...] = ()
    # For the rest: an amount above the maximum counts as the maximum, and an unlisted option as the last.
    narrowed: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        lists: dict[str, Any] = {name: tuple(stored.get(name, ())) for name in ("options", "edges")}
        return cls(**{**stored, "kind": Kind(stored["kind"]), **lists})

    def to_json(self) -> dict[str, Any]:
        lists = {"options": list(self.options), "edges": list(self.edges)}
        stored = asdict(self) | {"kind": self.kind.value} | lists
        return {name: value for name, value in stored.items() if value or name not in ("edges", "narrowed")}

    @property
    def key(self) -> str:
        """Names it wherever it stands in its survey, for as long as it is unchanged."""
        return sm3.hex_digest(json.dumps(self.to_json(), sort_keys=True))[:16]

    @property
    def has_bounds(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.KEY_VALUE)

    @property
    def has_picks(self) -> bool:
        return self.kind in (Kind.MULTIPLE, Kind.KEY_VALUE)

    def _size(self, carrier: type[Protocol]) -> int:
        """Picks travel as one category drawn from among them, with a last one that stands for none."""
        count = len(self.options)
        if self.kind is Kind.TEXT:
            return self.length
        if issubclass(carrier, Means):
            return max(1, count)
        return {Kind.MULTIPLE: count + 1, Kind.KEY_VALUE: 2 * count + 1}.get(self.kind, count)

    @property
    def carriers(self) -> list[str]:
        return [carrier.NAME for carrier in CARRIERS[self.kind] if self._size(carrier) in carrier.SIZES]

    def under(self, name: str, epsilon: Fraction) -> Protocol:
        return _built(name, self._size(PROTOCOLS[name]), epsilon)


def _options(kind: Kind, given: list[str], length: int) -> tuple[str, ...]:
    if kind is Kind.YES_NO:
        return "yes", "no"
    options = tuple(plain_text(option) if kind is Kind.TEXT else option.strip() for option in given)
    least = {Kind.SINGLE: 2, Kind.MULTIPLE: 2, Kind.KEY_VALUE: 1}.get(kind, 0)
    if not least <= len(options) <= MAX_OPTIONS:
        raise refuse_field(
            "options", "This kind of question has %(low)s to %(high)s options.", low=least, high=MAX_OPTIONS
        )
    longest = length if kind is Kind.TEXT else MAX_OPTION_TEXT
    if not all(option and fits(" ".join(option.split()), longest) for option in options):
        raise refuse_field("options", "An option is a line of 1 to %(limit)s characters.", limit=longest)
    if len(set(options)) < len(options):
        raise refuse_field("options", "Two options are the same.")
    return options


def build_question(
    *,
    kind: str,
    text: str,
    options: list[str] | None = None,
    most: int | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    length: int | None = None,
    protocol: str = "",
) -> Question:
    """Checks what a steward wrote, and refuses whatever the kind has no use for."""
    question = Question(Kind(kind), text.strip(), protocol=protocol)
    if not 0 < len(question.text) <= MAX_TEXT:
        raise refuse_field("text", "A question has 1 to %(limit)s characters.", limit=MAX_TEXT)
    if question.kind is Kind.TEXT and length is not None:
        if length not in SuccinctHistogram.SIZES:
            raise refuse_field("length", "A free answer has 1 to %(limit)s characters.", limit=MAX_LENGTH)
        question = replace(question, length=length)
    question = replace(question, options=_options(question.kind, options or [], question.length))
    if question.has_picks:
        question = replace(question, most=len(question.options) if most is None else most)
        if not 1 <= question.most <= len(question.options):
            raise refuse_field("most", "The limit on picks lies from 1 to the number of options.")
    if question.has_bounds:
        if minimum is None or maximum is None or not -MAX_BOUND <= minimum < maximum <= MAX_BOUND:
            raise refuse_field(
                "minimum" if minimum is None else "maximum",
                "Give a lowest value and a larger highest one, both within ±10^15.",
            )
        question = replace(question, minimum=minimum, maximum=maximum)
    # What a design states for such fields may be sent back as it is.
    given = {"most": most, "minimum": minimum, "maximum": maximum, "length": length}
    unused = [name for name, value in given.items() if value not in (None, getattr(question, name))]
    if question.kind is Kind.YES_NO and options and tuple(options) != question.options:
        unused.append("options")
    if unused:
        raise refuse_field(unused[0], "This kind of question takes no “%(name)s”.", name=unused[0])
    if protocol and protocol not in question.carriers:
        raise refuse_field(
            "protocol", "This question can use: %(names)s.", names=", ".join(question.carriers)
        )
    return question
