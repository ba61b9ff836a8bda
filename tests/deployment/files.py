"""Reading deploy/, so that tests run what those files say."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes.installation import ROOT

DEPLOY = ROOT / "deploy"
INSTALLED = "/opt/shuzha/current/bin/shuzha"
FILLED_IN = {
    "SHUZHA_URL": "https://localhost",
    "POSTGRES_PASSWORD": "for-postgres",
    "REDIS_PASSWORD": "for-redis",
}


def program(name):
    if not (found := shutil.which(name)):
        pytest.skip(f"needs {name}")
    return found


def run(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, **options)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def replaced(text, changes):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def compose_config(folder, filled_in):
    """Compose's own reading of the file, with the example's settings filled in. It needs no engine."""
    shutil.copy(DEPLOY / "compose.yaml", folder)
    changes = {f"{name}=\n": f"{name}={value}\n" for name, value in filled_in.items()}
    (folder / ".env").write_text(replaced((DEPLOY / "compose.env.example").read_text(), changes))
    bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return run(program("docker-compose"), "config", "--format=json", cwd=folder, env=bare)


def compose_services(folder):
    done = compose_config(folder, FILLED_IN)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


def unit_arguments(role, **variables):
    files = [DEPLOY / "systemd/shuzha@.service", *DEPLOY.glob(f"systemd/shuzha@{role}.service.d/*")]
    unit = "".join(file.read_text() for file in files)
    defaults = dict(
        pair.split("=") for pair in " ".join(re.findall(r"^Environment=(.*)", unit, re.M)).split()
    )
    line = re.findall(rf"^ExecStart={INSTALLED} (.*)", unit, re.M)[-1].replace("%i", role)
    return shlex.split(re.sub(r"\$\{(\w+)\}", lambda name: str((defaults | variables)[name[1]]), line))


def upstreams(web_ports, lookups_port):
    text = (DEPLOY / "nginx/upstream.conf").read_text()
    changes = {
        "server 127.0.0.1:8000;": "".join(f"server 127.0.0.1:{port};" for port in web_ports),
        "server 127.0.0.1:8000 backup;": "".join(f"server 127.0.0.1:{port} backup;" for port in web_ports),
        "server 127.0.0.1:8001;": f"server 127.0.0.1:{lookups_port};",
    }
    return replaced(text, changes)


def dockerfile_stages():
    """Each stage as (instruction, rest) pairs."""
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    return [re.findall(r"^([A-Z]+) (.*)", stage, re.M) for stage in text.split("\nFROM ")[1:]]


def copy_as_the_dockerfile_does(folder):
    allowed = (ROOT / ".dockerignore").read_text().split()
    for instruction, rest in dockerfile_stages()[0]:
        if instruction == "COPY":
            *sources, target = rest.split()
            for source in sources:
                assert f"!{source}" in allowed
                if (ROOT / source).is_dir():
                    built = shutil.ignore_patterns("__pycache__", "*.mo", ".env", "tls")
                    shutil.copytree(ROOT / source, folder / target, ignore=built)
                else:
                    Path(folder, target).mkdir(exist_ok=True)
                    shutil.copy(ROOT / source, folder / target)
