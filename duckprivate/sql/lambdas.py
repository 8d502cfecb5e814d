"""Let a lambda's parameters stand in as fields, so that its body has types and follows the rules of any expression."""

from collections.abc import Mapping

from sqlglot import exp

from duckprivate.sql.arithmetic import adapted
from duckprivate.sql.fields import Field, field_of, plain_type, type_of
from duckprivate.sql.letters import is_any_case
from duckprivate.sql.trees import Node, changed, fold, rebuild, replace, tag, tagged


def parameters_as_fields(expression: Node) -> Node:
    return _as_fields(expression, {}) if expression.find(exp.Lambda) else expression


def fields_as_parameters(expression: Node) -> Node:
    return replace(expression, lambda node: tag(node, "parameter")) if expression.find(exp.Lambda) else expression


def _as_fields(node: Node, parameters: Mapping[str, Field]) -> Node:
    if type(node) is exp.Identifier and fold(node.name) in parameters:
        return tagged(parameters[fold(node.name)].node, parameter=node, written=node)
    if field_of(node) or type(node) is exp.Lambda:
        return node
    label = node.this if type(node) is exp.PropertyEQ else node.expression if type(node) is exp.Dot else None
    node = rebuild(node, lambda each: each if each is label else _as_fields(each, parameters))
    if len(node.expressions) != 2 or type(function := node.expressions[1]) is not exp.Lambda:
        return node
    items = node.expressions[0]
    if not (list_type := type_of(adapted(items))).endswith("]"):
        return node
    running, plain = (each[: each.rindex("[")] for each in (list_type, plain_type(items)))
    label_for = f"parameter {len(parameters)} {{}}".format
    own = [
        Field(label_for(f"item {list_type}"), running, plain=plain, any_case=is_any_case(items)),
        Field(label_for("index"), "BIGINT"),
    ]
    inner = {**parameters, **{fold(each.name): field for each, field in zip(function.expressions, own)}}
    return changed(node, expressions=[items, changed(function, this=_as_fields(function.this, inner))])
