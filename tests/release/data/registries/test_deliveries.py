"""Rows that a source or a push brings, with nobody at hand to confirm them."""

import io

import polars as pl
import pytest

from gateway.translation import stored_problem
from release.data.registries import actions
from release.data.registries.models import Change, Credential, CredentialType
from release.data.uploads import Upload
from release.operations.demo.records import resident_id
from release.tables.deliveries import Delivery
from tests.release.data.registries.office import ANN, BO, CAI, PEOPLE, Office, table
from tests.world import COMMISSIONER, fresh, run_jobs

PAST = "2021-01-01"


def row(subject, revoked="", scope="", number="", start="2020-01-01", name=""):
    return f"{subject},{start},2099-12-31,{revoked},{scope},{number},{name}"


def deliver(world, *rows, deleted=(), whole=False, header=PEOPLE):
    kept, gone = (
        pl.read_csv(io.StringIO(table(*each, header=header)), infer_schema=False).fill_null("")
        for each in (rows, deleted)
    )
    kind = CredentialType.objects.get(slug=COMMISSIONER)
    upload = Upload(Delivery(kept, whole, deleted=gone).pack())
    change = actions.deliver(actor=world.steward, kind=kind, upload=upload, whole=whole)
    run_jobs()
    return fresh(change)


@pytest.fixture
def office(world):
    assert deliver(world, row(ANN), row(BO), row(CAI), whole=True).state == "applied"
    return Office(world)


def holders(office):
    return "".join(office.answers(each) for each in (ANN, BO, CAI))


def apply(office, change):
    actions.apply(actor=office.world.steward, change=change)
    run_jobs()
    assert fresh(change).state == "applied"


def test_changes_apply_unconfirmed_and_a_deletion_keeps_past_answers(world, office):
    new = resident_id(9, 1990)
    sent = {"deleted": [BO, resident_id(8, 1990)]}
    change = deliver(world, row(new), row(ANN, scope="遵义"), **sent)
    assert [change.counts[name] for name in ("added", "changed", "revoked", "skipped")] == [1, 1, 1, 1]
    assert (holders(office), office.answers(new), office.answers(BO, PAST)) == ("YnY", "Y", "Y")

    before = CredentialType.objects.values().get(slug=COMMISSIONER), Credential.objects.count()
    again = deliver(world, row(new), row(ANN, scope="遵义"), **sent)
    assert (again.state, again.files) == ("unchanged", ["", ""])
    assert before == (CredentialType.objects.values().get(slug=COMMISSIONER), Credential.objects.count())

    actions.roll_back(actor=world.steward, change=change)
    assert holders(office) == "YYY"


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("later", ["", "2098-01-01"])
def test_a_revocation_is_neither_cleared_nor_put_off(world, office, whole, later):
    deliver(world, row(BO, revoked=PAST))
    assert deliver(world, row(ANN), row(BO, later, "遵义"), row(CAI), whole=whole).state == "applied"
    assert [(each["revoked_on"], each["scope"]) for each in office.records(BO)] == [(PAST, "遵义")]


def test_a_revoked_or_removed_record_does_not_return_under_other_details(world, office):
    deliver(world, row(BO, revoked=PAST))
    assert deliver(world, row(BO, start="2020-02-02"), deleted=[row(BO)]).state == "preview"
    kind = CredentialType.objects.get(slug=COMMISSIONER)
    (old,) = actions.find(actor=world.steward, kind=kind, subject=CAI)
    actions.correct(actor=world.steward, kind=kind, old=old, new=None)
    assert deliver(world, row(CAI, name="丙")).state == "preview"
    assert holders(office) == "Ynn"


def test_a_corrected_key_comes_as_a_deletion_and_a_new_row(world, office):
    deliver(world, row(ANN, number="A1"))
    moved = deliver(world, row(ANN, number="A1", start="2020-03-01"), deleted=[row(ANN, number="A1")])
    assert (moved.state, moved.counts["changed"], moved.counts["revoked"]) == ("applied", 1, 0)
    assert deliver(world, row(ANN, number="A2"), deleted=[f"{ANN},,,,,A1"]).state == "applied"
    assert {each["number"]: bool(each["revoked_on"]) for each in office.records(ANN)} == {
        "A1": True,
        "A2": False,
    }
    assert deliver(world, deleted=[f"{ANN},,,,,A3"]).counts["error"] == 1
    assert deliver(world, deleted=[",2020-01-01"]).counts["error"] == 1
    assert holders(office) == "YYY"


def test_revocations_and_deletions_apply_while_the_rest_is_held(world, office):
    new = resident_id(9, 1990)
    held = deliver(world, row(new), row("123"), row(BO, PAST, "遵义"), deleted=[CAI])
    assert (held.state, len(stored_problem(held.problem)["details"])) == ("preview", 1)
    assert (holders(office), office.answers(new), office.records(BO)[0]["scope"]) == ("Ynn", "n", "")
    assert Change.objects.get(mode="revocations").counts["revoked"] == 2

    apply(office, held)
    assert (holders(office), office.answers(new), office.records(BO)[0]["scope"]) == ("Ynn", "Y", "遵义")


def test_a_status_of_revoked_ends_a_record_although_its_date_is_missing(world, office):
    rows = f"{ANN},2020-01-01,有效", f"{BO},2020-01-01,已撤销", f"{CAI},2020-01-01,拟撤销"
    held = deliver(world, *rows, header="身份证号,起始日期,状态")
    assert (held.state, held.counts["error"], holders(office)) == ("preview", 2, "YnY")


def test_a_whole_list_with_a_faulty_row_revokes_all_that_it_lacks_but_that_row(world, office):
    deliver(world, row(ANN, name="甲"))
    held = deliver(world, row(ANN[:-1], name="甲"), row(BO), whole=True)
    assert (held.state, holders(office)) == ("preview", "YYn")
    apply(office, held)
    assert holders(office) == "YYn"


def test_a_list_that_is_cut_short_revokes_only_what_it_names(world, office):
    assert deliver(world, whole=True).state == "preview"
    held = deliver(world, row(BO, revoked=PAST), whole=True)
    assert (held.state, holders(office)) == ("preview", "YnY")
    apply(office, held)
    assert holders(office) == "nnn"


def test_a_change_to_most_records_is_held(world):
    people = [resident_id(n, 1970) for n in range(30)]
    deliver(world, *map(row, people), whole=True)
    assert deliver(world, *(row(each, scope="遵义") for each in people)).state == "preview"
    assert deliver(world, *(row(each, scope="遵义") for each in people[:20])).state == "applied"


def test_rows_that_were_overtaken_or_meet_a_restored_registry_are_held(world, office):
    kind = CredentialType.objects.get(slug=COMMISSIONER)
    slow = actions.deliver(
        actor=world.steward, kind=kind, upload=Upload(table(row(ANN, scope="旧")).encode()), whole=False
    )
    Change.objects.filter(id=slow.id).update(created_at="2020-01-01T00:00Z")
    run_jobs()
    assert fresh(slow).state == "preview"
    CredentialType.objects.update(is_behind=True)
    assert deliver(world, row(ANN), row(BO), row(CAI), whole=True).state == "preview"
