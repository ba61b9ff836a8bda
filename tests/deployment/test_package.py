import os
import platform
import re
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.deployment import package
from tests.deployment.files import ROOT, run, succeed

PACKAGES = ("gateway", "accounts", "release")


def contents(folder):
    found = (path for name in PACKAGES for path in (folder / name).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_the_same_whole_program(tmp_path):
    """tests/processes/test_demo.py runs the demo from such a wheel."""
    source = package.sources(tmp_path)
    written = contents(source)
    shuzha = package.install(package.git_url(source), tmp_path / "from-git")
    package.install(package.wheel(source), tmp_path / "from-wheel")
    from_git, from_wheel = (
        contents(package.packages_in(tmp_path / name)) for name in ("from-git", "from-wheel")
    )
    assert from_git == from_wheel
    assert from_git.pop("gateway/locale/zh_Hans/LC_MESSAGES/django.mo")
    assert from_git == written
    assert "--only" in succeed(shuzha, "serve", "--help", cwd=tmp_path, env={"HOME": str(tmp_path)})


def test_no_lower_bound_admits_a_release_older_than_the_tested_one():
    locked = defaultdict(list)
    for name, version in re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / "requirements.lock").read_text()):
        locked[name].append(Version(version))
    for need in map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ):
        assert [Version(each.version) for each in need.specifier if each.operator == ">="] == [
            min(locked[need.name])
        ], need


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only this kind of processor may lack AVX2")
@pytest.mark.parametrize(("flags", "build"), [("sse4_2 avx", "compat"), (None, "32")])
def test_polars_takes_the_build_that_the_processor_can_run(flags, build):
    if flags is None and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")
    pretending = f"mock.patch('pathlib.Path.open', mock.mock_open(read_data='flags : {flags}'))"
    code = (
        "import sys; from unittest import mock\n"
        f"with {pretending if flags else 'mock.MagicMock()'}: import release\n"
        "import polars; print(*(name for name in sys.modules if name.endswith('._polars_runtime')))"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("POLARS")}
    assert (
        run(sys.executable, "-c", code, cwd=ROOT, env=env).stdout.strip()
        == f"_polars_runtime_{build}._polars_runtime"
    )
