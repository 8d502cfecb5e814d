database: empty

=== Small integers do not overflow in a row
CREATE TABLE t AS SELECT i AS p, 127::TINYINT AS a, (-128)::TINYINT AS b, 3::UTINYINT AS u, 30000::SMALLINT AS s FROM range(2) r(i);
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_SUM(a + a, 1e12, 1000), PRIVATE_SUM(-b, 1e12, 1000), PRIVATE_SUM(abs(b), 1e12, 1000), PRIVATE_SUM(b // -1, 1e12, 1000),
       PRIVATE_SUM(u - 5, 1e12, 1000), PRIVATE_SUM(-u, 1e12, 1000), PRIVATE_SUM(round(a, -1), 1e12, 1000) FROM t;
--- rows
508 | 256 | 256 | 256 | -4 | -6 | 260
--- then
SELECT PRIVATE_SUM(u << 7, 1e12, 1000), PRIVATE_SUM(b << u, 1e12, 2000), PRIVATE_SUM(multiply(s, s), 1e15, 1e9),
       PRIVATE_SUM(s::TINYINT, 1e12, 1e5), PRIVATE_SUM(list_transform([a], lambda v: v * v)[1], 1e12, 1e5) FROM t;
--- rows
768 | -2048 | 1800000000 | 60000 | 32258
--- then
SELECT PRIVATE_COUNT(1e12), PRIVATE_SUM(n, 1e12, 1000) FROM (SELECT p, unnest([a + a]) AS n FROM t WHERE s * s > 5 AND u - 5 < 0);
--- rows
2 | 508

=== TRY and TRY_CAST still give NULL for what does not fit
CREATE TABLE t AS SELECT 1 AS p, 200::SMALLINT AS s;
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_COUNT(1e12) FROM t WHERE try(s * s) IS NULL AND TRY_CAST(s AS TINYINT) IS NULL;
--- rows
1

=== Large integers and decimals do not overflow in a row, or in one person's sum
CREATE TABLE t AS SELECT 1 AS p, 4000000000 AS b, 5::UBIGINT AS u, 1234567890.5::DECIMAL(18, 3) AS d, 1e30::HUGEINT AS h FROM range(2);
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_COUNT(1e12) FROM (SELECT p, sum(b * b + 1) AS squares, sum(d * d) AS products, min(u - 7) AS least FROM t GROUP BY p)
WHERE squares = 32000000000000000002 AND products = 3048315752507239980.50 AND least = -2;
--- rows
1
--- then
SELECT PRIVATE_SUM(h * h / 1e59, 1e12, 100), PRIVATE_COUNT(1e12) FILTER (WHERE h * -h < 0), PRIVATE_SUM(b * b * b * b * b - 1, 1e12, 1e49) FROM t;
--- twin
SELECT 20.0, 1, 2.048e48

=== A widened value still serves where a smaller integer is needed, and hashes as before
CREATE TABLE t AS SELECT i AS p, (i - 3)::INTEGER AS n, i::UTINYINT AS u, DATE '2026-01-01' AS d FROM range(9) r(i);
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_SUM(dayofyear(d + n * 7) + length(substr('abcdef', p + 1)) + hash(n - 1) % 100 + bit_count(n - 1) + ~(u + 1), 1e12, 1e4),
       PRIVATE_SUM(dayofyear(d + m), 1e12, 1e4)
FROM (SELECT *, max(n + 1) OVER (PARTITION BY p) AS m FROM t);
--- twin
SELECT sum(dayofyear(d + n * 7) + length(substr('abcdef', p + 1)) + hash(n - 1) % 100 + bit_count(n - 1) + ~(u + 1)), sum(dayofyear(d + (n + 1))) FROM t

=== A key keeps its plain type, unless one of its public values needs more
CREATE TABLE t AS SELECT 1 AS p, 200::SMALLINT AS s;
CALL declare_private('t', privacy_unit := 'p');
CALL declare_domain('t.s', [1, 200]);
SELECT s + 1 AS next, s * s AS square, PRIVATE_COUNT(1e12, groups_per_person := 2) AS n FROM t GROUP BY ALL;
--- columns
next SMALLINT
square INTEGER
n BIGINT
--- rows
2 | 1 | 0
201 | 40000 | 1
--- then
SELECT PRIVATE_ARGMAX(s + 1, count(*), 1e12, 1) AS next FROM t GROUP BY s;
--- columns
next SMALLINT
--- rows
201

=== The sensitivity, and not the number of people, makes a sum a HUGEINT
CREATE TABLE t AS SELECT i AS p, 1000000000000001 AS x FROM range(10000) r(i);
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_SUM(x, 1e30, 2e15) AS everyone, PRIVATE_SUM(-x, 1e30, 2e15) FILTER (WHERE p = 0) AS one, PRIVATE_SUM(x, 1e30, 1e9) AS small FROM t;
--- columns
everyone HUGEINT
one HUGEINT
small BIGINT
--- rows
10000000000000010000 | -1000000000000001 | 10000000000000

=== A whole DOUBLE is added exactly under a large sensitivity
CREATE TABLE t AS SELECT 1 AS p, 1001::DOUBLE AS x;
CALL declare_private('t', privacy_unit := 'p');
SELECT PRIVATE_SUM(x, 1e30, 1e15) FROM t;
--- rows
1001.0

=== No row fails a trusted score
CREATE TABLE t AS FROM (VALUES (0, 1e308), (0, -1e308), (0, 1), (0, 3), (1, 5)) v(k, x);
SELECT PRIVATE_ARGMAX(stddev_pop(x) + 6 // (count(ln(x)) - 1), 1, 1, trust_sensitivity := true, missing_score := -1)
FROM range(2) r(k) JOIN t USING (k) GROUP BY r.k;
--- scores
0 | 3
1 | -1
