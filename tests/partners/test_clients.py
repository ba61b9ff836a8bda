"""Both clients, against a server that takes only encrypted calls, and sheds the first of each kind."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

from accounts.partner_admin import actions
from gateway import dbapi
from gateway.errors import TooOften
from gateway.messages import Message
from gateway.web.api import Endpoint
from release.exits.lookups.models import BulkLookup
from release.ledger.models import Charge
from release.operations.demo.seeding import PURPOSE
from tests.partners.programs import EXAMPLES, JARS, JAVA, VECTORS, needs_java, printed
from tests.world import run_jobs

pytestmark = pytest.mark.slow


@pytest.fixture
def variables(gateway, world, monkeypatch):
    actions.set_protection(actor=world.admin, partner=gateway.partner, protection="encrypted")
    check_sent, seen = Endpoint.check_sent, set()

    def shed_the_first(view, request):
        if request.path not in seen:
            seen.add(request.path)
            raise TooOften("rate_limited", Message("Busy."), retry_after=0)
        check_sent(view, request)

    monkeypatch.setattr(Endpoint, "check_sent", shed_the_first)
    credentials = {key.upper(): value for key, value in gateway.credentials.items()}
    return credentials | {"GATEWAY": gateway.url, "SUBJECT_ID": gateway.subject}


def check_example(lookup, receipt, query):
    assert (lookup["holds"], receipt["receipt"], receipt["subject_matches"]) == (
        True,
        lookup["receipt"],
        True,
    )
    assert (query["epsilon"], query["rows"][0]["性别"], Charge.objects.count()) == ("0.1", "男", 1)


def test_python(variables, tmp_path):
    shutil.copy(dbapi.__file__, tmp_path / "shuzha.py")
    lines = printed([sys.executable, EXAMPLES / "partner.py"], tmp_path, PYTHONPATH=".", **variables)
    check_example(*map(json.loads, lines))


def test_a_file_goes_encrypted_both_ways(variables, gateway):
    with dbapi.Client(gateway.url, **gateway.credentials) as client:
        terms = {"credential": "sci-tech-commissioner", "purpose": PURPOSE}
        job = client.upload("bulk-lookups", "名单 1.csv", f"身份证号\n{gateway.subject}\n".encode(), **terms)
        run_jobs()
        (row,) = csv.DictReader(client.download(f"bulk-lookups/{job['id']}/download").decode().splitlines())
        assert (row["holds"], client.check_receipt(row["receipt"])["holds"]) == ("true", True)
        assert client.call("receipts", user_token="signed-too")["count"] == 1


@needs_java
def test_java(variables, tmp_path):
    sources = [
        EXAMPLES / "ShuzhaClient.java",
        EXAMPLES / "Partner.java",
        Path(__file__).parent / "Checks.java",
    ]
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-encoding", "UTF-8", "-cp", JARS]
    printed([*javac, "-d", ".", *sources], tmp_path)
    lines = printed([*JAVA, "Checks", EXAMPLES / "signing-vectors.json"], tmp_path, **variables)
    lookup, receipt, query, *vectors, after_logout, job, refused = map(json.loads, lines)
    check_example(lookup, receipt, query)
    assert vectors == [
        [case["request"]["sent"], case["request"]["signature"], case["response"]["body"], "forged_response"]
        for case in VECTORS["cases"]
    ]
    run_jobs()
    assert BulkLookup.objects.get(id=job["id"]).state == "done"
    assert (after_logout["results"][0]["slug"], refused["code"]) == ("demo-experts", "unknown_dataset")
