"""Compile the loader, and write the init file that loads it.

This runs each time the shell is started, so DuckDB and sqlglot are imported only when there is work to do.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckprivate
from duckprivate.extension.api import VERSION
from duckprivate.extension.entry import ANCHOR, BIND, LEDGER

_PACKAGE = Path(duckprivate.__file__).parent
_INSTEAD = "`duckprivate shell` needs neither a compiler nor a shared library."


def built_init_file(ledger: Path | None) -> Path:
    library = _libpython()
    location = "" if ledger is None else ":memory:" if str(ledger) == ":memory:" else os.path.abspath(ledger)
    cache = Path(os.path.abspath(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")) / "duckprivate"
    folder = cache / _digest([sys.executable, sys.version, library, _PACKAGE, *_sources()])
    extension, init = folder / "duckprivate.duckdb_extension", folder / f"init-{_digest([location])}.sql"
    try:
        if not extension.exists():
            with _replacing(extension) as draft:
                _compile(library, draft)
        if not init.exists():
            with _replacing(init) as draft:
                draft.write_text(_script(extension, location), encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise duckprivate.PrivacyError(
            f"the extension cannot be written to {cache}.\n\n{error}\nSet XDG_CACHE_HOME to a folder of yours."
        ) from None
    return init


def _sources() -> list[tuple[str, int, int]]:
    """These change with every version of the package."""
    files = sorted(path for pattern in ("*.py", "*.c") for path in _PACKAGE.rglob(pattern))
    return [(path.name, (status := path.stat()).st_size, status.st_mtime_ns) for path in files]


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """The file appears whole or not at all, so that two builds at once do no harm."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as drafts:
        yield Path(drafts, path.name)
        os.replace(Path(drafts, path.name), path)


def _libpython() -> Path:
    if os.name != "posix":
        raise duckprivate.PrivacyError(f"the extension cannot be built on Windows.\n\n{_INSTEAD}")
    setting = sysconfig.get_config_var
    stem = f"libpython{setting('LDVERSION')}"
    for folder in filter(None, (setting("LIBDIR"), Path(sys.base_prefix, "lib"))):
        for suffix in (".so.1.0", ".so", ".dylib"):
            if (path := Path(folder, stem + suffix)).exists():
                return path
    raise duckprivate.PrivacyError(
        f"this Python has no shared library ({stem}.so), which the extension needs.\n\n"
        f"On Debian or Ubuntu, install the package {stem}. Otherwise install duckprivate into a Python\n"
        f"that was built with --enable-shared.\n{_INSTEAD}"
    )


def _compile(library: Path, output: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(compiler[0]):
        raise duckprivate.PrivacyError(
            f"there is no C compiler ({compiler[0]}), which the extension needs.\n\n"
            f"Install gcc or clang, or name one in the variable CC.\n{_INSTEAD}"
        )
    # As numbers, a path needs no quoting.
    paths = {"LIBPYTHON": os.fsencode(library), "EXECUTABLE": [ord(each) for each in sys.executable]}
    defines = [f"-D{label}={','.join(map(str, codes))}" for label, codes in paths.items()]
    source = Path(__file__).with_name("loader.c")
    command = [*compiler, "-shared", "-fPIC", *defines, str(source), "-o", str(output), "-ldl"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise duckprivate.PrivacyError(
            f"the C compiler ({compiler[0]}) could not build the extension.\n\n{done.stderr.strip()}\n{_INSTEAD}"
        )
    with output.open("ab") as file:
        file.write(_footer())


def _footer() -> bytes:
    """What DuckDB reads at the end of an extension: eight fields, and room for a signature."""
    from duckprivate.sql import scratch

    [(platform,)] = scratch.connection().execute("PRAGMA platform").fetchall()
    fields = ("", "", "", "C_STRUCT", "1", VERSION, platform, "4")
    return b"".join(field.encode().ljust(32, b"\0") for field in fields) + bytes(256)


def _script(extension: Path, ledger: str) -> str:
    from duckprivate.embedded_macros import macros
    from duckprivate.sql.refusals import quoted

    return (
        f"LOAD {quoted(str(extension))};\n"
        f"PREPARE {ANCHOR} AS SELECT {ANCHOR}('');\n"
        f"SET VARIABLE duckprivate_ledger = {LEDGER}({quoted(ledger)});\n"
        f"RESET VARIABLE duckprivate_ledger;\n{macros(BIND)}"
    )
