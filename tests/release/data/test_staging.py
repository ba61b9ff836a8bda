"""Whatever a file is uploaded for, its job ends in the same ways."""

import pytest
from django.core.files.storage import default_storage

from gateway.errors import TooLarge
from gateway.jobs.actions import KINDS
from gateway.jobs.models import Job
from gateway.messages import Message
from release.data.archives import feeding
from release.data.archives.sections import SECTIONS
from release.data.datasets import actions as datasets
from release.data.drafts import actions as drafts
from release.data.registries import actions as registries
from release.data.registries.models import CredentialType
from release.data.uploads import Upload
from release.privacy.cost import Cost
from release.tables.progress import unreported
from tests.release.data.archives.office import PROJECTS
from tests.release.data.archives.test_feeds import HEADER, ROW
from tests.release.data.registries.office import ANN, table
from tests.world import COMMISSIONER, ROWS, fresh


def version(world):
    return datasets.add_version(actor=world.steward, dataset=world.dataset(), upload=Upload(ROWS.encode()))


def draft(world):
    upload, total = Upload(ROWS.encode()), Cost.parse("1", "0")
    return drafts.begin(actor=world.steward, slug="new", title="新", upload=upload, total=total)


def change(world):
    kind, upload = CredentialType.objects.get(slug=COMMISSIONER), Upload(table(f"{ANN},2020-01-01").encode())
    return registries.begin_import(actor=world.steward, kind=kind, upload=upload)


def feed(world):
    upload = Upload((HEADER + ROW).encode())
    return feeding.send_file(actor=world.steward, section=SECTIONS[PROJECTS], upload=upload, source="台账")


def job_of(row):
    return KINDS[Job.objects.get(target_id=row.id).kind]


def stored(row):
    return {f"{row.folder}/{name}" for name in default_storage.listdir(row.folder)[1]}


@pytest.fixture(params=[version, draft, change, feed])
def staged(request, world):
    return request.param(world)


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def test_a_job_over_its_limit_stores_why_and_leaves_no_file(staged, committing):
    assert stored(staged) == {staged.upload}
    with committing():
        job_of(staged).refuse(staged.id, TooLarge("too_slow", Message("A value is needed.")))
        job_of(staged).run(staged.id, unreported)
    failed = fresh(staged)
    assert (failed.state, failed.problem["code"], failed.upload) == ("failed", "too_slow", "")
    assert stored(staged) == set()


def test_of_two_attempts_at_once_the_first_stands_and_the_other_leaves_no_file(staged, committing):
    job, first = job_of(staged), []

    def overtake(share):
        if not first:
            job.run(staged.id, unreported)
            first.append(fresh(staged))

    with committing():
        job.run(staged.id, overtake)
        job.give_up(staged.id)
    done = fresh(staged)
    assert (done.state, done.files, done.problem) == (first[0].state, first[0].files, None)
    assert stored(staged) == set(done.files) - {""}


@pytest.mark.parametrize(("send", "drop"), [(version, datasets.drop), (draft, drafts.drop)])
def test_one_that_is_dropped_while_it_is_read_stays_dropped(world, send, drop, committing):
    row = send(world)

    def drop_once(share):
        if fresh(row).upload:
            drop(fresh(row))

    with committing():
        job_of(row).run(row.id, drop_once)
        job_of(row).give_up(row.id)
    assert (fresh(row).state, stored(row)) == ("discarded", set())
