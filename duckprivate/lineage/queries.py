"""Write each kind of change to a table as the query that gives the table's rows afterwards."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.trees import (
    Node,
    call,
    case,
    changed,
    column,
    fold,
    join,
    name,
    named,
    select,
    subquery,
    table_alias,
    union_all,
    window,
)


def updated(tree: Node, columns: Sequence[str]) -> Node:
    """UPDATE and DELETE. A row that meets no other stays, as in a LEFT JOIN."""
    where = tree.args["where"].this if tree.args.get("where") else exp.true()
    others = tree.args["from_"].this if tree.args.get("from_") else next(iter(tree.args.get("using") or ()), None)
    items = _assigned(tree.this, columns, _pairs(tree.expressions))
    if not others and (keys := _duplicates_by(where, tree.this)):
        return select(items, tree.this, qualify=window(call("row_number"), keys))
    if not others:
        return select(items, tree.this, where=[call("coalesce", where)])
    return select(items, tree.this, [join(subquery(others) if others.args.get("joins") else others, [where], "LEFT")])


def merged(tree: Node, columns: Sequence[str], incoming: Sequence[str]) -> Node:
    """The rows that stay or are updated, and then those that are inserted. `incoming` are the source's columns."""
    target, source = tree.this, tree.args["using"]
    source = source if source.alias_or_name else changed(source, alias=table_alias("_incoming"))
    matching = {"on": tree.args.get("on") or None, "using": tree.args.get("using_cond") or None, "side": "LEFT"}
    whens = tree.args["whens"].expressions
    tests = [call("coalesce", each.args["condition"]) for each in whens if each.args.get("condition")]
    actions = [each.args["then"] for each in whens]
    pairs = {}
    for update in (each for each in actions if isinstance(each, exp.Update)):
        pairs.update(_pairs(update.args.get("expressions") or ()))
    queries = [select(_assigned(target, columns, pairs), target, [exp.Join(this=source, **matching)], where=tests)]
    for action in (each for each in actions if isinstance(each, exp.Insert)):
        values = _inserted(action, columns, [column(each, source.alias_or_name) for each in incoming])
        items = [named(values.get(fold(each), exp.Null()), each) for each in columns]
        queries.append(select(items, source, [exp.Join(this=_renamed(target, columns, values), **matching)]))
    return union_all(queries)


def upserted(query: Node, labels: Sequence[str], table: Node, keys: Sequence[str]) -> Node:
    """The rows of an INSERT, each beside the row that it conflicts with."""
    own = exp.Column(this=exp.Star(), table=name("excluded"))
    conflicts = exp.Join(this=table, side="LEFT", using=[name(each) for each in keys])
    return select([own], subquery(query, "excluded", labels), [conflicts])


def altered(tree: Node, columns: Sequence[str]) -> Node | None:
    """None if every column keeps its name and its values."""
    items: dict[str, Node] = {fold(each): column(each) for each in columns}
    [action] = tree.args["actions"]
    if isinstance(action, exp.RenameColumn | exp.AlterRename):
        new = action.args.get("to") or tree.args["options"][0].this
        items[fold(action.this.name)] = named(column(action.this.name), new.name)
    elif isinstance(action, exp.Drop):
        items = {key: each for key, each in items.items() if key != fold(action.args["tables"][0].name)}
    elif isinstance(action, exp.ColumnDef) and (default := action.find(exp.DefaultColumnConstraint)):
        items[fold(action.name)] = named(default.this, action.name)
    elif isinstance(action, exp.AlterColumn) and action.args.get("dtype"):
        value = exp.Cast(this=action.args.get("using") or column(action.name), to=action.args["dtype"])
        items[fold(action.name)] = named(value, action.name)
    else:
        return None
    return select(list(items.values()), tree.this)


def _duplicates_by(condition: Node, table: Node) -> list[Node]:
    """The keys of `rowid NOT IN (SELECT min(rowid) FROM the table GROUP BY keys)`, which keeps a row for each."""
    test = condition.this if isinstance(condition, exp.Not) else condition
    query = test.args["query"].this if isinstance(test, exp.In) and test.args.get("query") else exp.Null()
    clauses = {key for key, value in query.args.items() if value}
    if clauses != {"expressions", "from_", "group"} or query.args["from_"].this != table:
        return []
    is_rowid = [fold(each.name) for part in (test.this, *query.expressions) for each in part.find_all(exp.Column)]
    return list(query.args["group"].expressions) if is_rowid == ["rowid", "rowid"] else []


def _pairs(assignments: Sequence[Node]) -> dict[str, Node]:
    pairs = {}
    for each in (each for each in assignments if isinstance(each, exp.EQ)):
        if not isinstance(each.this, exp.Tuple):
            pairs[fold(each.this.name)] = each.expression
        elif isinstance(each.expression, exp.Tuple):
            pairs.update(zip((fold(part.name) for part in each.this.expressions), each.expression.expressions))
        else:
            raise PrivacyError("this assignment cannot be followed.")
    return pairs


def _assigned(table: Node, columns: Sequence[str], pairs: Mapping[str, Node]) -> list[Node]:
    items: list[Node] = []
    for label in columns:
        old, new = column(label, table.alias_or_name), pairs.get(fold(label))
        # Taking a column from its namesake, or blanking it, gives no row to another person.
        is_kept = new is None or new == exp.Null() or (isinstance(new, exp.Column) and fold(new.name) == fold(label))
        items.append(named(old if is_kept or new is None else case(exp.true(), new, old), label))
    return items


def _inserted(action: Node, columns: Sequence[str], incoming: Sequence[Node]) -> dict[str, Node]:
    listed = action.this.expressions if isinstance(action.this, exp.Tuple) else []
    if isinstance(action.expression, exp.Tuple):
        return dict(zip(map(fold, [each.name for each in listed] or columns), action.expression.expressions))
    is_by_name = any(fold(each.alias) == "name" for each in listed)
    return dict(zip(map(fold, [each.name for each in incoming] if is_by_name else columns), incoming))


def _renamed(target: Node, columns: Sequence[str], values: Mapping[str, Node]) -> Node:
    """Beside the inserted values, a bare name means the source's column."""
    bare = {fold(each.name) for value in values.values() for each in value.find_all(exp.Column) if not each.table}
    if not bare:
        return target
    kept = [exp.Column(this=name(each)) for each in columns if fold(each) not in bare]
    return subquery(select(kept or [exp.Null()], target), target.alias_or_name)
