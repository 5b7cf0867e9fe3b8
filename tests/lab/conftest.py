import pytest

from tests.lab.students import solve


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("lab-cache")


@pytest.fixture(autouse=True)
def warm_cache(workspace, shared_cache, monkeypatch):
    """Nearly every test here trains on the sample, so they share its counts and its curve."""
    monkeypatch.setenv("MMKIT_CACHE", str(shared_cache))


@pytest.fixture(scope="session")
def minimind_folder(shared_data):
    return shared_data / "jingyaogong/minimind/model"


@pytest.fixture(scope="session")
def right(minimind_folder):
    """A right submission for the sample. Tests change copies of it."""
    return solve(minimind_folder)
