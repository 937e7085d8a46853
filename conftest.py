"""Keep tests and doctests away from any real ledger."""

import pytest


@pytest.fixture(autouse=True, scope="session")
def _ledger_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CVAUDIT_LEDGER", str(tmp_path_factory.mktemp("ledger") / "ledger.sqlite"))
        yield


@pytest.fixture(autouse=True)
def ledger_path(_ledger_of_shared_fixtures, tmp_path_factory, monkeypatch):
    """Where this test's own ledger is. It starts empty."""
    path = tmp_path_factory.mktemp("ledger") / "ledger.sqlite"
    monkeypatch.setenv("CVAUDIT_LEDGER", str(path))
    return path
