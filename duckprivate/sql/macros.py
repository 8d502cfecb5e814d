"""The user's macros: what each stands for, and which built-in names they have taken."""

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as altered
from functools import cache, cached_property
from itertools import pairwise

import duckdb
from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.sql import scratch
from duckprivate.sql.dialect import KEYWORD_FUNCTIONS, render
from duckprivate.sql.function_names import is_unknown, unknown_function
from duckprivate.sql.parse import parse
from duckprivate.sql.refusals import hidden, misplaced, refuse, spelled
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.tokens import tokens
from duckprivate.sql.trees import Node, called, cast, fold, name, replace

_LISTING = """
SELECT function_name, database_name, schema_name, function_type, macro_definition,
       CAST(CAST(parameters AS JSON) AS VARCHAR), CAST(CAST(parameter_types AS JSON) AS VARCHAR)
FROM system.main.duckdb_functions() WHERE NOT internal
"""

_UNITS = "millennia centuries decades years quarters months weeks days hours minutes seconds milliseconds"
_UNHEARD_OF = f"probe_{secrets.token_hex(6)}"
_BUILT_IN = re.compile(r"Binder Error: (No function matches|Window functions are not|UNNEST\(\)|Invalid named param)")
_SYNTAX: dict[type[Node], set[str]] = {
    exp.Add: {"+"},
    exp.Sub: {"-"},
    exp.Neg: {"-"},
    exp.Mul: {"*"},
    exp.Div: {"/", "//"},
    exp.IntDiv: {"//"},
    exp.Mod: {"%"},
    exp.DPipe: {"||"},
    exp.Like: {"~~", "!~~"},
    exp.ILike: {"~~*", "!~~*"},
    exp.Glob: {"~~~"},
    exp.BitwiseAnd: {"&"},
    exp.BitwiseOr: {"|"},
    exp.BitwiseNot: {"~"},
    exp.BitwiseLeftShift: {"<<"},
    exp.BitwiseRightShift: {">>"},
    exp.Array: {"list_value"},
    exp.Struct: {"struct_pack"},
    exp.Tuple: {"row"},
    exp.ToMap: {"map", "list_value"},
    exp.Bracket: {"array_extract", "array_slice", "list_extract", "list_slice", "struct_extract"},
    exp.Dot: {"struct_extract", "json_extract", "array_extract"},
    exp.In: {"contains"},
    exp.Escape: {"like_escape", "ilike_escape", "not_like_escape", "not_ilike_escape"},
    exp.Interval: {"trunc", "to_microseconds", *(f"to_{unit}" for unit in _UNITS.split())},
    exp.CurrentDate: {"current_date"},
    exp.CurrentTimestamp: {"get_current_timestamp"},
    exp.Localtimestamp: {"current_localtimestamp"},
}


@dataclass(frozen=True)
class Macro:
    place: tuple[str, str]
    is_table: bool
    body: str | None  # None for a function that is not written in SQL
    parameters: dict[str, str | None]  # each with its type, if it has one
    defaults: dict[str, str] = field(default_factory=dict)  # as SQL


class Macros:
    """Listing DuckDB's functions is slow, so it is left undone while each name is seen to be a built-in."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._unshadowed: set[tuple[str, bool]] = set()

    def render(self, tree: Node) -> str:
        """SQL in which every function is the built-in, whatever macros have taken their names."""
        reached: set[str] = set()
        for node in tree.walk():
            reached.update(_reached_by(node))
        # We can qualify a call, but not one that DuckDB makes for syntax or inside its own macros.
        if taken := self._taken(sorted(reached), is_table=False):
            raise refuse(
                f"the macro {taken[0]} has taken the name of a built-in function that this release needs.",
                None,
                "It could read anything, where we cannot check it. Give it another name:",
                f"DROP MACRO {spelled(taken[0])};",
            )
        return render(tree, self._unshadowed)

    def bodies(self, function: str) -> list[str]:
        if function in KEYWORD_FUNCTIONS or any(self._is_built_in(function, is_table) for is_table in (False, True)):
            return []
        return [macro.body for macro in self._listed.get(function, ()) if macro.body]

    def find(self, function: str, places: Sequence[tuple[str, str]], is_table: bool, usual: bool) -> list[Macro]:
        """The overloads in the first place that has any. `usual` says that the places are the search path."""
        if any((fold(catalog), fold(schema), f"{function}()") in self._engine.hidden for catalog, schema in places):
            raise hidden(f"the macro {spelled(function)}")
        if is_unknown(function) and function not in self._listed:
            raise unknown_function(function)
        if function in KEYWORD_FUNCTIONS or (usual and not self._taken([function], is_table)):
            return []
        macros = self._overloads(function, is_table)
        for catalog, schema in places if macros else ():
            if found := [macro for macro in macros if macro.place == (fold(catalog), fold(schema))]:
                signatures = self._signatures(function, found[0])
                return [altered(macro, defaults=_defaults(function, macro, signatures)) for macro in found]
        return []

    def _signatures(self, function: str, macro: Macro) -> str:
        """DuckDB shows a macro's defaults in one place: its objection to a call that fits no overload."""
        try:
            self._engine.describe(_probe(function, macro.is_table, macro.place))
        except duckdb.Error as error:
            return str(error).partition("Candidate macros:")[2].split("\n\nLINE ")[0]
        return ""

    def _taken(self, functions: Sequence[str], is_table: bool) -> list[str]:
        """The names that some macro has."""
        doubtful = [each for each in functions if (each, is_table) not in self._unshadowed]
        taken = [each for each in doubtful if not self._is_built_in(each, is_table) and self._overloads(each, is_table)]
        self._unshadowed.update((each, is_table) for each in doubtful if each not in taken)
        return taken

    def _is_built_in(self, function: str, is_table: bool) -> bool:
        """True only if it is sure: a built-in and a macro object in different words to a call that fits neither."""
        try:
            if "_listed" not in vars(self):
                self._engine.describe(_probe(function, is_table))
        except duckdb.Error as error:
            return _BUILT_IN.match(str(error)) is not None
        return False

    def _overloads(self, function: str, is_table: bool) -> list[Macro]:
        return [macro for macro in self._listed.get(function, ()) if macro.is_table == is_table]

    @cached_property
    def _listed(self) -> dict[str, list[Macro]]:
        listed = defaultdict(list)
        for function, catalog, schema, kind, body, names, types in self._engine.rows(_LISTING):
            parameters = dict(zip(map(fold, json.loads(names)), json.loads(types)))
            listed[fold(function)].append(
                Macro((fold(catalog), fold(schema)), kind.startswith("table"), body, parameters)
            )
        return listed


