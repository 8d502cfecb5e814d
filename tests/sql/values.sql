# declare_domain in every form, and the functions of one column's values.
database: clinic

=== A domain from a public column, outside which values count for no candidate
CALL declare_domain('diagnoses.code', 'conditions.code');
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses GROUP BY code;
--- scores
A | 1
C | 3
F | 4
G | 0

=== A listed domain, with a value twice
CALL declare_domain('patients.blood', ['O', 'AB', 'O']);
SELECT blood, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY blood;
--- rows
AB | 0
O | 3

=== A list can name NULL
CALL declare_domain('patients.blood', ['O', NULL]);
SELECT blood, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY blood;
--- rows
O | 3
NULL | 1

=== A filter on a declared column narrows its domain
CALL declare_domain('patients.blood', ['A', 'B', 'O']);
SELECT PRIVATE_ARGMIN(count(*), 1, 1) FROM patients WHERE blood <> 'B' GROUP BY blood;
--- scores
A | 2
O | 3

=== A domain does not filter a query that does not group by it
CALL declare_domain('patients.blood', ['O']);
SELECT PRIVATE_COUNT(1e9), PRIVATE_SUM((blood = 'A')::INT, 1e9, 1) FROM patients;
--- rows
7 | 2

=== An expression of a declared column
CALL declare_domain('patients.blood', ['A', 'B', 'O']);
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM (SELECT lower(blood) AS kind FROM patients) GROUP BY kind;
--- scores
a | 2
b | 1
o | 3

=== A stand-in for NULL is a candidate
CALL declare_domain('patients.blood', ['A', 'B', 'O']);
SELECT coalesce(blood, 'unknown') AS kind, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY kind;
--- twin
SELECT coalesce(blood, 'unknown'), count(*) FROM patients GROUP BY 1 ORDER BY 1

=== A later domain replaces an earlier one
CALL declare_domain('patients.blood', ['A']);
CALL declare_domain('patients.blood', ['B']);
SELECT PRIVATE_MODE(blood, 1) FROM patients;
--- scores
B | 1

=== A key falls in the bucket that it is in, and both ends start one
CALL declare_domain('patients.age', lower := 0, upper := 72, step := 24);
SELECT age, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY age;
--- rows
0 | 2
24 | 2
48 | 3
72 | 0

=== An upper end between two steps is in the last bucket, and starts none
CALL declare_domain('patients.age', lower := 10, upper := 70, step := 25);
SELECT age, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY age;
--- rows
10 | 3
35 | 2
60 | 2

=== Buckets of a grid are not snapped first
CALL declare_domain('patients.age', lower := 0, upper := 99, step := 1);
SELECT age // 35 AS band, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY band;
--- twin
SELECT age // 35, count(*) FROM patients GROUP BY 1 ORDER BY 1

=== A grid is built in decimal
CREATE TABLE doses AS SELECT 1 AS patient_id, 0.1::DOUBLE + 0.2::DOUBLE AS dose;
CALL declare_private('doses', privacy_unit := 'patient_id');
CALL declare_domain('doses.dose', lower := 0.1, upper := 0.4, step := 0.1);
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM doses GROUP BY dose;
--- scores
0.1 | 0
0.2 | 0
0.3 | 1
0.4 | 0

=== A grid of dates, by months
CALL declare_domain('patients.born', lower := '1956-01-01', upper := '2016-01-01', step := INTERVAL 30 YEAR);
SELECT born, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM patients GROUP BY born;
--- rows
1956-01-01 | 3
1986-01-01 | 3
2016-01-01 | 1

=== A grid of timestamps gives its years
CALL declare_domain('diagnoses.seen', lower := '2024-01-01', upper := '2026-12-31', step := INTERVAL 1 DAY);
SELECT PRIVATE_ARGMAX(count(*), 1, 9) FROM diagnoses GROUP BY year(seen);
--- scores
2024 | 0
2025 | 4
2026 | 9

=== A day is not moved by snapping its afternoon to the next midnight
CALL declare_domain('diagnoses.seen', lower := '2026-01-12', upper := '2026-01-14', step := INTERVAL 1 DAY);
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses GROUP BY seen::DATE;
--- scores
2026-01-12 | 0
2026-01-13 | 1
2026-01-14 | 0

