"""One call of a private function, with its arguments checked."""

from dataclasses import dataclass
from fractions import Fraction
from typing import cast as assume

from sqlglot import exp

from duckprivate.mechanisms.sampler import MECHANISMS, Mechanism
from duckprivate.sql.constants import Arguments, split
from duckprivate.sql.dialect import written
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.signatures import ALIASES, BEST_MEAN, FILTER, SIGNATURES, is_private_call
from duckprivate.sql.trees import Node, called

_MEAN_OPTIONS = {"lower", "upper", "min_people"}


@dataclass(frozen=True)
class Call:
    use: Node
    function: str
    arguments: Arguments
    eps: Fraction
    mechanism: Mechanism
    monotonic: bool
    trusted: bool
    groups_per_person: int | None

    @property
    def selects(self) -> bool:
        return "utility" in self.arguments

    @property
    def of_mean(self) -> bool:
        return "min_people" in self.arguments

    @property
    def data(self) -> dict[str, Node]:
        """The arguments that read rows."""
        labels = ("candidate", "utility", "x", FILTER)
        return {label: self.arguments[label] for label in labels if label in self.arguments}


def read_call(use: Node) -> Call:
    function = ALIASES.get(called(use), called(use))
    arguments = _arguments(use, function)
    for argument in arguments.given.values():
        if any(map(is_private_call, argument.walk())):
            raise refuse(
                "one private function stands inside another.",
                argument,
                "Release the inner value first, in a CTE, and join to it.",
            )
    call = Call(
        use,
        function,
        arguments,
        eps=arguments.positive("eps"),
        mechanism=_mechanism(arguments),
        monotonic=arguments.flag("monotonic"),
        trusted=arguments.flag("trust_sensitivity"),
        groups_per_person=arguments.whole("groups_per_person") if "groups_per_person" in arguments else None,
    )
    if "missing_score" in arguments and not call.trusted:
        advice = "A candidate with no rows has the aggregates 0. Leave the option out."
        raise refuse("missing_score needs trust_sensitivity := true.", arguments["missing_score"], advice)
    if call.trusted and call.groups_per_person:
        advice = "No person is known, so eps is split over all the groups. Leave the option out."
        raise refuse("groups_per_person cannot be enforced on trusted scores.", use, advice)
    return call


def _arguments(use: Node, function: str) -> Arguments:
    positional, named = split(use)
    labels = {label for label, _ in named}
    signature = SIGNATURES[function]
    if positional and isinstance(positional[0], exp.Distinct):
        raise _distinct(function, positional[0])
    if function in ("private_argmax", "private_argmin") and labels & _MEAN_OPTIONS:
        usage = f"{function.upper()}([candidate,] avg(x), eps, lower := a, upper := b, min_people := m)"
        signature = BEST_MEAN
        if missing := sorted(_MEAN_OPTIONS - labels):
            raise refuse(f"the best mean needs {' and '.join(missing)}.", use, "Write it as:", usage)
        if "sensitivity" in labels or len(positional) > 3:
            raise refuse("the sensitivity of a mean is derived, not given.", use, "Write it as:", usage)
    else:
        usage = signature.usage(function)
        if signature.takes_candidate and len(positional) <= 2 and positional and is_mean(positional[0]):
            raise mean_needs_bounds(positional[0], function)
    unnamed = [label for label in signature.required if label not in labels]
    has_candidate = signature.takes_candidate and (len(positional) == len(unnamed) + 1 or "candidate" in labels)
    if FILTER in labels and function == "private_winner_score":
        raise refuse("the winner's score cannot be filtered.", use, "Put the FILTER on the selection beside it.")
    options = signature.options + (FILTER,) * (FILTER in labels)
    return Arguments(use, ("candidate",) * has_candidate + signature.required, options, usage)


def with_option(use: Node, option: str) -> str:
    """The call as it was written, with one more argument. A FILTER after it is left where it is."""
    arguments = [each for each in use.expressions if not (type(each) is exp.PropertyEQ and each.this.name == FILTER)]
    return f"{called(use).upper()}({', '.join([*map(written, arguments), option])})"


def _distinct(function: str, distinct: Node) -> Exception:
    value, *rest = map(written, distinct.expressions)
    eps = rest[0] if rest else "eps"
    problem = f"DISTINCT cannot stand in {function.upper()}."
    if function == "private_mode":
        advice = "It counts a person once for each distinct value already. Leave DISTINCT out:"
        return refuse(problem, None, advice, f"PRIVATE_MODE({', '.join([value, *rest])})")
    if function != "private_count":
        advice = "A value that several people share is no one person's. To take each person's distinct values once:"
        return refuse(problem, None, advice, f"FROM (SELECT DISTINCT <the person>, {value} FROM ...)")
    return refuse(
        problem,
        None,
        f"If {value} is the person, write PRIVATE_COUNT({eps}). Values that several people share cannot be counted.\n"
        f"If each {value} belongs to one person, add up each person's number of them:",
        f"SELECT PRIVATE_SUM(n, {eps}, <the most that one person has>)",
        f"FROM (SELECT count(DISTINCT {value}) AS n FROM ... GROUP BY <the person>)",
    )


def is_mean(node: Node) -> bool:
    return called(node) in ("avg", "mean")


def mean_needs_bounds(node: Node, function: str) -> Exception:
    if function == "private_top_k":
        advice = (
            "Only PRIVATE_ARGMAX and PRIVATE_ARGMIN choose by a mean. To rank several, release each with PRIVATE_AVG."
        )
        return refuse("one person can move a mean by any amount.", node, advice)
    return refuse(
        "one person can move a mean by any amount.",
        node,
        "In place of the sensitivity, give the range of the values (0 and 1 for a rate), and the fewest people\n"
        "that a mean should rest on:",
        f"{function.upper()}({written(node)}, eps, lower := <least>, upper := <greatest>, min_people := 100)",
    )


def _mechanism(arguments: Arguments) -> Mechanism:
    mechanism = arguments.text("mechanism").lower() if "mechanism" in arguments else "exponential"
    if mechanism not in MECHANISMS:
        choices = ", ".join(map(quoted, MECHANISMS))
        raise refuse(f"there is no mechanism called {mechanism}.", arguments["mechanism"], f"Use one of {choices}.")
    return assume(Mechanism, mechanism)
