"""What each released version stored opens with today's code, in place and from a backup."""

import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.processes.installation import ROOT, installation
from tests.processes.test_demo import look_up_samples, published_file
from tests.processes.watching import call

pytestmark = [pytest.mark.postgresql, pytest.mark.slow]
# By format version.
RELEASED = {1: "ea31aab"}
QUESTION = {"sql": "SELECT 市州, COUNT(*) FROM data GROUP BY 市州", "epsilon": "0.1"}


def check_out(commit, folder):
    done = shutil.which("git") and subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if not done or done.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder)
    return folder


def code_in_use(site):
    """The folders that its processes take the three packages from."""
    script = "for name in 'gateway', 'accounts', 'release': print(__import__(name).__path__[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], env=site.env, cwd=site.cwd, text=True)
    return {Path(line).parent for line in printed.splitlines()}


def succeed(site, *command):
    done = site.run(*command)
    assert done.returncode == 0, done.stdout + done.stderr


def seen_by_the_partner(url, demo):
    token = look_up_samples(url, demo)
    status, answer = call(url, "datasets/demo-experts/queries", QUESTION, token)
    assert status == 200, answer
    listed = call(url, "publications", token=token)[1]["results"]
    (published,) = (each["id"] for each in listed if each["state"] == "published")
    return SimpleNamespace(
        token=token,
        figures=[row["value"] for row in answer["rows"]],
        rows=published_file(url, token).splitlines()[1:],
        package=call(url, f"publications/{published}/download?format=package", token=token)[1],
        budget=call(url, "datasets/demo-experts", token=token)[1]["budget"],
        receipt=call(url, "lookups", demo["lookups"][0], token)[1]["receipt"],
    )


@pytest.mark.parametrize("commit", RELEASED.values())
def test_a_released_installation_opens(tmp_path, commit):
    old, backup, package = check_out(commit, tmp_path / "old"), tmp_path / "old.backup", tmp_path / "old.zip"
    with installation(tmp_path) as site:
        today, command = dict(site.env), ("demo", "--home", site.home)
        site.cwd, site.env["PYTHONPATH"] = old, str(old)
        assert code_in_use(site) == {old}
        with site.serving(*command) as url:
            demo = json.loads((site.home / "demo.json").read_bytes())
            before = seen_by_the_partner(url, demo)
            assert before.figures
            assert len(before.rows) > 10_000
            succeed(site, "backup", backup)
            # Only the journal holds this charge.
            later = call(url, "datasets/demo-experts/queries", QUESTION | {"epsilon": "0.2"}, before.token)
            assert later[0] == 200
            budget = call(url, "datasets/demo-experts", token=before.token)[1]["budget"]
        package.write_bytes(before.package)
        site.cwd, site.env = ROOT, today
        assert code_in_use(site) == {ROOT}

        def is_whole():
            with site.serving(*command) as url:
                now = seen_by_the_partner(url, demo)
                checked = call(url, "receipts/check", {"receipt": before.receipt}, now.token)[1]
            assert (now.figures, now.rows, checked["holds"]) == (before.figures, before.rows, True)
            assert now.budget.items() >= budget.items() != before.budget.items()
            succeed(site, "audit", "verify")
            succeed(site, "verify", package)

        is_whole()
        (tmp_path / "again").mkdir()
        with installation(tmp_path / "again") as empty:
            # The same home, for its keys and journal, over an empty database.
            site.env["DATABASE_URL"] = empty.env.get("DATABASE_URL", f"sqlite:///{tmp_path}/again/db")
            succeed(site, "restore", backup)
            is_whole()
