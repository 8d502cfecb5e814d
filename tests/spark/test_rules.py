"""Each rule gives the value that DuckDB gives, bit for bit, on awkward rows, and throws on none.

Scores hide most of a value, so these compare the guarded rows beneath a release.
"""

import re
from collections import Counter

import pytest
from sqlglot import exp

from duckprivate import PrivacyError
from duckprivate.engines.python import PythonEngine
from duckprivate.spark import zones
from duckprivate.spark.translate.expressions import RULES
from duckprivate.spark.translate.values import carried
from duckprivate.sql.fields import type_of
from duckprivate.sql.guard import Guard
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.select import label
from duckprivate.sql.parse import parse
from duckprivate.sql.resolve import Resolver
from duckprivate.sql.trees import binary, called, cast, text
from tests.spark.session import store

pytestmark = pytest.mark.xdist_group("spark")

MOMENTS = (
    "2026-03-29 02:30|2026-10-25 02:30|2026-10-25 00:30|2024-02-29 23:59:59.999999|1969-12-31 23:59:59.5|1582-10-10"
    "|0001-01-01|2026-01-31 12:00|2021-01-03|9999-12-31 23:00"
)
# The type and the values of two columns each: i and i2, and so on.
COLUMNS = {
    "t": ("TINYINT", "0|1|-1|7|127|-128"),
    "i": ("INTEGER", "0|1|-1|2|-7|25|16777217|2147483647|-2147483648"),
    "b": ("BIGINT", "0|1|-1|3|-7|9007199254740993|9223372036854775807|-9223372036854775808"),
    "f": ("FLOAT", "0|-0.0|0.1|2.5|-1.5|3.4e38|nan|inf|-inf"),
    "x": ("DOUBLE", "0|-0.0|0.49999999999999994|2.5|-1.5|-0.3|1234567.891|9223372036854775808|1.7e308|nan|inf|-inf"),
    "d": ("DECIMAL(9, 2)", "0|0.1|2.5|-2.5|-0.05|3.01|9999999.99"),
    "w": ("DECIMAL(38, 2)", f"0|1|-2.5|0.07|123456789012345678.91|{'9' * 36}.99|-{'9' * 36}.99"),
    "o": ("BOOLEAN", "true|false"),
    "s": ("VARCHAR", "|a|A|a,b,,c| a\u00a0|%\\|_|İßΣΑΣ|é😀e\u0301|${x}'`|a\nb"),
    "day": ("DATE", "2026-01-31|2024-02-29|1969-12-31|1582-10-10|0001-01-01|2021-01-03|5877641-06-25|0044-03-15 (BC)"),
    "ts": ("TIMESTAMP", MOMENTS + "|294246-12-31 23:59"),
    "tz": ("TIMESTAMPTZ", MOMENTS),
    "l": ("VARCHAR[]", "[a, b]|[]|[NULL]|[A, NULL, a]"),
}
SIDE = 13  # a prime, and more than any column has values, so that every two of a kind meet in every pair


def each(templates, *columns):
    """`#` stands for each of the columns in turn."""
    return [template.strip().replace("#", column) for column in columns for template in templates.split(";")]


