"""What must hold of sources and deliveries, judged by the other side's own tables."""

from collections import Counter, defaultdict

from gateway.audit.models import Event
from release.data import stored_tables
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.data.registries.records import Record, current
from release.exits.deliveries.models import FrontDelivery
from release.operations.demo.records import credit_code
from tests.chaos.exchange import PROJECTS
from tests.release.data.sources import business
from tests.world import ENTERPRISE


def _differences(name, found, expected):
    found, expected = Counter(found), Counter(expected)
    if found != expected:
        yield f"{name} lacks {[*expected - found][:3]}, and has {[*found - expected][:3]} too often"


def no_row_of_a_source_is_lost_or_doubled(told):
    stored = business.stored(Dataset.objects.get(slug="projects"))
    yield from _differences("the dataset", stored, told.business.rows())
    listed = {code for (code,) in told.business.run("SELECT 统一社会信用代码 FROM firms")}
    expected = listed | set(map(credit_code, told.certified))
    yield from _differences("the registry", (record.subject for record in _certificates()), expected)


def _certificates():
    return map(Record.of, current(CredentialType.objects.get(slug=ENTERPRISE)))


def no_revocation_is_undone_or_made_up(told):
    """A source's row that has lost its date of revocation, or has come back, changes nothing."""
    unrevoked = {
        code for (code,) in told.business.run("SELECT 统一社会信用代码 FROM firms WHERE 撤销日期 = ''")
    }
    in_force = (record.subject for record in _certificates() if not record.revoked_on)
    yield from _differences("what is in force", in_force, unrevoked - set(map(credit_code, told.revoked)))


def _batches(told, delivery):
    """The count that the front database was given for each batch, and the entries that it has of each."""
    table, entries = delivery.layout.table, defaultdict(list)
    counts = dict(told.front.run("SELECT cd_batch, cd_count FROM cd_batches WHERE cd_table = :t", t=table))
    for number, id, operation, _, *cells in told.front.run(f"SELECT * FROM {table} ORDER BY cd_batch"):
        entries[number].append((id, operation, tuple(cells)))
    return counts, entries


def _deliveries(told):
    return FrontDelivery.objects.filter(id__in=[*told.list_deliveries, *told.deliveries])


def each_batch_arrives_once_and_reconciles(told):
    for delivery in _deliveries(told):
        counts, entries = _batches(told, delivery)
        ours = {each.number: each.count if each.state == "sent" else 0 for each in delivery.batches.all()}
        yield from _differences(f"the batches of {delivery}", counts.items(), ours.items())
        arrived = {number: len(entries.get(number, ())) for number in {*counts, *entries}}
        yield from _differences(f"the rows of {delivery}", arrived.items(), counts.items())
        logged = Event.objects.filter(action="delivery.released", target__endswith=delivery.id)
        yield from _differences(
            f"the log of {delivery}", (each.detail["batch"] for each in logged), [*counts]
        )


def _served(told, delivery):
    if not (publication := delivery.publication):
        return told.business.run(PROJECTS)
    is_withdrawn = publication.state == "withdrawn" or delivery.state == "ended"
    return [] if is_withdrawn else stored_tables.get(publication.draw.rows).rows()


def each_front_table_ends_as_what_is_served(told):
    """Read as its owner would, a batch at a time. Of a withdrawn release, nothing may be left."""
    for delivery in _deliveries(told):
        held = {}
        for number, entries in _batches(told, delivery)[1].items():
            for id, operation, cells in entries:
                if (id in held) == (operation == "I"):
                    yield f"batch {number} of {delivery} cannot be applied: {operation} of {id}"
                held[id] = cells
                if operation == "D":
                    del held[id]
        yield from _differences(str(delivery), held.values(), _served(told, delivery))


CHECKS = (
    no_row_of_a_source_is_lost_or_doubled,
    no_revocation_is_undone_or_made_up,
    each_batch_arrives_once_and_reconciles,
    each_front_table_ends_as_what_is_served,
)
