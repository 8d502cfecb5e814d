"""How a declaration asks the data's holder. A stop names its cause and what to run, and quotes no row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from duckprivate.errors import PrivacyError
from duckprivate.readings.options import given, rewritten
from duckprivate.sql.refusals import refuse
from duckprivate.sql.sources import Source


@dataclass(frozen=True)
class Holder:
    source: Source
    again: Callable[[str | None], str]  # the declaration with another source, or with anyway := true
    anyway: bool
    notes: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # by column: where its values can be read in two ways

    def ask(self, problem: str, advice: str, *choices: dict[str, Any], ambiguous: str = "") -> None:
        """Stop, unless `anyway` overrules it. Each choice is the reader's options that would settle the doubt."""
        if not self.anyway:
            raise self.stop(problem, advice, *choices)
        self.notes.append(f"overruled: {problem}")
        if ambiguous:
            self.doubts[ambiguous] = problem

    def stop(self, problem: str, advice: str, *choices: dict[str, Any]) -> PrivacyError:
        fixes = [
            self.again(rewritten(self.source, given(self.source), **each))
            for each in choices
            if self.source.kind == "file"
        ]
        return refuse(f"in {self.source.name}, {problem}", None, advice, *(fixes or [self.again(None)]))


def no_longer_true(source: Source, cause: str) -> PrivacyError:
    return refuse(
        f"{source.name} is no longer as it was declared: {cause}.",
        None,
        "A release would misread it. Repair it, or run its declaration again, which settles a new reading.",
    )
