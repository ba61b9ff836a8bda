import io
from contextlib import suppress
from datetime import timedelta
from functools import partial

import polars as pl
import pytest
import xlsxwriter
from django.core.files.storage import default_storage
from django.utils import timezone

from gateway import keys, vault, workflow
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.data import stored_tables
from release.data.datasets import actions as datasets
from release.data.datasets import cache, cohorts, snapshots
from release.data.datasets.models import Version
from release.data.drafts import actions as drafts
from release.data.drafts import findings
from release.data.joins import actions as joins
from release.data.registries import actions as registries
from release.data.registries.models import Credential
from release.data.suppression import files
from release.data.uploads import Upload
from release.exits.publications.models import Draw, Publication
from release.exits.series import actions as standing
from release.ledger.models import Budget, Charge
from release.operations.demo.records import credit_code
from release.oversight.subject_rights import deletion
from release.privacy.cost import Cost
from release.tables.reading import read_sheet
from tests.gateway.helpers import at_once, problem, set_clock
from tests.processes.installation import eventually
from tests.release.exits.exact.lists import PEOPLE, SCHEMA, as_csv, declare, experts
from tests.release.exits.publications.test_large_files import leave_to_a_worker, parts
from tests.release.oversight.subject_rights.calls import (
    ME,
    MY_NAME,
    MY_PHONE,
    OTHER,
    OWN,
    add_version,
    count,
    have_deleted,
    listing,
    look_up,
)
from tests.world import COMMISSIONER, fresh, run_jobs

pytestmark = pytest.mark.postgresql


@pytest.fixture(autouse=True)
def store(settings, tmp_path):
    """Of this test alone, so that all of it can be searched."""
    settings.MEDIA_ROOT = tmp_path


def holding(*texts):
    """The kinds of folder in which any file, referred to or not, has one of these."""
    found = set()
    root = default_storage.base_location
    for name in (str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()):
        content = vault.get(name)
        if content.startswith(b"PAR1"):
            content = pl.read_parquet(content).write_csv().encode()
        if any(text.encode() in content for text in texts):
            found.add(name.partition("/")[0])
    return found


def traces():
    return holding(ME, MY_NAME, MY_PHONE, keys.subject_token(ME))


def heights():
    return [
        stored_tables.get(v.snapshot).height
        for v in Version.objects.exclude(snapshot="").order_by("created_at")
    ]


def test_it_reaches_every_copy_and_spares_everyone_else(world, me):
    first, second = experts(world), experts(world, "second")
    cohorts.declare(actor=world.steward, dataset=first, column="领域")
    joins.create_view(actor=world.steward, base=second, other=first, slug="both", title="Both")
    run_jobs()
    add_version(world, first, PEOPLE[5:])
    preview = add_version(world, second, preview=True)
    draft = world.draft(as_csv(PEOPLE))
    world.registry(listing(ME, OTHER))
    world.registry(listing(ME, OTHER, scope="乙县"), apply=False)
    before = heights()
    assert traces() == {"versions", "divisions", "drafts", "registry-changes"}

    assert have_deleted(world, me).state == "done"
    assert traces() == set()
    assert holding(OTHER, keys.subject_token(OTHER)) == {
        "versions",
        "divisions",
        "drafts",
        "registry-changes",
    }
    assert (before, heights()) == ([36, 36, 36, 31, 31, 36], [35, 35, 35, 31, 31, 35])
    kept = snapshots.contents(fresh(second).current)
    assert list(zip(kept.identities["姓名"], kept.rows["年龄"], strict=True)) == [
        (p[1], p[3]) for p in PEOPLE if p[0] != ME
    ]
    assert [row[3] for row in fresh(preview).report["sample"]] == [
        str(p[3]) for p in PEOPLE[:10] if p[0] != ME
    ]
    sheet = read_sheet(vault.get(fresh(draft).upload), header_row=fresh(draft).header_row)
    assert sheet.row_numbers.to_list() == [row for row in range(2, 38) if row != 6]
    assert [each["versions"] for each in world.api(me).get(OWN).json()["datasets"]] == [[], []]


