"""A client that a standard generator makes from the served OpenAPI file."""

import os
import subprocess
import sys
from datetime import date
from importlib import import_module
from pathlib import Path

import pytest

from accounts.tokens.authentication import END_DEPARTMENT
from release.operations.demo.records import credit_code
from release.operations.demo.seeding import PURPOSE
from tests.world import COMMISSIONER

pytestmark = pytest.mark.slow


@pytest.fixture
def sdk(gateway, tmp_path, monkeypatch):
    """Imports a module of the generated package."""
    options = ["--meta", "none", "--output-path", tmp_path / "shuzha_sdk", "--fail-on-warning"]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "openapi_python_client",
            "generate",
            "--url",
            f"{gateway.url}/api/v1/schema",
            *options,
        ],
        # It formats what it writes with ruff.
        env=os.environ | {"PATH": str(Path(sys.executable).parent)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name: import_module(f"shuzha_sdk.{name}")


def test_a_generated_client_gets_a_token_looks_up_and_asks(gateway, sdk, world):
    models, clients = sdk("models"), sdk("client")

    def log_in(**credentials):
        body = models.TokenGrantRequest(grant_type="client_credentials", **credentials)
        with clients.Client(gateway.url) as client:
            token = sdk("api.oauth.post_oauth_token").sync(client=client, body=body)
        return clients.AuthenticatedClient(gateway.url, token=token.access_token)

    look_up, terms = sdk("api.lookups.post_lookups").sync, {"credential": COMMISSIONER, "purpose": PURPOSE}
    subject = {"type": "resident_id", "id": gateway.subject}
    question = models.QuestionRequest.from_dict(terms | {"subject": subject})
    with log_in(
        client_id=gateway.partner.client_id, client_secret=gateway.credentials["client_secret"]
    ) as client:
        answer = look_up(client=client, body=question)
        assert (answer.holds, answer.records[0].valid_from) == (True, date(2020, 1, 1))
        (listed,) = sdk("api.receipts.get_receipts").sync(client=client).results
        assert listed.receipt == answer.receipt

        batch = models.BatchQuestionRequest.from_dict(terms | {"subjects": [subject, subject | {"id": "1"}]})
        good, bad = sdk("api.lookups.post_lookups_batch").sync(client=client, body=batch).results
        assert (good.answer.holds, bad.error.code) == (True, "invalid_identifier")

        ask = sdk("api.datasets.post_datasets_by_slug_queries").sync
        query = models.QueryRequestRequest(statistic="count", group_by=["性别"], epsilon="1")
        counted = ask("demo-experts", client=client, body=query)
        assert (counted.epsilon, [row["性别"] for row in counted.rows][:2]) == ("1", ["男", "女"])
        assert sum(row["value"] for row in counted.rows) == pytest.approx(400, abs=60)
        assert ask("nothing", client=client, body=query).code == "unknown_dataset"

        # Each answer must parse as the shape that the file promises.
        assert sdk("api.grants.get_grants").sync(client=client).count == 2
        assert (
            sdk("api.catalogue.get_catalogue").sync(client=client, q="专家").results[0].slug == "demo-experts"
        )
        assert b"PUBLIC KEY" in sdk("api.signing_key.get_signing_key").sync(client=client).payload.read()

    platform, department = world.platform(), credit_code(7)
    world.lookup_grant(platform.relaying_for(department), purpose=PURPOSE)
    with log_in(client_id=platform.client_id, client_secret=world.secrets[platform.name]) as client:
        assert look_up(client=client, body=question, x_end_department=department).holds
        assert look_up(client=client, body=question).code == "no_grant"


def test_the_relay_header_is_described_only_where_a_partner_can_call(client):
    paths = client.get("/api/v1/schema").json()["paths"]

    def described(path):
        return END_DEPARTMENT in [
            found["name"] for found in paths[f"/api/v1/{path}"]["post"].get("parameters", [])
        ]

    assert [described(path) for path in ("lookups", "grants", "oauth/token", "audit/search")] == [
        True,
        True,
        False,
        False,
    ]
