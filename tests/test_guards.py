"""No value in any row can fail a release: all that is allowed on private rows, on awkward values of every type."""

import re
from collections import defaultdict
from itertools import product

import duckdb
import pytest

import duckprivate
from duckprivate import PrivacyError
from duckprivate.sql import allowed, guard, mistakes
from tests.neighbours.awkward import VALUES, argument_types, column, create_table
from tests.probe import observe

pytestmark = pytest.mark.xdist_group("guards")

_UNITS = ["'week'", "'hour'", "'timezone'"]
_CONSTANTS = {
    "date": _UNITS,
    "time": ["'Asia/Tokyo'", "'secret'"],
    "make_timestamptz": ["'Asia/Tokyo'", "'secret'"],
    "str": ["'%Y-%m-%d %H:%M %z'", "'%a %j %U %Z'", "'(a)|.'"],
    "try_str": ["'%Y-%m-%d'"],
    "json": ["'$.a[1]'", "'$'"],
    "regexp": ["'(a)|.'", "'i'"],
    "": ["'DESC'", "'NULLS FIRST'"],
}
_OTHER_CONSTANTS = {"INTERVAL": ["INTERVAL 1 MONTH", "INTERVAL 5 MINUTE"], "BIGINT": ["1", "2"], "INTEGER": ["1", "70"]}
_NUMBERS, _TEXTS, _TEXT = column("BIGINT[]"), column("VARCHAR[]"), column("VARCHAR", 1)
# Those left out differ from another only in their width or their items.
_ALIKE = "SMALLINT INTEGER UTINYINT USMALLINT UINTEGER DECIMAL(18,3) TIMESTAMP_S DOUBLE[] BOOLEAN[] BIGINT[][]".split()
_DISTINCT = [each for each in VALUES if each not in _ALIKE]

# Calls that the catalog does not describe.
_BY_HAND = {
    "coalesce": [f"coalesce({column(a)}, {column(b, 1)})" for a, b in product(_DISTINCT, ["HUGEINT", "TIMESTAMP_NS"])],
    "try": [f"try({_TEXT}::INTEGER)"],
    "list_transform": [
        f"list_transform({_NUMBERS}, lambda v: v * {column('BIGINT', 1)})",
        f"list_transform({_TEXTS}, lambda v: date_part(v, {column('DATE', 1)}))",
        f"list_transform([{column('INTERVAL')}], lambda v: dayofweek(v))",
    ],
    "list_filter": [f"list_filter({_TEXTS}, lambda v: v::INTEGER > 0)", f"list_filter({_TEXTS}, lambda v: v)"],
    "struct_extract": [f"struct_extract({column('STRUCT(a BIGINT, b VARCHAR)')}, 'b')"],
    "struct_pack": [f"struct_pack(a := {column(each)})" for each in _DISTINCT],
    "array_slice": [f"array_slice({_TEXTS}, {column('BIGINT', 1)}, {column('BIGINT', 2)})"],
    "array_to_string": [f"array_to_string({each}, ',')" for each in (_NUMBERS, _TEXTS)],
    "cardinality": [f"cardinality({column('MAP(VARCHAR, BIGINT)')})"],
}