=== Days since a date are not moved either
CALL declare_domain('diagnoses.seen', lower := '2026-01-12', upper := '2026-01-14', step := INTERVAL 1 DAY);
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses GROUP BY date_diff('day', DATE '2026-01-12', seen);
--- scores
0 | 0
1 | 1
2 | 0

=== A grid of times
SELECT PRIVATE_MODE(seen::TIME, 1000, lower := TIME '08:00', upper := TIME '16:00', step := INTERVAL 1 HOUR) FROM diagnoses;
--- rows
09:00:00

=== A domain of a changed public table is refused until it is declared again
CALL declare_domain('diagnoses.code', 'conditions.code');
INSERT INTO conditions VALUES ('X', 'other', false, 1);
SELECT PRIVATE_MODE(code, 1) FROM diagnoses;
--- refused
conditions has changed since it was declared public.
conditions
CALL declare_public('conditions');
--- pasted
--- scores
A | 1
C | 3
F | 4
G | 0
X | 1

=== undeclare forgets the domains too
CALL declare_domain('patients.blood', ['O']);
CALL undeclare('patients');
CALL declare_private('patients', privacy_unit := 'id');
SELECT PRIVATE_MODE(blood, 1) FROM patients;
--- refused
the possible values are not known.

=== A domain from a private column
CALL declare_domain('diagnoses.code', 'patients.blood');
--- refused
the domain patients.blood is private.
'patients.blood'

=== A domain for a column that is not there
CALL declare_domain('patients.height', [1, 2]);
--- refused
there is no column called height.
patients

=== A domain with no table
CALL declare_domain('blood', ['O']);
--- refused
blood is not the name of a column.

=== An empty list
CALL declare_domain('patients.blood', []);
--- refused
a domain is a list of values, or the name of a public column.
[]
CALL declare_domain('table.column', 'public_table.column'), or ['a', 'b'], or lower := 0, upper := 9

=== A list of another type
CALL declare_domain('patients.age', ['young', 'old']);
--- refused
DuckDB cannot run this release.
['young', 'old']

=== A list from private rows
CALL declare_domain('patients.blood', (SELECT list(blood) FROM patients));
--- refused
domain must be a constant.
(SELECT list(blood) FROM patients)

=== A grid of text
CALL declare_domain('patients.blood', lower := 'A', upper := 'Z');
--- refused
a grid holds numbers, dates or times, but the column is VARCHAR.
declare_domain('patients.blood', lower := 'A', upper := 'Z')

=== No domain at all
CALL declare_domain('patients.age');
--- refused
lower and upper are both needed for a grid.
declare_domain('patients.age')
CALL declare_domain('table.column', 'public_table.column'), or ['a', 'b'], or lower := 0, upper := 9

=== A step of hours for dates
CALL declare_domain('patients.born', lower := '2000-01-01', upper := '2001-01-01', step := INTERVAL 1 HOUR);
--- refused
step must be above zero: whole months, or whole days for dates.
INTERVAL '1' HOUR
step := INTERVAL 1 DAY

=== For the mode, a person counts once for each distinct value
SELECT PRIVATE_MODE(year, 1000, domain := [2024, 2025, 2026]) FROM diagnoses;
--- scores
2024 | 0
2025 | 3
2026 | 6
--- rows
2026

=== An inline domain goes before a declared one
CALL declare_domain('patients.blood', ['O']);
SELECT PRIVATE_MODE(blood, 1000, domain := ['A', 'B']) FROM patients;
--- rows
A

=== The mode of a public column, and of a key known from its form
SELECT PRIVATE_MODE(c.name, 1000), PRIVATE_MODE(hour(d.seen), 1000), PRIVATE_MODE(d.cost > 25, 1000) FROM conditions c JOIN diagnoses d USING (code) WHERE d.year = 2026;
--- rows
flu | 9 | false

=== The mode on a grid is a bucket, and leaves out what lies beyond them
SELECT PRIVATE_MODE(cost, 1000, lower := 0, upper := 36, step := 18) FROM diagnoses WHERE cost > 15;
--- rows
18

=== Each person has one unit of weight in the median
SELECT PRIVATE_MEDIAN(cost, 1000, lower := 0, upper := 2000, step := 5) AS median FROM diagnoses;
--- rows
30
--- columns
median INTEGER

=== Values are clamped to the ends of the grid
SELECT PRIVATE_MEDIAN(age, 1000, lower := 0, upper := 25), PRIVATE_AVG(age, 1e6, lower := 35, upper := 45, step := 1) FROM patients;
--- rows
25 | 40

