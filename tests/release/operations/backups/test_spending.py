"""No restore hands back budget."""

import shutil
from decimal import Decimal

import pytest
from django.core import checks
from django.core.management import CommandError
from django.db import transaction

from gateway import keys
from gateway.audit.models import Event
from gateway.errors import Conflict, Forbidden
from gateway.journal import entries, reading, writing
from gateway.journal.checks import journal
from gateway.journal.models import Head, Note
from release.data.datasets import cohorts, populations
from release.data.datasets.models import Dataset
from release.data.drafts import findings
from release.exits.publications.models import Draw
from release.exits.queries.models import Answer
from release.exits.surveys import responding
from release.ledger import actions as ledger
from release.ledger.models import Charge, Population
from release.operations.demo.records import resident_id
from release.privacy.cost import Cost
from tests.release.access.budgets import test_lasting as lasting
from tests.release.exits.federation.league import League
from tests.release.exits.surveys import office
from tests.release.operations.backups.disaster import JOURNAL, ask, check_proof, entry_files, shuzha
from tests.world import fresh, run_jobs


def spent(slug="people"):
    return Population.objects.get(slug=slug).budget.epsilon_spent


@pytest.mark.slow
def test_spending_survives_restore_after_restore_even_where_the_backup_lacks_the_people(disaster, world):
    dataset, partner = world.dataset(), world.partner()
    grant = world.dataset_grant(partner, dataset, "2")
    survey = office.survey(world, collector=partner.client_id)
    oldest = disaster.back_up()
    ask(world.api(partner), epsilon="1.5")
    world.publication(dataset)
    world.dataset("later", epsilon="2", delta="1e-6", accounting="zcdp")
    ask(world.api(world.steward), "later", epsilon="0.1")
    office.collect(survey, [1])
    later = Population.objects.get(slug="later").budget

    assert "charges 3," in disaster.restore(oldest)
    assert (spent(), fresh(grant).budget.epsilon_spent) == (Decimal("2.5"), Decimal("1.5"))
    assert ask(world.api(fresh(partner))).json()["code"] == "budget_exhausted"
    assert responding.remaining(keys.subject_token(resident_id(1, 1990))) == 8
    assert office.collect(fresh(survey), [1, 2]) == [0]
    again = world.dataset("again", population="later", epsilon="9", delta="1e-6").population.budget
    assert (again.epsilon, again.rho_spent, again.in_rho) == (2, later.rho_spent, True)
    assert world.portal(fresh(world.steward)).get("/datasets/again/budget").status_code == 200
    with pytest.raises(Forbidden, match="You created this population"):
        ledger.confirm(actor=world.steward, population=Population.objects.get(slug="later"))

    newer = disaster.back_up()
    ask(world.api(fresh(world.steward)), epsilon="0.25")
    for path in (oldest, newer):
        said = disaster.restore(path)
        assert (spent(), spent("later")) == (Decimal("2.75"), later.epsilon_spent)
        assert Charge.objects.count() == Event.objects.filter(action="budget.charged").count() == 4
    assert "went back past this backup" in said


def test_a_dataset_that_moved_to_a_later_population_takes_its_spending_along(disaster, world):
    unspent, carried = world.dataset(), world.dataset("carried")
    lasting.ask(world, carried, "0.5")
    path = disaster.back_up()
    later = world.dataset("later", epsilon="4").population
    for dataset in (unspent, carried):
        populations.join(actor=world.steward, dataset=fresh(dataset), population=later)
    lasting.ask(world, fresh(unspent), "3")
    disaster.restore(path)
    assert [fresh(each).population.slug for each in (unspent, carried)] == ["later", "later"]
    assert fresh(unspent).population.budget.remaining.epsilon == Decimal("0.5")


def test_cohorts_keep_what_they_bore_and_a_division_with_lost_members_ends(disaster, world):
    january, february = lasting.MONTHS[:2]
    dataset = world.dataset(rows=lasting.awards([january]), schema=lasting.PROJECTS)
    cohorts.declare(actor=world.steward, dataset=dataset, column="awarded", part="month")
    path = disaster.back_up()
    lasting.upload(world, dataset, lasting.awards([january, february]))
    for month in (january, february):
        lasting.ask(world, dataset, "1", lasting.during(month))
    tallies = fresh(dataset).budget.tallies
    disaster.restore(path)
    assert (spent(), fresh(dataset).budget.tallies) == (1, tallies)
    assert cohorts.current(dataset) is None


def test_nothing_unfinished_draws_again_under_its_old_charge(disaster, world):
    dataset = world.dataset()
    run = League(world, disaster.folder).request()
    unanswered = lasting.ask(world, dataset, "1")
    publication = world.publication(dataset, until="computing")
    disaster.restore(disaster.back_up())
    run_jobs()
    assert (fresh(publication).state, Draw.objects.get().rows, fresh(run).state) == ("failed", "", "failed")
    assert not Answer.objects.filter(id=unanswered.answer_id).exists()
    assert lasting.ask(world, dataset, "1").paid
    assert spent() == 3


