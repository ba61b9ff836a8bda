import re
import uuid
from datetime import timedelta
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import translation

from gateway import keys
from gateway.audit import chain, chaining, expiry, gaps, log
from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.data.drafts import findings
from release.data.drafts.models import Finding
from release.exits.federation.models import Run
from release.exits.lookups.models import Receipt
from release.exits.publications.models import Draw
from release.exits.queries.models import Answer
from release.exits.surveys.models import Respondent, Round
from release.ledger import actions as ledger
from release.ledger.models import Budget, Charge, Entry
from release.oversight import verifying
from release.oversight.alerts import watching
from release.oversight.alerts.models import Alert, Verification
from release.oversight.auditing.checks import log_was_verified
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.tables.manifest import to_pem
from tests.gateway.audit.tools import latest_checkpoint, problems, sealed, sql, undone
from tests.gateway.helpers import ID_NUMBER, REGISTRY, at_once
from tests.gateway.urls.callers import COUNT, QUESTION
from tests.release.exits.surveys import office
from tests.world import fresh, run_jobs


def found():
    return " ".join(problems(verifying.verify()))


def audit(*arguments):
    out = StringIO()
    call_command("audit", *map(str, arguments), stdout=out)
    return out.getvalue()


@pytest.mark.slow
def test_ledger_results_and_log_must_agree(world, clock, monkeypatch):
    dataset, partner = world.dataset(delta="1e-6", accounting="zcdp"), world.partner()
    world.publication(dataset, epsilon="0.2")
    world.api(world.steward).post("/api/v1/datasets/people/queries", COUNT)
    draft = world.draft()
    findings.discover(actor=world.steward, draft=draft, names=["age"], cost=Cost.parse("1", "1e-7"))
    run_jobs()
    world.registry(REGISTRY)
    world.lookup_grant(partner)
    world.api(partner).post("/api/v1/lookups", QUESTION)
    office.collect(office.survey(world, collector=partner.client_id), range(3))
    answer, draw, finding = Answer.objects.get(), Draw.objects.get(), Finding.objects.get()
    charged = Event.objects.filter(target=f"charge:{answer.charge_id}")
    budgets, plain = Budget.objects.filter(id=dataset.budget_id), draft.population.budget
    run = dict.fromkeys(("overlap", "quorum", "join_seconds", "round_seconds", "epsilon", "delta"), 1)
    run |= {"requester": world.steward, "population": dataset.population, "schema": {}, "options": {}}
    assert found() == ""

    def refund():
        Entry.objects.filter(budget=plain).update(amount=0)
        Budget.objects.filter(id=plain.id).update(epsilon_spent=0)

    # None of this is sealed, so only the reconciliation can tell.
    for expected, damage in [
        ("not what its entries", lambda: budgets.update(rho_spent=0)),
        ("not what its entries", lambda: budgets.update(epsilon_spent=0)),
        ("is overspent", lambda: Entry.objects.update(amount=99)),
        ("No budget bears", lambda: answer.charge.entries.all().delete()),
        ("bears less than the price", refund),
        ("has no entry in the log", lambda: charged.all().delete()),
        ("has another price", lambda: Charge.objects.update(epsilon=Decimal("0.001"))),
        ("more than once", lambda: log.record(None, "budget.charged", answer.charge)),
        ("ledger does not have", lambda: log.record(None, "budget.charged", Charge())),
        ("paid for 2 results", lambda: Draw.objects.update(charge=answer.charge)),
        (f"answer:{answer.id} has no", lambda: Answer.objects.update(charge=finding.charge)),
        (f"finding:{finding.id} has no", lambda: Finding.objects.update(charge=draw.charge)),
        (f"draw:{draw.id} has no", lambda: Draw.objects.update(charge=uuid.uuid4())),
        ("The result publication:", lambda: Charge.objects.update(version_id=draft.id)),
        ("The result run:", lambda: Run.objects.create(package="model", **run)),
        ("does not agree with their surveys", lambda: Respondent.objects.update(spent=0)),
        ("counts 4 responses, and the log 3", lambda: Round.objects.update(respondents=4)),
        ("what its receipt says", lambda: Event.objects.filter(action="lookup.answered").update(subject="x")),
        ("has no receipt", lambda: Receipt.objects.all().delete()),
        ("A receipt names", lambda: sql("DELETE FROM audit_event WHERE action = 'lookup.answered'")),
    ]:
        with undone():
            damage()
            report = verifying.verify()
            assert expected in " ".join(problems(report))
            with translation.override("zh-hans"):
                lines = Alert(messages=[problem.to_json() for problem in report.problems]).lines
            assert not re.findall("[A-Za-z]{2,}", re.sub("[0-9a-f-]{12,}", "", " ".join(lines))), lines

    chaining.seal()
    watching.on_tick()
    assert not Alert.objects.exists()

    monkeypatch.setattr(chain, "LONGEST_STEP", timedelta(days=1000))
    for _ in range(3):
        clock(timedelta(days=900))
        sealed()
    expiry.remove_expired()
    assert (charged.count(), Receipt.objects.count(), found()) == (0, 0, "")
    Charge.objects.update(epsilon=Decimal("0.001"))
    assert "has another price" in found()


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_charges_made_meanwhile_raise_no_false_alarm(world):
    budget, spend = ledger.open_budget(Cost.parse("10")), Spend(Cost.parse("0.01"))
    asker, done = world.admin, []

    def charge():
        while not done:
            ledger.charge(
                actor=asker, requester=asker, budgets=[budget], spend=spend, version_id=uuid.uuid4()
            )
            if fresh(budget).epsilon_spent > 9:
                break

    def verify():
        try:
            return [found() for _ in range(4)]
        finally:
            done.append(True)

    assert at_once(charge, verify)[1] == [""] * 4
    assert Charge.objects.exists()


