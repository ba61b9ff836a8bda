"""Telling how far a long piece of work has come, as a share from 0 to 1."""

from collections.abc import Callable, Iterator

import polars as pl

Progress = Callable[[float], None]
SLICE_ROWS = 250_000


def unreported(share: float) -> None:
    """For work that nobody is watching."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """For the part of the work that lies between two shares of the whole."""
    return lambda share: progress(start + share * (end - start))


def in_slices(cells: pl.Series, progress: Progress = unreported) -> Iterator[pl.Series]:
    """At least one. Work done a slice at a time needs little memory besides its result."""
    for start in range(0, len(cells) or 1, SLICE_ROWS):
        yield cells.slice(start, SLICE_ROWS)
        progress(min(1, (start + SLICE_ROWS) / (len(cells) or 1)))