@cache
def _probe(function: str, is_table: bool, place: tuple[str, ...] = ()) -> str:
    path = ".".join(render(name(part)) for part in (*place, function))
    return f"{'FROM' if is_table else 'SELECT'} {path}({_UNHEARD_OF} := 1)"


def _defaults(function: str, macro: Macro, signatures: str) -> dict[str, str]:
    """From lines such as `f(a, b INTEGER := 5)`. Overloads that have the same parameters cannot be told apart."""
    listed = (_parameters(line[len(function) + 1 : -1]) for line in signatures.rstrip().split("\n\t")[1:])
    heads = [fold(f"{label} {kind or ''}").strip() for label, kind in macro.parameters.items()]
    fitting = [each for each in listed if [fold(head) for head, _ in each] == heads]
    if len(fitting) != 1:
        return {}
    return {label: default for label, (_, default) in zip(macro.parameters, fitting[0]) if default}


def _parameters(listing: str) -> list[tuple[str, str]]:
    """Each parameter's name with its type, and its default or ''."""
    depth, commas = 0, [-1]
    for token in tokens(listing):
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == "," and not depth:
            commas.append(token.start)
    items = (listing[start + 1 : end].partition(" := ") for start, end in pairwise([*commas, len(listing)]))
    return [(head.strip(), default) for head, _, default in items]


def _reached_by(node: Node) -> Iterable[str]:
    # DuckDB's parser makes one constant of a negative number, and calls no function for IN with a list in brackets.
    if (type(node) is exp.Neg and type(node.this) is exp.Literal and node.is_number) or (
        type(node) is exp.In and not node.args.get("field") and node.expressions
    ):
        return ()
    if not (function := called(node)):
        return _SYNTAX.get(type(node), ())
    counts_rows = function == "count" and any(isinstance(each, exp.Star) for each in node.expressions)
    return ("count_star",) if counts_rows else scratch.calls_within(function)


def _fits(macro: Macro, positional: int, named: set[str]) -> bool:
    others = set(list(macro.parameters)[positional:])
    return positional <= len(macro.parameters) and others - macro.defaults.keys() <= named <= others


def expand(use: Node, overloads: Sequence[Macro]) -> Node:
    """The body of the macro that `use` calls, with the arguments in place of its parameters."""
    positional = [item for item in use.expressions if not isinstance(item, exp.PropertyEQ)]
    named = {fold(item.this.name): item.expression for item in use.expressions if item not in positional}
    fitting = [macro for macro in overloads if _fits(macro, len(positional), set(named))]
    if len(fitting) != 1 or fitting[0].body is None:
        raise refuse(
            f"it is not clear what {called(use)} does.",
            use,
            "A release can use built-in functions, and macros of which exactly one overload fits the number and\n"
            "the names of the arguments. Write the expression out in SQL.",
        )
    macro = fitting[0]
    arguments = dict(zip(macro.parameters, positional)) | named
    arguments |= {label: parse(value) for label, value in macro.defaults.items() if label not in arguments}

    def argument(node: Node) -> Node | None:
        if type(node) is not exp.Column or fold(node.parts[0].name) not in arguments:
            return None
        parameter, *members = (fold(part.name) for part in node.parts)
        value: Node = arguments[parameter]
        if type_name := macro.parameters[parameter]:
            value = cast(value, type_name)
        for member in members:
            value = exp.Dot(this=value, expression=name(member))
        return value

    body = parse(fitting[0].body)
    if any(map(is_private_call, body.walk())):
        raise misplaced(use, "a macro")
    return replace(body, argument)
