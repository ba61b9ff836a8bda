"""A library that is imported late, and only happens to be installed here, would fail in a user's hands."""

import ast
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deployment.files import ROOT

pytestmark = pytest.mark.slow
PACKAGES = {"gateway", "accounts", "release"}


def imported():
    for path in (path for name in PACKAGES for path in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def installed_by(needs, extras=frozenset()):
    for need in map(Requirement, needs):
        if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            yield canonicalize_name(need.name)
            yield from installed_by(metadata.requires(need.name) or (), need.extras)


def test_every_imported_library_is_a_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = set(installed_by(project["project"]["dependencies"]))
    declared |= {Requirement(need).name for need in project["build-system"]["requires"]}
    providers = metadata.packages_distributions()
    libraries = set(imported()) - PACKAGES - sys.stdlib_module_names
    assert {
        n for n in libraries if declared.isdisjoint(map(canonicalize_name, providers.get(n, ())))
    } == set()
