import re
import subprocess
import sys
from pathlib import Path

import pytest

from duckprivate import extension
from duckprivate.cli.arguments import build_parser
from duckprivate.cli.dot_commands import DOT_COMMANDS, usage
from duckprivate.cli.failures import Exit
from duckprivate.errors import PrivacyError

MANUAL = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
[COMMANDS] = [action.choices for action in build_parser()._actions if action.dest == "subcommand"]


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["run", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "duckprivate", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "duckprivate" in done.stdout
    assert "argparse" in imported
    assert not imported & {"duckdb", "numpy", "pyarrow", "sqlglot", "prompt_toolkit"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_option_is_documented_in_its_section(name):
    [section] = re.findall(rf"^## {name}\n(.*?)(?=^## |\Z)", MANUAL, re.MULTILINE | re.DOTALL)
    words = set(re.findall(r"-[-\w]+", section))
    for action in COMMANDS[name]._actions:
        assert action.help
        assert set(action.option_strings) - {"-h", "--help"} <= words


def test_each_dot_command_and_exit_code_is_documented():
    assert [name for name in DOT_COMMANDS if f"`{usage(name)}`" not in MANUAL] == []
    assert [code for code in Exit if f"\n| {code.value} |" not in MANUAL] == []


def test_extension_prints_the_init_file_or_what_is_missing(cli, monkeypatch):
    monkeypatch.setattr(extension, "init_file", lambda ledger: Path(f"/cache/{ledger}.sql"))
    assert cli("extension", "--ledger", "mine").out == "/cache/mine.sql\n"

    def refuse(_):
        raise PrivacyError("there is no C compiler.")

    monkeypatch.setattr(extension, "init_file", refuse)
    result = cli("extension")
    assert (result.code, result.out, result.err) == (3, "", "PrivacyError: there is no C compiler.\n")
