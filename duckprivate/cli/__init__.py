"""The `duckprivate` command. Each subcommand is the function `command` of the module with its name."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from duckprivate.cli.arguments import build_parser
from duckprivate.cli.failures import Failure, report


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # In a narrower encoding, a value could be paid for and then fail to print.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _require_unicode(arguments)
        # Imported only now, so that --help needs none of the heavy libraries.
        command = import_module(f"duckprivate.cli.{options.subcommand}").command
        code: int = command(options)
    except (Exception, KeyboardInterrupt) as error:
        return report(error)
    return code


def _require_unicode(arguments: Sequence[str]) -> None:
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise Failure(f"the argument {argument!a} is not UTF-8 text.") from None
