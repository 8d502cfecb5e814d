"""Plan the functions of one column's values: mode, quantiles, mean and synthetic data."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.mechanisms.synthesize import check_cost
from duckprivate.sql import limits, scratch
from duckprivate.sql.declared import DEFAULT_POINTS, OPTIONS, Declared
from duckprivate.sql.dialect import written
from duckprivate.sql.domain import too_many
from duckprivate.sql.fields import field_of, fields_in, is_float, is_number, type_of
from duckprivate.sql.grid import is_time, position_of
from duckprivate.sql.grid_arguments import MEAN_POINTS
from duckprivate.sql.keys import Key, key_for
from duckprivate.sql.labels.filters import aggregates_in
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.planning.block import Block
from duckprivate.sql.planning.calls import Call
from duckprivate.sql.planning.cells import CANDIDATE, example_domain, index_by, match_rows
from duckprivate.sql.planning.plan import Axis, Decoding, Draw, Means, OfValues
from duckprivate.sql.planning.selection import ITEM, plan_mode, require_small
from duckprivate.sql.planning.shares import STEPS
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    cast,
    clamp,
    column,
    double,
    named,
    not_null,
    number,
    select,
    tagged,
    window,
)

_SYNTHESIS_POINTS = 1_000  # its cost grows with the grid


def plan_values(block: Block, source: Call, value: Node) -> Draw:
    relation = block.people(source)
    if aggregates_in(value):
        advice = "Pass a column. For one value from each person, GROUP BY the person in a subquery."
        raise refuse(f"{source.function.upper()} takes a value of a row, not an aggregate.", value, advice)
    declared = _declared(block, source, value)
    guessed = any(field.guessed for field in fields_in(value))
    is_mode = source.function == "private_mode"
    if source.function == "private_avg":
        return _plan_mean(block, source, relation, value, declared, guessed)
    points = _SYNTHESIS_POINTS if source.function == "private_synthesize" else DEFAULT_POINTS
    if declared and (grid := declared.grid(type_of(value), points, guessed)):
        grid = grid.buckets if is_mode else grid
        axis, decoding = Axis(grid.size, grid, None, (declared.why,)), Decoding(grid.point(ITEM))
    elif is_mode:
        return plan_mode(block, source, value, _key(block, source, value, declared, guessed))
    else:
        axis = _listed_axis(block, source, value, _key(block, source, value, declared, guessed))
        decoding = Decoding(CANDIDATE, table=axis.table)
    return _with_options(block, _on_axis(block, source, relation, value, axis, decoding))


def _on_axis(block: Block, source: Call, relation: Relation, value: Node, axis: Axis, decoding: Decoding) -> OfValues:
    position_for = axis.grid.position if axis.grid else partial(position_of, type_name=type_of(value))
    guard = block.context.guard
    # Any number converts to a DOUBLE, so only a time needs a guard for that step.
    position = position_for(guard.value(value)) if is_number(type_of(value)) else guard.value(position_for(value))
    counted: list[Node] = [exp.Not(this=call("isnan", position))]
    if axis.grid and source.function == "private_mode":
        counted.append(axis.grid.covers(position))
    rows = match_rows(block.context, relation, block.groups)
    return OfValues(source, block.split(source), rows, decoding, axis, guard.value(value), position, tuple(counted))


def _with_options(block: Block, draw: OfValues) -> OfValues:
    source = draw.call
    if source.function == "private_median":
        return replace(draw, quantiles=(Fraction(1, 2),))
    if source.function == "private_quantile":
        listed = source.arguments.numbers("q")
        quantiles = listed or [source.arguments.number("q")]
        if not 0 <= min(quantiles) <= max(quantiles) <= 1:
            raise source.arguments.wrong("q must be from 0 to 1.", source.arguments["q"])
        require_small(source, len(quantiles) * block.groups.size)
        return replace(draw, quantiles=tuple(quantiles), decoding=replace(draw.decoding, is_list=bool(listed)))
    if source.function == "private_synthesize":
        k = source.arguments.whole("k") if "k" in source.arguments else None
        check_cost(draw.axis.size, k or 1, max(block.groups.size, 1))
        require_small(source, (k or 1) * block.groups.size)
        return replace(draw, k=k, decoding=replace(draw.decoding, is_list=True))
    return draw


def _plan_mean(
    block: Block, source: Call, relation: Relation, value: Node, declared: Declared | None, guessed: bool
) -> OfValues:
    """A mean is seldom one of the values that a column can take, so a domain gives only its ends."""
    is_inline = declared is not None and declared.arguments is source.arguments
    if type_of(value) == "BOOLEAN":
        value = tagged(cast(value, "INTEGER"), written=value)
        declared = declared if is_inline and "domain" not in source.arguments else None
    if not is_number(type_of(value)) and not is_time(type_of(value)):
        raise _not_ordered(source, value)
    stepped = declared.grid(type_of(value), guessed=guessed) if declared and "step" in source.arguments else None
    why: tuple[str, ...]
    if declared and "domain" not in declared.arguments:
        ends, why = declared.ends, (declared.why,)
    else:
        ends, why = _ends_of(block, source, value, _key(block, source, value, declared, guessed))
    grid = stepped
    if not grid or grid.months:
        grid = ends.grid("DOUBLE" if is_number(type_of(value)) else type_of(value), MEAN_POINTS)
        assert grid
    point = grid.point(ITEM)
    if stepped and stepped.months:
        point = stepped.point(stepped.index(stepped.position(point)))
    draw = _on_axis(block, source, relation, value, Axis(grid.size, grid, None, why), Decoding(point))
    unit = max(STEPS // grid.size, 1)
    highest = -((grid.lower - grid.upper) * unit // grid.step)
    above = binary(exp.Sub, clamp(draw.position, double(grid.lower), double(grid.upper)), double(grid.lower))
    scaled = binary(exp.Mul, binary(exp.Div, above, double(grid.upper - grid.lower)), double(highest))
    return replace(draw, means=Means(cast(scaled, "BIGINT"), highest), unit=unit)


def _ends_of(block: Block, source: Call, value: Node, key: Key) -> tuple[Declared, tuple[str, ...]]:
    """The least and the greatest of a key's values, and why they are public."""
    if not key.is_exact:
        raise _no_domain(source, value)
    axis, type_name = _listed_axis(block, source, value, key), type_of(key.public)
    if axis.size < 2:
        raise _no_domain(source, value, "a mean needs two ends, and fewer than two values are known.")
    ends = [cast(call(end, CANDIDATE), "VARCHAR") for end in ("min", "max")]
    [row] = block.context.database.public_rows(select(ends, axis.table))
    lower, upper = (scratch.typed(end, type_name) for end in row)
    return Declared.between(lower, upper, block.context.resolver), axis.why