def test_nothing_shows_is_refunded_or_is_drawn_again(world, me, monkeypatch):
    dataset, steward = experts(world), world.api(world.steward)
    datasets.declare_size(actor=world.steward, dataset=dataset, approximate_rows=40, official_rows=36)
    answer, published = count(world, "experts", group_by=["领域"]), world.publication(dataset, epsilon="0.5")
    world.series(dataset)

    def outside():
        return (
            steward.get("/api/v1/datasets/experts").json(),
            list(Budget.objects.order_by("id").values()),
            [model.objects.count() for model in (Version, Charge, Draw, Publication)],
            world.api(me).get(OWN).json()["loss"],
        )

    before = outside()
    have_deleted(world, me)
    assert count(world, "experts", group_by=["领域"])["rows"] == answer["rows"]
    with monkeypatch.context() as later:
        set_clock(later, timezone.now() + timedelta(days=8))
        standing.advance_all()
    assert outside() == before
    assert world.publication(dataset, epsilon="0.5").draw == published.draw


def test_copies_in_memory_are_never_served_and_an_idle_process_drops_them(world, me, monkeypatch):
    monkeypatch.setattr(cache, "WATCH_SECONDS", 0.05)
    monkeypatch.setattr(cache, "_watcher", None)
    dataset, reader = experts(world), world.api(world.partner())
    declare(world, dataset)
    count(world, "experts", where={"年龄": {"lte": 70}})
    assert MY_NAME in reader.get("/api/v1/datasets/experts/exact/rows").text
    old = dataset.current.snapshot
    assert old in cache.held()
    # As in any process but the worker's own, nothing tells it.
    monkeypatch.setattr(
        "release.data.datasets.erasure.cache",
        type("Elsewhere", (), {"forget_deleted": list}),
    )
    have_deleted(world, me)
    assert eventually(lambda: old not in cache.held())
    rows = reader.get("/api/v1/datasets/experts/exact/rows")
    assert (rows.json()["count"], MY_NAME in rows.text) == (35, False)


def test_no_rollback_upload_or_correction_brings_a_credential_back(world, me):
    world.registry(listing(ME, OTHER))
    renamed = world.registry(f"身份证号,起始日期,证书编号\n{ME},2020-01-01,T-1\n")
    waiting = world.registry(listing(ME, PEOPLE[6][0], scope="乙县"), apply=False)
    partner, steward, own = world.partner(), world.api(world.steward), world.api(me)
    world.lookup_grant(partner, discloses=["known"])
    api = world.api(partner)
    updated_at = look_up(api).json()["registry_updated_at"]
    have_deleted(world, me, ["registries"])
    told = look_up(api).json()
    assert (told["holds"], told["known"], told["registry_updated_at"]) == (False, False, updated_at)
    registries.roll_back(actor=world.steward, change=renamed)
    assert problem(steward.post(f"/api/v1/imports/{waiting.id}/apply")) == (409, "stale_preview")
    run_jobs()
    steward.post(f"/api/v1/imports/{waiting.id}/apply")
    run_jobs()
    again = world.registry(listing(ME, OTHER))
    assert "has had their data deleted" in steward.get(f"/api/v1/imports/{again.id}/rows").text
    by_hand = steward.post(
        f"/api/v1/registries/{COMMISSIONER}/records", {"subject": ME, "valid_from": "2020-01-01"}
    )
    assert problem(by_hand) == (409, "subject_deleted")
    assert {row.particulars["subject"] for row in Credential.objects.all()} == {OTHER, PEOPLE[6][0]}
    assert not own.post(f"{OWN}/readmit").json()["barred_from_registries"]
    world.registry(listing(ME))
    assert look_up(api).json()["holds"]


