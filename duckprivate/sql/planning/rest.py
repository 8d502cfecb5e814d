"""The rest of a release's SELECT, which sees only group keys, released values and public data."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from duckprivate.sql.dialect import written
from duckprivate.sql.fields import field_of
from duckprivate.sql.labels.filters import aggregates_in
from duckprivate.sql.labels.grouping import substituted
from duckprivate.sql.labels.scope import Scope
from duckprivate.sql.planning.cells import Cells
from duckprivate.sql.public import require_declared
from duckprivate.sql.refusals import refuse
from duckprivate.sql.resolve import is_public, scans
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.trees import Node, called, changed, column, fold, named, outermost, replace, tag

_AFTER = ("having", "qualify", "order", "distinct")


def private_calls(query: Node) -> list[Node]:
    """Each call in the SELECT list is a draw. One repeated in HAVING or ORDER BY means the same draw."""
    for clause in ("from_", "joins", "where", "group", "limit", "offset"):
        parts = query.args.get(clause) or []
        for use in (
            found
            for part in (parts if isinstance(parts, list) else [parts])
            for found in outermost(part, is_private_call)
        ):
            advice = "It is an aggregate. Release it in a CTE or subquery, and use the result here."
            raise refuse("a private function cannot stand in this clause.", use, advice)
    uses = list(
        {tag(use, "start"): use for item in query.expressions for use in outermost(item, is_private_call)}.values()
    )
    for clause in filter(None, map(query.args.get, _AFTER)):
        for use in outermost(clause, is_private_call):
            uses += [] if use in uses else [use]
    return uses


def released_column(index: int) -> str:
    return f"released {index}"


class Rest:
    def __init__(
        self,
        query: Node,
        scope: Scope,
        uses: Sequence[Node],
        keys: Sequence[Node],
        computed: Mapping[Node, Node],
    ) -> None:
        self._query, self._scope, self._uses, self._keys = query, scope, list(uses), keys
        self._computed = computed
        self.columns = [
            (label, self._bind(value, prefers_alias=False)) for label, value in scope.expand_stars(query.expressions)
        ]

    def shows(self, key: Node) -> bool:
        return any(key in outermost(value, self._keys.__contains__) for _, value in self.columns)

    def over_released(self, groups: Cells) -> exp.Select:
        query = self._query
        after = {
            clause: self._checked(self._bind(part, prefers_alias=True), groups)
            for clause in _AFTER
            if (part := query.args.get(clause))
        }
        having = after.pop("having", None)
        return exp.Select(
            expressions=[named(self._checked(value, groups), label) for label, value in self.columns],
            where=having and exp.Where(this=having.this),
            **{
                clause: self._checked(part, groups)
                for clause in ("limit", "offset")
                if (part := query.args.get(clause))
            },
            **after,
        )

    def _bind(self, expression: Node, prefers_alias: bool) -> Node:
        def rule(node: Node) -> Node | None:
            if node in self._computed:
                return self._computed[node]
            if tag(node, "bound") or isinstance(node, exp.Query):
                return node
            if is_private_call(node):
                starts = [tag(use, "start") for use in self._uses]
                index = starts.index(tag(node, "start")) if tag(node, "start") in starts else self._uses.index(node)
                return column(released_column(index))
            if isinstance(node, exp.Window) and is_private_call(node.this):
                raise refuse("a private function is not a window function.", node, "Use GROUP BY for groups.")
            if isinstance(node, exp.Ordered) and self._is_alias(node.this):
                return node
            return self._column(node, prefers_alias) if isinstance(node, exp.Column) else None

        return replace(expression, rule)

    def _is_alias(self, node: Node) -> bool:
        return isinstance(node, exp.Column) and not node.table and fold(node.name) in self._scope.aliases

    def _column(self, reference: Node, prefers_alias: bool) -> Node:
        """DuckDB resolves an alias itself. A key of the same name comes first, as it does there."""
        value = self._scope.own(reference)
        if self._is_alias(reference) and (value is None or (prefers_alias and value not in self._keys)):
            return reference
        if value is None:
            raise self._scope.unknown(reference)
        return value

    def _checked(self, expression: Node, groups: Cells) -> Node:
        result = substituted(expression, {key: column(field.id) for key, field in groups.columns.items()})
        clause = "HAVING" if isinstance(expression, exp.Having) else ""
        for found in aggregates_in(result):
            raise refuse(
                "an exact aggregate stands outside the private function.",
                found,
                "It would be published, or decide which candidates or rows there are, with no noise.\n"
                "For a winner's score, use PRIVATE_WINNER_SCORE(eps), and for the best few, PRIVATE_TOP_K.",
                *_as_released(found),
                clause=clause,
            )
        for found in outermost(result, lambda node: field_of(node) is not None):
            raise refuse(
                f"{written(found)} is neither a group key nor a released value.",
                found,
                "Outside the private function, it would be published with no noise. If it is public, select it and\n"
                "GROUP BY it to get a row for each value, or filter on it in WHERE.",
                clause=clause,
            )
        require_public(result)
        return result


def _as_released(aggregate: Node) -> list[str]:
    """The private function that answers the same question, if there is one."""
    function, arguments = called(aggregate), aggregate.expressions
    if function not in ("count", "sum") or len(arguments) != 1 or isinstance(arguments[0], exp.Distinct):
        return []
    value = written(arguments[0])
    if function == "count":
        value = "1" if isinstance(arguments[0], exp.Star) else f"CAST({value} IS NOT NULL AS INT)"
    return ["-- For the total of a group:", f"PRIVATE_SUM({value}, eps, <the most that one person adds>)"]


def require_public(tree: Node) -> None:
    for item in (each for each in scans(tree) if not is_public(changed(each, joins=None))):
        require_declared([item])
        raise refuse(
            f"the private source {tag(item, 'source').name} is read outside a private function.",
            item,
            "All that a release returns must be safe to publish, and this has no noise. Use a separate statement,\n"
            "or move it into the FROM of the SELECT that has the private function.",
        )
