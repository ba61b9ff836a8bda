"""Every key is rotated twice beneath an installation in use."""

import re
from datetime import timedelta
from itertools import count

import pyotp
import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import models
from django.utils import timezone

from accounts.membership import joining
from accounts.people import emails
from accounts.people.models import Link, User
from accounts.self_service import factors
from accounts.sso.models import BusinessRequest
from accounts.tokens.models import TokenFamily
from gateway import keys, vault
from gateway.crypto.keyring import Purpose
from gateway.journal.models import Note
from gateway.keys.models import Recipient, Resealing
from gateway.manifests import declared
from gateway.policies import KeyedColumns
from gateway.rotation import columns, files, reencryption, rows
from tests.accounts.identity_providers.province import through, who
from tests.accounts.identity_providers.test_binding import newcomer
from tests.accounts.sso.office import System
from tests.accounts.sso.test_requests import Desk
from tests.gateway.helpers import log_in, logged, problem
from tests.gateway.rotation.steps import activate, announce, left, run
from tests.gateway.test_nothing_in_clear import every_cell
from tests.release.data.registries.office import ANN, BO, CAI, Office, counted, table
from tests.release.exits.publications import test_extracts as extracts
from tests.release.exits.publications.calls import ask, download
from tests.world import PASSWORD, fresh, run_jobs

REGISTRY = table(f"{ANN},2020-01-01,,,甲村,K2,张三", f"{BO},2010-01-01,2011-01-01")


def encrypted_values():
    return {
        (column.field, pk): value
        for model, own in columns.by_model().items()
        for column in own
        if column.purpose is Purpose.FIELDS
        for pk, value in model.objects.values_list("pk", column.field.name)
        # Retiring a key adds notes for the journal.
        if not (model is Note and value["kind"] == "keys")
    }


class InUse:
    """What was stored or handed out under the first keys, and a check that all of it still works."""

    def __init__(self, world, mailbox, folder):
        self.world, self.folder, self.serials = world, folder, count()
        self.office = Office(world, discloses=["name", "by_certificate"])
        self.office.load(REGISTRY)
        self.receipts = []
        self.browser = newcomer(world)
        self.person = world.person()
        organization = world.organization(self.person)
        self.desk = Desk(System(world), self.person, organization)
        self.request = self.desk.submit()
        self.guest = world.person("guest")
        self.invite = lambda: joining.invite(
            actor=self.person, organization=organization, name=self.guest.name, account=self.guest.id_number
        )
        self.invitation = self.invite()
        emails.propose_address(actor=self.person, email="jia@example.org", password=PASSWORD)
        self.link = mailbox.link().rpartition("/")[2]
        self.recovery_codes = world.enrol(world.person("careful"))
        self.late = world.person("late")
        self.offer = factors.offer(self.late)
        self.ticket = self.offer.ticket
        for _ in range(5):
            log_in(world.api(), "guessed")
        world.dataset(rows=extracts.ROWS, schema=extracts.SCHEMA)
        self.steward = self.office.steward
        self.approvers = world.api(world.approver), world.api(world.staff("second", "approver"))
        self.asked = ask(self.steward, key="once").json()["id"]
        self.packages = []
        self.pseudonyms = self.extract()
        self.token = keys.subject_token(ANN)

    def extract(self):
        options = {"k": 5 + next(self.serials)}
        id = extracts.release(self.steward, self.approvers, recipient="guest", options=options)
        api = self.world.api(self.guest)
        self.packages.append(self.folder / f"{id}.zip")
        self.packages[-1].write_bytes(download(api, id, "package").content)
        return {row["身份证号"] for row in extracts.rows(api, id)}

    def check(self):
        world, office = self.world, self.office
        answer = office.ask(ANN).json()
        assert (answer["holds"], answer["records"]) == (True, [{"name": "张三"}])
        assert office.answers(BO, "2010-06-01", None) + office.answers(CAI) == "Ynn"
        assert office.ask(ANN, subject={"type": "certificate", "id": "K2"}).json()["holds"]
        self.receipts.append(answer["receipt"])
        for receipt in self.receipts[0], self.receipts[-1]:
            sent = {"receipt": receipt, "subject": {"type": "resident_id", "id": ANN}}
            assert office.partner.post("/api/v1/receipts/check", sent).json()["subject_matches"]
        assert keys.subject_token(ANN) == self.token
        assert who(self.browser).username == "ouyang"
        through(returning := world.portal())
        assert who(returning).username == "ouyang"
        assert self.desk.submit() == self.request
        assert ask(self.steward, key="once").json()["id"] == self.asked
        assert list(joining.invitations_to(self.guest)) == [self.invitation]
        assert emails.owner_of(self.link, Link.Purpose.CONFIRM) == self.person
        assert problem(log_in(world.api(), "guessed")) == (429, "account_locked")
        sent = {"username": "careful", "password": PASSWORD, "otp": self.recovery_codes.pop()}
        assert world.api().post("/api/v1/auth/login", sent).status_code == 200