NUMBERS = ("t", "i", "b", "f", "x", "d", "w")
PARTS = "year quarter month day dayofyear week dayofweek isodow hour minute second weekday dayofmonth weekofyear"
TIMES = [
    *each(";".join(f"{part}(#)" for part in PARTS.split()), "day", "tz"),
    *each(
        "date_part('dow', #); datepart('hours', #); dayname(#); monthname(#); epoch_us(#); epoch(#)", "day", "ts", "tz"
    ),
    *each(
        "strftime(#, '%Y-%m-%d %H:%M:%S %a %b'); #::DATE; #::TIMESTAMP; # < #2; # >= '2026-01-31'", "day", "ts", "tz"
    ),
    *each(
        "date_trunc('#', ts); datetrunc('#', tz)", "year", "quarter", "month", "week", "day", "hour", "minute", "second"
    ),
    *each("# + INTERVAL 1 MONTH; # - INTERVAL 2 DAY; INTERVAL 90 MINUTE + #", "day", "ts", "tz"),
    *each("date_diff('#', day, day2); datediff('#', ts, ts2)", "year", "month", "day"),
    *each(
        "ts - INTERVAL '1 year 2 days 3 hours'; day + i; day - 1; day - day2;"
        " day < ts; day = tz; ts + to_months(i); make_timestamp(i::BIGINT)",
        "",
    ),
    *each(
        "make_date(i, t, t2); make_date(i, 2, 29);"
        "date_trunc('month', day); CASE WHEN year(ts) < 9999 THEN ts END::TIMESTAMPTZ",
        "",
    ),
]
ROW_WISE = {
    "arithmetic": [
        *each("# + #2; # - #2; # * #2; # / #2; # // #2; # % #2; -#; abs(#); # + 1; # * 1.5; 1 / #", *NUMBERS),
        *each("i + b; t * d; d + x; f * i; b / f; d % i; b::HUGEINT * b2 // (i + 0.0)::HUGEINT; i & b; i | t", ""),
        *each("b::HUGEINT * 1000000007 // i; b::HUGEINT * b2 // b; b::HUGEINT + b2; b::HUGEINT % i", ""),
    ],
    "rounding": [
        *each("floor(#); ceil(#); trunc(#); round(#); sign(#); sqrt(#); isnan(#); isinf(#); isfinite(#)", *NUMBERS),
        *each("signbit(nullif(#, 'nan'))", "f", "x"),
        *each("round(#, 1); round(#, 3); ceiling(#)", "i", "x", "d"),
    ],
    "casts": [
        *each("#::TINYINT; #::INTEGER; #::BIGINT; #::DOUBLE; #::DECIMAL(4, 1); #::DECIMAL(30, 12)", *NUMBERS, "o"),
        *each("#::BOOLEAN; coalesce(TRY_CAST(# AS SMALLINT), 5)", *NUMBERS),
        *each("#::FLOAT", "i", "b", "x"),
        *each("#::VARCHAR; #::HUGEINT", "b", "o"),
    ],
    "logic": [
        *each(
            "# = #2; # <> #2; # < #2; # >= #2; # IS DISTINCT FROM #2; least(#, #2) = #; nullif(#, #2)", "i", "x", "s"
        ),
        *each("b = x; b > f; d <= x; w = b; i = '1'; o AND o2; o OR o2; NOT o; o IS TRUE; o IS NOT FALSE", ""),
        *each("x IS NULL; i IS NOT NULL; x IS NOT DISTINCT FROM x2; i BETWEEN t AND d; i NOT IN (1, NULL, t)", ""),
        *each(
            "x IN (0, 'nan'::DOUBLE, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10); s IN ('a', '%\\', '${x}''`'); greatest(i, b, 3)",
            "",
        ),
        *each("coalesce(i + i2, 0); coalesce(t, i + i2, 5); (i + i2) IS NULL; coalesce(w, 0.00001); try(i * i2)", ""),
        *each("CASE WHEN i * i2 > 0 THEN 1 WHEN o THEN b + b2 ELSE 3 END; CASE t WHEN 1 THEN d WHEN 7 THEN 2 END", ""),
        "1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / (1 / floor(x)))))))))))))))",
    ],
    "text": [
        *each("#(s)", "lower", "upper", "lcase", "ucase", "trim", "ltrim", "rtrim", "md5", "sha256"),
        *each("#(s)", "length", "len", "char_length", "strlen"),
        *each("#(s, s2)", "contains", "starts_with", "prefix", "ends_with", "suffix", "strpos", "instr"),
        *each("#(s, s2)", "trim", "ltrim", "rtrim", "concat", "list_value"),
        *each(
            "s LIKE '_\\'; s NOT LIKE '%_b'; s ILIKE '_ß%σ';"
            " s || s2; s || i; concat_ws(s, s2, 'x', b); replace(s, s2, '-')",
            "",
        ),
        *each("substring(s, 2); substr(s, 2, 2); left(s, 2); right(s, 2); right(s, 0); split_part(s, ',', 2)", ""),
        *each("#(s, ',')", "string_split", "str_split", "split", "string_to_array"),
        *each("#(l, s)", "list_contains", "array_contains", "list_has"),
        *each("len(l); array_length(l); [i, t]; list_contains([1, 2], i)", ""),
    ],
    "times": TIMES,
}
AGGREGATES = [
    *each("count(#); count(DISTINCT #); min(#) = max(#); sum(#); avg(#)", "i", "x", "d"),
    *each("sum(b); sum(w); sum(f); sum(o); sum(DISTINCT i); mean(t); count(*) FILTER (o); max(s); min(day)", ""),
    *each("count_if(o); countif(i > 5); bool_and(o); bool_or(o) FILTER (i > 0); sum(x) FILTER (isfinite(x))", ""),
    *each("first(s); last(i ORDER BY s DESC NULLS FIRST); any_value(s ORDER BY i); arbitrary(d)", ""),
    *each("quantile_disc(s, 0.5); quantile_disc(i, 3e-1); quantile_disc(d, 1)", ""),
    *each("#(s, i)", "arg_min", "arg_max", "min_by", "max_by"),
    *each("list(i); array_agg(DISTINCT s); string_agg(s, '-' ORDER BY i); median(d); quantile_cont(i, 0.25)", ""),
]
WINDOWS = [
    *each("#() OVER (w ORDER BY x DESC)", "rank", "dense_rank", "percent_rank", "cume_dist", "row_number"),
    *each("#(i) OVER (w ORDER BY s NULLS FIRST)", "lag", "lead", "first_value", "last_value", "sum", "avg", "max"),
    *each(
        "ntile(3) OVER w; lag(d, 2, 7) OVER (w ORDER BY i); nth_value(s, 2) OVER (w ORDER BY i); count(*) OVER w", ""
    ),
    *each("sum(x) OVER (w ORDER BY i ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING); count(i) FILTER (o) OVER w", ""),
    "last_value(i IGNORE NULLS) OVER (w ORDER BY s ROWS UNBOUNDED PRECEDING)",
]
QUERIES = [
    "SELECT count(*) FROM @ WHERE o GROUP BY p",
    "SELECT p, unnest(l) FROM @",
    "SELECT p, item FROM @, unnest(l) AS _(item)",
    "SELECT p, i IN (SELECT * FROM (VALUES (1), (NULL))), i NOT IN (SELECT * FROM range(3)) FROM @",
    "SELECT p, EXISTS (FROM @ u WHERE u.p = a.p AND u.i > a.i), x IN (SELECT x2 FROM @ u WHERE u.p = a.p) FROM @ a",
    "SELECT p, (SELECT count(*) FROM @ u WHERE u.p = a.p AND u.i = a.i2) FROM @ a",
    "SELECT p, (SELECT s FROM @ u WHERE u.p = a.p AND u.i = a.i2) FROM @ a",
    "SELECT a.p, u.s FROM @ a FULL JOIN @ u ON u.p = a.p AND u.x = a.x2",
    "SELECT p, i FROM @ EXCEPT ALL SELECT p, i2 FROM @ WHERE o",
    "SELECT p, x = 0 FROM (SELECT p, x FROM @ INTERSECT SELECT p, x2 FROM @ WHERE o)",
    "SELECT DISTINCT ON (p) p, s FROM @ ORDER BY p, i DESC",
]


