"""The groups of a release are the possible ones: none that no row could have, and none missing.

The table has every value that its domains allow, so plain SQL gives exactly the possible groups.
"""

import pytest

from duckprivate import PrivacyError
from duckprivate.sql import limits
from tests.sql.databases import open_database

COLUMNS = """
    i AS person, (i % 100)::INTEGER AS age, nullif(i % 100, 7)::INTEGER AS score, i % 200 / 100 - 1 AS x,
    ((i % 200 - 100) * 0.01)::DOUBLE AS rate, ((i % 200 - 100) * 0.01)::FLOAT AS small, (i % 100) * 0.01 AS price,
    DATE '2026-01-01' + (i % 365)::INTEGER AS day, DATE '2026-01-01' + (i % 90)::INTEGER AS winter,
    TIMESTAMP '2026-01-01' + INTERVAL (i) HOUR AS seen, seen::TIMESTAMPTZ AS zoned, zoned AS monthly,
    TIME '08:00' + INTERVAL (i % 480) MINUTE AS clock, INTERVAL (i % 72) HOUR AS stay,
    DATE '2000-01-01' + (i * 2)::INTEGER AS any_day, CASE WHEN i % 11 > 0 THEN seen END AS any_time, i % 100 AS any_age,
    ['a', 'b', 'c', NULL][1 + i % 4] AS code, ['y', 'z', 'z'][1 + i % 3] AS spare,
    [true, false, NULL][1 + i % 3] AS flag
"""
YEAR = "lower := '2026-01-01', upper := '2026-12-31'"
DOMAINS = {
    "age": "lower := 0, upper := 99, step := 10",
    "score": "lower := 0, upper := 90, step := 10",
    "rate": "lower := -1, upper := 0.99, step := 0.01",
    "small": "lower := -1, upper := 0.9, step := 0.1",
    "price": "lower := 0, upper := 0.99, step := 0.01",
    "day": f"{YEAR}, step := INTERVAL 1 MONTH",
    "winter": "lower := '2026-01-01', upper := '2026-03-31'",
    "seen": f"{YEAR}, step := INTERVAL 1 DAY",
    "zoned": f"{YEAR}, step := INTERVAL 1 DAY",
    "monthly": "lower := '2026-01-01', upper := '2026-12-01', step := INTERVAL 1 MONTH",
    "clock": "lower := '08:00', upper := '15:30', step := INTERVAL 30 MINUTE",
    "stay": "lower := INTERVAL 0 DAY, upper := INTERVAL 2 DAY, step := INTERVAL 1 DAY",
    "code": "['a', 'b', 'c']",
    "spare": "['y', 'z']",
}


@pytest.fixture(scope="module")
def con():
    with open_database("empty") as con:
        con.execute(f"""
            SET TimeZone = 'America/New_York';
            CREATE TABLE t AS SELECT {COLUMNS} FROM range(8760) _(i);
            CALL declare_private('t', privacy_unit := 'person');
            {"".join(f"CALL declare_domain('t.{column}', {domain});" for column, domain in DOMAINS.items())}
        """).fetchall()
        yield con


