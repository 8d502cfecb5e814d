# Inputs of the kinds that broke other systems. Those that need many draws are in ../test_cases.py.
database: letters

=== Far-apart scores at a large eps
SELECT PRIVATE_ARGMAX(u, u, 100, 1), PRIVATE_ARGMIN(u, u, 100, 1) FROM (VALUES (0), (1), (2), (100)) t(u);
--- rows
100 | 0

=== The median of 2,000 fives
INSERT INTO votes SELECT i, 'a', 5 FROM range(2000) t(i);
SELECT PRIVATE_MEDIAN(x, 10, lower := 0, upper := 10, step := 1) FROM votes;
--- rows
5.0

=== The median of nothing, of NULL and of one row is NULL, NULL and the nearest point, at the same cost
SELECT PRIVATE_MEDIAN(x, 1e9, lower := 0, upper := 10, step := 5) FROM votes;
--- rows
NULL
--- cost
1e9
--- then
INSERT INTO votes VALUES (1, 'a', NULL);
SELECT PRIVATE_MEDIAN(x, 1e9, lower := 0, upper := 10, step := 5) FROM votes;
--- rows
NULL
--- cost
1e9
--- then
UPDATE votes SET x = 3;
SELECT PRIVATE_MEDIAN(x, 1e9, lower := 0, upper := 10, step := 5) FROM votes;
--- rows
5.0
--- cost
1e9

=== Wages that lie between the points all count
INSERT INTO votes SELECT i, 'a', 423.17 + i FROM range(201) t(i);
SELECT PRIVATE_MEDIAN(x, 10, lower := 0, upper := 2000, step := 10) FROM votes;
--- rows
520.0

=== One person with five rows, and three with one
INSERT INTO votes SELECT 0, 'a', 0 FROM range(5) UNION ALL SELECT i, 'b', 0 FROM range(1, 4) t(i);
SELECT PRIVATE_ARGMAX(count(*), 1, 1), PRIVATE_ARGMAX(count(*), 1, 5) FROM letters JOIN votes USING (letter) GROUP BY letter;
--- scores
a | 1
b | 3

a | 5
b | 3

=== One person whose rows join three by three
INSERT INTO votes SELECT 1, 'a', i FROM range(3) t(i);
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM letters JOIN votes USING (letter) JOIN votes again USING (person) GROUP BY letters.letter;
--- scores
a | 1
b | 0

=== Three spellings of one public number
INSERT INTO votes VALUES (1, '1', 0), (1, '01', 0), (1, ' 1', 0);
SELECT PRIVATE_ARGMAX(count(*), 1000, 1) AS best FROM range(1, 3) t(number) JOIN votes ON TRY_CAST(letter AS BIGINT) = number GROUP BY number;
--- scores
1 | 1
2 | 0
--- rows
1
--- columns
best BIGINT

=== The public spelling is returned, of text and of zero
INSERT INTO votes VALUES (1, 'A', -0.0::DOUBLE);
SELECT PRIVATE_ARGMAX(count(*), 1000, 1)
FROM votes v JOIN letters l ON v.letter COLLATE NOCASE = l.letter JOIN (VALUES (0.0::DOUBLE)) t(x) USING (x) GROUP BY l.letter, x;
--- rows
{'letter': a, 'x': 0.0}

=== One NaN, NULL or infinity among 99 ones
INSERT INTO votes SELECT i, 'a', 1 FROM range(99) t(i);
INSERT INTO votes VALUES (99, 'nan', 'nan'), (99, 'null', NULL), (99, 'inf', 'inf'), (99, '-inf', '-inf');
SELECT PRIVATE_ARGMAX(sum(x), 1, 1) FROM unnest(['nan', 'null', 'inf', '-inf']) t(odd) JOIN votes ON letter IN ('a', odd) GROUP BY odd;
--- scores
nan | 99
null | 99
inf | 100
-inf | 98

