import io
import logging
from datetime import datetime, timedelta
from uuid import uuid4

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.utils import timezone

from gateway import keys, vault
from gateway.audit import gaps
from gateway.crypto.keyring import KeyRing, Purpose
from gateway.installation.models import Installation
from gateway.jobs.models import Job
from gateway.manifests import declared
from gateway.policies import Folder
from release.data.datasets import actions as datasets
from release.data.joins import actions as joins
from release.data.registries import actions as registries
from release.data.registries.models import Credential
from release.data.uploads import Upload
from release.exits.publications import actions as publications
from release.ledger.models import Charge
from release.operations.retention import actions, checks, orphans
from release.oversight.webhooks.models import Delivery, Webhook
from tests.gateway.audit.tools import lose_checkpoints
from tests.gateway.helpers import REGISTRY, logged
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _own_store(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


@pytest.fixture
def later(monkeypatch):
    """Runs something as if that many days had passed."""

    def later(days, act=actions.remove_expired):
        class Clock(datetime):
            @staticmethod
            def now(tz=None):
                return datetime.now(tz) + timedelta(days=days)

        with monkeypatch.context() as patch:
            patch.setattr(timezone, "datetime", Clock)
            return act()

    return later


def files(owner):
    return default_storage.listdir(owner.folder)[1]


def new_version(world, dataset, **options):
    version = datasets.add_version(
        actor=world.steward, dataset=dataset, upload=Upload(ROWS.encode()), **options
    )
    run_jobs()
    return fresh(version)


def test_unfinished_uploads_go_and_their_pages_still_open(world, later):
    dataset = world.dataset()
    left = [world.draft(), new_version(world, dataset, preview=True), world.registry(REGISTRY, apply=False)]
    assert not any(later(29).values())

    Installation.objects.create(id=1, key_ring_id=keys.ring().id)
    said = io.StringIO()
    later(31, lambda: call_command("retention", "--list", stdout=said))
    assert all(str(each.id) in said.getvalue() and files(each) for each in left)

    later(31, lambda: call_command("retention", "--remove", stdout=said))
    assert [(fresh(each).state, files(each)) for each in left] == [("discarded", [])] * 3
    assert logged("retention.removed").exclude(target="").count() == 3
    assert files(dataset.current)
    assert not Job.objects.exists()
    portal = world.portal(world.steward)
    pages = ("/drafts/", "/datasets/imports/", "/registries/changes/")
    assert all(
        portal.get(f"{page}{each.id}", follow=True).status_code == 200
        for page, each in zip(pages, left, strict=True)
    )


def test_an_import_can_be_rolled_back_without_its_report(world, later, settings):
    change = world.registry(REGISTRY)
    settings.KEPT_FOR = settings.KEPT_FOR | {"reports": timedelta(0)}
    later(400)
    portal, page = world.portal(world.steward), f"/registries/changes/{change.id}"
    assert files(change)
    assert "no longer kept" not in portal.get(page).text
    settings.KEPT_FOR["reports"] = timedelta(days=365)
    later(400)
    assert (fresh(change).state, fresh(change).counts["added"], files(change)) == ("applied", 1, [])
    assert "The row-by-row report is no longer kept." in portal.get(page).text
    assert portal.get(f"{page}/report").status_code == 200
    registries.roll_back(actor=world.steward, change=change)
    assert not Credential.objects.exists()


def test_a_rejected_result_is_kept_while_it_can_be_asked_for_again(world, later):
    dataset = world.dataset()
    first = world.publication(dataset, until="review")
    publications.reject(actor=world.approver, publication=first, reason="quality")
    later(2000)
    again = world.publication(dataset, until="submitted")
    new_version(world, dataset)
    later(2000)
    again = world.approve(again, world.approver)
    assert (again.draw, again.state, Charge.objects.count()) == (first.draw, "review", 1)
    assert later(2000)["results"] == 0

    later(50, lambda: publications.reject(actor=world.approver, publication=again, reason="risk"))
    assert [later(days)["results"] for days in (100, 150)] == [0, 1]
    draw = fresh(first.draw)
    assert (draw.state, files(draw), draw.charge) == ("expired", [], Charge.objects.get())
    assert world.portal(world.approver).get(f"/publications/{first.id}").status_code == 200


def test_what_was_published_stays_until_three_years_after_its_withdrawal(world, later):
    dataset = world.dataset()
    published = world.publication(dataset)
    new_version(world, dataset)
    later(2000)
    download = f"/api/v1/publications/{published.id}/download?format=csv"
    assert world.api(world.steward).get(download).status_code == 200
    publications.withdraw(actor=world.steward, publication=published, reason="other")
    assert [later(days)["results"] for days in (1095, 1097)] == [0, 1]


def test_only_superseded_snapshots_that_nothing_pins_go(world, later):
    dataset = world.dataset()
    unused, asked = dataset.current, new_version(world, dataset)
    world.api(world.steward).post("/api/v1/datasets/people/queries", {"statistic": "count", "epsilon": "1"})
    recent = new_version(world, dataset)
    current = new_version(world, dataset, preview=True)
    later(20, lambda: datasets.accept(actor=world.steward, version=current, row_is_a_person=True))
    assert [later(days)["snapshots"] for days in (364, 366, 384, 386)] == [0, 1, 0, 1]
    assert [bool(files(each)) for each in (unused, asked, recent, current)] == [False, True, False, True]
    assert world.portal(world.steward).get("/datasets/people").status_code == 200
    assert new_version(world, dataset).number == 5


@pytest.mark.slow
@pytest.mark.parametrize("asked", [True, False])
def test_a_source_s_version_outlives_the_view_built_from_it(world, later, asked):
    dataset = world.dataset()
    codes = Upload("领域,门类\n农业,农学\n".encode())
    joins.create_view(actor=world.steward, base=dataset, slug="view", title="View", codes=codes, on="field")
    run_jobs()
    if asked:
        world.api(world.steward).post("/api/v1/datasets/view/queries", {"statistic": "count", "epsilon": "1"})
    new_version(world, dataset)
    assert [later(400)["snapshots"] for _ in range(3)] == ([0, 0, 0] if asked else [1, 1, 0])


def test_only_files_that_are_plainly_orphans_go(world, later):
    version = world.dataset().current
    gone = [vault.put(version.folder, b"left"), vault.put(f"drafts/{uuid4()}", b"never recorded")]
    foreign, at_work = f"draws/{uuid4()}/{uuid4().hex}", Job.objects.create(kind="mail", target_id=uuid4())
    kept = [
        version.snapshot,
        vault.put(f"unknown/{uuid4()}", b""),
        vault.put("versions/notes", b""),
        vault.put(f"draws/{at_work.target_id}", b""),
        default_storage.save(f"{version.folder}/notes.txt", ContentFile(b"")),
        default_storage.save(foreign, ContentFile(KeyRing.generate().encrypt(Purpose.FILES, b"", foreign))),
    ]
    assert later(1)["orphans"] == 0
    cutoff = timezone.now() + timedelta(days=1)
    assert sorted(name for hour in range(24) for name in orphans.find(cutoff, hour=hour)) == sorted(gone)
    later(3)
    assert [name for name in gone + kept if default_storage.exists(name)] == kept
    assert {event.detail["file"] for event in logged("retention.removed")} == set(gone)
    assert {model for model in apps.get_models() if hasattr(model, "folder")} <= {
        folder.model for folder in declared(Folder)
    }


def test_a_restored_copy_leaves_the_files_of_an_original_that_still_runs(later):
    later(3)
    theirs = vault.put(f"versions/{uuid4()}", b"imported since the backup")
    gaps.declare_gap(backup_made_at=timezone.now())
    lose_checkpoints()
    later(9)
    assert default_storage.exists(theirs)
    assert later(9, checks.store_is_unshared)[0].is_serious(logging.WARNING)
    later(11)
    assert not default_storage.exists(theirs)
    assert not later(11, checks.store_is_unshared)[0].is_serious(logging.WARNING)


def test_deliveries_go_unless_they_are_still_needed(world, later):
    published = world.publication(world.dataset())
    webhook = Webhook.objects.create(
        partner=world.partner(), url="https://partner.example/", secret="", reason=""
    )
    _, *kept = [
        Delivery.objects.create(webhook=webhook, object_id=about, object_state="published", state=state)
        for about, state in ((uuid4(), "delivered"), (uuid4(), "pending"), (published.id, "delivered"))
    ]
    later(91, actions.tidy)
    assert set(Delivery.objects.all()) == set(kept)
