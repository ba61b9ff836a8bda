from django.utils import timezone

from release.data.sources.models import Source
from release.operations.demo import sources
from release.operations.demo.records import Generator
from tests.release.data.sources.business import in_a_file, sync
from tests.world import run_jobs


def test_the_demo_follows_its_own_database_and_has_changes_waiting(world):
    table = Generator(timezone.localdate()).contracts(100)
    world.dataset(sources.SLUG, rows=table.rows.write_csv(), schema=table.descriptor)
    staff = {name: getattr(world, name) for name in ("admin", "security", "steward")}
    with in_a_file():
        sources.follow(table.rows, **staff, wait_until=lambda is_done: run_jobs() or is_done())
        first, second = Source.objects.get().syncs.get(), sync(Source.objects.get())
    assert (first.state, second.state, second.counts["rows"]) == ("unchanged", "applied", sources.CORRECTED)