class Bench:
    """`awkward` holds every type. The private table `t` is made anew with the columns that a release reads."""

    def __init__(self):
        self.plain = duckdb.connect(config={"threads": 1})
        self.plain.execute(f"SET TimeZone = 'Europe/Berlin'; {create_table('awkward')}").fetchall()
        self.con = duckprivate.connect(self.plain)
        self.con.execute("CREATE TABLE t (pid BIGINT); CALL declare_private('t', privacy_unit := 'pid')").fetchall()
        self.overloads, self.volatile, self.alias_of = defaultdict(list), set(), defaultdict(str)
        listing = """SELECT DISTINCT function_name, parameter_types, varargs, stability, alias_of
                     FROM duckdb_functions() WHERE function_type IN ('scalar', 'macro') ORDER BY ALL"""
        for function, parameters, more, stability, original in self.plain.sql(listing).fetchall():
            self.overloads[function].append([*parameters, more] if more else parameters)
            self.alias_of[function] = original
            self.volatile |= {function} if stability == "VOLATILE" else set()

    def fill(self, expressions):
        columns = ", ".join(["pid", *sorted(set(re.findall(r"c\d+_\d", " ".join(expressions))))])
        self.plain.execute(f"CREATE OR REPLACE TABLE t AS SELECT {columns} FROM awkward").fetchall()

    def binds(self, expression) -> bool:
        try:
            self.plain.sql(f"SELECT {expression} FROM t")
        except duckdb.Error:
            return False
        return True

    def survey(self, expressions, release) -> tuple[list[str], list[str]]:
        """The expressions that are accepted, and those of them that fail. Many share one release."""
        self.fill(expressions)
        bound = [each for each in dict.fromkeys(expressions) if self.binds(each)]
        pending = [bound[start : start + 32] for start in range(0, len(bound), 32)]
        accepted, failed = [], []
        while pending:
            batch = pending.pop()
            try:
                observe(self.con, release(batch))
                accepted += batch
            except PrivacyError as error:
                quoted = [each for each in batch if f"    {each}\n".lower() in str(error).lower()]
                if len(batch) == 1:
                    failed += batch * ("charge stays" in str(error))
                elif quoted:
                    pending.append([each for each in batch if each not in quoted])
                else:
                    pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        return accepted + failed, failed

    def calls(self, function) -> list[str]:
        constant = allowed.CONSTANT_ARGUMENTS.get(function, ())
        texts = next(texts for start, texts in _CONSTANTS.items() if function.startswith(start))
        calls = list(_BY_HAND.get(function, ()))
        for types in (each for overload in self.overloads[function] for each in argument_types(overload)):
            choices = [
                [column(each, position)]
                if position not in constant
                else texts
                if each == "VARCHAR"
                else _OTHER_CONSTANTS.get(each) or [f"$${VALUES[each][0]}$$::{each}"]
                for position, each in enumerate(types)
            ]
            calls += [f"{function}({', '.join(arguments)})" for arguments in product(*choices)]
        return calls


@pytest.fixture(scope="module")
def bench():
    made = Bench()
    yield made
    made.con.close()


@pytest.fixture(autouse=True)
def text_is_read_strictly(monkeypatch):
    """A strict reading of text is refused only because it would drop rows. Within try() it runs, and must not throw."""
    monkeypatch.setattr(mistakes, "_refuse_strict", lambda *_: None)


def as_values(expressions, clause="") -> str:
    """Each is a column of its own, so that one's error cannot keep another from running."""
    columns = ", ".join(f"{each} AS v{index}" for index, each in enumerate(expressions))
    digest = f"hash({', '.join(f'v{index}' for index in range(len(expressions)))})"
    return f"SELECT PRIVATE_SUM({digest} % 2, 1, 1) FROM (SELECT pid, {columns} FROM t {clause})"


def as_conditions(expressions) -> str:
    counts = " + ".join(f"count_if({each})" for each in expressions)
    return f"SELECT PRIVATE_ARGMAX({counts}, 1, 1) FROM t, range(1) r(i) GROUP BY i"


def assert_none_fails(bench, expressions, release=as_values, at_least=1):
    accepted, failed = bench.survey(expressions, release)
    assert failed == []
    assert len(accepted) >= at_least


@pytest.mark.parametrize("function", sorted(allowed.ROW_FUNCTIONS))
def test_function(bench, function):
    assert function not in bench.volatile
    calls = bench.calls(function)
    # An alias is the same code as the function that it stands for.
    assert_none_fails(bench, calls[:8] if bench.alias_of[function] in allowed.ROW_FUNCTIONS else calls)


@pytest.mark.parametrize("operator", ["+", "-", "*", "/", "//", "%", "||", "&", "|", "<<", ">>"])
def test_operator(bench, operator):
    pairs = [types for overload in bench.overloads[operator] for types in argument_types(overload) if len(types) == 2]
    assert_none_fails(bench, [f"{column(a)} {operator} {column(b, 1)}" for a, b in pairs])


@pytest.mark.parametrize(
    "form",
    [
        "-{0}",
        "~{0}",
        "NOT {0}",
        "{0} OR {1}",
        "{0} BETWEEN {1} AND {2}",
        "{0} IN ({1}, {text})",
        "{0} IN {1}",
        "CASE {0} WHEN {1} THEN {2} END",
        "CASE WHEN {0} THEN {1} END",
        "{0} LIKE {1}",
        "{0} NOT ILIKE {1}",
        "{0} GLOB {1}",
        "{0} COLLATE nocase.noaccent < {1}",
        "{0}[{number}]",
        "{0}[{text}]",
        "{0}[{number}:-{number}]",
        "[{0}, {1}]",
        "{{'a': {0}}} < {{'a': {1}}}",
        "INTERVAL ({0}) DAY",
    ],
)
def test_syntax(bench, form):
    others = {"number": column("BIGINT", 3), "text": column("VARCHAR", 3)}
    expressions = [form.format(*(column(each, position) for position in range(3)), **others) for each in _DISTINCT]
    assert_none_fails(bench, expressions + [f"{_TEXT} IN {_TEXTS}"] * (form == "{0} IN {1}"))


