from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.audit.models import Event
from gateway.jobs.models import Job
from release.data.registries import importing
from release.data.registries.differences import MAX_PER_SUBJECT
from release.data.registries.models import Credential
from release.operations.demo.records import resident_id
from tests.gateway.helpers import at_once
from tests.release.data.registries.office import (
    ANN,
    BO,
    CAI,
    FIRM,
    FIRMS,
    Office,
    clock_at,
    counted,
    refusal,
    table,
    workbook,
)

pytestmark = pytest.mark.postgresql
BOTH = table(f"{ANN},2020-01-01", f"{BO},2020-01-01")


def test_one_bad_row_stops_the_file_and_every_row_is_reported(office):
    office.load(table(f"{BO},2020-01-01"))
    rows = table(f"{ANN},2020-01-01", f"{ANN[:-1]}1,2020-01-01", f"{CAI},,,,贵阳", f"{BO},soon")
    change = office.preview(rows, mode="replace")
    lines = [(line["row"], line["outcome"]) for line in office.report(change)]
    assert lines == [(3, "error"), (4, "error"), (5, "error"), (2, "added")]
    assert "Row 3: The ID number's check digit" in change["error"]["details"][0]
    assert refusal(office.step(change, "apply")) == (409, "wrong_state")
    assert office.answers(ANN) + office.answers(BO) == "nY"


def test_a_preview_shows_what_would_happen_and_changes_nothing(office):
    office.load(BOTH)
    change = office.preview(table(f"{ANN},2020-01-01,2021-01-01", f"{CAI},2020-01-01"), mode="replace")
    assert [line["outcome"] for line in office.report(change)] == ["revoked", "changed", "added"]
    assert office.step(change, "discard").json()["state"] == "discarded"
    assert refusal(office.step(change, "apply")) == (409, "wrong_state")
    assert [office.answers(number) for number in (ANN, BO, CAI)] == ["Y", "Y", "n"]


def test_a_file_far_larger_than_the_registry_still_finds_what_it_holds(office):
    office.load(BOTH)
    newcomers = [f"{resident_id(n, 1990)},2020-01-01" for n in range(20)]
    change = office.load(table(f"{ANN},2020-01-01", f"{BO},2020-01-01,2021-01-01", *newcomers))
    assert counted(change) == {"added": 20, "changed": 1, "unchanged": 1}
    assert office.answers(ANN) + office.answers(BO) == "Yn"


def test_a_subject_with_one_row_unchanged_and_one_new_gets_only_the_new(office):
    office.load(BOTH)
    change = office.load(table(f"{ANN},2020-01-01", f"{ANN},2022-01-01,,,遵义", f"{BO},2020-01-01"))
    assert counted(change) == {"added": 1, "unchanged": 2}
    assert Credential.objects.count() == 3


def test_merging_keeps_the_unlisted_and_replacing_revokes_them_from_today(office):
    today = timezone.localdate()
    office.load(BOTH)
    office.load(table(f"{CAI},2020-01-01"))
    assert office.answers(ANN) == "Y"
    assert counted(office.load(table(f"{CAI},2020-01-01"), mode="replace")) == {"revoked": 2, "unchanged": 1}
    assert office.answers(ANN, today - timedelta(days=1), today) == "Yn"


def test_a_stale_preview_is_compared_again(office):
    change = office.preview(table(f"{CAI},2020-01-01"), mode="replace")
    office.load(BOTH)
    assert refusal(office.step(change, "apply")) == (409, "stale_preview")
    change = office.settled(change)
    assert (change["state"], counted(change)) == ("preview", {"added": 1, "revoked": 2})
    assert office.answers(ANN) == "Y"


def test_of_two_imports_confirmed_together_the_second_returns_to_preview(office):
    changes = [office.preview(BOTH), office.preview(BOTH)]
    for change in changes:
        assert office.step(change, "apply").status_code == 200
    assert [office.settled(change)["state"] for change in changes] == ["applied", "preview"]
    assert Credential.objects.count() == 2


