"""Whether two records of one subject are the same credential."""

from collections.abc import Mapping
from datetime import date, timedelta

from release.data.registries.records import Mention, Record
from release.tables.words import fold


def _over_before(earlier: Record, later: Record) -> bool:
    ends = min(earlier.valid_until or date.max, earlier.revoked_on or date.max)
    return earlier.valid_from < later.valid_from and ends <= later.valid_from


def closeness(one: Record, other: Record) -> int:
    """Of two records of one subject: 0 if they are different credentials, else more the surer it is."""
    same_start = one.valid_from == other.valid_from
    if one.number and other.number:
        # A number that is kept for a further term does not make the two terms one.
        is_other = one.number != other.number or _over_before(one, other) or _over_before(other, one)
        return 0 if is_other else 3 + same_start
    if same_start and fold(one.scope) == fold(other.scope):
        return 2
    return int(same_start and not (one.scope and other.scope))


def _last_day(record: Record) -> date:
    """One that was revoked before it began still stands for its first day."""
    before_revocation = record.revoked_on - timedelta(days=1) if record.revoked_on else date.max
    return max(record.valid_from, min(record.valid_until or date.max, before_revocation))


def may_double(old: Record, new: Record) -> bool:
    """Whether `new`, added beside `old`, could say yes on a day on which that credential does not hold."""
    if max(old.valid_from, new.valid_from) > min(_last_day(old), _last_day(new)):
        return False
    # Terms under two numbers, as when a certificate is renewed early.
    return not (old.number and new.number and old.valid_until and not old.revoked_on)


def in_force_from(record: Record, day: date) -> bool:
    """Whether it holds on this day or will on a later one."""
    return (record.revoked_on or date.max) > day and (record.valid_until or date.max) >= day


def meant_by(mention: Mention, held: Mapping[int, Record]) -> list[int]:
    """The ids of the subject's records that fit it best. With only a subject, that is all of them."""

    def fit(old: Record) -> int:
        if mention.valid_from:
            told = Record(old.subject, mention.valid_from, number=mention.number, scope=mention.scope)
            # Open-ended, an earlier term would pass for a later one under the same number.
            return closeness(old, told._replace(valid_until=mention.valid_from))
        if mention.number:
            return old.number == mention.number
        return fold(mention.scope) in ("", fold(old.scope))

    fits = {id: fit(old) for id, old in held.items()}
    best = max(fits.values(), default=0)
    return [id for id, each in fits.items() if each and each == best]
