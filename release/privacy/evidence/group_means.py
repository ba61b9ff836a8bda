"""An amount's mean and total in each group of another column: funding by category, or by year."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.privacy.evidence import amounts, marginals
from release.privacy.evidence.amounts import Figure
from release.privacy.evidence.cells import Flags
from release.privacy.evidence.faults import LEAST_ROWS, Fault, chance
from release.privacy.wording import percent
from release.tables.schema import Field

# The squared error of the groups' means, as a share of the amount's variance: as it is, and in logarithms.
_BAD_ERROR = 0.075
_BAD_LOG_ERROR = 0.2
_MISLEADING_ERROR = 0.25
# The groups' totals may be this far off in all, where the groups explain at least `_MATTERS`.
_BAD_TOTALS = 0.25
_MATTERS = 0.1
# Groups that explain less than this in both tables are off only as the whole column is.
_UNRELATED = 0.02
# A mean is listed if it is off by this much of itself.
_LISTED = 0.15


@dataclass(frozen=True)
class Group:
    label: str | None
    rows: int
    mean: Figure
    total: Figure

    @property
    def name(self) -> str | Message:
        return Message("(missing)") if self.label is None else self.label


@dataclass(frozen=True)
class Relation:
    by: Field
    amount: Field
    # The shares of the amount's variance that the groups explain: in the true data, and in the release.
    explained: tuple[float, float]
    # These three count only the groups that are further off than chance.
    error: float
    log_error: float
    totals_error: float
    # Those groups, the weightiest first.
    groups: list[Group]
    worst_total: Group

    @property
    def size(self) -> float:
        if max(self.explained) < _UNRELATED:
            return 0
        totals = self.totals_error / _BAD_TOTALS * (self.explained[0] >= _MATTERS)
        return max(self.error / _BAD_ERROR, self.log_error / _BAD_LOG_ERROR, totals)

    def faults(self) -> Iterator[Fault]:
        if self.size <= 1:
            return
        names: dict[str, Any] = {"amount": self.amount.label, "by": self.by.label}
        if self.error > _BAD_ERROR:
            worst = self.groups[0]
            sentence = Message(
                "Where “%(by)s” is “%(group)s”, “%(amount)s” averages %(released)s in the release but "
                "%(true)s in the true data (%(change)s).",
                group=worst.name,
                **names,
                **worst.mean.words,
            )
            far = amounts.factor(worst.mean.true, worst.mean.released) > amounts.MISLEADING_FACTOR
            yield Fault(sentence, self.size + 1, far and self.error > _MISLEADING_ERROR)
        if self.totals_error > _BAD_TOTALS:
            sentence = Message(
                "The totals of “%(amount)s” by “%(by)s” are off by %(share)s in all. For “%(group)s”, the "
                "release has %(released)s and the true data %(true)s (%(change)s).",
                share=f"{self.totals_error:.0%}",
                group=self.worst_total.name,
                **names,
                **self.worst_total.total.words,
            )
            yield Fault(sentence, self.size)
        true, released = self.explained
        if self.log_error > _BAD_LOG_ERROR or amounts.factor(true, released) > amounts.MISLEADING_FACTOR:
            sentence = Message(
                "“%(by)s” explains %(released)s of the variation of “%(amount)s” in the release, and "
                "%(true)s in the true data.",
                true=percent(true),
                released=percent(released),
                **names,
            )
            yield Fault(sentence, self.size)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "column": self.by.label,
                "label": group.label,
                "amount": self.amount.label,
                "rows": group.rows,
                "mean": group.mean.to_json(off=self.size > 1),
                "total": group.total.to_json(off=self.size > 1 and group.total.is_clear),
            }
            for group in self.groups
            if self.size > 1 or group.mean.gap > _LISTED * abs(group.mean.true)
        ]


@dataclass(frozen=True)
class _Powers:
    """A column's rows: whether each has a value, and its distance from the true mean to each power."""

    centre: float
    true: Floats
    released: Floats

    @classmethod
    def of(cls, true: Floats, released: Floats) -> "_Powers":
        centre = float(np.nanmean(true))

        def powers(side: Floats) -> Floats:
            distance = np.nan_to_num(side - centre)
            return np.array([~np.isnan(side), distance, distance**2, distance**2 * distance])

        return cls(centre, powers(true), powers(released)[:3])


@dataclass(frozen=True)
class _Means:
    """Of each group, from the true mean of all rows."""

    rows: Floats
    released_rows: Floats
    true: Floats
    released: Floats
    variance: Floats
    third: Floats
    # The sums of squares about each side's own mean: between the groups, and in all.
    between: Floats
    whole: Floats

    @classmethod
    def of(cls, powers: _Powers, true: Ints, released: Ints, size: int) -> "_Means":
        before = np.array([np.bincount(true, row, size) for row in powers.true])
        after = np.array([np.bincount(released, row, size) for row in powers.released])
        mean, square, cube = before[1:] / np.maximum(before[0], 1)
        between, whole = np.transpose([_squares(*sums[:3]) for sums in (before, after)])
        third = cube - 3 * mean * square + 2 * mean**3
        drawn = after[1] / np.maximum(after[0], 1)
        return cls(before[0], after[0], mean, drawn, square - mean**2, third, between, whole)

    def leeway(self, checks: int) -> Floats:
        """A small group may have missed its own tail, so none is taken to vary less than groups do."""
        within = (self.whole[0] - self.between[0]) / self.rows.sum()
        variance = np.maximum(self.variance, within * LEAST_ROWS / np.maximum(self.rows, LEAST_ROWS))
        third = self.third * np.sign(self.released - self.true)
        return chance(variance, third, np.minimum(self.rows, self.released_rows), checks)

    def clear(self, checks: int) -> Flags:
        judged = (self.rows >= LEAST_ROWS) & (self.released_rows > 0)
        return judged & (np.abs(self.released - self.true) > self.leeway(checks))

    def errors(self, checks: int) -> Floats:
        squares = self.rows * (self.released - self.true) ** 2
        return np.where(self.clear(checks), squares, 0) / max(self.whole[0], 1e-300)

    @property
    def explained(self) -> tuple[float, float]:
        true, released = np.clip(self.between / np.maximum(self.whole, 1e-300), 0, 1)
        return float(true), float(released)