@pytest.mark.slow
@pytest.mark.usefixtures("provider")
def test_everything_works_before_during_and_after(world, mailbox, tmp_path, monkeypatch):
    first = keys.ring()
    used = InUse(world, mailbox, tmp_path)
    used.check()
    for column in indexed():
        model, _, field = column.rpartition(".")
        assert apps.get_model(model).objects.exclude(**{field: ""}).exists(), f"Nothing here fills {column}."

    announced = announce()
    used.check()
    activate(announced)
    used.check()
    assert left().keys() == {"files", "fields", "index", "tokens", "pseudonyms", "sessions"}
    with pytest.raises(CommandError, match=r"index .* still stored"):
        run("retire", "index")
    monkeypatch.setattr(rows, "BATCH", 1)
    half = reencryption.one_pass(Resealing.objects.get())
    next(share for share in half if share > 0.5)
    used.check()

    # The second comes before the first is done, so that rows are under three keys at once.
    run("rotate")
    used.check()
    assert used.invite() == used.invitation
    code = pyotp.TOTP(used.offer.secret).now()
    assert factors.enrol(actor=fresh(used.late), ticket=used.ticket, code=code, password=PASSWORD)
    values, contents = encrypted_values(), {name: vault.get(name) for name in files.names()}
    monkeypatch.setattr(rows, "BATCH", 500)
    run_jobs()
    assert not Resealing.objects.exists()
    assert left().keys() == {"tokens", "pseudonyms", "sessions"}
    run("retire", "files", "fields", "index", "subjects", "receipts", "signing")
    run("export", tmp_path / "offline.json")
    run("prune", tmp_path / "offline.json")
    assert first.current(Purpose.SUBJECTS) not in keys.held().keys[Purpose.SUBJECTS]
    assert (encrypted_values(), {name: vault.get(name) for name in files.names()}) == (values, contents)
    assert len(values) > 100
    assert len(contents) > 3
    used.check()
    assert used.extract() == used.pseudonyms
    assert BusinessRequest.objects.count() == User.objects.filter(bindings__isnull=False).count() == 1

    # Whatever the column is called, nothing in the database is left under the first keys.
    index_id = first.current(Purpose.INDEX).id.encode()
    old_index, old_header = re.compile(index_id + rb"[0-9a-f]{32}"), first.current(Purpose.FIELDS).header
    # Rate counters are keyed by every form that is searched, and last an hour.
    assert {name for name, cell in every_cell() if old_index.search(cell) or old_header in cell} <= {
        "web_counter"
    }

    listed = world.api().get("/api/v1/signing-keys").json()["keys"]
    assert [key["status"] for key in listed] == ["retired", "retired", "current"]
    assert world.api().get("/api/v1/signing-key").text == listed[2]["pem"]
    for package, key in zip(used.packages, (listed[0], listed[2]), strict=True):
        (tmp_path / "key.pem").write_text(key["pem"])
        call_command("verify", package, key=tmp_path / "key.pem")
    call_command("verify", used.packages[0])
    assert logged("keys.rotated").count() == 2 * len(Purpose)
    assert (logged("keys.resealed").count(), logged("keys.retired").count()) == (1, 12)


def test_every_column_that_looks_like_an_index_is_rotated_or_known_not_to_be_one():
    found = {
        f"{model._meta.label}.{field.name}"
        for model in apps.get_models()
        for field in model._meta.local_fields
        if isinstance(field, models.CharField | models.TextField) and re.search("index|digest", field.name)
    }
    # Plain SM3, or under the subject key.
    not_indexes = {
        "entrance.Code.digest",
        "partners.Partner.secret_digest",
        "partners.Partner.old_secret_digest",
        "archives.Record.digest",
        "federation.Update.digest",
        "sources.Source.digest",
        "subjects.Proof.code_digest",
    }
    assert {name for name in found if not name.startswith("audit.")} - not_indexes == set(indexed())