def test_nothing_leaves_while_the_journal_is_out_and_the_answer_is_not_lost(disaster, world):
    world.dataset()
    api = world.api(world.steward)
    JOURNAL.rename(away := disaster.folder / "away")
    JOURNAL.touch()
    try:
        assert [ask(api, epsilon=epsilon).status_code for epsilon in ("1", "1", "2")] == [503] * 3
        assert (spent(), Answer.objects.get().tables) == (1, None)
        assert [found.id for found in journal()] == ["journal.E001"]
    finally:
        JOURNAL.unlink()
    away.rename(JOURNAL)
    assert ask(api).json()["rows"]
    assert (spent(), Note.objects.count()) == (1, 0)
    assert [found.level for found in journal()] == [checks.INFO]


def test_an_entry_whose_writer_died_is_adopted(disaster, monkeypatch):
    def die(number):
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(entries, "mark_end", die)
        writing.note("opened")
    writing.note("backup")
    assert [[each["kind"] for each in entries.read(number).notes] for number in (1, 2)] == [
        ["opened"],
        ["backup"],
    ]
    assert reading.tail(1, entries.read(1).id).fault is None
    writing.check_current()


def test_without_the_whole_journal_every_budget_is_exhausted(disaster, world):
    world.dataset()
    world.dataset("other", delta="1e-6", accounting="zcdp")
    path = disaster.back_up()
    for epsilon in ("0.1", "0.2"):
        ask(world.api(world.steward), epsilon=epsilon)
    disaster.strike()
    anchor, middle, last = entry_files()[-3:]
    for file, content, fault in (
        (anchor, None, "does not reach back"),
        (middle, None, "missing or damaged"),
        (middle, last.read_bytes(), "missing or damaged"),
        (last, None, "missing or damaged"),
    ):
        kept = file.read_bytes()
        file.write_bytes(content) if content else file.unlink()
        with pytest.raises(CommandError, match=f"{fault}.*--without-journal"):
            shuzha("restore", path)
        file.write_bytes(kept)
    shutil.rmtree(JOURNAL)
    assert "Every budget now counts as exhausted" in disaster.restore(path, "--without-journal")
    api = world.api(fresh(world.steward))
    for dataset in Dataset.objects.all():
        assert ask(api, dataset.slug, epsilon="0.001").json()["code"] == "budget_exhausted"
    assert responding.remaining(keys.subject_token(resident_id(7, 1990))) == 0
    # Nor does the journal that this restore began pass for the lost one.
    with pytest.raises(CommandError, match="does not reach back"):
        shuzha("backup", "--check", path)


def test_an_old_database_put_back_by_other_means_spends_nothing_until_it_has_caught_up(disaster, world):
    world.dataset()
    path = disaster.back_up()
    ask(world.api(world.steward), epsilon="2")
    disaster.put_back(path)
    with pytest.raises(Conflict, match="older than the journal"):
        writing.check_current()
    assert [found.id for found in journal()] == ["journal.E002"]
    assert ask(world.api(fresh(world.steward))).status_code == 503
    assert "charges 1," in shuzha("restore", "--replay")
    check_proof()
    writing.check_current()
    assert spent() == 2


@pytest.mark.parametrize("work", ["publication", "finding"])
def test_a_copy_in_which_a_stored_result_is_still_to_be_drawn_is_old(disaster, world, work):
    if work == "publication":
        world.publication(world.dataset(), until="computing")
    else:
        findings.discover(
            actor=world.steward, draft=world.draft(), names=["age"], cost=Cost.parse("1", "1e-7")
        )
    path = disaster.back_up()
    run_jobs()
    disaster.put_back(path)
    with pytest.raises(Conflict, match="older than the journal"):
        writing.check_current()


def test_a_copy_that_is_level_with_the_journal_can_still_give_up_its_unanswered_queries(disaster, world):
    lasting.ask(world, world.dataset(), "1")
    shuzha("restore", "--replay")
    assert (Answer.objects.count(), spent()) == (0, 1)


def test_another_journal_of_the_same_length_is_not_taken_for_its_own(disaster):
    writing.check_current()
    own = writing.head()
    shutil.rmtree(JOURNAL)
    Head.objects.all().delete()
    writing.check_current()
    own.save()
    with pytest.raises(Conflict, match="older than the journal"):
        writing.check_current()


def test_a_note_that_could_still_be_rolled_back_never_reaches_the_journal(disaster):
    with transaction.atomic():
        writing.note("opened")
        with pytest.raises(RuntimeError, match="durable"):
            writing.flush()
        assert entry_files() == []


def test_a_database_without_its_journal_starts_only_on_the_operators_word(disaster):
    writing.check_current()
    with pytest.raises(CommandError, match="not lost"):
        shuzha("restore", "--new-journal")
    shutil.rmtree(JOURNAL)
    with pytest.raises(Conflict, match="journal is missing"):
        writing.check_current()
    shuzha("restore", "--new-journal")
    assert "whole too" in shuzha("backup", "--check", disaster.back_up())