def _squares(rows: Floats, sums: Floats, squares: Floats) -> tuple[float, float]:
    """Between groups, less what so many groups would explain by chance; and in all."""
    size, groups = rows.sum(), np.count_nonzero(rows)
    whole = squares.sum() - sums.sum() ** 2 / max(size, 1)
    within = squares.sum() - (sums**2 / np.maximum(rows, 1)).sum()
    return (whole - within * (size - 1) / (size - groups) if size > groups else 0), whole


def _logarithms(values: Floats) -> Floats:
    """Of the values above zero. A few huge ones would otherwise hide how groups differ."""
    return np.log(np.where(values > 0, values, np.nan))


def _groups(true: pl.Series, released: pl.Series, field: Field) -> tuple[list[str | None], Ints, Ints]:
    if domain.is_numeric(field):
        periods = marginals.group(true, released, field)
        return periods.labels, periods.true, periods.released
    return [*field.categories, None], domain.to_codes(true, field), domain.to_codes(released, field)


def measure(
    true: pl.DataFrame, released: pl.DataFrame, fields: list[Field], stretch: tuple[float, float]
) -> list[Relation]:
    """The furthest off come first. `stretch` is how many rows each row of the two samples stands for."""
    summed = [*filter(amounts.is_amount, fields)]
    grouped = {by: _groups(true[by.name], released[by.name], by) for by in fields if by not in summed}
    judged = sum(int((np.bincount(codes) >= LEAST_ROWS).sum()) for _, codes, _ in grouped.values())
    checks, found = judged * len(summed), []
    for field in summed if judged else ():
        before, after = (amounts.values(side[field.name], field) for side in (true, released))
        if not _varies(before):
            continue
        plain, logs = _Powers.of(before, after), None
        if (
            np.nanmin(before) >= 0
            and _is_skewed(before[before > 0])
            and _varies(positive := _logarithms(before))
        ):
            logs = _Powers.of(positive, _logarithms(after))
        scale = float(np.nansum(np.abs(before))) * stretch[0]
        for by, (labels, *codes) in grouped.items():
            means = _Means.of(plain, codes[0], codes[1], len(labels) + 1)
            errors, leeway = means.errors(checks), means.leeway(checks)
            totals = _totals(means, plain.centre, stretch, checks)
            missed = np.abs(totals[1] - totals[0])
            missed *= (missed > totals[2]) & (np.maximum(means.rows, means.released_rows) >= LEAST_ROWS)
            figures = np.array([means.true + plain.centre, means.released + plain.centre, leeway])
            worst = [int(missed.argmax()), *(code for code in np.argsort(-errors)[:4] if errors[code])]
            groups = [
                Group(
                    labels[code],
                    round(means.rows[code] * stretch[0]),
                    Figure(*figures[:, code].tolist()),
                    Figure(*totals[:, code].tolist()),
                )
                for code in worst
            ]
            explained, log_error = means.explained, 0.0
            if logs:
                relative = _Means.of(logs, codes[0], codes[1], len(labels) + 1)
                missed_in_logs = float(relative.errors(checks).sum())
                # Only a relation that is lost or made up counts here, not a shift of every group alike.
                if abs(relative.explained[0] - relative.explained[1]) > _BAD_LOG_ERROR < missed_in_logs:
                    explained, log_error = relative.explained, missed_in_logs
            error, totals_error = float(errors.sum()), float(missed.sum() / scale)
            found.append(
                Relation(by, field, explained, error, log_error, totals_error, groups[1:], groups[0])
            )
    return sorted(found, key=lambda relation: -relation.size)


def _is_skewed(positive: Floats) -> bool:
    return bool(positive.size and positive.std() > positive.mean())


def _varies(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return present.size >= LEAST_ROWS and present.min() < present.max()


def _totals(means: _Means, centre: float, stretch: tuple[float, float], checks: int) -> Floats:
    """Each group's true total, its released one, and how far chance could part them."""
    mean = means.true + centre
    true, released = mean * means.rows, (means.released + centre) * means.released_rows
    # A group's number of rows is left to chance too, so these moments are about zero.
    square = means.variance + mean**2
    cube = means.third + 3 * mean * means.variance + mean**3
    true, released = true * stretch[0], released * stretch[1]
    leeway = means.rows * stretch[0] * chance(square, cube * np.sign(released - true), means.rows, checks)
    return np.array([true, released, leeway])