@pytest.fixture
def awkward(con, spark):
    """The same table in both engines. Spark's zone is not DuckDB's, and must not matter."""
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kathmandu")
    items = ["n // 7 AS p"]
    for name, (kind, values) in COLUMNS.items():
        listed = "[" + ", ".join("'" + value.replace("'", "''") + "'" for value in values.split("|")) + ", NULL]"
        size = values.count("|") + 2
        assert size <= SIDE
        items.append(f"{listed}[(n + n // {SIDE} * {len(items) // 2}) % {SIDE} % {size} + 1]::{kind} AS {name}")
        items.append(f"{listed}[n // {SIDE} % {size} + 1]::{kind} AS {name}2")
    con.execute(f"SET TimeZone = 'UTC'; CREATE TABLE awkward AS SELECT {', '.join(items)} FROM range({SIDE**2}) _(n)")
    store(spark, con, "awkward")
    for table in ("awkward", "spark.awkward"):
        con.execute(f"CALL declare_private('{table}', privacy_unit := 'p')")
    return con


def guarded_rows(con, sql):
    con.abort()
    database = con._home.database(PythonEngine(con._plain))
    with database.snapshot():
        resolver = Resolver(database, con._home.ledger.policy())
        context = Context(resolver, Guard(active=True), False, label, False)
        relation = label(context, resolver.resolve(parse(sql)), None)
        values = [context.guard.value(output.value) for output in relation.outputs]
        batches = database.batches(relation.query([comparable(value) for value in values]))
        return [row for batch in batches for row in zip(*(map(repr, each.to_pylist()) for each in batch.columns))]


