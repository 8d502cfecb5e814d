"""Go through a query clause by clause, and tell `Values` what each clause does to the rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as altered

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.history import JOINED, ONCE, UNNESTED
from duckprivate.sql import scratch
from duckprivate.sql.dialect import written
from duckprivate.sql.flow.values import Occurrence, Values
from duckprivate.sql.labels.relation import Output
from duckprivate.sql.labels.scope import Scope
from duckprivate.sql.trees import Node, call, called, column, conjuncts, fold, holds, replace, tag

# An ENUM that was made from the rows numbers their values.
_NUMBERING = frozenset("nextval currval enum_code enum_first enum_last enum_range enum_range_boundary".split())
_ROW_NUMBERS = ("rowid", "file_row_number")
_PICKS_AN_END = re.compile(r"(?:arg_?)?(?:min|max)(?:_by)?|median")
_ONE_OF = frozenset("min max first last any_value arbitrary mode arg_min arg_max min_by max_by".split())


@dataclass(frozen=True)
class _Rows:
    outputs: tuple[Output, ...] = ()
    uses: tuple[int, ...] = ()  # all that bear on these rows
    leading: tuple[int, ...] = ()
    aligned: bool = True  # no column is missing from the outputs


@dataclass
class _Select:
    scope: Scope
    uses: list[int]
    windows: Mapping[str, Node] = field(default_factory=dict)
    partitions: list[tuple[list[Node], bool]] = field(default_factory=list)  # and whether only to number their rows
    aggregates: set[str] = field(default_factory=set)
    unnests: bool = False
    aliased: dict[str, Node] = field(default_factory=dict)


class Flow(Values):
    """`query` has been resolved. `names` gives the columns of a source's item."""

    def __init__(self, query: Node, names: Callable[[Node], Sequence[str]]) -> None:
        super().__init__()
        self._names = names
        self.variables: set[str] = set()
        self.tried_types: set[str] = set()  # the user's own, where TRY_CAST tests a value against one
        rows = self._query(query, None)
        self.outputs, self.aligned, self.is_empty = rows.outputs, rows.aligned, _is_empty(query)
        for index in rows.leading:
            self.occurrences[index].leads = True

    def _query(self, query: Node, outer: Scope | None) -> _Rows:
        start, links = len(self.occurrences), len(self.links)
        if query.args.get("with_"):
            raise _not_followed(query)
        if isinstance(query, exp.Select):
            rows = self._select(query, outer)
        elif isinstance(query, exp.SetOperation):
            rows = self._combined(query, self._query(query.this, outer), self._query(query.expression, outer))
        elif isinstance(query, exp.Subquery) and not query.alias and isinstance(query.this, exp.Query):
            rows = self._query(query.this, outer)
        else:
            rows = self._joins(query, (), outer)
        if _is_empty(query):
            del self.occurrences[start:], self.links[links:]
            return _Rows(tuple(altered(each, value=self._atom()) for each in rows.outputs), aligned=rows.aligned)
        if query.args.get("limit") or query.args.get("offset") or _picks_rows(query.args.get("sample")):
            self._coarsen(rows.uses, [])
        return rows

    def _select(self, query: Node, outer: Scope | None) -> _Rows:
        source = query.args.get("from_")
        rows = self._joins(source.this, query.args.get("joins") or (), outer) if source else _Rows()
        aliases = {fold(item.alias): item.this for item in query.expressions if isinstance(item, exp.Alias)}
        windows = {fold(each.name): each for each in query.args.get("windows") or ()}
        state = _Select(Scope(rows.outputs, outer, aliases), list(rows.uses), windows)
        self._equate([self._bind(each, state) for each in conjuncts(query.args.get("where"))], rows.uses)
        items = [each for each in query.expressions if not holds(each, lambda node: called(node) == "columns")]
        for each in (each for each in query.expressions if each not in items):
            self._bind(each, state)
        columns = state.scope.expand_stars(items)
        values = [self._shown(value, state) for _, value in columns]
        for clause in ("having", "qualify", *["order"] * bool(query.args.get("distinct") or query.args.get("limit"))):
            self._bind(query.args.get(clause) or exp.Null(), state)

        def key(node: Node) -> Node:
            is_position = type(node) is exp.Literal and node.is_int and 0 < int(node.name) <= len(values)
            return values[int(node.name) - 1] if is_position else self._bind(node, state)

        if (group := query.args.get("group")) or state.aggregates:
            keys = [key(each) for each in _common_keys(group)] if group else []
            if group and group.args.get("all"):
                keys = [value for value, (_, item) in zip(values, columns) if not holds(item, _is_aggregate)]
            self._decide_by(*keys)
            picks = bool(state.aggregates) and state.aggregates <= _ONE_OF
            self._coarsen(state.uses, keys, not (group and holds(group, _is_rollup)), picks)
        for partition, numbers in state.partitions:
            self._coarsen(state.uses, partition, picks=numbers)
        self._repeat(state.uses, UNNESTED if state.unnests else ONCE)
        if distinct := query.args.get("distinct"):
            on = distinct.args.get("on")
            self._coarsen(
                state.uses, [key(each) for each in _listed([on])] if on else values, grouped=True, picks=bool(on)
            )
        outputs = tuple(Output("", label, self._either([value])) for (label, _), value in zip(columns, values))
        is_whole = len(items) == len(query.expressions) and (rows.aligned or not any(each.is_star for each in items))
        return _Rows(outputs, tuple(state.uses), rows.leading, is_whole)

    def _bind(self, expression: Node, state: _Select) -> Node:
        """As `_shown`, for an expression that decides something."""
        bound = self._shown(expression, state)
        self._decide_by(bound)
        return bound

    def _decide_by(self, *values: Node) -> None:
        if (is_ordered := self.numbering(*values)) is not None:
            self.decided_by_numbers.add(is_ordered)

    def _shown(self, expression: Node, state: _Select) -> Node:
        """The expression over values. What looks beyond one row becomes a value of its own, and is noted in `state`."""

        def rule(node: Node) -> Node | None:
            if tag(node, "bound"):
                return node
            if isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
                return self._column(node, state)
            if isinstance(node, exp.In) and node.args.get("query"):
                return self._subquery(
                    node.args["query"], state, [self._bind(each, state) for each in _listed([node.this])]
                )
            if isinstance(node, exp.Query):
                return self._subquery(node, state, [])
            if isinstance(node, exp.Window):
                return self._window(node, state)
            if _is_aggregate(node):
                return self._aggregate(node, state)
            if isinstance(node, exp.Placeholder) or called(node) == "getvariable":
                self.variables.update(each.name for each in (node, *node.expressions))
            if isinstance(node, exp.TryCast) and node.to.this == exp.DType.USERDEFINED:
                self.tried_types.add(type_named(node.to))
            if called(node) in _NUMBERING:
                return self._atom(numbering=False)
            state.unnests |= called(node) == "unnest"
            return None

        bound = replace(expression, rule)
        self._note_comparisons(bound)
        return bound

    def _aggregate(self, node: Node, state: _Select) -> Node:
        """One that gives one of its argument's values has that argument's terms."""
        function = node.this if isinstance(node, exp.Filter) else node
        state.aggregates.add(called(function))
        arguments = [self._bind(each, state) for each in function.iter_expressions()]
        self._bind(exp.Null() if function is node else node.expression, state)
        self._compare(arguments[-1:] if _PICKS_AN_END.fullmatch(called(function)) else ())
        if called(function) not in _ONE_OF or not arguments:
            return self._atom()
        return self._atom(self.terms(arguments[0].this if isinstance(arguments[0], exp.Order) else arguments[0]))

    def _column(self, reference: Node, state: _Select) -> Node:
        scope, alias = state.scope, "" if reference.args.get("table") else fold(reference.name)
        if value := scope.own(reference):
            return value
        if alias in scope.aliases and alias not in state.aliased:
            state.scope = scope.without_alias(alias)
            state.aliased[alias] = self._either([self._shown(scope.aliases[alias], state)])
            state.scope = scope
        if alias in scope.aliases:
            return state.aliased[alias]
        return scope.outside(reference) or self._atom(numbering=False if fold(reference.name) in _ROW_NUMBERS else None)

    def _window(self, node: Node, state: _Select) -> Node:
        base = state.windows.get(fold(node.alias), node)
        function = node.this.this if isinstance(node.this, exp.Filter | exp.IgnoreNulls) else node.this
        for part in (
            *function.iter_expressions(),
            *(each for each in node.iter_expressions() if each is not node.this),
        ):
            self._bind(part, state)
        self._bind(node.this.expression if isinstance(node.this, exp.Filter) else exp.Null(), state)
        self._bind((base is not node and base.args.get("order")) or exp.Null(), state)
        if _PICKS_AN_END.fullmatch(called(function)):
            self._compare([self._bind(each, state) for each in function.expressions[-1:]])
        partition = node.args.get("partition_by") or base.args.get("partition_by") or ()
        if called(function) in ("row_number", "dense_rank") and not partition:
            # Such a number can be the person's id, so it is judged apart.
            order = [self._bind(each.this, state) for each in (node.args.get("order") or exp.Tuple()).expressions]
            terms = self.terms(call("rank", *order)) if called(function) == "dense_rank" else None
            return self._atom(terms, numbering=bool(order) or base is not node)
        state.partitions.append(([self._bind(each, state) for each in partition], called(function) == "row_number"))
        return self._atom()

    def _subquery(self, query: Node, state: _Select, operands: Sequence[Node]) -> Node:
        rows = self._query(query, state.scope)
        pairs = zip(operands, rows.outputs if rows.aligned else ())
        self._equate([exp.EQ(this=operand, expression=each.value) for operand, each in pairs], rows.uses)
        self._decide_by(*(each.value for each in rows.outputs))
        self._coarsen(rows.uses, [])
        state.uses += rows.uses
        return self._atom()

    def _combined(self, node: Node, left: _Rows, right: _Rows) -> _Rows:
        if node.args.get("by_name"):
            labels = {fold(each.name): each.name for each in (*left.outputs, *right.outputs)}
            both = (*left.outputs, *right.outputs)
            columns = [(label, [each for each in both if fold(each.name) == key]) for key, label in labels.items()]
        elif left.aligned and right.aligned:
            columns = [(pair[0].name, list(pair)) for pair in zip(left.outputs, right.outputs)]
        else:
            raise _not_followed(node)
        outputs = tuple(Output("", label, self._either([each.value for each in own])) for label, own in columns)
        uses, is_union = left.uses + right.uses, isinstance(node, exp.Union)
        if node.args.get("distinct") or not is_union:
            self._coarsen(uses, [each.value for each in outputs])
        return _Rows(outputs, uses, left.leading + right.leading * is_union, left.aligned and right.aligned)

    def _either(self, values: Sequence[Node]) -> Node:
        """One atom for any of these, so that expressions do not grow from one query to the next."""
        terms = {use: term for value in values for use, term in self.terms(value).items()}
        return self._atom(terms, self.numbering(*values))

    def _joins(self, first: Node, joins: Sequence[Node], outer: Scope | None) -> _Rows:
        rows = self._item(first, outer)
        for step in (*(first.args.get("joins") or ()), *joins):
            rows = self._join(rows, step, outer)
        return rows

    def _join(self, left: _Rows, step: Node, outer: Scope | None) -> _Rows:
        side, kind, method = (step.text(key).upper() for key in ("side", "kind", "method"))
        right = self._item(step.this, Scope(left.outputs, outer))
        outputs, pairs = [*left.outputs, *right.outputs], _using(step, left, right)
        state = _Select(Scope(outputs, outer), [*left.uses, *right.uses])
        on: list[Node] = [exp.EQ(this=outputs[ours].value, expression=outputs[theirs].value) for ours, theirs in pairs]
        on = on[: len(on) - (method == "ASOF")] + [self._bind(each, state) for each in conjuncts(step.args.get("on"))]
        if side == "FULL":
            self._equate(on, right.uses, left.uses)
            self._equate(on, left.uses, right.uses)
        elif side == "RIGHT":
            self._equate(on, left.uses)
        else:
            self._equate(on, right.uses if side or kind in ("SEMI", "ANTI") else left.uses + right.uses)
        if method == "POSITIONAL":
            self._coarsen(state.uses, [])
        elif method == "ASOF" or kind in ("SEMI", "ANTI"):
            keys = [part for each in on if isinstance(each, exp.EQ) for part in each.iter_expressions()]
            self._coarsen(right.uses, keys if method == "ASOF" else [])
        else:
            self._repeat(state.uses, UNNESTED if tag(step.this, "generator") else JOINED)
        if kind in ("SEMI", "ANTI"):
            return altered(left, uses=tuple(state.uses))
        merged: list[list[Output]] = [[each] for each in outputs]
        for ours, theirs in pairs:
            values = outputs[ours].value, outputs[theirs].value
            value = call("coalesce", *values) if side == "FULL" else values[side == "RIGHT"]
            merged[ours] = [Output("", outputs[ours].name, value), altered(outputs[ours], merged=True)]
            merged[theirs] = [altered(outputs[theirs], merged=True)]
        shown = tuple(each for group in merged for each in group)
        return _Rows(shown, tuple(state.uses), left.leading or right.leading, left.aligned and right.aligned)

    def _item(self, item: Node, outer: Scope | None) -> _Rows:
        inner = item.this if isinstance(item, exp.Subquery) else None
        if inner and (isinstance(inner, exp.Table) or (inner.args.get("joins") and not isinstance(inner, exp.Select))):
            rows = self._joins(inner, (), outer)
            if not item.alias:
                return rows
        else:
            rows = self._query(inner, outer) if inner else self._plain_item(item, outer)
        if _picks_rows(item.args.get("sample")):
            self._coarsen(rows.uses, [])
        given = item.alias_column_names
        if given and not rows.aligned:
            raise _not_followed(item)
        table = fold(item.alias or (called(item.this) or item.name if isinstance(item, exp.Table) else ""))
        shown, taken = [each for each in rows.outputs if not each.merged], dict[str, Output]()
        for label, each in zip([*given, *(each.name for each in shown[len(given) :])], shown):
            taken[fold(label) + "_1" * (fold(label) in taken)] = each
        rows = altered(rows, outputs=tuple(Output(table, label, each.value) for label, each in taken.items()))
        for pivot in item.args.get("pivots") or ():
            rows = self._pivoted(pivot, rows, fold(pivot.alias) or table)
        return rows

    def _plain_item(self, item: Node, outer: Scope | None) -> _Rows:
        if tag(item, "source"):
            index = len(self.occurrences)
            self.occurrences.append(Occurrence(item))
            labels = list(self._names(item))
            is_numbered = "file_row_number" in written(tag(item, "source").scan)
            numbers = {"file_row_number": False} if is_numbered else {}
            outputs = [Output("", each, self._atom({index: column(fold(each))}, numbers.get(each))) for each in labels]
            outputs += [Output("", "ordinality", self._atom(numbering=False))] * bool(item.args.get("ordinality"))
            return _Rows(tuple(outputs), (index,), (index,))
        if isinstance(item, exp.Pivot):
            return self._pivoted(item, self._item(item.this, outer), "")
        state = _Select(Scope((), outer), [])
        if isinstance(item, exp.Values):
            for row in (each for each in item.expressions if each.find(exp.Query)):
                self._bind(row, state)
            labels = [f"col{index}" for index in range(len(_listed(item.expressions[:1])))]
            return _Rows(tuple(Output("", each, self._atom()) for each in labels), tuple(state.uses))
        if not tag(item, "generator"):
            raise _not_followed(item)
        values = [self._bind(item.this, state), *(self._atom() for _ in item.alias_column_names[1:])]
        return _Rows(tuple(Output("", called(item.this), each) for each in values), tuple(state.uses))

    def _pivoted(self, pivot: Node, rows: _Rows, table: str) -> _Rows:
        """Only the columns that pass through are known."""
        parts = [each for key, each in pivot.args.items() if key not in ("this", "group") and each]
        clauses = exp.Tuple(
            expressions=[each for part in parts for each in (part if isinstance(part, list) else [part])]
        )
        if clauses.find(exp.Query, exp.Star):
            raise _not_followed(pivot)
        named = {fold(each.name) for each in clauses.find_all(exp.Identifier)}
        group = pivot.args.get("group")
        keys = {fold(each.name) for each in group.expressions} if group else None
        kept = [each for each in rows.outputs if (fold(each.name) in keys if keys else fold(each.name) not in named)]
        if pivot.args.get("unpivot"):
            self._repeat(rows.uses, UNNESTED)
        else:
            self._coarsen(rows.uses, [each.value for each in kept], grouped=True)
        return altered(rows, outputs=tuple(altered(each, table=table) for each in kept), aligned=False)


