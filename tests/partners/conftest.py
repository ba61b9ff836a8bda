import os
from types import SimpleNamespace

import pytest
from django.utils import timezone

from accounts.partner_admin.actions import message_key_of
from release.operations.demo.records import Generator
from release.operations.demo.seeding import PURPOSE
from release.tables.writing import to_csv
from tests.release.data.registries.office import ANN, table


@pytest.fixture
def gateway(live_server, world, monkeypatch):
    """A live server with a little of what the demo has, under the same names."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    experts, partner = Generator(timezone.localdate()).experts(400), world.partner()
    rows = to_csv(experts.rows).decode()
    dataset = world.dataset("demo-experts", rows=rows, schema=experts.descriptor, description="科技专家库")
    world.dataset_grant(partner, dataset)
    world.registry(table(f"{ANN},2020-01-01"))
    world.lookup_grant(partner, purpose=PURPOSE, discloses=["validity"])
    credentials = {"client_id": partner.client_id, "client_secret": world.secrets[partner.name]}
    credentials["message_key"] = message_key_of(partner, credentials["client_secret"])
    return SimpleNamespace(url=live_server.url, partner=partner, credentials=credentials, subject=ANN)