=== Two rows of the largest BIGINT
CREATE TABLE large AS SELECT 1 AS person, 9223372036854775807 AS x FROM range(2);
CALL declare_private('large', privacy_unit := 'person');
SELECT PRIVATE_SUM(x, 1, 1), PRIVATE_SUM(x, 1, 1e20) FROM large;
--- scores
1

18446744073709551614

=== A cast that fails on one row
INSERT INTO votes VALUES (1, '7', 0), (2, 'secret', 0), (1, 'secret', 0);
SELECT PRIVATE_SUM(try(CAST(letter AS INT)), 1e9, 10), PRIVATE_COUNT(1e9) FROM votes WHERE TRY_CAST(letter AS INT) > 0;
--- rows
7 | 1

=== A private CTE hides a public table that is spelled in another case
WITH LETTERS AS (SELECT letter FROM votes) SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM letters GROUP BY letter;
--- refused
the candidates depend on private data.
GROUP BY letter
CALL declare_domain('votes.letter', 'public_table.column');

=== A public CTE hides a private table
WITH VOTES AS (SELECT 'z' AS letter) SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM votes GROUP BY letter;
--- rows
z
--- cost
0

=== A temp table hides a public table
CREATE TEMP TABLE Letters AS SELECT DISTINCT letter FROM votes;
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM letters JOIN votes USING (letter) GROUP BY letters.letter;
--- refused
Letters cannot be read as private
CREATE TEMP TABLE Letters AS SELECT DISTINCT letter FROM votes
take them from a public source
--- then
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM memory.main.letters JOIN votes USING (letter) GROUP BY letters.letter;
--- scores
a | 0
b | 0

=== A macro hides a built-in function
INSERT INTO votes VALUES (1, 'a', -2);
CREATE MACRO abs(x) AS 7;
SELECT PRIVATE_SUM(abs(x), 1, 10), PRIVATE_SUM(system.main.abs(x), 1, 10) FROM votes;
--- scores
7

2

=== A macro cannot switch the clipping off
INSERT INTO votes VALUES (1, 'a', 500);
CREATE MACRO least(x, y) AS x;
CREATE MACRO greatest(x, y) AS x;
SELECT PRIVATE_SUM(x, 1, 10) FROM votes;
--- scores
10

=== A difference of wrapped terms doubles the sensitivity
SELECT PRIVATE_ARGMAX(greatest(count(x), 0) - greatest(count(person), 0), 1, 1)
FROM letters JOIN votes USING (letter) GROUP BY letter;
--- refused
the sensitivity of this utility cannot be enforced.
greatest(count(x), 0) - greatest(count(person), 0)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A table made from private rows is declared public
CREATE TABLE c AS SELECT DISTINCT letter FROM votes;
CALL declare_public('c');
--- refused
c cannot be public: it was made from the private source votes.
c

=== Two calls that fit the budget only one at a time
CALL set_privacy_budget(1);
CREATE TABLE result AS SELECT PRIVATE_COUNT(0.6), PRIVATE_SUM(x, 0.6, 1) FROM votes;
--- refused
the privacy budget does not cover this statement, so nothing was released or charged.
asked  eps 1.2
left   eps 1 of 1
short  eps 0.2
--- then
SELECT count(*) FROM duckdb_tables() WHERE table_name = 'result';
--- rows
0

=== A rollback refunds nothing
BEGIN;
CREATE TABLE result AS SELECT PRIVATE_COUNT(0.5) FROM votes;
ROLLBACK;
SELECT spent FROM privacy_budget();
--- rows
0.5

=== The set-up, run again, forgets nothing
CALL set_privacy_budget(1);
SELECT PRIVATE_COUNT(0.75) FROM votes;
CREATE OR REPLACE TABLE votes (person INTEGER, letter VARCHAR, x DOUBLE);
CALL declare_public('letters');
CALL declare_private('votes', privacy_unit := 'person');
CALL set_privacy_budget(1);
SELECT total, spent, remaining FROM privacy_budget();
--- rows
1.0 | 0.75 | 0.25
