"""Find the public counterpart of an expression that rows are grouped or filtered by."""

from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import replace as altered
from functools import partial

from sqlglot import exp

from duckprivate.sql import forms, limits, scratch, witnesses
from duckprivate.sql.dates import part_of
from duckprivate.sql.declared import DEFAULT_POINTS, Buckets
from duckprivate.sql.domain import Domain
from duckprivate.sql.fields import Field, Values, field_of, fields_in, is_integer, plain_type, type_of
from duckprivate.sql.grid import DAY
from duckprivate.sql.trees import (
    Node,
    all_of,
    binary,
    call,
    called,
    case,
    cast,
    changed,
    column,
    double,
    named,
    rebuild,
    replace,
    select,
    subquery,
    tag,
    try_cast,
    union_all,
)

# These put a value in a bucket by their own rule, so they read the value itself and not the start of its bucket.
_BUCKETS = frozenset(
    "floor ceil ceiling trunc round date_trunc datetrunc time_bucket strftime date_part datepart year isoyear "
    "yearweek decade last_day date_diff datediff date_sub datesub age".split()
)
_UNSNAPPED = "_unsnapped"


@dataclass(frozen=True)
class _Reading:
    as_predicate: bool = False
    snaps: bool = True
    in_remainder: bool = False  # under %, which would be blind to all that lies within a wide bucket
    as_whole: bool = False  # a guessed number on a grid of step 1 is read as the whole number that starts its bucket
    thins: bool = True  # a grid that is too long to list is tried with fewer points, which a coarse key allows
    with_null: bool = False  # the expression gives NULL a stand-in, which is then one of its values


@dataclass(frozen=True)
class Key:
    value: Node  # on a row
    public: Node  # on the domain

    @property
    def is_exact(self) -> bool:
        """Whether the domain lists each possible value, and not just the starts of buckets."""
        return not any(isinstance(each.values, Buckets) and each.values.snap for each in fields_in(self.public))


def key_for(expression: Node, domain: Domain) -> Key | None:
    """None if private rows alone decide which values the expression takes."""
    if (field := field_of(expression)) and field.type == "BOOLEAN" and field.values and field.values.snap:
        return _answers(expression, field, field.values, domain)
    for reading in (_Reading(), _Reading(as_whole=True, thins=False)):
        key = _key(expression, domain, reading)
        if key and not _is_finer_than_grid(key, domain):
            return _filtered_itself(key, domain)
    return None


def values_of(expression: Node, domain: Domain) -> Values | None:
    """For a column that a subquery computes from a guessed number on a grid of step 1, such as `least(age, 90)`.

    Its own whole part is then the key that the expression has.
    """
    key = key_for(expression, domain)
    grids = [each.values.grid for each in fields_in(expression) if each.guessed and isinstance(each.values, Buckets)]
    if not key or len(grids) != 1 or not grids[0].holds_every("BIGINT") or not _keeps_fractions(expression):
        return None
    value = try_cast(witnesses.value(key.public, domain), "BIGINT")
    why = "; ".join(domain.reasons(fields_in(key.public)))
    return Values("BIGINT", lambda label: domain.values({label: value}), why, lambda x: call("floor", x))


def _keeps_fractions(node: Node) -> bool:
    """Whether the whole part of the expression is the expression of its column's whole part."""
    if field_of(node) or not fields_in(node):
        return is_integer(plain_type(node))
    if isinstance(node, exp.Case):
        return all(_keeps_fractions(each.result) for each in forms.branches_of(node) or ())
    if isinstance(node, exp.Add | exp.Sub | exp.Mod):
        return not fields_in(node.expression) and all(map(_keeps_fractions, node.iter_expressions()))
    return called(node) in ("least", "greatest", "coalesce") and all(map(_keeps_fractions, node.expressions))


def is_too_fine(expression: Node, domain: Domain) -> bool:
    if isinstance(expression, exp.Case):
        return any(is_too_fine(each.result, domain) for each in forms.branches_of(expression) or ())
    key = _key(expression, domain, _Reading(as_whole=True, thins=False))
    return key is not None and _is_finer_than_grid(key, domain)


def public_predicate(condition: Node, domain: Domain) -> Node | None:
    """The condition as it applies to the domain, if it mentions nothing else."""
    key = _key(condition, domain, _Reading(as_predicate=True))
    return key.public if key and fields_in(key.public) else None


