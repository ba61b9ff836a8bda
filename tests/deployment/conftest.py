import runpy

import pytest

from tests.deployment.servers import s3_server
from tests.processes.installation import ROOT


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def read_settings(monkeypatch):
    """One of the settings files, as it comes out under these variables."""

    def read(subject, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        return runpy.run_path(f"{ROOT}/gateway/settings/{subject}.py")

    return read
