"""Match the text of a private file with public text in any letter case, and with or without a full stop at its end.

Both sides of the equality are folded. Where two public values fold to the same text, such as the grades 'a' and 'A',
their case means something, so text that folds to it is compared as it is. Only public values decide that.
"""

from collections.abc import Callable, Sequence

from sqlglot import exp

from duckprivate.sql import scratch
from duckprivate.sql.fields import field_of, fields_in, operands, type_of
from duckprivate.sql.public_values import VALUE, PublicValues, equated
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    called,
    case,
    cast,
    changed,
    listed,
    name,
    named,
    number,
    rebuild,
    replace,
    select,
    text,
)

# A query that uses these has settled the case for itself.
_SETTLING = frozenset({"lower", "upper", "lcase", "ucase"})
# The letters that do not come back when a word is put in capitals and lowered again, and what comes back instead.
_ONE_WAY = {"ß": "ss", "ς": "\N{GREEK SMALL LETTER SIGMA}", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
_TEXTS = ("VARCHAR", "VARCHAR[]")


def is_any_case(value: Node) -> bool:
    """Whether it is text, or holds text, whose letters come from a private file."""
    if field := field_of(value):
        return field.any_case and not field.identifies
    if called(value) in _SETTLING or type(value) is exp.Collate or not any(f.any_case for f in fields_in(value)):
        return False
    if isinstance(value, exp.Window | exp.Filter | exp.IgnoreNulls):
        return any(map(is_any_case, operands(value.this) if called(value.this) else [value.this]))
    parts = operands(value)
    if isinstance(value, exp.Case):
        parts = [*(branch.args["true"] for branch in value.args["ifs"]), value.args.get("default") or exp.Null()]
    return any(map(is_any_case, parts)) and "VARCHAR" in type_of(value)


def in_any_case(expression: Node, public: PublicValues) -> Node:
    """Rewrite each test for equality between such text and constants or public columns."""
    if not any(field.any_case for field in fields_in(expression)) or field_of(expression):
        return expression
    node = rebuild(expression, lambda each: in_any_case(each, public))
    sides = equated(node)
    own = [each for each in sides if is_any_case(each)]
    others = [each for each in sides if not is_any_case(each)]
    if not (own and others and all(public.is_public(field) for field in fields_in(*others))):
        return node
    others = [each for each in others if not isinstance(each, exp.Null)]
    if any(type_of(each) not in _TEXTS or each.find(exp.Collate) for each in (*own, *others)):
        return node
    fold = _folding(public, own + others, [] if fields_in(*others) else [_constants(others)])
    constants = [each for each in others if each.is_string]
    [folded] = scratch.first_row(select([fold(listed([each.name for each in constants], "VARCHAR"))]))
    known: dict[int, Node] = {id(each): text(value) for each, value in zip(constants, folded)}
    known |= {id(each): each for each in sides if type(each) is exp.Null}
    return _with_sides(node, [known.get(id(each)) or fold(each) for each in sides])


def matching(value: Node, cell: Node, public: PublicValues, key: Node, cells: Node) -> tuple[Node, Node]:
    """A row's value and a cell's, as they are compared. `key` gives the cell's on the domain; `cells` lists them."""
    if not is_any_case(value) or type_of(value) != "VARCHAR" or type_of(cell) != "VARCHAR":
        return value, cell
    fold = _folding(public, [value, key], [select([named(cell, "value")], cells)])
    return fold(value), fold(cell)


def over_tidy_values(predicate: Node) -> Node:
    """On the domain, a file's column stands for its declared values, which can be typed with padding."""
    return replace(predicate, lambda node: _tidy(node) if _is_tidy(node) else None)


def _is_tidy(value: Node) -> bool:
    """A file's own cells are read without padding, and composed."""
    field = field_of(value)
    return bool(field and field.any_case and field.source and not field.identifies and field.type == "VARCHAR")


def _tidy(value: Node) -> Node:
    return call("nfc_normalize", call("trim", call("replace", value, text("\N{NO-BREAK SPACE}"), text(" "))))


def _lowered(value: Node, one_way: bool) -> Node:
    value = value if _is_tidy(value) else _tidy(value)
    value = call("lower", case(call("suffix", value, text(".")), call("rtrim", value, text(".")), value))
    for letter, spelled in _ONE_WAY.items() if one_way else ():
        value = call("replace", value, text(letter), text(spelled))
    return value


def _folding(public: PublicValues, sides: Sequence[Node], more: Sequence[Node]) -> Callable[[Node], Node]:
    """The fold for one comparison, from all the public values that bear on its sides."""
    queries = [*more, *filter(None, map(public.of_text, fields_in(*sides)))]
    queries.append(select([named(call("unnest", listed(public.compared_texts, "VARCHAR")), "value")]))
    found = [row for query in queries for row in public.rows(_awkward(query))]
    one_way = any(has_one_way for _, _, has_one_way in found)
    shared = sorted({folded for folded, is_shared, _ in found if is_shared})

    def fold(value: Node) -> Node:
        if type_of(value) == "VARCHAR":
            return of_text(value)
        item = name("folded item")
        return call("list_transform", value, exp.Lambda(this=of_text(item), expressions=[item], colon=True))

    def of_text(value: Node) -> Node:
        lowered = _lowered(value, one_way)
        is_shared = exp.In(this=lowered, expressions=[text(each) for each in shared])
        return case(is_shared, value, lowered) if shared else lowered

    return fold


def _awkward(values: Node) -> Node:
    """Each folded text that several values share, or that needs more than `lower`, and which of the two."""
    folded = _lowered(VALUE, one_way=True)
    is_shared = binary(exp.GT, call("count", exp.Distinct(expressions=[VALUE])), number(1))
    letters = text(f"[{''.join(_ONE_WAY)}\N{GREEK SMALL LETTER SIGMA}]")
    has_one_way = call("bool_or", call("regexp_matches", call("lower", VALUE), letters))
    query = select([folded, is_shared, has_one_way], values, group=[folded])
    return changed(query, having=exp.Having(this=binary(exp.Or, is_shared, has_one_way)))


def _constants(values: Sequence[Node]) -> Node:
    """A query of the constants that are not plain strings, such as a bound list. `compared_texts` has the others."""
    lists = [
        each if type_of(each) == "VARCHAR[]" else exp.Array(expressions=[each]) for each in values if not each.is_string
    ]
    items = call("flatten", cast(exp.Array(expressions=lists), "VARCHAR[][]"))
    return select([named(call("unnest", items), "value")])


def _with_sides(node: Node, sides: Sequence[Node]) -> Node:
    if called(node) == "nullif":
        return case(binary(exp.EQ, *sides), exp.Null(), node.expressions[0])
    if isinstance(node, exp.Case):
        ifs = [changed(branch, this=side) for branch, side in zip(node.args["ifs"], sides[1:])]
        return changed(node, this=sides[0], ifs=ifs)
    new = {id(old): side for old, side in zip(equated(node), sides)}
    return rebuild(node, lambda each: new[id(each)])
