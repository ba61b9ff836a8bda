"""What a guarantee for one unit comes to for one person."""

from collections.abc import Iterable

from gateway.messages import Message
from release.data.datasets import members
from release.data.datasets.members import OWNER
from release.data.datasets.models import Dataset, Version
from release.ledger.models import Charge, Population
from release.privacy.accounting import Neighbour, for_group
from release.privacy.cost import Cost
from release.tables import persons


def _changes(version: Version, token: str, *, unbounded: bool) -> int:
    """How many units are removed or added when their rows go. Changing part of a unit is one of each."""
    if not version.snapshot:  # Its rows are gone, so take the most that it can have been.
        return 2
    rows, unit = members.owned_rows(version), version.schema.unit
    if OWNER not in rows.columns or not (theirs := rows[OWNER].eq_missing(token)).any():
        return 0
    if unit is None:
        return int(theirs.sum()) if unbounded else 1
    if not unbounded:
        return 2 if (persons.sharing(rows[unit], rows[OWNER]) & theirs).any() else 1
    units = rows[unit].filter(theirs).unique()
    return len(units) + int(units.is_in(rows[unit].filter(~theirs).implode()).sum())


def _times(version: Version, token: str, *, own: bool) -> int:
    dataset = version.dataset
    # Made before rows were bounded by person, or before a public size was charged for.
    early = not version.by_person and dataset.budgets[-1].charges.filter(neighbour="").exists()
    times = int(own)
    if persons.beside_unit(dataset.schema) and (
        not version.by_person or (own and version.report["shared_rows"])
    ):
        times = max(times, _changes(version, token, unbounded=early))
    made_up = Charge.objects.filter(version_id=version.id, neighbour=Neighbour.REST)
    return 2 * times if early and version.size_is_public and not made_up.exists() else times


def borne(token: str, datasets: Iterable[Dataset] = ()) -> dict[Population, Cost]:
    """The most that a subject has lost in each population. `datasets` adds those that held them once."""
    times = {dataset.population: 1 for dataset in datasets}
    held = members.versions_holding(token)
    ready = Version.objects.filter(id__in=held, state=Version.State.READY)
    for version in ready.select_related("dataset__population__budget", "dataset__budget"):
        if count := _times(version, token, own=held[version.id]):
            population = version.dataset.population
            times[population] = max(times.get(population, 1), count)
    return {population: for_group(population.budget.bound, count) for population, count in times.items()}


def notes(version: Version) -> tuple[Message, ...]:
    """For labels and answers, from public facts alone."""
    dataset, said = version.dataset, []
    if any(
        origin.schema.unit and sum(map(persons.is_id_number, persons.beside_unit(origin.schema))) == 1
        for origin in dataset.origins
    ):
        said.append(
            Message(
                "A person whose ID number stands in several of “%(unit)s” is one unit, and the limit on rows "
                "holds for all their rows together.",
                unit=dataset.schema.label(str(dataset.schema.unit)),
            )
        )
    if dataset.is_view and dataset.join.stacked:
        said.append(
            Message(
                "ε covers a person being in all the sources or in none. Whether they have left only some of "
                "them is covered at twice the ε."
            )
        )
    if version.has_public_size:
        said.append(
            Message(
                "The exact number of rows is public, so a person is hidden only as one who could be replaced "
                "by another. That is covered at twice the ε, and the budget is charged twice."
            )
        )
    return tuple(said)
