import gc
import os
from pathlib import Path

import pytest

from tests.programs import require_programs

# A forked child that collected its parent's DuckDB connection would wait for ever for threads that it does not have.
if hasattr(os, "fork"):
    os.register_at_fork(before=gc.freeze, after_in_parent=gc.unfreeze)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    require_programs(item.nodeid)


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """The extension and the shell's history must not be written to the user's own folders."""
    folder = tmp_path_factory.mktemp("home")
    downloads = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "uv"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(downloads)))
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setenv("DUCKPRIVATE_HISTORY", str(folder / "history"))
        yield