@pytest.mark.django_db(transaction=True)
def test_only_the_chosen_parts_go_and_later_uploads_leave_them_out_openly(world, me):
    dataset = experts(world)
    world.registry(listing(ME))
    have_deleted(world, me, ["datasets"])
    assert Credential.objects.count() == 1
    version = add_version(world, dataset)
    page = world.portal(world.steward).get(f"/datasets/imports/{version.id}").text
    assert "have had their data deleted: 1" in page
    add_version(world, dataset, [PEOPLE[4]])
    assert heights() == [35, 35, 0]
    assert "versions" not in traces()
    assert count(world, "experts")["rows"]
    draft = world.draft(as_csv(PEOPLE[4:7]))
    findings.declare_public(actor=world.steward, draft=draft, names=["年龄"], reason="公示")
    run_jobs()
    assert draft.findings.get().domains["年龄"]["maximum"] == PEOPLE[5][3]


@pytest.mark.slow
@pytest.mark.parametrize("unit", [None, "编号"])
def test_rows_are_found_by_an_id_column_that_is_not_the_unit(world, me, unit):
    schema = {
        "fields": [{"name": "编号", "role": "identifier"}, *SCHEMA["fields"]],
        "privacy": {"unit": unit} if unit else {},
    }
    lines = as_csv(PEOPLE).splitlines()
    rows = "".join(f"{'编号' if n == 0 else f'E{n}'},{line}\n" for n, line in enumerate(lines))
    dataset = world.dataset("staff", rows=rows, schema=schema)
    codes = Upload("领域,门类\n农业,一产\n信息,三产\n医药,二产\n".encode())
    joins.create_view(actor=world.steward, base=dataset, codes=codes, on="领域", slug="coded", title="Coded")
    if unit:
        cohorts.declare(actor=world.steward, dataset=dataset, column="领域")
        pay = {"fields": [schema["fields"][0], schema["fields"][4]], "privacy": {"unit": unit}}
        base = world.dataset("pay", rows=rows, schema=pay)
        joins.create_view(actor=world.steward, base=base, other=dataset, slug="both", title="Both")
    run_jobs()
    count(world, "staff")
    assert "shuzha:owner" not in snapshots.read_rows(Charge.objects.get()).columns
    have_deleted(world, me)
    assert traces() == set()
    assert "divisions" not in holding(keys.subject_token("E5"))
    assert heights() == ([35, 35, 36, 35] if unit else [35, 35])


def test_a_firms_row_stays_when_its_representative_goes(world, me):
    schema = {
        "fields": [{"name": "代码", "role": "identifier"}, *SCHEMA["fields"][::3]],
        "privacy": {"unit": "代码"},
    }
    firm = world.organization(me)
    rows = f"代码,身份证号,年龄\n{firm.credit_code},{ME},30\n{credit_code(2)},{OTHER},40\n"
    dataset = world.dataset("firms", rows=rows, schema=schema)
    have_deleted(world, me)
    assert snapshots.contents(fresh(dataset).current).identities["身份证号"].to_list() == [None, OTHER]
    have_deleted(world, me, own=f"/api/v1/subjects/{firm.id}")
    assert snapshots.contents(fresh(dataset).current).rows["年龄"].to_list() == [40]


def test_a_staged_workbook_loses_them_in_any_sheet_and_spelling(world, me):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        listed, aside = book.add_worksheet("名单"), book.add_worksheet("备注")
        for row, cells in enumerate([["专家名单"], ["身份证号", "年龄"], [OTHER, 40], [PEOPLE[6][0], 50]]):
            listed.write_row(row, 0, cells)
        aside.write_row(0, 0, [ME[:6] + ME[8:17], "已退休"])
    upload = Upload(out.getvalue(), "名单")
    draft = drafts.begin(actor=world.steward, slug="book", title="Book", upload=upload, total=Cost.parse("1"))
    have_deleted(world, me)
    draft = fresh(draft)
    sheet = read_sheet(vault.get(draft.upload), header_row=draft.header_row)
    assert (sheet.sheets, sheet.row_numbers.to_list()) == ([], [3, 4])
    assert sheet.frame.to_dicts() == [
        {"身份证号": OTHER, "年龄": "40"},
        {"身份证号": PEOPLE[6][0], "年龄": "50"},
    ]