def test_the_command(db, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    id = log.record(None, "login.failed").id
    assert "Not yet sealed: 1." in audit("verify")
    assert audit("seal") == "Entries sealed: 1. Not yet sealed: 0.\n"
    kept, pem = tmp_path / "kept.txt", tmp_path / "key.pem"
    kept.write_bytes(latest_checkpoint().content)
    pem.write_text(to_pem(keys.public_signing_keys()[-1]))
    assert "Entries checked: 1. Batches: 1. Checkpoints: 2." in audit(
        "verify", "--checkpoint", kept, "--key", pem
    )
    for cause, arguments in {
        "is not a checkpoint": ["verify", "--checkpoint", pem],
        "No such file": ["verify", "--checkpoint", tmp_path / "absent"],
        "not an SM2 public key": ["verify", "--checkpoint", kept, "--key", kept],
        "--key is for": ["verify", "--key", pem],
        "Say why": ["declare-gap", "--reason", " "],
        "leave ID numbers out": ["declare-gap", "--reason", ID_NUMBER],
    }.items():
        with pytest.raises(CommandError, match=cause):
            audit(*arguments)
    audit("declare-gap", "--reason", "failover")
    assert "(failover)" in audit("verify")
    Event.objects.filter(id=id).delete()
    with pytest.raises(CommandError, match="Problems found: 1"):
        audit("verify")


def test_the_schedule_reads_a_long_log_in_parts_and_alerts_once(db, clock, monkeypatch):
    def tidy():
        clock(timedelta(hours=1))
        verifying.schedule()
        run_jobs()
        return Verification.objects.count(), Alert.objects.count()

    monkeypatch.setattr(verifying, "ENTRIES_A_RUN", 2)
    sealed(2)
    (id,) = sealed()
    Event.objects.filter(id=id).update(address="192.0.2.1")
    assert [tidy(), tidy(), tidy()] == [(1, 0), (2, 1), (2, 1)]
    assert Alert.objects.get().lines == [f"Entry {id} of batch 2 was changed."]
    clock(timedelta(days=1))
    assert tidy() == (3, 1)
    assert [each.id for each in log_was_verified()] == ["oversight.E001"]
    assert tidy() == (4, 1)


@pytest.mark.parametrize("restored", [False, True])
def test_a_verification_that_a_restore_ends_is_no_failure(db, restored):
    verifying.schedule()
    if restored:
        gaps.declare_gap(backup_made_at=None)
    jobs.abandon(Job.objects.get())
    assert Alert.objects.exists() is not restored
    verifying.schedule()
    assert Job.objects.filter(state="queued").exists() is restored
