"""Credit codes that were issued with a wrong check character."""

import pytest

from gateway.audit.models import Event
from release.data.registries import admitted_codes
from tests.release.data.registries.office import ANN, FIRM, FIRMS, refusal, table

URL = "/api/v1/admitted-codes"
MISCHECKED = FIRM[:-1] + ("A" if FIRM[-1] != "A" else "B")


@pytest.fixture(autouse=True)
def _forgotten_afterwards(monkeypatch):
    """What a process remembers must not outlive the test's database."""
    monkeypatch.setattr(admitted_codes, "_known", (frozenset(), 0))


def admit(office, code):
    return office.steward.post(URL, {"code": code, "evidence": "营业执照如此记载"})


def test_an_admitted_code_is_imported_and_looked_up(firms):
    listed = table(f"{FIRM},2020-01-01", f"{MISCHECKED},2020-01-01", header=FIRMS)
    assert "a data steward can admit it" in firms.errors(listed)[3]
    admitted = admit(firms, MISCHECKED.lower()).json()
    firms.load(listed)
    assert firms.answers(MISCHECKED, "2021-01-01") == "Y"
    assert refusal(firms.ask(FIRM[:-2] + "YY")) == (400, "invalid_identifier")
    assert Event.objects.get(action="registry.code_admitted").actor_name == firms.world.steward.username

    withdrawal = f"{URL}/{admitted['id']}/withdraw"
    assert refusal(firms.steward.post(withdrawal)) == (409, "code_in_use")
    firms.steward.post(f"{firms.url}/records/{firms.records(MISCHECKED)[0]['id']}/remove")
    assert firms.steward.post(withdrawal).status_code == 204
    assert refusal(firms.ask(MISCHECKED)) == (400, "invalid_identifier")


def test_only_a_wrong_check_character_can_be_admitted(firms):
    assert admit(firms, MISCHECKED).status_code == 201
    codes = [admit(firms, code).json()["code"] for code in (MISCHECKED, FIRM, FIRM[:-1], ANN)]
    assert codes == ["already_admitted", "already_valid", "invalid_identifier", "invalid_identifier"]


def test_a_published_list_with_such_a_code(firms, shared):
    content = (shared / "data/awkward-files/xiamen-code.csv").read_bytes()
    (row,) = firms.errors(content)
    code = content.decode().splitlines()[row - 1].split(",")[0]
    admit(firms, code)
    firms.load(content)
    assert firms.answers(code, "2026-01-01") == "Y"