def assert_groups(con, keys, where, plain_keys, source="t"):
    def rows(keys, count):
        counts = f"SELECT {keys}, {count} FROM {source} WHERE {where} GROUP BY ALL"
        return sorted(con.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({counts})").fetchall(), key=str)

    assert rows(keys, "PRIVATE_COUNT(1e9, groups_per_person := 1)") == rows(plain_keys, "count(*)")


DECADE, MONTH = "age // 10 * 10", "date_trunc('month', day)::DATE"


@pytest.mark.parametrize(
    ("key", "where", "start"),
    [
        ("age", "true", DECADE),
        ("age", "age >= 65", DECADE),
        ("age", "age > 59 AND age <> 75", DECADE),
        ("age", "age IN (5, 47) OR age BETWEEN 69 AND 80", DECADE),
        ("age", "NOT (age < 30)", DECADE),
        ("coalesce(score, -1)", "true", "coalesce(score // 10 * 10, -1)"),
        ("coalesce(score, -1)", "score > 41", "score // 10 * 10"),
        ("nullif(age, 0)", "true", "nullif(age, 0) // 10 * 10"),
        ("CASE WHEN age >= 65 THEN 65 ELSE age END", "true", f"CASE WHEN age >= 65 THEN 65 ELSE {DECADE} END"),
        ("rate", "true", "rate"),
        ("rate", "rate >= -0.29 AND rate < 0.29", "rate"),
        ("rate", "rate < 0", "rate"),
        ("small", "true", "(floor(round(small * 100) / 10) / 10)::FLOAT"),
        ("price", "price <= 0.57", "price"),
        ("day", "true", MONTH),
        ("day", "day > '2026-03-31' AND day <= '2026-06-01'", MONTH),
        ("day", "quarter(day) = 2 AND isodow(day) = 7", MONTH),
        ("seen", "seen::DATE BETWEEN '2026-12-25' AND '2026-12-31'", "date_trunc('day', seen)"),
        ("seen", "dayname(seen) = 'Monday' AND seen < '2026-02-02 01:00'", "date_trunc('day', seen)"),
        ("zoned", "true", "date_trunc('day', zoned)"),
        ("monthly", "monthly >= '2026-03-31 23:00'", "date_trunc('month', monthly)"),
        ("clock", "clock > '12:10'", "TIME '00:00' + INTERVAL (hour(clock) * 60 + minute(clock) // 30 * 30) MINUTE"),
        ("stay", "true", "to_days(hour(stay) // 24)"),
    ],
)
def test_a_value_counts_for_the_start_of_its_bucket(con, key, where, start):
    assert_groups(con, key, where, start)


@pytest.mark.parametrize(
    ("keys", "where"),
    [
        ("age // 20", "age >= 39"),
        ("age // 20", "age // 20 > 2"),
        ("age > 35", "age > 40"),
        ("month(winter)", "true"),
        ("winter", "dayofweek(winter) = 0"),
        ("year(day), quarter(day), monthname(day)", "true"),
        ("week(monthly)", "true"),
        ("hour(clock)", "true"),
        ("hour(day)", "true"),
        ("hour(seen)", "hour(seen) > 20"),
        ("strftime(any_time, '%H')", "date_part('hour', any_time) < 3"),
        ("coalesce(hour(any_time), -1)", "true"),
        ("coalesce(dayname(any_time), 'never')", "true"),
        ("month(any_time), day(any_time)", "any_time >= '2026-02-01' AND any_time < '2026-05-01'"),
        ("dayofyear(any_time)", "year(any_time) = 2026"),
        ("dayname(any_day)", "isodow(any_day) <= 5"),
        ("quarter(any_day), strftime(any_day, '%b')", "true"),
        ("CASE WHEN isodow(any_day) > 5 THEN 'weekend' ELSE dayname(any_day) END", "true"),
        ("CASE WHEN hour(seen) < 6 THEN 6 ELSE hour(seen) END", "true"),
        ("CASE WHEN any_age < 18 THEN 'child' WHEN any_age < 65 THEN 'adult' ELSE 'senior' END", "any_age >= 18"),
        ("CASE WHEN any_age < 18 THEN 'child' WHEN any_age < 65 THEN 'adult' ELSE 'senior' END", "any_age < 65"),
        ("CASE WHEN any_age < 18 THEN 'child' WHEN any_age >= 18 THEN 'adult' END", "true"),
        ("CASE WHEN any_age < 18 THEN 'child' WHEN any_age > 18 THEN 'adult' END", "true"),
        ("CASE WHEN any_age > 10 THEN 1 WHEN any_age > 20 THEN 2 ELSE 3 END", "true"),
        ("CASE WHEN x < 0 THEN 'loss' WHEN x > 0 THEN 'gain' ELSE 'even' END", "x IS NOT NULL"),
        ("CASE WHEN flag THEN 'yes' WHEN NOT flag THEN 'no' ELSE 'unknown' END", "true"),
        ("CASE code WHEN 'a' THEN 1 WHEN 'b' THEN 1 WHEN 'c' THEN 2 END", "code IS NOT NULL"),
        ("CASE code WHEN 'a' THEN 1 WHEN 'b' THEN 2 ELSE 3 END", "code <> 'a'"),
        ("CASE WHEN code IS NULL THEN 'none' WHEN code = 'a' THEN 'b' ELSE code END", "true"),
        ("CASE WHEN code = 'a' THEN spare ELSE 'other' END", "true"),
        ("coalesce(code, spare)", "true"),
        ("coalesce(code, 'none')", "code <> 'b'"),
        ("coalesce(nullif(code, 'a'), 'none')", "true"),
        ("coalesce(flag::VARCHAR, 'unknown')", "true"),
        ("code IS NULL", "true"),
    ],
)
def test_the_keys_are_exactly_the_possible_ones(con, keys, where):
    assert_groups(con, keys, where, keys)


def test_a_stand_in_for_null_survives_a_subquery(con):
    key = "coalesce(kind, 'none')"
    assert_groups(con, key, "true", key, "(SELECT upper(code) AS kind FROM t)")


@pytest.mark.parametrize(
    ("column", "where", "start"),
    [
        ("age", "age IN (19, 27, 28)", "20"),
        ("rate", "rate = 0.29", "0.29"),
        ("small", "small = 0.7", "0.7"),
        ("day", "day = '2026-12-31'", "2026-12-01"),
        ("zoned", "zoned = '2026-11-01 23:00'", "2026-11-01 00:00:00-04"),
        ("monthly", "monthly = '2026-07-31 23:00'", "2026-07-01 00:00:00-04"),
    ],
)
def test_the_mode_is_a_bucket(con, column, where, start):
    assert con.execute(f"SELECT PRIVATE_MODE({column}, 1e9)::VARCHAR FROM t WHERE {where}").fetchall() == [(start,)]


@pytest.mark.parametrize("key", ["age % 10", "CASE WHEN flag THEN age // 5 ELSE 0 END"])
def test_a_key_finer_than_the_buckets_is_refused(con, key):
    with pytest.raises(PrivacyError, match="finer than the column's declared grid"):
        con.execute(f"SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM t GROUP BY {key}")


@pytest.mark.parametrize(
    ("column", "domain", "key", "groups", "finest"),
    [
        ("any_age", "lower := 0, upper := 999999999, step := 1", "any_age // 100000000", 10, "any_age // 2"),
        (
            "any_time",
            f"{YEAR}, step := INTERVAL 1 SECOND",
            "date_trunc('month', any_time)",
            12,
            "date_trunc('second', any_time)",
        ),
    ],
)
def test_few_bins_over_a_grid_that_is_too_long_to_list(column, domain, key, groups, finest):
    with open_database("empty") as con:
        con.execute(f"""
            CREATE TABLE t AS SELECT {COLUMNS} FROM range(100) _(i);
            CALL declare_private('t', one_row_per_person := true); CALL declare_domain('t.{column}', {domain})
        """).fetchall()
        counts = [n for _, n in con.execute(f"SELECT {key}, PRIVATE_COUNT(1e9) FROM t GROUP BY ALL").fetchall()]
        assert counts == [con.execute(f"SELECT count({column}) FROM t").fetchall()[0][0]] + [0] * (groups - 1)
        with pytest.raises(PrivacyError, match="the domain is too large"):
            con.execute(f"SELECT {finest}, PRIVATE_COUNT(1) FROM t GROUP BY ALL")


def test_independent_bins_are_counted_after_binning(con, monkeypatch):
    monkeypatch.setattr(limits, "CANDIDATES", 1_000)
    assert_groups(con, "month(winter), floor(rate)", "true", "month(winter), floor(rate)")
