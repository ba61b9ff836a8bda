import pytest
from django.core.management import CommandError

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.installation.models import Installation
from gateway.keys.models import KeyState
from gateway.rotation import reencryption, usage
from tests.gateway.rotation.steps import run
from tests.release.data.registries.office import ANN, Office, table
from tests.release.exits.publications.calls import budget
from tests.release.operations.backups.disaster import Disaster, ask, shuzha
from tests.world import PASSWORD


def key_states():
    return list(KeyState.objects.order_by("purpose", "id").values_list("key_id", "state", "leaked"))


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_backup_the_journal_and_the_log_outlive_their_keys(world, tmp_path):
    Installation.objects.all().delete()
    disaster, copy, token = Disaster(tmp_path), tmp_path / "offline.json", keys.subject_token(ANN)
    office = Office(world)
    office.load(table(f"{ANN},2020-01-01"))
    world.dataset()
    assert office.answers(ANN) == "Y"
    used, unused, *_ = world.enrol(world.person("careful"))

    def let_in(code):
        sent = {"username": "careful", "password": PASSWORD, "otp": code}
        return world.api().post("/api/v1/auth/login", sent).status_code == 200

    run("rotate")
    half_rotated = disaster.back_up()
    for epsilon in ("1", "2"):
        assert ask(office.steward, epsilon=epsilon).status_code < 300
        shuzha("audit", "seal")
        run("rotate", "--wait")
    assert let_in(used)
    spent = budget(office.steward)
    run("retire", "--leaked")
    before = key_states()
    run("export", copy)
    run("prune", copy)
    assert "Checkpoints: 0" not in shuzha("audit", "verify")
    with pytest.raises(CommandError, match="key"):
        disaster.restore(half_rotated)
    run("import", copy)
    assert "keys rotate" not in disaster.restore(half_rotated)
    assert key_states() == before
    for purpose in reencryption.PURPOSES:
        assert set(usage.count(purpose)) == {keys.ring().current(purpose).id}
    steward, office.partner = world.api(world.steward), world.api(office.grant.partner)
    assert (budget(steward), office.answers(ANN), keys.subject_token(ANN)) == (spent, "Y", token)
    assert ask(steward, epsilon="0.5").status_code < 300
    assert (let_in(used), let_in(unused)) == (False, True)


@pytest.mark.django_db(transaction=True)
def test_a_leaked_key_does_not_come_back_with_an_old_key_file(world, tmp_path, settings):
    Installation.objects.all().delete()
    disaster, leaked = Disaster(tmp_path), keys.ring().current(Purpose.TOKENS)
    path, old_file = disaster.back_up(), settings.KEY_FILE.read_bytes()
    run("rotate", "tokens")
    run("retire", "--leaked", "tokens")
    new_file = settings.KEY_FILE.read_bytes()

    settings.KEY_FILE.write_bytes(old_file)
    with pytest.raises(CommandError, match="lacks keys that have come into use"):
        disaster.restore(path)
    settings.KEY_FILE.write_bytes(new_file)
    disaster.restore(path)
    assert leaked not in keys.refresh().keys[Purpose.TOKENS]