@pytest.mark.parametrize("source", _DISTINCT)
def test_casts(bench, source):
    """Where DuckDB has no such cast, it lets NULL through and throws on all else."""
    assert_none_fails(bench, [f"{column(source)}::{target}" for target in _DISTINCT], at_least=2)


@pytest.mark.parametrize("left", _DISTINCT)
def test_comparisons_across_types(bench, left):
    """These are guarded side by side, with casts of our own."""
    others = _DISTINCT[_DISTINCT.index(left) :]
    assert_none_fails(bench, [f"{column(left)} = {column(right, 1)}" for right in others], as_conditions)


def test_any_type_as_a_condition(bench):
    assert_none_fails(bench, [column(each) for each in VALUES], as_conditions, at_least=10)


@pytest.mark.parametrize(
    ("type_name", "value", "call"),
    [
        ("DATE", "5877642-06-25 (BC)", "date_trunc('week', v)"),
        ("INTERVAL", "1 month -40 days 3 hours", "date_trunc('month', v)"),
    ],
)
def test_an_extreme_does_not_fail_the_planner(bench, type_name, value, call):
    """DuckDB applies some functions to a column's least and greatest values before it reads a row."""
    rows = f"VALUES (1, '{VALUES[type_name][0]}'::{type_name}), (2, '{value}')"
    bench.plain.execute(f"CREATE OR REPLACE TABLE t AS FROM ({rows}) r(pid, v)").fetchall()
    [draw] = observe(bench.con, f"SELECT PRIVATE_COUNT(1) FROM t WHERE {call} IS NOT NULL")
    assert draw.scores[()] >= 1


@pytest.mark.parametrize("function", sorted(allowed.AGGREGATES))
def test_aggregate_of_one_persons_rows(bench, function):
    more = ", 0.3" if "quantile" in function else ", {1}" if "arg_" in function or "_by" in function else ""
    calls = [f"{function}({{0}}{more})".format(column(each), column(each, 1)) for each in _DISTINCT]
    assert_none_fails(bench, calls, lambda batch: as_values(batch, "GROUP BY pid"))


@pytest.mark.parametrize(
    "form",
    [
        *(f"{each}({{0}}) OVER (PARTITION BY pid ORDER BY {{1}})" for each in ("sum", "avg", "max", "count_if")),
        "lag({0}, 2, {1}) OVER (PARTITION BY pid)",
        "rank() OVER (PARTITION BY pid, {0} ORDER BY {1})",
        "count(*) OVER (PARTITION BY pid ORDER BY {0} RANGE BETWEEN 2 PRECEDING AND 0.5 FOLLOWING)",
        "count(*) OVER (PARTITION BY pid ORDER BY {0} DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING)",
        "count(*) OVER (PARTITION BY pid ORDER BY {0} RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW)",
        "count(*) OVER (PARTITION BY pid ORDER BY {0} RANGE BETWEEN CURRENT ROW AND INTERVAL 13 HOUR FOLLOWING)",
    ],
)
def test_window_over_one_persons_rows(bench, form):
    assert_none_fails(bench, [form.format(column(each), column(each, 1)) for each in _DISTINCT])


@pytest.mark.parametrize(
    "call",
    [
        f"timezone({_TEXT}, {column('TIMESTAMP')})",
        f"time_bucket(INTERVAL 1 DAY, {column('TIMESTAMP WITH TIME ZONE')}, {_TEXT})",
        f"date_part({_TEXT}, {column('DATE')})",
        f"array_length({_NUMBERS}, {column('BIGINT', 1)})",
    ],
)
def test_an_argument_that_would_throw_must_be_a_constant(bench, monkeypatch, call):
    bench.fill([call])
    with pytest.raises(PrivacyError, match="must be a constant"):
        observe(bench.con, as_values([call]))
    monkeypatch.setattr(guard, "CONSTANT_ARGUMENTS", {})
    assert bench.survey([call], as_values) == ([call], [call])


def test_a_function_that_throws_would_be_found(bench, monkeypatch):
    monkeypatch.setattr(guard, "ROW_FUNCTIONS", allowed.ROW_FUNCTIONS | {"like_escape"})
    assert bench.survey(bench.calls("like_escape"), as_values)[1]