def indexed():
    return [f"{each.model._meta.label}.{name}" for each in declared(KeyedColumns) for name in each.columns]


def test_a_new_kind_of_index_is_noticed(settings):
    """Add its column to a `KeyedColumns`, search by `index_forms`, and use it in `InUse`."""
    root = settings.LOCALE_PATHS[0].parents[1]
    call = re.compile(r"\b(?:keys\.(?:index|indexes|index_forms|forms_of)|sole_forms)\(\s*([^,)]+),")
    sources = (
        path for package in ("gateway", "accounts", "release") for path in (root / package).rglob("*.py")
    )
    kinds = {kind.strip('"') for path in sources for kind in call.findall(path.read_text())}
    named = {kind for kind in kinds if not re.fullmatch(r"kind(: str)?|(.*subject_)?type", kind)}
    stored = {
        "identifiers.RESIDENT_ID",
        "CERTIFICATE",
        "certificate",
        "request",
        "recovery code",
        "provider subject",
        "name",
        "link",
        "username",
    }
    # A download is built again after a rotation, and the copy under the old key lapses within a day.
    assert named == stored | {"email", "factor offer", "download"}


def test_an_import_and_its_rollback_span_a_rotation(world):
    office = Office(world)
    first = office.load(REGISTRY)
    activate(announce(Purpose.INDEX))
    Resealing.objects.all().delete()  # So that the rows stay under two keys.
    later = office.load(table(f"{ANN},2020-01-01,,,甲村,K2,张三", f"{BO},2015-01-01"))
    assert counted(later) == {"unchanged": 1, "added": 1}
    assert office.step(later, "rollback").status_code == 200
    office.load(table(f"{BO},2016-01-01"))
    assert office.step(first, "rollback").status_code == 409


def test_logins_last_until_a_leaked_key_is_retired(world):
    api, browser = world.api(world.admin), world.portal(world.admin)
    run("rotate", "tokens", "sessions")
    with pytest.raises(CommandError, match=r"(?s)tokens .* 1 logins would end.*sessions .* 1 logins"):
        run("retire")
    assert api.get("/api/v1/approvals").status_code == 200
    later_api, later_browser = world.api(world.admin), world.portal(world.admin)
    run("retire", "--leaked")
    assert [each.get("/api/v1/approvals").status_code for each in (api, later_api)] == [401, 200]
    assert (who(browser), who(later_browser)) == (None, world.admin)


def test_keys_retire_once_their_logins_have_moved_on_or_expired(world):
    world.api(world.admin)
    browser = world.portal(world.admin)
    cookie = browser.cookies["sessionid"].value
    run("rotate", "tokens", "sessions")
    assert who(browser) == world.admin
    TokenFamily.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert run("retire").count("retired") == 2
    assert (who(browser), browser.cookies["sessionid"].value) == (world.admin, cookie)


def test_only_new_recipients_get_the_new_pseudonym_key(world):
    world.dataset(rows=extracts.ROWS, schema=extracts.SCHEMA)
    known = world.person("known")
    extracts.ask(world.api(world.steward), recipient="known")
    before = [keys.pseudonyms(each, [ANN]) for each in (known.actor_id, "user:new")]
    Recipient.objects.all().delete()  # As before recipients were recorded.
    run("rotate", "pseudonyms")
    assert keys.pseudonyms(known.actor_id, [ANN]) == before[0]
    assert keys.pseudonyms("user:new", [ANN]) != before[1]
    assert "no old key" in run("retire", "--leaked")
    with pytest.raises(CommandError, match="1 recipients"):
        run("retire", "pseudonyms")
    run("retire", "pseudonyms", "--leaked")
    assert keys.pseudonyms(known.actor_id, [ANN]) != before[0]


def test_an_invitation_finds_its_person_under_an_older_index(world, mailbox):
    host, guest = world.person(), world.person("guest")
    organization = world.organization(host)
    emails.set_address(guest, "guest@example.org")
    activate(announce(Purpose.INDEX))
    Resealing.objects.all().delete()
    joining.invite(actor=host, organization=organization, name=guest.name, account=guest.id_number)
    assert [letter["To"] for letter in mailbox.take()] == ["guest@example.org"]