def _is_finer_than_grid(key: Key, domain: Domain) -> bool:
    """Whether a value between two witnesses can have a key of its own, and so would count for nothing."""
    fields = fields_in(key.public)
    if len(fields) != 1 or not fields[0].id.endswith(_UNSNAPPED) or not isinstance(fields[0].values, Buckets):
        return False
    field, grid = fields[0], fields[0].values.grid
    grid = (witnesses.days_of(grid) or grid) if grid.step > DAY else grid

    def at(label: str) -> Node:
        probe = altered(field, id=label).node
        return witnesses.value(replace(key.public, lambda node: probe if field_of(node) else None), domain)

    typed = [named(cast(column(label), field.type), label) for label in ("below", "between", "above")]
    apart = [binary(exp.NullSafeNEQ, at("between"), at(end)) for end in ("below", "above")]
    gaps = select(typed, grid.gaps(field.type))
    return bool(scratch.first_row(select([call("bool_or", all_of(apart))], gaps), key.value)[0])


def _filtered_itself(key: Key, domain: Domain) -> Key:
    """A condition on the key as a whole, such as `age // 10 > 2`, is one that the column's witnesses cannot decide."""
    is_unsnapped = any(field.id.endswith(_UNSNAPPED) for field in fields_in(key.public))
    if not is_unsnapped or not witnesses.conditions_on(key.value, domain):
        return key
    value = witnesses.value(key.public, domain)

    def query(label: str) -> Node:
        return witnesses.among(key.value, domain.values({label: value}), type_of(value), domain, label)

    [field] = fields_in(forms.known_field(key.value, type_of(value), query, null=False))
    return Key(key.value, altered(field, plain=plain_type(key.public)).node)


def _key(node: Node, domain: Domain, reading: _Reading) -> Key | None:
    if tag(node, "private"):
        return None
    if domain.is_public(node) and not any(tag(part, "private") for part in node.walk()):
        return Key(node, node)
    field = field_of(node)
    if field and field.id in domain.fields:
        return Key(node, case(_is_known(node), node) if reading.with_null and field.soft else node)
    if field and field.values and not (field.type == "BOOLEAN" and field.values.snap):
        return _declared(node, field, field.values, domain, reading)
    if tag(node, "own_fields") or isinstance(node, exp.Lambda):
        return None
    if (found := part_of(node)) and found[0] != "year":
        return _date_part(node, *found, domain, reading)
    if (field or not reading.as_predicate) and (key := _branching(node, domain, reading)):
        return key
    if isinstance(node, exp.Case) and reading.snaps and is_too_fine(node, domain):
        return None
    return None if field else _from_operands(node, domain, reading)


def _is_known(node: Node) -> Node:
    """For a computed key that a row may lack, since NULL was not among the values that it was computed from."""
    both = call("unnest", exp.Array(expressions=[exp.false(), exp.true()]))
    return forms.known_field(node, "BOOLEAN", lambda label: select([named(both, label)]), False, "known")


def _from_operands(node: Node, domain: Domain, reading: _Reading) -> Key | None:
    function, operands = called(node), list(node.iter_expressions())
    if function in _BUCKETS or part_of(node) or isinstance(node, exp.IntDiv | exp.Cast):
        reading = altered(reading, snaps=False)
    if function == "mod" or isinstance(node, exp.Mod):
        reading = altered(reading, in_remainder=True)
    hidden = operands[:-1] if function == "coalesce" else []
    if function in ("concat", "concat_ws") and not fields_in(*operands[1:]):
        hidden = operands
    keys: dict[int, Key] = {}
    for child in operands:
        with_null = reading.with_null or (not reading.as_predicate and any(child is each for each in hidden))
        if not (key := _key(child, domain, altered(reading, with_null=with_null))):
            return None
        keys[id(child)] = key
    if function == "nullif" and len(operands) == 2 and keys[id(operands[0])].value != operands[0]:
        # The value itself is compared, and not the start of its bucket.
        return _branching(case(binary(exp.EQ, *operands), exp.Null(), operands[0]), domain, reading)
    return Key(rebuild(node, lambda c: keys[id(c)].value), rebuild(node, lambda c: keys[id(c)].public))


def _date_part(node: Node, part: str, argument: Node, domain: Domain, reading: _Reading) -> Key:
    """A declared domain says which months or hours there can be, if it is fine enough to."""
    field = field_of(argument)
    values = field and field.values
    is_short = not isinstance(values, Buckets) or values.grid.size <= DEFAULT_POINTS + 1
    if field and is_short and (values or field.id in domain.fields):
        key = _from_operands(node, domain, altered(reading, as_predicate=False))
        if key and key.value == node and not _is_finer_than_grid(key, domain):
            return key
    return Key(node, forms.date_part(node, part, argument, domain, reading.with_null))


