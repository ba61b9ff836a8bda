import pytest
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from release.access.grants import actions as grants
from release.access.grants.models import Grant
from release.exits.publications import actions, quotes
from release.exits.publications.models import Publication
from tests.release.access.grants.calls import terms


def one_of_each(world):
    dataset, partner = world.dataset(), world.partner()
    masked = {"method": "masked", "cost": quotes.read_cost("masked", 0, 0), "options": {"k": 5}}
    return {
        "lookup": world.lookup_grant(partner),
        "share": world.dataset_grant(partner, dataset),
        "roster": grants.apply(partner, partner, "roster", dataset=dataset, columns=["age"], **terms()),
        "single": world.publication(dataset, until="submitted"),
        "edition": world.series(dataset).editions.get(),
        "extract": actions.request(actor=world.steward, dataset=dataset, purpose="核查", **masked),
    }


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_grants_and_publications_stored_without_a_kind_are_given_theirs(world):
    made = one_of_each(world)
    assert [row.kind for row in made.values()] == [*made]
    MigrationExecutor(connection).migrate([("grants", "0001_initial"), ("publications", "0003_paced_draws")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    assert [type(row).objects.get(id=row.id).kind for row in made.values()] == [*made]


def test_the_database_refuses_a_kind_that_the_row_does_not_fit(world):
    made = one_of_each(world)
    for model, kind, others in (
        (Grant, "lookup", ["share", "roster"]),
        (Grant, "share", ["lookup", "roster"]),
        (Grant, "roster", ["lookup", "share"]),
        (Publication, "single", ["extract"]),
        (Publication, "extract", ["single", "edition"]),
    ):
        for other in others:
            with pytest.raises(IntegrityError), transaction.atomic():
                model.objects.filter(id=made[kind].id).update(kind=other)