=== NULL and NaN are skipped
SELECT PRIVATE_MEDIAN(x, 1000, lower := 0, upper := 100, step := 1), PRIVATE_AVG(x, 1e6, lower := 0, upper := 100, step := 1)
FROM (SELECT CASE WHEN age < 25 THEN 'nan'::DOUBLE WHEN age > 45 THEN age END AS x FROM patients);
--- rows
60.0 | 60.0

=== A list of q gives a list in the same order
SELECT PRIVATE_QUANTILE(age, [0.8, 0.2, 0.5], 1e4, lower := 0, upper := 100, step := 10) FROM patients;
--- rows
[60, 20, 40]
--- cost
1e4

=== A list of one q is a list
SELECT PRIVATE_QUANTILE(age, q := [0.5], eps := 1000, domain := [0, 41, 100]) FROM patients;
--- rows
[41]

=== The median of dates
SELECT PRIVATE_MEDIAN(born, 1000, lower := '1900-01-01', upper := '2030-01-01') FROM patients;
--- twin
SELECT quantile_disc(born, 0.5) FROM patients

=== The average is of each person's mean
SELECT PRIVATE_AVG(cost, 1e9, lower := 0, upper := 1000, step := 0.5) FROM diagnoses;
--- rows
202.0

=== The average takes only the ends of a listed domain
SELECT round(PRIVATE_AVG(age, 1e9, domain := [0, 38, 43, 63]), 4) FROM patients;
--- rows
39.0

=== A synthesis of as many values as people repeats them
SELECT list_sort(PRIVATE_SYNTHESIZE(age, 1000, k := 7, lower := 0, upper := 100, step := 10)) FROM patients;
--- rows
[10, 20, 30, 40, 50, 60, 70]

=== Without k, a synthesis has about 2 * sqrt(eps * n) values
SELECT len(PRIVATE_SYNTHESIZE(age, 700, lower := 0, upper := 100, step := 10)) BETWEEN 130 AND 141 FROM patients;
--- rows
true
--- cost
700

=== Each function of values works with groups
CALL declare_domain('patients.age', lower := 0, upper := 100, step := 10);
SELECT age > 35 AS older, PRIVATE_MEDIAN(age, 1000, groups_per_person := 1), round(PRIVATE_AVG(age, 1e5, groups_per_person := 1))::INT,
       list_sort(PRIVATE_SYNTHESIZE(age, 1000, k := 3, groups_per_person := 1))
FROM patients WHERE age < 70 GROUP BY older;
--- rows
false | 20 | 20 | [10, 20, 30]
true | 50 | 50 | [40, 50, 60]

=== A grid of a billion points
SELECT PRIVATE_MEDIAN(age / 3, 1000, lower := 0, upper := 100, step := 1e-7) FROM patients;
--- rows
13.3333333

=== A listed value that the column cannot hold is not rounded
SELECT PRIVATE_MEDIAN(age, 1000, domain := [10.5, 40.5, 99]) FROM patients;
--- rows
40.5

=== A key that is finer than the declared grid would lose rows
CALL declare_domain('diagnoses.seen', lower := '2026-01-01', upper := '2026-01-31', step := INTERVAL 1 DAY);
SELECT PRIVATE_ARGMAX(count(*), 1000, 1) FROM diagnoses GROUP BY date_trunc('hour', seen);
--- refused
this key is finer than the column's declared grid.
GROUP BY date_trunc('hour', seen)
--- then
CALL declare_domain('diagnoses.seen', lower := '2026-01-13', upper := '2026-01-14', step := INTERVAL 1 HOUR);
SELECT PRIVATE_ARGMAX(count(*), 1000, 1) FROM diagnoses GROUP BY date_trunc('hour', seen);
--- rows
2026-01-13 14:00:00

=== A rate takes its ends from its form
SELECT round(PRIVATE_AVG(smoker::INTEGER, 1e9), 4), round(PRIVATE_AVG(smoker, 1e9), 4) FROM patients;
--- rows
0.3333 | 0.3333
--- then
SELECT PRIVATE_AVG(smoker, 1e9, lower := 0, upper := 1, step := 0.01) FROM patients;
--- rows
0.33

=== A mean with no ends is shown ends that do not round it
SELECT PRIVATE_AVG(age, 1e9) FROM patients;
--- refused
the possible values are not known.
PRIVATE_AVG(age, ..., lower := 0, upper := 100)
