import os
import subprocess
import sys

import pytest
from django.core.management import get_commands, load_command_class

from gateway import cli
from gateway.setup import demo_folder
from tests.processes.installation import ROOT

# Runs the command as `shuzha` does, and then names all that it imported.
WATCHED = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from gateway.cli import main
main()
"""
HEAVY = {"scipy", "numpy", "duckdb", "sqlglot", "sqlalchemy", "celery", "holidays", "python_calamine"}
OF_THE_SERVER = {"accounts", "celery", "sqlalchemy", "release.ledger", "rest_framework"}


def shuzha(folder, *arguments, language="C.UTF-8"):
    environment = os.environ | {
        "SHUZHA_HOME": str(folder / "home"),
        "DJANGO_SETTINGS_MODULE": "gateway.settings",
        "LC_ALL": language,
    }
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    return done, set(done.stderr.splitlines()[-1].split())


def test_help_has_every_command_and_its_own_words():
    ours = {name: app for name, app in get_commands().items() if app.partition(".")[0] in cli.PACKAGES}
    assert cli.summaries() == {
        name: load_command_class(app, name).help.partition("\n")[0] for name, app in ours.items()
    }


def test_help_imports_no_library(tmp_path):
    done, imported = shuzha(tmp_path, "--help")
    assert done.stdout == cli.help_text() + "\n"
    assert imported & {"django", "polars", *HEAVY} == set()


def test_a_preview_of_a_csv_imports_only_its_reader(tmp_path):
    (tmp_path / "rows.csv").write_text("市州,人数\n贵阳市,3\n遵义市,4\n", encoding="utf-8")
    done, imported = shuzha(tmp_path, "preview", tmp_path / "rows.csv")
    assert '["遵义市", "4"]' in done.stdout
    assert "polars" in imported
    assert imported & {"django.db.models", *HEAVY, *OF_THE_SERVER} == set()


def test_a_command_without_the_apps_still_speaks_chinese(tmp_path):
    (tmp_path / "empty.csv").touch()
    done, _ = shuzha(tmp_path, "preview", tmp_path / "empty.csv", language="zh_CN.UTF-8")
    assert done.returncode == 1
    assert "文件" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", sorted(cli.FEW_APPS))
def test_the_commands_for_files_load_without_the_server(tmp_path, command):
    done, imported = shuzha(tmp_path, "help", command)
    assert done.stdout.startswith(f"usage: shuzha {command}"), done.stderr
    assert imported & OF_THE_SERVER == set()


def test_the_demo_makes_its_keys_early_only_in_a_folder_that_holds_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SHUZHA_HOME", str(tmp_path / "overruled"))
    monkeypatch.delenv("DATABASE_URL", raising=False)

    def made(name, *more):
        demo_folder.choose(["--port", "0", "--home", str(tmp_path / name), *more])
        assert os.environ["SHUZHA_HOME"] == str(tmp_path / name)
        return {file.name for file in (tmp_path / name).glob("*")}

    assert made("new") >= {"is-demo", "keys.json"}
    assert made("asked", "--help") == set()
    (tmp_path / "real" / "files").mkdir(parents=True)
    assert made("real") == {"files"}
    monkeypatch.setenv("DATABASE_URL", "sqlite:///elsewhere")
    assert made("beside a database") == set()
