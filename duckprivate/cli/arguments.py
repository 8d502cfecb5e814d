"""The commands and their options."""

from argparse import SUPPRESS, Action, ArgumentParser
from typing import Any

FORMATS = ("box", "csv", "json", "markdown")

_EXIT_CODES = (
    "exit codes: 0 done, 1 SQL error, 2 bad command line or file, 3 refused, 4 budget too small, 5 output failed"
)


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"duckprivate {version('duckprivate')}")
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="duckprivate", description="Differentially private selection in DuckDB SQL.", epilog=_EXIT_CODES
    )
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help="show the version and exit")
    commands = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False)

    run = command("run", "run SQL scripts and print their results")
    _add_script(run)
    _add_format(run, "the last query's rows")
    run.add_argument(
        "--spreadsheet",
        action="store_true",
        help="in CSV, put ' before text that a spreadsheet would take as a formula",
    )

    _add_script(command("check", "report a script's refusals and total cost, and change nothing"))

    ledger = command("ledger", "show the budget and the charges, or export them")
    ledger.add_argument("db", nargs="?", metavar="DB", help="the database whose ledger to show")
    _add_ledger(ledger)
    _add_format(ledger, "every entry")

    shell = command("shell", "open a prompt where the private functions work")
    shell.add_argument("db", nargs="?", metavar="DB", help="the database file (default: in memory)")
    _add_ledger(shell)
    _add_read_only(shell)

    _add_ledger(command("extension", "build the extension for DuckDB's own shell, and print its init file's path"))
    return parser


def _add_script(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="SQL files, in order; - or nothing is standard input")
    parser.add_argument(
        "-c", "--command", action="append", default=[], metavar="SQL", help="SQL that comes after the files"
    )
    parser.add_argument(
        "-p",
        "--param",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="the value of $NAME: a number, true or false, or else text",
    )
    parser.add_argument("--text", action="append", default=[], metavar="NAME=VALUE", help="as --param, but always text")
    parser.add_argument("--db", metavar="PATH", help="the database file (default: in memory)")
    _add_ledger(parser)
    _add_read_only(parser)


def _add_format(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--format", choices=FORMATS, default="box", help="the form of standard output (default: box)")
    parser.add_argument("-o", "--output", metavar="FILE", help=f"write {what} to a .csv, .json, .md or .parquet file")


def _add_ledger(parser: ArgumentParser) -> None:
    parser.add_argument("--ledger", metavar="PATH", help="the ledger file (default: the database's path + .privacy)")


def _add_read_only(parser: ArgumentParser) -> None:
    parser.add_argument("--read-only", action="store_true", help="open the database read-only; releases still charge")