def _using(step: Node, left: _Rows, right: _Rows) -> list[tuple[int, int]]:
    """The places, among the outputs of both sides, of the columns that USING or NATURAL makes equal."""
    ours, theirs = (
        {fold(each.name): start + index for index, each in enumerate(side.outputs) if not each.merged}
        for start, side in ((0, left), (len(left.outputs), right))
    )
    names = (
        ours if step.text("method").upper() == "NATURAL" else [fold(each.name) for each in step.args.get("using") or ()]
    )
    return [(ours[each], theirs[each]) for each in names if each in ours and each in theirs]


def _listed(nodes: Iterable[Node]) -> list[Node]:
    return [part for each in nodes for part in (each.expressions if isinstance(each, exp.Tuple) else [each])]


def _is_aggregate(node: Node) -> bool:
    return isinstance(node, exp.Filter | exp.WithinGroup) or called(node) in scratch.aggregate_names()


def type_named(node: Node) -> str:
    """Without its schema."""
    kind = node.args.get("kind")
    return str(kind.expression.name if isinstance(kind, exp.Dot) else node.text("kind")).rpartition(".")[2]


def _common_keys(group: Node) -> list[Node]:
    """Those that every level of a GROUP BY has."""
    keys = [each for each in _listed(group.expressions) if not _is_rollup(each)]
    for levels in group.find_all(exp.GroupingSets):
        first, *others = (_listed([each]) for each in levels.expressions)
        keys += [key for key in first if all(key in each for each in others) and not _is_rollup(key)]
    return keys


def _is_rollup(node: Node) -> bool:
    return isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets)


def _is_empty(query: Node) -> bool:
    """The usual ways to copy a table's columns without its rows."""
    limit, where = query.args.get("limit"), query.args.get("where")
    is_never = where and written(where.this).replace(" ", "").lower() in ("false", "1=0", "0=1", "1=2")
    return bool(is_never or (limit and limit.args.get("expression") == exp.Literal.number(0)))


def _picks_rows(sample: Node | None) -> bool:
    """A Bernoulli sample keeps each row by a coin of its own."""
    return sample is not None and sample.text("method").upper() != "BERNOULLI"


def _not_followed(node: Node) -> PrivacyError:
    return PrivacyError(f"the rows of this {node.key} cannot be followed.")