def test_a_draft_that_took_their_row_for_its_header_is_discarded(world, me):
    upload = Upload(as_csv(PEOPLE[4:]).encode(), header_row=2)
    draft = drafts.begin(actor=world.steward, slug="slip", title="Slip", upload=upload, total=Cost.parse("1"))
    have_deleted(world, me)
    assert (fresh(draft).state, fresh(draft).columns, traces()) == ("discarded", [], set())


def test_it_waits_for_an_import_that_is_under_way(world, me):
    dataset = experts(world)
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(as_csv(PEOPLE).encode()))
    petition = have_deleted(world, me, run=False)
    jobs.run(Job.objects.get(target_id=petition.id).id)
    run_jobs()
    assert fresh(petition).state == "accepted"
    deletion.resume()
    run_jobs()
    assert (fresh(petition).state, traces()) == ("done", set())


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(("module", "step"), [(workflow, "lock"), (files, "purge")])
def test_a_worker_may_die_at_any_step(world, me, monkeypatch, module, step):
    dataset = experts(world)
    cohorts.declare(actor=world.steward, dataset=dataset, column="领域")
    joins.create_view(actor=world.steward, base=dataset, other=experts(world, "b"), slug="both", title="Both")
    world.registry(listing(ME, OTHER))
    petition, real, deaths = have_deleted(world, me, run=False), getattr(module, step), 0
    while fresh(petition).state != "done":
        calls = iter(range(deaths))

        def dying(*args, calls=calls):
            if next(calls, None) is None:
                raise Killed
            real(*args)

        monkeypatch.setattr(module, step, dying)
        with suppress(Killed):
            deletion.ERASE.run(petition.id, lambda share: None)
        deaths += 1
    assert deaths > 3
    assert (traces(), heights()) == (set(), [35, 35, 35])


def test_a_failure_leaves_it_open_and_it_is_tried_again(world, me, monkeypatch):
    experts(world)
    with monkeypatch.context() as broken:
        broken.setattr(files, "purge", None)
        petition = have_deleted(world, me)
    deletion.resume()
    run_jobs()
    assert (fresh(petition).state, traces()) == ("accepted", {"versions"})
    set_clock(monkeypatch, timezone.now() + deletion.PAUSE_AFTER_FAILURE)
    deletion.resume()
    run_jobs()
    assert (fresh(petition).state, traces()) == ("done", set())


@pytest.mark.slow
@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_deletions_at_once_neither_undo_each_other_nor_lose_a_file(world):
    dataset = experts(world)
    cohorts.declare(actor=world.steward, dataset=dataset, column="领域")
    numbers = [person[0] for person in PEOPLE[:4]]
    people = [world.person(f"person{n}", id_number=number) for n, number in enumerate(numbers)]
    waiting = [have_deleted(world, person, run=False) for person in people]

    def work(petition):
        while fresh(petition).state != "done":
            with suppress(OSError):  # The job system runs it again.
                deletion.ERASE.run(petition.id, lambda share: None)

    at_once(*(lambda petition=petition: work(petition) for petition in waiting))
    assert (heights(), holding(*numbers, *keys.subject_tokens(numbers))) == ([32], set())


@pytest.mark.slow
def test_the_editors_sample_values_go_with_a_deletion(world, me):
    draft = world.draft(as_csv(PEOPLE[4:7]))
    assert str(PEOPLE[4][3]) in draft.glance["values"]["年龄"]
    have_deleted(world, me, ["datasets"])
    draft.refresh_from_db()
    assert draft.glance["values"] == {}


@pytest.mark.django_db(transaction=True)
def test_a_deletion_reaches_the_files_kept_for_downloading(world, me, settings, monkeypatch):
    declare(world, experts(world))
    leave_to_a_worker(settings, monkeypatch)
    download = partial(world.api(world.partner()).get, "/api/v1/datasets/experts/exact/download")
    assert MY_NAME.encode() in download().getvalue()
    assert parts(settings)
    have_deleted(world, me)
    assert not parts(settings)
    assert MY_NAME.encode() not in download().getvalue()