def test_several_appointments_of_one_person(office):
    office.load(table(f"{ANN},2018-01-01,2018-12-31,,甲", f"{ANN},2020-01-01,,,甲", f"{ANN},2020-01-01,,,乙"))
    assert office.answers(ANN, "2018-12-31", "2019-01-01", "2020-01-01") == "YnY"
    assert "more than one" in office.errors(table(f"{ANN},2020-01-01,,2021-01-01"))[2]
    office.load(table(f"{ANN},2020-01-01,,2021-01-01,甲"))
    assert office.answers(ANN, "2021-06-01") == "Y"
    office.load(table(f"{ANN},2020-01-01,,2022-01-01,乙"))
    assert office.answers(ANN, "2021-12-31", "2022-01-01") == "Yn"


@pytest.mark.slow
@pytest.mark.parametrize("first_term", ["2018-01-01,2018-12-31,", "2018-01-01,,2019-01-01"])
def test_a_further_term_under_the_same_number_keeps_both(office, first_term):
    terms = [f"{ANN},{first_term},,K1", f"{ANN},2020-01-01,,,,K1"]
    for term in terms:
        office.load(table(term))
    assert office.answers(ANN, "2018-06-01", "2019-06-01", "2020-06-01") == "YnY"
    assert counted(office.preview(table(*terms))) == {"unchanged": 2}


def test_correcting_a_start_keeps_the_end(office):
    office.load(table(f"{ANN},2020-01-01,2021-12-31,,,K1"))
    office.load(table(f"{ANN},2020-03-01,,,,K1"))
    assert office.answers(ANN, "2020-02-29", "2021-12-31", "2022-01-01") == "nYn"


def test_an_end_is_lifted_only_in_so_many_words(office):
    office.load(table(f"{ANN},2020-01-01,2021-12-31"))
    assert counted(office.load(table(f"{ANN},2020-01-01"))) == {"unchanged": 1}
    office.load(table(f"{ANN},2020-01-01,长期"))
    assert office.records(ANN)[0]["valid_until"] is None


def test_an_old_list_does_not_undo_a_revocation(office):
    office.load(table(f"{ANN},2020-01-01,,2021-01-01"))
    office.load(BOTH)
    assert office.answers(ANN) == "n"


def test_a_revocation_never_stands_beside_the_record_it_means(office):
    assert (
        "same credential"
        in office.errors(table(f"{ANN},2020-01-01,,,甲,K1", f"{ANN},2020-01-01,,2021-01-01"))[3]
    )
    office.load(BOTH)
    assert "matches no record" in office.errors(table(f"{ANN},2020-01-02,,2021-01-01"))[2]


def test_a_default_start_neither_moves_nor_doubles_a_record(office):
    roster = table(f"{ANN},K1", BO, header="身份证号,证书编号")
    assert office.preview(roster)["error"]["code"] == "missing_column"
    office.load(roster, default_start="2020-01-01")
    assert counted(office.load(roster, default_start="2022-01-01")) == {"unchanged": 2}
    office.load(table(f"{BO},2021-01-01", header="身份证号,撤销日期"), default_start="2022-01-01")
    assert office.answers(BO, "2020-12-31", "2021-01-01") == "Yn"
    office.load(roster, default_start="2023-01-01")
    assert office.answers(BO, "2022-12-31", "2023-01-01") == "nY"


def test_a_number_filled_down_a_column_is_refused(office):
    errors = office.errors(table(*(f"{ANN},2020-01-01,,,村{n}" for n in range(MAX_PER_SUBJECT + 1))))
    assert list(errors) == [MAX_PER_SUBJECT + 2]


def test_a_firm_renamed_recertified_and_revoked_with_a_past_date(firms):
    firms.load(table(f"{FIRM},2017-11-13,GR201752000001,旧名", header=FIRMS))
    renamed = firms.load(table(f"{FIRM.lower()},2017-11-13,gr201752000001,新名", header=FIRMS))
    assert firms.report(renamed)[0]["detail"] == "Name: 旧名 → 新名"
    firms.load(table(f"{FIRM},2020-12-01,GR202052000009,新名", header=FIRMS))
    days = ["2017-11-12", "2017-11-13", "2020-11-12", "2020-11-13", "2020-12-01", "2023-11-30", "2023-12-01"]
    assert firms.answers(FIRM, *days) == "nYYnYYn"
    firms.load(table(f"{FIRM},2020-12-01,GR202052000009,,2022-01-01", header=FIRMS))
    assert firms.answers(FIRM, "2018-01-01", "2021-12-31", "2022-01-01") == "YYn"
    assert "GR####" in firms.errors(table(f"{FIRM},2024-01-01,GR2024", header=FIRMS))[2]


