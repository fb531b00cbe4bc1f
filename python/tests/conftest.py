import os
import shutil

import pytest
from helpers import Server, make_shop


@pytest.fixture(autouse=True)
def _isolated_environment(tmp_path, monkeypatch):
    """Each test has a working directory, a home and temporary files of its own."""
    for name, directory in {"HOME": "home", "XDG_CACHE_HOME": "cache", "TMPDIR": "tmp"}.items():
        (tmp_path / directory).mkdir()
        monkeypatch.setenv(name, str(tmp_path / directory))
    for name in os.environ:
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def _template_shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("model") / "shop")


@pytest.fixture
def shop(_template_shop, tmp_path):
    return shutil.copytree(_template_shop, tmp_path / "shop")


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "served") as server:
        yield server