def _declared(block: Block, source: Call, value: Node) -> Declared | None:
    if any(option in source.arguments for option in OPTIONS):
        return Declared(source.arguments, block.context.resolver)
    field = field_of(value)
    return Declared.stored(field.declared, block.context.resolver) if field and field.declared else None


def _key(block: Block, source: Call, value: Node, declared: Declared | None, guessed: bool) -> Key:
    if declared and declared.arguments is source.arguments:
        values = replace(declared, field=field_of(value)).values(type_of(value), guessed)
        point = block.context.new_field("point", values.type, soft=True, known=lambda: values)
        return Key(values.snap(value) if values.snap else value, point.node)
    if key := key_for(value, block.relation.domain):
        return key
    raise _no_domain(source, value)


def _no_domain(source: Call, value: Node, problem: str = "the possible values are not known.") -> PrivacyError:
    field = field_of(value)
    example = example_domain("DOUBLE" if type_of(value) == "BOOLEAN" else type_of(value))
    example = "lower := INTERVAL 0 DAY, upper := INTERVAL 30 DAY" if type_of(value) == "INTERVAL" else example
    # A step would round a mean, or fractions, to whole numbers.
    if source.function == "private_avg" or is_float(type_of(value)):
        example = example.partition(", step")[0]
    fixes = [f"{source.function.upper()}({written(value)}, ..., {example})"]
    if field and field.source:
        own = quoted(f"{field.source.name}.{spelled(field.column)}")
        fixes.append(f"-- or: CALL declare_domain({own}, {example.removeprefix('domain := ')});")
    return refuse(
        problem,
        value,
        "Taken from the private rows, a rare or extreme value could reveal one person. State them:",
        *fixes,
    )


def _not_ordered(source: Call, value: Node) -> PrivacyError:
    advice = "For categories, use PRIVATE_MODE. For numbers that are stored as text, use TRY_CAST."
    return refuse(f"{source.function.upper()} needs numbers, dates or times, not {type_of(value)}.", value, advice)


def _listed_axis(block: Block, source: Call, value: Node, key: Key) -> Axis:
    type_name = type_of(key.public)
    if not all(is_number(each) or is_time(each) for each in (type_name, type_of(value))):
        raise _not_ordered(source, value)
    domain = block.relation.domain
    position = position_of(CANDIDATE, type_name)
    values = domain.values({"candidate": block.context.guard.value(key.public)})
    points = select(
        [named(call("min", CANDIDATE), "candidate"), named(position, "position")],
        values,
        where=[not_null(position), call("isfinite", position)],
        group=[position],
    )
    order = [column("position")]
    halves = [binary(exp.Div, each, number(2)) for each in (order[0], window(call("lag", order[0]), order=order))]
    edge = call("coalesce", binary(exp.Add, *halves), double(float("-inf")))
    index = index_by(order)
    table, size = block.context.database.stage(select([named(index, "cell"), exp.Star(), named(edge, "edge")], points))
    if size > limits.CANDIDATES:
        raise too_many(f"{size:,}")
    return Axis(size, None, table, tuple(domain.reasons(fields_in(key.public))))