def test_a_certificate_from_29_february_and_its_corrected_date(firms):
    firms.load(table(f"{FIRM},2020-02-29,GR202052000001", header=FIRMS))
    assert firms.answers(FIRM, "2020-02-28", "2020-02-29", "2023-02-28", "2023-03-01") == "nYYn"
    firms.load(table(f"{FIRM},2021-03-01,GR202052000001", header=FIRMS))
    assert firms.answers(FIRM, "2021-02-28", "2024-02-29", "2024-03-01") == "nYn"


def test_a_default_start_does_not_prolong_a_certificate(firms):
    firms.load(table(f"{FIRM},2018-01-01,GR201852000001", header=FIRMS))
    firms.load(table(f"{FIRM},,GR201852000001,新名", header=FIRMS), default_start="2022-01-01")
    assert firms.answers(FIRM, "2018-01-01", "2022-01-01") == "Yn"


def test_today_is_the_day_in_shanghai(office):
    office.load(table(f"{ANN},2020-01-01,2020-06-30"))
    office.partner.force_authenticate(office.grant.partner)
    for moment, day, holds in [("15:59:59", "2020-06-30", True), ("16:00:00", "2020-07-01", False)]:
        with clock_at(f"2020-06-30T{moment}Z"):
            answer = office.ask(ANN).json()
        assert (answer["as_of"], answer["holds"]) == (day, holds)


def test_rolling_back_restores_every_answer(office):
    first = office.load(BOTH)
    second = office.load(table(f"{ANN},2020-01-01,2020-02-01", f"{CAI},2020-01-01"), mode="replace")
    assert refusal(office.step(first, "rollback")) == (409, "built_upon")
    assert office.step(second, "rollback").json()["state"] == "rolled_back"
    assert refusal(office.step(second, "rollback")) == (409, "wrong_state")
    assert [office.answers(number) for number in (ANN, BO, CAI)] == ["Y", "Y", "n"]
    office.step(first, "rollback")
    assert refusal(office.ask(ANN)) == (409, "registry_empty")


def test_an_import_that_nothing_depends_on_rolls_back_out_of_turn(office):
    first = office.load(BOTH)
    office.load(table(f"{CAI},2020-01-01"))
    assert office.step(first, "rollback").status_code == 200
    assert office.answers(ANN) + office.answers(CAI) == "nY"


def test_a_rollback_cannot_take_away_what_a_later_file_lists(office):
    first = office.load(BOTH)
    office.load(table(f"{ANN},2020-01-01"))
    assert refusal(office.step(first, "rollback")) == (409, "built_upon")


def test_a_rollback_cannot_revive_what_a_later_replacement_leaves_out(office):
    office.load(BOTH)
    revocation = office.load(table(f"{ANN},2020-01-01,,2021-01-01"))
    office.load(table(f"{BO},2020-01-01"), mode="replace")
    assert refusal(office.step(revocation, "rollback")) == (409, "built_upon")


def test_one_record_is_added_corrected_and_removed_alone(office):
    office.load(table(f"{BO},2020-01-01"))
    url, record = f"{office.url}/records", {"subject": ANN.lower(), "valid_from": "2020-01-01"}
    assert office.steward.post(url, record).json()["state"] == "applied"
    assert refusal(office.steward.post(url, record)) == (409, "record_exists")
    old = f"{url}/{office.records(ANN)[0]['id']}"
    correction = office.steward.post(old, record | {"revoked_on": "2021-01-01"}).json()
    assert office.answers(ANN, "2020-12-31", "2021-01-01") == "Yn"
    assert office.steward.post(old, record).status_code == 404
    office.step(correction, "rollback")
    assert office.answers(ANN) == "Y"
    office.steward.post(f"{old}/remove")
    assert office.answers(ANN, "2020-06-01") + office.answers(BO) == "nY"


