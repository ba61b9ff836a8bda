"""Installing the package outside the checkout. Its dependencies are borrowed from this environment."""

import sys
import sysconfig
import venv
from pathlib import Path

from tests.deployment.files import copy_as_the_dockerfile_does, program, succeed

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
ALONE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


def sources(folder):
    (folder / "source").mkdir()
    copy_as_the_dockerfile_does(folder / "source")
    return folder / "source"


def wheel(source):
    succeed(*PIP, "wheel", *ALONE, "--wheel-dir", source.parent, source)
    return next(source.parent.glob("shuzha-*.whl"))


def git_url(source):
    git = [program("git"), "-C", source, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]):
        succeed(*git, *arguments)
    return f"git+{source.as_uri()}"


def packages_in(environment):
    return Path(sysconfig.get_path("purelib", vars={"base": environment}))


def install(requirement, environment):
    """Returns its `shuzha`. A path in a .pth file brings no .pth files with it, and so not the checkout."""
    venv.create(environment, symlinks=True)
    (packages_in(environment) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    succeed(
        *PIP,
        "--python",
        environment / "bin/python",
        "install",
        *ALONE,
        "--ignore-installed",
        "--no-compile",
        requirement,
    )
    return environment / "bin/shuzha"
