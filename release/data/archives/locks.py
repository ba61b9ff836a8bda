"""Locks and keyed digests, which feeding and erasing share."""

import json
from collections.abc import Iterable
from typing import Any

from gateway import keys
from release.data.archives.models import SectionWeight
from release.data.archives.sections import Section

BATCH = 500


def lock(sections: Iterable[Section]) -> list[SectionWeight]:
    """In order of name, so that no two callers can deadlock."""
    weights, rows = {section.name: section.weight for section in sections}, SectionWeight.objects
    rows.bulk_create([SectionWeight(name, weights[name]) for name in sorted(weights)], ignore_conflicts=True)
    return list(rows.select_for_update().filter(section_name__in=weights).order_by("section_name"))


def digests(kind: str, parts: Iterable[Any]) -> list[str]:
    """Under the key that never rotates, since a tombstone's record is gone and cannot be digested again."""
    return keys.subject_tokens(f"\0archive.{kind}\0{json.dumps(each, sort_keys=True)}" for each in parts)


def id_marks(subjects_and_keys: Iterable[tuple[str, str]]) -> list[str]:
    """With the subject, so that a source can use an erased record's id again for someone else."""
    return digests("erased", subjects_and_keys)
