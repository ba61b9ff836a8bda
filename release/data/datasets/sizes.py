"""How many rows a question's deadline is set for. Public facts alone decide it."""

from release.data.datasets.models import Dataset, Version

# At least this many, and a declared size with some to spare.
LEAST_ROWS, DECLARED_SLACK = 50_000, 1.25


def _declared(dataset: Dataset) -> int:
    """A view with no size of its own is taken to be as large as its sources together."""
    if dataset.schema.approximate_rows or not dataset.is_view:
        return dataset.schema.approximate_rows or 0
    return sum(map(_declared, dataset.sources.all()))


def covered_rows(version: Version) -> int:
    declared = max(_declared(version.dataset), version.official_rows or 0)
    return max(LEAST_ROWS, int(DECLARED_SLACK * declared))


def is_outgrown(version: Version) -> bool:
    """From the true size, so only for those who are trusted with the rows."""
    return (
        bool(version.report)
        and not version.dataset.schema.is_list
        and version.report["rows"] > covered_rows(version)
    )
