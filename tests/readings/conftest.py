from contextlib import closing

import pytest

import duckprivate


@pytest.fixture
def con(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(duckprivate.connect(config={"threads": 1}, ledger=":memory:")) as connection:
        connection.execute("CALL set_privacy_budget('inf')").fetchall()
        yield connection
