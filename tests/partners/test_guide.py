"""The commands of docs/guides/partner.md and its example programs, run as they stand."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from release.oversight.webhooks import actions, delivering
from tests.partners.programs import JAVA, needs_java, printed
from tests.processes.installation import ROOT, eventually
from tests.release.oversight.webhooks.helpers import allowed, deliver
from tests.world import fresh

pytestmark = pytest.mark.slow
GUIDE = (ROOT / "docs/guides/partner.md").read_text()


def program(name):
    return [*([sys.executable] if name.endswith(".py") else JAVA), str(ROOT / "docs/examples" / name)]


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_curl_prints_what_the_comments_say(gateway, tmp_path):
    demo = {
        "url": gateway.url,
        "partner": gateway.credentials,
        "message_key": gateway.credentials["message_key"],
        "lookups": [{"subject": {"id": gateway.subject}}],
    }
    (tmp_path / "demo.json").write_text(json.dumps(demo))
    script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```$", GUIDE))
    promised = re.findall(r" # (.+)", script)
    assert len(promised) > 5
    assert printed(["bash", "-euo", "pipefail", "-c", script], tmp_path, DEMO="demo.json") == promised


@pytest.mark.parametrize("name", ["receiver.py", pytest.param("Receiver.java", marks=needs_java)])
def test_a_receiver_takes_only_genuine_fresh_events(world, name):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    partner = world.partner()
    webhook = allowed(world, partner, f"http://127.0.0.1:{port}/events")
    delivery = actions.send_test(actor=partner, webhook=webhook)
    variables = os.environ | {"PORT": str(port), "WEBHOOK_SECRET": webhook.secret}
    with subprocess.Popen(program(name), env=variables, stdout=subprocess.PIPE) as receiver:

        def status(body, headers):
            assert receiver.poll() is None
            return delivering.post(webhook.url, body, headers, loopback=True)[1]

        try:
            assert eventually(lambda: status(delivery.body, {})) == 401
            assert status(delivery.body + b" ", delivering.signed_headers(delivery)) == 401
            with mock.patch("django.utils.timezone.now", return_value=timezone.now() - timedelta(hours=1)):
                assert status(delivery.body, delivering.signed_headers(delivery)) == 401
            deliver()
        finally:
            receiver.terminate()
        assert (fresh(delivery).state, receiver.stdout.read().strip()) == ("delivered", delivery.body)
