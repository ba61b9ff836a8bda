"""Real servers that a test starts for itself, on loopback."""

import json
import os
import secrets
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.deployment.files import DEPLOY, program, replaced, succeed
from tests.processes.installation import eventually


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Noting(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        self.server.heard.append(
            SimpleNamespace(path=self.path, port=self.client_address[1], headers=self.headers)
        )
        self.send_response_only(200)
        self.send_header("Content-Length", "0")
        if self.server.closes:
            self.send_header("Connection", "close")
        self.send_header("X-Request-ID", f"answer-{len(self.server.heard)}")
        self.end_headers()

    do_POST = do_HEAD


@contextmanager
def listening_post(*, closes=False):
    """Answers as soon as it has a request's headers, and notes the request in `heard`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Noting) as server:
        server.heard, server.closes = [], closes
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Process(subprocess.Popen):
    """In a group of its own, which is killed at the end."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as file:
            super().__init__([*map(str, command)], stdout=file, stderr=file, process_group=0, **options)

    def check_alive(self):
        assert self.poll() is None, self.log.read_text()

    def until(self, look):
        return eventually(lambda: self.check_alive() or look())

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


@contextmanager
def s3_server(folder):
    """SeaweedFS, with the bucket `shuzha`. Yields the settings that reach it."""
    key, secret = "shuzha", secrets.token_hex(16)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    command = [
        *(program("weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-dir=.", "-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
        *("-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    endpoint = f"http://127.0.0.1:{ports[0]}"
    config = Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy")
    client = boto3.Session(key, secret, region_name="us-east-1").client(
        "s3", endpoint_url=endpoint, config=config
    )

    def takes_a_file():
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="shuzha")
            return client.put_object(Bucket="shuzha", Key="ready", Body=b"ready")

    with Process(command, folder / "weed.log", cwd=folder) as server:
        server.until(takes_a_file)
        yield {"SHUZHA_S3_ENDPOINT": endpoint, "SHUZHA_S3_ACCESS_KEY": key, "SHUZHA_S3_SECRET_KEY": secret}


@contextmanager
def compose_redis(service, folder):
    """By the Compose file's own command and health check. Yields its URL."""
    program("redis-server")
    (port,), env = free_ports(1), os.environ | service["environment"]
    *shell, line = service["command"]
    line = replaced(line, {"/tmp/": "./", "--save": f"--bind 127.0.0.1 --port {port} --save"})
    check = replaced(service["healthcheck"]["test"][1], {"redis-cli": f"redis-cli -p {port}"})
    with Process([*shell, line], folder / "redis.log", cwd=folder, env=env) as server:
        server.until(lambda: listens(port))
        succeed("sh", "-c", check, env=env)
        yield f"redis://:{env['REDISCLI_AUTH']}@127.0.0.1:{port}/0"


class Proxy:
    """deploy/nginx/shuzha.conf, with only its ports and paths changed."""

    def __init__(self, folder, upstream):
        self.folder, (self.plain_port, self.port) = folder, free_ports(2)
        self.url, self.certificate = f"https://127.0.0.1:{self.port}", folder / "certificate.pem"
        self.spools = [folder / name for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")]
        succeed(
            *(program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,IP:::1"),
            *("-keyout", folder / "key.pem", "-out", self.certificate),
        )
        changes = {
            "listen 80 ": f"listen 127.0.0.1:{self.plain_port} ",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "listen [::]:80 ": f"listen [::1]:{self.plain_port} ",
            "listen [::]:443 ": f"listen [::1]:{self.port} ",
            "/etc/shuzha/tls": folder,
            "/var/log/nginx": folder,
        }
        site = replaced((DEPLOY / "nginx/shuzha.conf").read_text(), changes)
        spools = "".join(f"{spool.name}_temp_path {spool};" for spool in self.spools)
        user = "user root;" if os.geteuid() == 0 else ""
        (folder / "nginx.conf").write_text(
            f"{user} daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
            f"http {{ access_log off; {spools}\n{site}\n{upstream} }}"
        )
        self.command = [program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]

    @contextmanager
    def running(self):
        with Process(self.command, self.folder / "nginx.log") as server:
            server.until(lambda: listens(self.port))
            yield self

    def logs(self):
        return "".join((self.folder / name).read_text() for name in ("access.log", "nginx.log"))