def comparable(value):
    """Python has no date beyond the year 9999."""
    kind = type_of(value)
    return binary(exp.Sub, value, cast(text("1970-01-01"), "DATE")) if kind == "DATE" else carried(value, kind)


def differences(con, expressions, rest="FROM @"):
    """For each expression, the inputs and the two results where the engines differ."""
    used = [name for name in (*COLUMNS, *(f"{each}2" for each in COLUMNS)) if "GROUP BY" not in rest]
    used = [name for name in used if any(re.search(rf"\b{name}\b(?!\()", each) for each in expressions)]
    sql = f"SELECT {', '.join(['p', *used, *expressions])} {rest}"
    ours, theirs = (sorted(guarded_rows(con, sql.replace("@", table))) for table in ("awkward", "spark.awkward"))
    assert len(ours) == len(theirs) > SIDE
    found = {}
    for index, expression in enumerate(expressions, 1 + len(used)):
        shown = [(n, name) for n, name in enumerate(used, 1) if re.search(rf"\b{name}\b(?!\()", expression)]
        assert len({row[index] for row in ours} - {"None"}) > 0, f"{expression} is always NULL"
        for a, b in zip(ours, theirs):
            if a[index] != b[index]:
                found.setdefault(expression, []).append(({name: a[n] for n, name in shown}, a[index], b[index]))
    return "\n".join(f"{expression}: {len(rows)} rows, as {rows[:2]}" for expression, rows in found.items())


@pytest.mark.parametrize("topic", ROW_WISE)
def test_expressions(awkward, topic):
    assert not (found := differences(awkward, ROW_WISE[topic])), found


def test_times_follow_the_zone_of_duckdb(awkward):
    awkward.execute("SET TimeZone = 'Europe/Paris'")
    zoned = [each for each in TIMES if "tz" in each.lower() and not re.search("INTERVAL . (MONTH|DAY)", each)]
    assert not (found := differences(awkward, zoned)), found


def test_a_sum_that_could_be_either_of_two_equal_times_is_refused(awkward):
    awkward.execute("SET TimeZone = 'Europe/Paris'")
    with pytest.raises(PrivacyError, match="in Europe/Paris has no faithful translation"):
        awkward.execute("SELECT PRIVATE_COUNT(1) FROM spark.awkward WHERE tz + INTERVAL 1 DAY > tz2")


def test_a_zone_with_other_rules_in_java_is_refused(awkward, monkeypatch):
    """DuckDB is given London's rules for Lisbon. They differed until 1996."""
    offsets = zones._duckdb_offsets
    monkeypatch.setattr(zones, "_duckdb_offsets", lambda _, instants: offsets("Europe/London", instants))
    awkward.execute("SET TimeZone = 'Europe/Lisbon'")
    with pytest.raises(PrivacyError, match="disagree on the time zone Europe/Lisbon"):
        awkward.execute("SELECT PRIVATE_COUNT(1) FROM spark.awkward WHERE hour(tz) = 3")


def test_aggregates(awkward):
    assert not (found := differences(awkward, AGGREGATES, "FROM @ GROUP BY p")), found


def test_windows(awkward):
    assert not (found := differences(awkward, WINDOWS, "FROM @ WINDOW w AS (PARTITION BY p)")), found


@pytest.mark.parametrize("query", QUERIES)
def test_queries(awkward, query):
    ours, theirs = (guarded_rows(awkward, query.replace("@", table)) for table in ("awkward", "spark.awkward"))
    assert ours
    assert Counter(theirs) == Counter(ours)


def test_every_rule_is_compared():
    expressions = [*(each for topic in ROW_WISE.values() for each in topic), *AGGREGATES, *WINDOWS]
    nodes = parse(f"SELECT {', '.join(expressions)}").walk()
    assert RULES.keys() - {called(node) or type(node) for node in nodes} == {
        "make_timestamptz",
        "encode",
    }  # no user writes these
