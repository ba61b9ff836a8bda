from dataclasses import replace

from release.data.datasets import actions as datasets
from release.data.drafts import actions as drafts
from release.data.drafts.columns import Use
from release.data.drafts.models import Draft
from release.data.sources import syncing
from tests.release.data.sources.business import follow, stored, sync
from tests.world import fresh, run_jobs

DOMAINS = {
    "year": (Use.INTEGER, {"minimum": 2020, "maximum": 2027}),
    "field": (Use.CATEGORY, {"enum": ["农业", "信息"]}),
    "amount": (Use.INTEGER, {"minimum": 0, "maximum": 1000}),
    "code": (Use.CODE, {}),
    "changed": (Use.SKIP, {}),
}


def test_a_source_goes_through_the_editor_and_then_follows_its_dataset(world, business, clock):
    source = follow(world, "new_dataset", name="项目", mode="changed_at", order_column="changed")
    clock.run(days=1)
    draft = Draft.objects.get(id=source.syncs.get(state="describing").made)
    drafts.rename(actor=world.steward, draft=draft, title="项目", slug="renamed")
    draft.columns = [
        replace(column, use=DOMAINS[column.name][0], domain=DOMAINS[column.name][1])
        for column in draft.columns
    ]
    draft.unit = "code"
    draft.save()
    version = drafts.finish(actor=world.steward, draft=draft)
    run_jobs()
    datasets.accept(actor=world.steward, version=fresh(version))
    assert (sync(source).state, source.into, source.target) == ("unchanged", "dataset", "renamed")
    business.run("UPDATE projects SET amount = 500, changed = '2026-02-01' WHERE amount = 1")
    assert (sync(source).counts["rows"], stored(version.dataset)) == (1, business.rows())


def test_discarding_the_draft_ends_the_source(world, business):
    source = follow(world, "new_dataset", name="项目")
    drafts.discard(actor=world.steward, draft=Draft.objects.get())
    syncing.settle(source)
    assert source.state == "ended"
