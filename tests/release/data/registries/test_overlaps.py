"""A row that may be a record of the registry, spelled or dated otherwise, is never added unasked."""

import pytest

from tests.release.data.registries.office import ANN, BO, FIRM, FIRMS, counted, refusal, table

FIRST = table(f"{ANN},2020-01-01,,,甲县", f"{BO},2020-01-01")


def correct(office, subject, **fields):
    (record,) = office.records(subject)
    response = office.steward.post(f"{office.url}/records/{record.pop('id')}", record | fields)
    assert response.status_code == 200, response.json()
    return response.json()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["merge", "replace"])
@pytest.mark.parametrize("mended", [{"scope": "乙县"}, {"valid_from": "2020-03-01"}])
def test_the_same_file_again_does_not_undo_a_revocation(office, mended, mode):
    office.load(FIRST)
    correct(office, ANN, revoked_on="2023-01-01", **mended)
    change = office.preview(FIRST, mode=mode)
    assert counted(change) == {"overlapping": 1, "unchanged": 1}
    assert "Revoked from 2023-01-01" in office.report(change)[0]["detail"]
    assert refusal(office.step(change, "apply")) == (409, "choice_needed")
    office.load(FIRST, "skip", mode=mode)
    assert (office.answers(ANN, "2022-12-31", "2023-01-01"), len(office.records(ANN))) == ("Yn", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("choice", "answer", "records"), [("update", "n", 1), ("add", "Y", 2), ("skip", "Y", 1)]
)
def test_a_newer_file_respells_the_scope_and_gives_an_end(office, choice, answer, records):
    office.load(FIRST)
    newer = table(f"{ANN},2020-01-01,2022-12-31,,甲县乙镇")
    assert counted(office.preview(newer)) == {"overlapping": 1}
    office.load(newer, choice)
    assert (office.answers(ANN, "2023-01-01"), len(office.records(ANN))) == (answer, records)


def test_a_removed_record_does_not_return_unasked(office):
    office.load(FIRST)
    office.steward.post(f"{office.url}/records/{office.records(ANN)[0]['id']}/remove")
    assert counted(office.preview(FIRST)) == {"overlapping": 1, "unchanged": 1}


def test_a_later_term_and_an_early_renewal_need_no_choice(office, firms):
    office.load(table(f"{ANN},2020-01-01,,2022-01-01,甲县"))
    assert counted(office.preview(table(f"{ANN},2022-01-01,,,乙县"))) == {"added": 1}
    firms.load(table(f"{FIRM},2020-12-01,GR202052000001", header=FIRMS))
    assert counted(firms.preview(table(f"{FIRM},2023-10-01,GR202352000001", header=FIRMS))) == {"added": 1}


def test_choices_are_by_row_can_be_undone_and_lapse_when_the_registry_changes(office):
    office.load(FIRST)
    change = office.preview(table(f"{ANN},2021-01-01", f"{BO},2021-01-01"))
    url = f"/api/v1/imports/{change['id']}/choices"
    assert refusal(office.steward.post(url, {})) == (400, "choice_needed")
    assert refusal(office.steward.post(url, {"rows": [{"row": 9, "choice": "add"}]})) == (400, "no_overlap")
    assert counted(office.choose(change, rows=[{"row": 2, "choice": "add"}])) == {
        "added": 1,
        "overlapping": 1,
    }
    office.step(change, "reopen")
    assert counted(office.settled(change)) == {"overlapping": 2}
    assert counted(office.choose(change, others="update")) == {"changed": 2}
    correct(office, ANN, revoked_on="2023-01-01")
    assert refusal(office.step(change, "apply")) == (409, "stale_preview")
    assert counted(office.settled(change)) == {"overlapping": 2}


def test_one_record_added_by_hand_needs_the_choice_too(office):
    office.load(FIRST)
    record = {"subject": ANN, "valid_from": "2021-01-01"}
    assert refusal(office.steward.post(f"{office.url}/records", record)) == (409, "choice_needed")
    assert office.steward.post(f"{office.url}/records", record | {"separate": True}).status_code == 200


def test_a_computed_end_follows_a_corrected_start_and_a_typed_one_stays(office, firms):
    firms.load(table(f"{FIRM},2022-10-01", header=FIRMS))
    correct(firms, FIRM, valid_from="2020-10-01")
    assert firms.answers(FIRM, "2023-09-30", "2023-10-01") == "Yn"
    correct(firms, FIRM, valid_from="2020-11-01", valid_until="2024-06-30")
    correct(firms, FIRM, valid_from="2020-12-01")
    assert firms.answers(FIRM, "2024-06-30", "2024-07-01") == "Yn"

    office.load(f"身份证号,起始日期,聘期\n{ANN},2022-01-01,两年\n{BO},2022-01-01,2023-12-31\n")
    for subject in (ANN, BO):
        correct(office, subject, valid_from="2020-01-01")
    assert office.answers(ANN, "2021-12-31", "2022-01-01") + office.answers(BO, "2023-12-31") == "YnY"
