"""What a file would do to a registry."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from types import MappingProxyType
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db import models
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from gateway import keys
from gateway.messages import Message
from release.data.registries.likeness import closeness, in_force_from, may_double, meant_by
from release.data.registries.models import Change, Credential, CredentialType
from release.data.registries.records import Mention, Record, current, restarted, with_term
from release.data.registries.sheets import Registry
from release.tables.progress import Progress, unreported

Item = TypeVar("Item")
# A record, after its id and the change that added it.
Stored = tuple[int, UUID, Record]
BATCH = 900
# One subject's rows are compared in pairs. More than this is a column filled down by mistake.
MAX_PER_SUBJECT = 200
STAYS_REVOKED = Message("The record stays revoked. Only a steward can undo a revocation.")


class Outcome(models.TextChoices):
    """In the order that a report lists them."""

    ERROR = "error", _("Error")
    OVERLAPPING = "overlapping", _("Needs your choice")
    REVOKED = "revoked", _("Revoked")
    CHANGED = "changed", _("Changed")
    ADDED = "added", _("Added")
    SKIPPED = "skipped", _("Skipped")
    UNCHANGED = "unchanged", _("Unchanged")


WRITTEN = (Outcome.ADDED, Outcome.CHANGED, Outcome.REVOKED)


class Choice(models.TextChoices):
    """For a row that matches no record, and yet may be one of them, spelled or dated otherwise."""

    SKIP = "skip", _("Keep the registry as it is, and leave the row out")
    UPDATE = "update", _("The same credential: update the record from the row")
    ADD = "add", _("Another credential: add the row")


NO_CHOICES: Mapping[int, str] = MappingProxyType({})
_NONE_GONE: Mapping[int, Mention] = MappingProxyType({})


class Line(NamedTuple):
    """`row` is None for a record that the file does not list."""

    row: int | None
    outcome: Outcome
    new: Record | None = None
    old: Record | None = None
    old_id: int | None = None
    note: Message | None = None


class Comparison(NamedTuple):
    lines: list[Line]
    # The earlier changes whose records the file lists unchanged.
    confirms: set[UUID]


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[at : at + BATCH] for at in range(0, len(items), BATCH))


def _stored(rows: QuerySet[Credential]) -> Iterator[Stored]:
    columns = rows.values_list("id", "added_by", "valid_from", "valid_until", "revoked_on", "particulars")
    for id, author, first, last, revoked, of in columns:
        texts = of["name"], of["number"], of["scope"]
        yield id, author, Record(of["subject"], first, last, revoked, *texts, of.get("years", 0))


def _corrected_away(kind: CredentialType) -> dict[str, list[Record]]:
    """By subject, records as they were before a correction. The file that brought them would do so again."""
    corrections = kind.changes.filter(mode__in=[Change.Mode.CORRECTION, Change.Mode.REPLAY])
    retired = Credential.objects.filter(retired_by__isnull=False, retired_by__in=corrections)
    found = defaultdict(list)
    for _id, _author, record in _stored(retired):
        found[record.subject].append(record)
    return found


def _finder(kind: CredentialType, sought: int) -> Callable[[Sequence[str]], Iterable[Stored]]:
    """Finds subjects' records. A registry far smaller than the file is cheaper to read whole."""

    def by_index(subjects: Sequence[str]) -> Iterable[Stored]:
        indexes = [index for forms in keys.index_forms(kind.subject_type, subjects) for index in forms]
        return _stored(current(kind).filter(subject_index__in=indexes))

    if current(kind)[sought // 4 :].exists():
        return by_index
    whole: dict[str, list[Stored]] = defaultdict(list)
    for stored in _stored(current(kind)):
        whole[stored[2].subject].append(stored)
    return lambda subjects: (stored for subject in subjects for stored in whole.get(subject, ()))


def _merged(kind: CredentialType, old: Record, new: Record) -> Record:
    """A blank cell erases nothing: above all, an old list does not undo a revocation."""
    if new == old:
        return old
    given = {name: value for name, value in new._asdict().items() if value}
    if new.valid_until:
        given["years"] = new.years
    return restarted(kind, old, new.valid_from)._replace(**given)


def _with_known_start(kind: CredentialType, record: Record, held: Iterable[Record]) -> Record:
    """A default start dates new records. It must not move, or double, one that the registry has."""
    day = min(record.valid_from, record.revoked_on or date.max)
    same = [old for old in held if closeness(old, record._replace(valid_from=old.valid_from))]
    # By its number it is the same even after its end; without one, that would be a new appointment.
    fitting = [old for old in same if in_force_from(old, day) or old.revoked_on == day] or [
        old for old in same if record.number and old.number
    ]
    starts = [old.valid_from for old in fitting if old.valid_from <= (record.valid_until or date.max)]
    if not starts or record.valid_from in (old.valid_from for old in same):
        return record
    start = max(starts)
    return restarted(kind, record, start) if record.years else record._replace(valid_from=start)


def _distinct(kind: CredentialType, listed: dict[int, Record]) -> Iterator[Line]:
    """Takes out of `listed` each row that is the same credential as an earlier one."""
    earlier: dict[int, Record] = {}
    for row, record in list(listed.items()):
        whole = with_term(kind, record)
        first = next((number for number, other in earlier.items() if closeness(other, whole)), None)
        if first is None and len(earlier) < MAX_PER_SUBJECT:
            earlier[row] = whole
            continue
        del listed[row]
        if first is None:
            note = Message("One subject has at most %(limit)s rows in a file.", limit=MAX_PER_SUBJECT)
            yield Line(row, Outcome.ERROR, note=note)
        elif whole.reads_as(earlier[first]):
            yield Line(row, Outcome.SKIPPED, note=Message("The same as row %(row)s.", row=first))
        else:
            note = Message("Row %(row)s lists the same credential with other details.", row=first)
            yield Line(row, Outcome.ERROR, note=note)


class _Terms(NamedTuple):
    kind: CredentialType
    replacing: bool
    choices: Mapping[int, str]
    corrected_away: Mapping[str, list[Record]]
    is_delivery: bool
    today: date


def _matched(terms: _Terms, row: int, record: Record, old_id: int, old: Record) -> Line:
    kind = terms.kind
    new = with_term(kind, record if terms.replacing else _merged(kind, old, record))
    note = None
    if terms.is_delivery and old.revoked_on and (record.revoked_on or date.max) > old.revoked_on:
        new, note = new._replace(revoked_on=old.revoked_on), STAYS_REVOKED
    if new.reads_as(old):
        # The file's own copy where it can be, so that the registry is not kept in memory too.
        same = record if record == old else old
        return Line(row, Outcome.UNCHANGED, same, same, old_id, note)
    revoked = new.revoked_on and not old.revoked_on
    return Line(row, Outcome.REVOKED if revoked else Outcome.CHANGED, new, old, old_id)


def _unmatched(
    terms: _Terms, row: int, record: Record, held: dict[int, Record], also_listed: Iterable[Record]
) -> Iterator[Line]:
    """A row is added without asking only if it cannot be a record that the registry has, or has dropped."""
    new, choice = with_term(terms.kind, record), terms.choices.get(row)
    rivals = {id: old for id, old in held.items() if may_double(old, new)}
    # A file that lists both knows that they are two, but may not know of a revocation.
    doubled = [*rivals.values(), *(old for old in also_listed if old.revoked_on and may_double(old, new))]
    removed = terms.corrected_away.get(new.subject, ())
    was_corrected = any(new.reads_as(old) or (terms.is_delivery and closeness(old, new)) for old in removed)
    if choice == Choice.ADD or not (doubled or was_corrected):
        yield Line(row, Outcome.ADDED, new)
    elif choice == Choice.SKIP:
        yield Line(row, Outcome.SKIPPED, new, note=Message("You chose to leave this row out."))
        if terms.replacing:  # Which would revoke them as unlisted.
            yield from (Line(None, Outcome.UNCHANGED, old, old, id) for id, old in rivals.items())
    elif choice == Choice.UPDATE and len(rivals) == 1:
        (id,) = rivals
        yield _matched(terms, row, record, id, held.pop(id))
    else:
        note = None
        if choice:
            note = Message("No single record is left for this row to update. Add it, or leave it out.")
        elif not doubled:
            note = Message("The registry had just this record, and it was corrected or removed.")
        yield Line(row, Outcome.OVERLAPPING, new, doubled[0] if doubled else None, note=note)


def _deleted(terms: _Terms, gone: Mapping[int, Mention], held: dict[int, Record]) -> Iterator[Line]:
    """Revokes from today, so that answers about the past stay true. Takes what it revokes out of `held`."""
    before, today = dict(held), terms.today
    for row, mention in gone.items():
        meant = meant_by(mention, before)
        ending = [id for id in meant if id in held and in_force_from(held[id], today)]
        for id in ending:
            old = held.pop(id)
            yield Line(row, Outcome.REVOKED, old._replace(revoked_on=today), old, id)
        if not meant and any(in_force_from(old, today) for old in before.values()):
            note = Message("This deletion matches no record, yet the subject has another in force.")
            yield Line(row, Outcome.ERROR, note=note)
        elif not ending:
            yield Line(row, Outcome.SKIPPED, note=Message("No record in force is left for it to revoke."))


def _compare_subject(
    terms: _Terms, listed: dict[int, Record], gone: Mapping[int, Mention], held: dict[int, Record]
) -> Iterator[Line]:
    """Takes out of `held` each record that a row stands for. The surest matches are settled first."""
    also_listed = []
    if len(listed) > 1:
        yield from _distinct(terms.kind, listed)
    for wanted in (4, 3, 2, 1):
        if not (held and listed):
            break
        for row, record in list(listed.items()):
            whole = with_term(terms.kind, record)
            matches = [id for id, old in held.items() if closeness(old, whole) == wanted]
            if len(matches) > 1:
                note = Message("This fits more than one record. Add its certificate number or service area.")
                yield Line(row, Outcome.ERROR, note=note)
            elif matches:
                old = held.pop(matches[0])
                if old.revoked_on != record.revoked_on:
                    also_listed.append(old)
                yield _matched(terms, row, record, matches[0], old)
            if matches:
                del listed[row]
    # After the matches, since a row whose key was corrected comes as a deletion and a new row.
    if gone:
        also_listed += held.values()  # Any of them that was revoked already still stands against new rows.
        yield from _deleted(terms, gone, held)
    # Updates first, so that a row that is left out does not keep a record that another row rewrites.
    for row in sorted(listed, key=lambda row: terms.choices.get(row) != Choice.UPDATE):
        record = listed[row]
        # Added beside the record that it was meant to end, it would leave that one in force.
        if record.revoked_on and not terms.replacing and any(_outlasts(old, record) for old in held.values()):
            note = Message(
                "This revocation matches no record, yet the subject has another in force on that date. "
                "Check the start date and number, or list the other record too."
            )
            yield Line(row, Outcome.ERROR, note=note)
        else:
            yield from _unmatched(terms, row, record, held, also_listed)


def _outlasts(old: Record, revoked: Record) -> bool:
    return in_force_from(old, revoked.revoked_on or date.max)


def _no_longer_listed(
    among: Iterable[int], lines: list[Line], unsettled: Iterable[Record | Mention], today: date
) -> Iterator[Line]:
    """But for any that an `unsettled` row may stand for, going by its subject, number or name."""
    matched = {line.old_id for line in lines}
    doubts = {text for each in unsettled for text in (each.subject, each.number, each.name) if text}
    rest = [id for id in among if id not in matched]
    for ids in batches(rest):
        for id, _author, old in _stored(Credential.objects.filter(id__in=ids)):
            if in_force_from(old, today) and doubts.isdisjoint((old.subject, old.number, old.name)):
                yield Line(None, Outcome.REVOKED, old._replace(revoked_on=today), old, id)


def compare(
    kind: CredentialType,
    registry: Registry,
    *,
    replacing: bool,
    today: date,
    by_subject: bool = False,
    is_delivery: bool = False,
    unchanged: Collection[int] = (),
    choices: Mapping[int, str] = NO_CHOICES,
    progress: Progress = unreported,
) -> Comparison:
    """Replacing revokes, from today, what the file no longer lists. Answers about the past stay true.

    `by_subject` keeps that to the subjects that the file names, in a row or a deletion.
    A merge trusts an earlier comparison for subjects whose rows are all among `unchanged`.
    """
    rows, undated = registry.rows, registry.undated
    lines: list[Line] = []
    confirms: set[UUID] = set()
    of_named: list[int] = []
    listed: dict[str, list[tuple[int, Record]]] = defaultdict(list)
    for row, record in rows.items():
        if isinstance(record, Record):
            listed[record.subject].append((row, record))
        else:
            lines.append(Line(row, Outcome.ERROR, note=record))
    gone: dict[str, dict[int, Mention]] = {}
    for row, mention in registry.gone.items():
        if by_subject and row not in rows:
            listed.setdefault(mention.subject, [])
        elif is_delivery or row not in rows:
            gone.setdefault(mention.subject, {})[row] = mention
            listed.setdefault(mention.subject, [])
    if unchanged and not replacing and not gone:
        for subject in [each for each, own in listed.items() if all(row in unchanged for row in dict(own))]:
            lines += [Line(row, Outcome.UNCHANGED) for row in dict(listed.pop(subject))]
    find = _finder(kind, len(listed))
    terms = _Terms(kind, replacing, choices, _corrected_away(kind), is_delivery, today)
    for subjects in batches(list(listed)):
        held: dict[str, dict[int, Record]] = defaultdict(dict)
        authors: dict[int | None, UUID] = {}
        for id, author, old in find(subjects):
            held[old.subject][id], authors[id] = old, author
        of_named += [id for own in held.values() for id in own] if by_subject else []
        found: list[Line] = []
        for subject in subjects:
            records, own = dict(listed.pop(subject)), held[subject]
            if undated and own:
                records |= {
                    row: _with_known_start(kind, records[row], own.values())
                    for row in records
                    if row in undated
                }
            found += _compare_subject(terms, records, gone.get(subject, _NONE_GONE), own)
        confirms |= {authors[line.old_id] for line in found if line.outcome is Outcome.UNCHANGED}
        lines += found
        progress(min(1, len(lines) / (len(rows) + len(registry.gone))))
    # A row with an error or an overlap may be the very one that seems to be missing.
    unsettled = [line.row for line in lines if line.outcome in (Outcome.ERROR, Outcome.OVERLAPPING)]
    if replacing and (is_delivery or not unsettled):
        told = [rows.get(row, registry.gone.get(row)) for row in unsettled if row]
        doubts = [*registry.faulty, *(each for each in told if isinstance(each, Record | Mention))]
        among = of_named if by_subject else current(kind).values_list("id", flat=True).iterator()
        lines += list(_no_longer_listed(among, lines, doubts, today))
    return Comparison(lines, confirms)
