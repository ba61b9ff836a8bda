"""A broker behind TLS must show a certificate that is trusted, and its own."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from tests.deployment.files import program, succeed


def hears_a_greeting(listener, context):
    """Whether the client went on to speak, which it does only once it trusts the certificate."""
    with (
        suppress(OSError),
        listener.accept()[0] as plain,
        context.wrap_socket(plain, server_side=True) as link,
    ):
        return bool(link.recv(1))
    return False


@pytest.mark.race
@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
@pytest.mark.parametrize(
    ("name", "is_trusted", "connects"),
    [("IP:127.0.0.1", True, True), ("IP:127.0.0.1", False, False), ("DNS:other.example", True, False)],
)
def test_the_certificate_is_checked(read_settings, tmp_path, scheme, name, is_trusted, connects):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    succeed(
        *(
            program("openssl"),
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ),
        *("-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate),
    )
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        heard = pool.submit(hears_a_greeting, listener, context)
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/0"
        chosen = read_settings(
            "jobs", CELERY_BROKER_URL=url, SHUZHA_BROKER_CA_FILE=certificate if is_trusted else ""
        )
        app = Celery(set_as_current=False, fixups=[])
        app.config_from_object(chosen, namespace="CELERY")
        with pytest.raises(OperationalError), app.connection_for_write() as link:
            link.ensure_connection(max_retries=0)
        assert heard.result() is connects