def _branching(node: Node, domain: Domain, reading: _Reading) -> Key | None:
    """A CASE or a condition has the values of those branches that a row can take."""
    branches = forms.branches_of(node)
    if not branches or any(field.id in domain.fields for each in branches for field in fields_in(each.result)):
        return None
    reading = altered(reading, as_whole=reading.as_whole or not reading.snaps)
    found = (_key(each.result, domain, reading) for each in branches)
    keys = [key for key in found if key and not _is_finer_than_grid(key, domain)]
    if len(keys) < len(branches):
        return None
    value = node
    if any(key.value != each.result for key, each in zip(keys, branches)):
        ifs = [changed(each, true=key.value) for each, key in zip(node.args["ifs"], keys)]
        value = changed(node, ifs=ifs, default=keys[-1].value)
    type_name = type_of(value)

    def of_branch(branch: forms.Branch, label: str) -> Node:
        public = (public_predicate(each, domain) for each in branch.path if fields_in(branch.result))
        tests = (witnesses.guarded(each, domain) for each in public if each)
        within = domain.where(filter(None, tests), branch.path)
        key = _key(branch.result, within, reading)
        assert key
        results = within.values({label: try_cast(witnesses.value(key.public, domain), type_name)})
        return select([column(label)], results, where=list(forms.can_be_taken(branch, within, reading.with_null)))

    def query(label: str) -> Node:
        results = union_all([of_branch(each, label) for each in branches])
        return witnesses.among(node, results, type_name, domain, label, reading.with_null)

    return Key(value, forms.known_field(node, type_name, query, reading.with_null))


def _declared(node: Node, field: Field, values: Values, domain: Domain, reading: _Reading) -> Key | None:
    null = reading.with_null
    is_long = isinstance(values, Buckets) and values.grid.size > limits.CANDIDATES
    if not values.snap and not (is_long and not reading.snaps):
        if not null and values.type == field.type:
            return Key(node, node)
        listed = partial(_narrowed, node, values, domain, null)
        return Key(node, _counterpart(field, values, listed, null, values.type))
    if reading.as_predicate:
        # A row that passes may be in a bucket whose start does not, so witnesses decide.
        return None
    if not isinstance(values, Buckets):
        listed = partial(_narrowed, node, values, Domain(domain.database), null)
        value = values.snap(node) if values.snap and reading.snaps else node
        return Key(value, _counterpart(field, values, listed, null, values.type))
    grid, type_name = values.grid, witnesses.witness_type(node, values.grid)
    is_wide = grid.step > 10**grid.digits
    is_whole = reading.as_whole and field.guessed and is_integer(grid.type) and not is_wide
    is_unsnapped = not is_whole and (not reading.snaps or (reading.in_remainder and is_wide))
    if is_unsnapped and reading.thins and grid.size > limits.CANDIDATES and not grid.months:
        grid = grid.thinned(DEFAULT_POINTS)
        values = altered(values, grid=grid)

    def passing(label: str) -> Node:
        rows = witnesses.on_grid(node, grid, domain, label, null)
        beyond = binary(exp.GT, grid.position(column(label)), double(grid.upper))
        stated = exp.Not(this=call("coalesce", beyond, exp.false()))
        return rows if grid.ends_on_a_step else select([column(label)], rows, where=[stated])

    def starts(label: str) -> Node:
        if not witnesses.conditions_on(node, domain):
            return _narrowed(node, values, Domain(domain.database), null, label)
        start = grid.buckets.snap(Field(label, type_name).node)
        return select([named(start, label)], witnesses.on_grid(node, grid, domain, label, null))

    if is_unsnapped:
        return Key(node, _counterpart(field, values, passing, null, type_name, _UNSNAPPED))
    return Key(grid.buckets.snap(node), _counterpart(field, values, starts, null, values.type))


def _answers(node: Node, field: Field, values: Values, domain: Domain) -> Key:
    """A file's BOOLEAN column whose domain is stated in words, such as 'Yes' and 'No'."""

    def query(label: str) -> Node:
        truth = try_cast(column(label), "BOOLEAN")
        possible = witnesses.of_any_value(node, domain, "truth")
        is_possible = exp.In(this=truth, query=subquery(possible))
        return select(
            [column(label)], values.query(label), where=[is_possible] * bool(witnesses.conditions_on(node, domain))
        )

    assert values.snap
    return Key(values.snap(node), _counterpart(field, values, query, False, values.type))


def _narrowed(node: Node, values: Values, domain: Domain, null: bool, label: str) -> Node:
    return witnesses.among(node, values.query(label), values.type, domain, label, null)


def _counterpart(
    field: Field, values: Values, query: Callable[[str], Node], null: bool, type_name: str, suffix: str = ""
) -> Node:
    """The public column for a declared one. Keys that read it in the same way share one, so they vary together."""
    own = altered(values, type=type_name, query=query, never_null=values.never_null and not null)
    label = f"{field.id}_point{'_or_null' * null}{suffix}"
    return Field(label, type_name, soft=True, known=lambda: own, guessed=field.guessed and type_name == field.type).node
