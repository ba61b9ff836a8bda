import shutil
import socket
import ssl
import subprocess

import pytest

from gateway import http_client
from release.oversight.webhooks import delivering
from tests.release.oversight.webhooks.receiver import receiving, status, without_end


def post(url, loopback=True):
    return delivering.post(url, b"{}", {}, loopback=loopback)


def test_neither_a_redirect_nor_the_environments_proxy_is_followed(receiver, other_receiver, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other_receiver.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    receiver.answer = status(307, Location=other_receiver.url)
    assert post(f"{receiver.url}?from=gateway") == ("declined", 307)
    assert ([request.path for request in receiver.got], other_receiver.got) == (["/hook?from=gateway"], [])


@pytest.mark.parametrize("start", [b"HTTP/1.1 2", b"HTTP/1.1 200 OK\r\nX: "])
def test_an_answer_that_drips_is_cut_off(receiver, monkeypatch, start):
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.3)
    receiver.answer = without_end(start, b"0", pause=0.01)
    assert post(receiver.url) == ("timeout", None)


@pytest.mark.parametrize(
    ("start", "piece", "result"),
    [
        (b"HTTP/1.1 200 OK\r\n\r\n", b"body" * 1000, ("accepted", 200)),
        (b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", ("unreachable", None)),
        (b"HTTP/1.1 200 OK\r\nX: ", b"y" * 1000, ("unreachable", None)),
        (b"220 mail\r\n", b"\r\n", ("unreachable", None)),
    ],
    ids=["body", "headers", "one header", "not HTTP"],
)
def test_an_endless_answer_is_not_read(receiver, start, piece, result):
    receiver.answer = without_end(start, piece)
    assert post(receiver.url) == result


def test_a_port_where_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert post(f"http://127.0.0.1:{reserved.getsockname()[1]}/") == ("unreachable", None)


def test_a_name_is_judged_by_what_it_resolves_to(receiver, monkeypatch):
    monkeypatch.setattr(http_client, "resolve", lambda host, port: ["127.0.0.1"])
    authority = f"partner.example:{receiver.server_port}"
    assert post(f"http://{authority}/", loopback=False) == ("address_refused", None)
    assert receiver.got == []
    assert post(f"http://{authority}/") == ("accepted", 204)
    assert receiver.got[0].headers.get_all("Host") == [authority]


def test_the_parts_of_an_address(receiver, monkeypatch):
    asked = []
    monkeypatch.setattr(http_client, "resolve", lambda *place: asked.append(place) or ["127.0.0.1"])
    assert post("https://OA.example?a=1", loopback=False) == ("address_refused", None)
    assert post(f"http://OA.example:{receiver.server_port}?a=1") == ("accepted", 204)
    assert asked == [("oa.example", 443), ("oa.example", receiver.server_port)]
    assert receiver.got[0].path == "/?a=1"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs OpenSSL")
def test_a_certificate_must_be_trusted_and_name_the_host(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=partner -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(http_client, "resolve", lambda host, port: ["127.0.0.1"])
    with receiving(tls) as receiver:
        assert post(receiver.url) == ("tls_failed", None)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert post(receiver.url.replace("127.0.0.1", "partner.example")) == ("tls_failed", None)
        assert receiver.got == []
        assert post(receiver.url) == ("accepted", 204)