def test_a_new_kind_of_credential_needs_no_code(office, world):
    kind = {"slug": "Lab", "title": "重点实验室", "subject_type": "code", "term_years": 2}
    assert office.steward.post("/api/v1/registries", kind).status_code == 201
    assert refusal(office.steward.post("/api/v1/registries", kind)) == (409, "slug_taken")
    labs = Office(world, "lab")
    rows = [["代码", "认定日期", "截止日期"], [520102, "2020-01-01"], ["0012", "2020-01-01", "长期"]]
    labs.load(workbook(名单=rows))
    assert labs.answers("520102", "2021-12-31", "2022-01-01") == "Yn"
    assert labs.answers("0012", "2050-01-01") + labs.answers("12", "2021-01-01") == "Yn"


def test_a_task_delivered_twice_imports_once(office):
    change = office.load(BOTH)
    Job.objects.update(state=Job.State.QUEUED)
    assert office.settled(change) == change
    assert Credential.objects.count() == 2
    assert Event.objects.filter(action="registry.imported").count() == 1


@pytest.mark.postgresql
@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_task_running_twice_at_once_imports_once(office):
    change = office.preview(BOTH)
    office.step(change, "apply")
    at_once(*[lambda: importing.APPLY.run(change["id"], lambda share: None)] * 2)
    assert office.settled(change)["state"] == "applied"
    assert Credential.objects.count() == 2


def test_a_failure_midway_leaves_nothing(office, monkeypatch):
    change = office.preview(BOTH)
    office.step(change, "apply")
    monkeypatch.setattr(importing, "mark_changed", lambda kind: 1 / 0)
    assert office.settled(change)["error"]["code"] == "import_failed"
    assert not Credential.objects.exists()


def test_files_that_are_no_registry_fail_with_their_cause(office):
    for content, options, code in [
        (b"%PDF-1.7 text", {}, "unreadable_file"),
        (b"PK\x03\x04cut short", {}, "unreadable_file"),
        ("\n\n", {}, "empty_file"),
        (table(), {"mode": "replace"}, "empty_file"),
        (table(f"{ANN},01/02/2020"), {}, "ambiguous_values"),
        (f"{ANN},2020-01-01\n", {}, "missing_column"),
        (BOTH, {"header_row": 0}, "missing_column"),
        (BOTH, {"sheet": "甲"}, "no_such_sheet"),
    ]:
        assert office.preview(content, **options)["error"]["code"] == code
    assert refusal(office.send(b"")) == refusal(office.send(BOTH, mode="correction")) == (400, "invalid")


def test_a_bad_record_is_refused_beside_its_field(office):
    record = {"subject": ANN, "valid_from": "2020-01-01"}
    for field, value in [
        ("subject", "123"),
        ("valid_from", "9999-12-31"),
        ("valid_until", "2019-01-01"),
        ("revoked_on", "0001-01-01"),
        ("scope", "长" * 201),
        ("name", ["张三"]),
    ]:
        response = office.steward.post(f"{office.url}/records", record | {field: value})
        assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)
    assert office.steward.post(f"{office.url}/records/{10**30}", record).status_code == 404
    assert not Credential.objects.exists()


def test_only_a_steward_reads_or_changes_a_registry(office, world):
    change = office.preview(BOTH)
    for client in (office.partner, world.api(world.approver)):
        assert client.get(f"/api/v1/imports/{change['id']}/rows").status_code == 403
        assert client.post(f"/api/v1/imports/{change['id']}/apply").status_code == 403
        assert client.post(f"{office.url}/search", {"subject": ANN}).status_code == 403


def test_a_file_of_several_batches_reports_progress_and_replaces_what_is_in_any(office, monkeypatch):
    monkeypatch.setattr("release.data.registries.differences.BATCH", 2)
    rows = [f"{resident_id(serial, 1970)},2020-01-01" for serial in range(9)]
    office.load(table(*rows))
    change = office.preview(table(*rows[3:8], f"{rows[8]},2030-01-01", f"{ANN},2020-01-01"), mode="replace")
    assert counted(change) == {"revoked": 3, "changed": 1, "added": 1, "unchanged": 5}
    assert (change["percent"], office.step(change, "apply").json()["percent"]) == (None, 0)
    shares = []
    importing.APPLY.run(change["id"], shares.append)
    assert len(shares) > 4
    assert shares == sorted(shares)
    assert "".join(office.answers(resident_id(serial, 1970)) for serial in (0, 2, 3, 8)) == "nnYY"
