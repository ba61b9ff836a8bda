"""Other apps' sections of a subject's page. Each is also in the API's overview and in the export."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gateway import manifests
from release.access.subjects.permissions import Subject


@dataclass(frozen=True)
class Section:
    """`context` returns JSON values, which the template gets as `data`, or None if it has nothing to say."""

    name: str
    template: str
    context: Callable[[Subject], dict[str, Any] | None]


SECTIONS = manifests.declared(Section)


def shown(subject: Subject) -> list[tuple[Section, dict[str, Any]]]:
    return [(section, data) for section in SECTIONS if (data := section.context(subject)) is not None]
