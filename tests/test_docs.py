"""The manual's links lead somewhere, and its settings are those that the code reads."""

import re
from collections import Counter
from pathlib import Path

from django.conf import settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
VARIABLE = re.compile(r"SHUZHA_[A-Z0-9_]*[A-Z0-9]\b")


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def variables_in(*patterns):
    paths = (path for pattern in patterns for path in ROOT.glob(pattern))
    return {name for path in paths for name in VARIABLE.findall(path.read_text())}


def settings_read():
    named = variables_in("gateway/settings/*.py", "deploy/compose.yaml")
    s3 = re.findall(r'read\("(\w+)"', (ROOT / "gateway/settings/storage.py").read_text())
    periods = (f"SHUZHA_KEEP_{name.upper()}_DAYS" for name in settings.KEPT_FOR)
    return {*named, *periods, *(f"SHUZHA_S3_{name}" for name in s3)}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


def test_every_setting_heads_one_row_in_the_reference():
    pages = ROOT.glob("docs/reference/**/*.md")
    cells = (cell for page in pages for cell in re.findall(r"(?m)^\| ([^|]+)", prose(page)))
    rows = Counter(name for cell in cells for name in VARIABLE.findall(cell))
    assert {name: rows[name] for name in settings_read() if rows[name] != 1} == {}


def test_every_variable_that_the_manual_names_is_read():
    read = settings_read() | variables_in(
        "release/operations/management/commands/*.py", "tests/benchmarks/*.py"
    )
    named = variables_in("*.md", "docs/**/*.md")
    overridden = {re.sub("_(FILES|JOURNAL|CHECKPOINTS)_S3_", "_S3_", name) for name in named}
    assert overridden - read == set()
