# Utilities that cannot be enforced, bad arguments, and calls in the wrong place.
database: clinic

=== A maximum
SELECT PRIVATE_ARGMAX(max(d.cost), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
max(d.cost)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A mean with a sensitivity
SELECT PRIVATE_ARGMAX(avg(d.cost), 1000, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
one person can move a mean by any amount.
avg(d.cost)
PRIVATE_ARGMAX(avg(d.cost), eps, lower := <least>, upper := <greatest>, min_people := 100)
--- then
SELECT PRIVATE_ARGMAX(avg(d.cost), 1000, lower := 0, upper := 500, min_people := 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- rows
asthma

=== A ratio
SELECT PRIVATE_ARGMAX(sum(d.cost) / count(*), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
sum(d.cost) / count(*)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A product of aggregates
SELECT PRIVATE_ARGMAX(count(*) * count(*), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
count(*) * count(*)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A logarithm
SELECT PRIVATE_ARGMAX(ln(1 + count(*)), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
ln(1 + count(*))
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A threshold
SELECT PRIVATE_ARGMAX(CASE WHEN count(*) > 2 THEN 100 ELSE 0 END, 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
CASE WHEN count(*) > 2 THEN 100 ELSE 0 END
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== Two wrapped terms, added
SELECT PRIVATE_ARGMAX(abs(sum(d.cost)) + abs(count(*)), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
abs(sum(d.cost)) + abs(count(*))
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A factor outside a wrapper
SELECT PRIVATE_ARGMAX(2 * abs(count(*) - 3), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
2 * abs(count(*) - 3)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A default other than 0
SELECT PRIVATE_ARGMAX(coalesce(sum(d.cost), 1000), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
coalesce(sum(d.cost), 1000)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A cast that rounds
SELECT PRIVATE_ARGMAX(sum(d.cost / 7)::INTEGER, 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the sensitivity of this utility cannot be enforced.
CAST(sum(d.cost / 7) AS INT)
price * count(*) - 10
-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))
avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range

=== A private factor
SELECT PRIVATE_ARGMAX(d.cost * count(*), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
this is neither a key nor inside an aggregate.
d.cost

=== Distinct values that people share
SELECT PRIVATE_ARGMAX(count(DISTINCT d.year), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
DISTINCT is over something other than the person.
count(DISTINCT d.year)

=== A sum of distinct values
SELECT PRIVATE_ARGMAX(sum(DISTINCT d.cost), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
DISTINCT is over something other than the person.
sum(DISTINCT d.cost)

=== One row's value as the utility
SELECT PRIVATE_ARGMAX(c.name, d.cost, 1000, 100) FROM conditions c JOIN diagnoses d USING (code);
--- refused
the utility is no aggregate of the private rows.
d.cost
GROUP BY the candidate
sum(d.cost)
--- then
SELECT PRIVATE_ARGMAX(sum(d.cost), 1000, 500) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- rows
asthma

=== A sum of text
SELECT PRIVATE_SUM(code, 1, 1) FROM diagnoses;
--- refused
a number is needed here, but this is VARCHAR.
sum(code)

=== Text as the utility
SELECT PRIVATE_ARGMAX(code, name, 1, 1) FROM conditions;
--- refused
a number is needed here, but this is VARCHAR.
name

=== No key is left to choose
SELECT c.name, PRIVATE_ARGMAX(count(*), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
there is nothing to choose from.
private_argmax(count(*), 1, 1)
SELECT PRIVATE_ARGMAX(candidate, utility, ...) FROM ...

=== No GROUP BY
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses;
--- refused
there is nothing to choose from.
private_argmax(count(*), 1, 1)
SELECT PRIVATE_ARGMAX(candidate, utility, ...) FROM ...

=== Groups with no groups_per_person
SELECT c.name, PRIVATE_COUNT(1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the result has several groups, and one person could count in all of them.
private_count(1)
This drops nobody:
PRIVATE_COUNT(1, groups_per_person := 4)

=== monotonic with abs
SELECT PRIVATE_ARGMAX(abs(count(*) - 2), 1, 1, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
this utility is not monotonic.
private_argmax(abs(count(*) - 2), 1, 1, monotonic := TRUE)

=== monotonic with a difference
SELECT PRIVATE_ARGMAX(count(*) - sum(d.cost), 1, 1, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
this utility is not monotonic.
private_argmax(count(*) - sum(d.cost), 1, 1, monotonic := TRUE)

=== monotonic with factors of both signs
SELECT PRIVATE_ARGMAX(c.name, (c.weight - 2) * count(*), 1, 1, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name, c.weight;
--- refused
this utility is not monotonic.
private_argmax(c.name, (c.weight - 2) * count(*), 1, 1, monotonic := TRUE)

=== monotonic with terms of both signs
SELECT PRIVATE_ARGMAX(least(count(*), 5 - count(*)), 1, 1, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
this utility is not monotonic.
private_argmax(least(count(*), 5 - count(*)), 1, 1, monotonic := TRUE)

=== No sensitivity
SELECT PRIVATE_ARGMAX(count(*), 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
private_argmax was given no sensitivity.
private_argmax(count(*), 1)
PRIVATE_ARGMAX([candidate,] utility, eps, sensitivity)

=== No arguments
SELECT PRIVATE_COUNT() FROM diagnoses;
--- refused
private_count was given no eps.
private_count()
PRIVATE_COUNT(eps)

=== A star, as in count
SELECT PRIVATE_COUNT(*) FROM diagnoses;
--- refused
eps must be a constant.
*

=== A column, as in count
SELECT PRIVATE_COUNT(patient_id, 1) FROM diagnoses;
--- refused
private_count was given too many arguments.
private_count(patient_id, 1)
PRIVATE_COUNT(eps)

=== DISTINCT, as in sum
SELECT PRIVATE_SUM(DISTINCT cost, 1, 1) FROM diagnoses;
--- refused
DISTINCT cannot stand in PRIVATE_SUM.
FROM (SELECT DISTINCT <the person>, cost FROM ...)

=== Counting distinct values is not counting people
SELECT PRIVATE_COUNT(DISTINCT code, 1) FROM diagnoses;
--- refused
If code is the person, write PRIVATE_COUNT(1). Values that several people share cannot be counted.
FROM (SELECT count(DISTINCT code) AS n FROM ... GROUP BY <the person>)

=== eps, twice
SELECT PRIVATE_COUNT(eps := 1, eps := 2) FROM diagnoses;
--- refused
eps is given twice.
private_count(eps := 1, eps := 2)
PRIVATE_COUNT(eps)

=== A misspelt option
SELECT PRIVATE_SUM(cost, epsilon := 1, sensitivity := 1) FROM diagnoses;
--- refused
private_sum has no option epsilon.
private_sum(cost, epsilon := 1, sensitivity := 1)

=== A seed
SELECT PRIVATE_COUNT(1, seed := 42) FROM diagnoses;
--- refused
private_count has no option seed.
private_count(1, seed := 42)

=== An option of another function
SELECT PRIVATE_COUNT(1, mechanism := 'laplace') FROM diagnoses;
--- refused
private_count has no option mechanism.
private_count(1, mechanism := 'laplace')

=== An unknown mechanism
SELECT PRIVATE_ARGMAX(name, weight, 1, 1, mechanism := 'gaussian') FROM conditions;
--- refused
there is no mechanism called gaussian.
'gaussian'

=== A flag that is not true or false
SELECT PRIVATE_ARGMAX(name, weight, 1, 1, monotonic := 'yes') FROM conditions;
--- refused
monotonic must be true or false.
'yes'
monotonic := true

=== eps as text
SELECT PRIVATE_COUNT('one') FROM diagnoses;
--- refused
eps must be a finite number.
'one'
PRIVATE_COUNT(eps)

=== A random eps
SELECT PRIVATE_COUNT(random()) FROM diagnoses;
--- refused
random is not a constant.
random()

=== No groups for a person
SELECT c.name, PRIVATE_COUNT(1, groups_per_person := 0) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
groups_per_person must be above zero.
0
groups_per_person := <the most groups that one person is in>

=== A part of a group for a person
SELECT c.name, PRIVATE_COUNT(1, groups_per_person := 1.5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
groups_per_person must be a whole number.
1.5
groups_per_person := <the most groups that one person is in>

=== The top none
SELECT PRIVATE_TOP_K(name, weight, 0, 1, 1) FROM conditions;
--- refused
k must be above zero.
0
PRIVATE_TOP_K([candidate,] utility, k, eps, sensitivity)

=== A percentage for q
SELECT PRIVATE_QUANTILE(age, 90, 1, lower := 0, upper := 100) FROM patients;
--- refused
q must be from 0 to 1.
90
PRIVATE_QUANTILE(x, q, eps)

=== An empty list for q
SELECT PRIVATE_QUANTILE(age, [], 1, lower := 0, upper := 100) FROM patients;
--- refused
q must be a finite number.
[]
PRIVATE_QUANTILE(x, q, eps)

=== NULL among the q
SELECT PRIVATE_QUANTILE(age, [0.5, NULL], 1, lower := 0, upper := 100) FROM patients;
--- refused
q must be a finite number.
[0.5, NULL]
PRIVATE_QUANTILE(x, q, eps)

=== A median with no domain
SELECT PRIVATE_MEDIAN(age, 1000) FROM patients;
--- refused
the possible values are not known.
age
PRIVATE_MEDIAN(age, ..., lower := 0, upper := 100, step := 1)
--- then
CALL declare_domain('patients.age', lower := 0, upper := 100, step := 1);
SELECT PRIVATE_MEDIAN(age, 1000) FROM patients;
--- rows
40

=== A mode of text with no domain
SELECT PRIVATE_MODE(blood, 1000) FROM patients;
--- refused
the possible values are not known.
blood
PRIVATE_MODE(blood, ..., domain := ['a', 'b'])

=== A median of text
SELECT PRIVATE_MEDIAN(blood, 1, domain := ['A', 'B', 'O']) FROM patients;
--- refused
PRIVATE_MEDIAN needs numbers, dates or times, not VARCHAR.
blood

=== A median of an aggregate
SELECT PRIVATE_MEDIAN(sum(cost), 1, lower := 0, upper := 100) FROM diagnoses;
--- refused
PRIVATE_MEDIAN takes a value of a row, not an aggregate.
sum(cost)

=== Only one end of a grid
SELECT PRIVATE_MEDIAN(age, 1, upper := 100) FROM patients;
--- refused
lower and upper are both needed for a grid.
private_median(age, 1, upper := 100)
lower := 0, upper := 100

=== Ends in the wrong order
SELECT PRIVATE_AVG(age, 1, lower := 100, upper := 0) FROM patients;
--- refused
lower must be below upper.
private_avg(age, 1, lower := 100, upper := 0)
lower := 0, upper := 100

=== An end from the data
SELECT PRIVATE_AVG(age, 1, lower := 0, upper := (SELECT max(age) FROM patients)) FROM patients;
--- refused
upper must be a constant.
(SELECT max(age) FROM patients)

=== A step of nothing
SELECT PRIVATE_AVG(age, 1, lower := 0, upper := 100, step := 0) FROM patients;
--- refused
step must be above zero.
0
lower := 0, upper := 100, step := 1

=== A list and a grid
SELECT PRIVATE_MODE(age, 1, domain := [1, 2], lower := 0, upper := 100) FROM patients;
--- refused
a domain is a list or a grid, not both.
private_mode(age, 1, domain := [1, 2], lower := 0, upper := 100)
PRIVATE_MODE(x, eps)

=== A private domain
SELECT PRIVATE_MODE(blood, 1, domain := 'patients.blood') FROM patients;
--- refused
the domain patients.blood is private.
'patients.blood'

=== A mean with no min_people
SELECT PRIVATE_ARGMAX(avg(d.cost), 1, lower := 0, upper := 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
the best mean needs min_people.
private_argmax(avg(d.cost), 1, lower := 0, upper := 1)
PRIVATE_ARGMAX([candidate,] avg(x), eps, lower := a, upper := b, min_people := m)

=== Bounds on something other than a mean
SELECT PRIVATE_ARGMAX(sum(d.cost), 1, lower := 0, upper := 1, min_people := 5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
with lower and upper, the utility must be one avg(x).
sum(d.cost)
PRIVATE_ARGMAX([candidate,] avg(x), eps, lower := a, upper := b, min_people := m)

=== A mean between equal bounds
SELECT PRIVATE_ARGMAX(avg(d.cost), 1, lower := 1, upper := 1, min_people := 5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
lower must be below upper.
private_argmax(avg(d.cost), 1, lower := 1, upper := 1, min_people := 5)
PRIVATE_ARGMAX([candidate,] avg(x), eps, lower := a, upper := b, min_people := m)

=== A synthesis that would take minutes
SELECT PRIVATE_SYNTHESIZE(age, 1, k := 1000000, lower := 0, upper := 100, step := 0.001) FROM patients;
--- refused
drawing 1,000,000 synthetic values from a grid of 100,001 points could take minutes or more.

=== A winner's score with no winner
SELECT PRIVATE_WINNER_SCORE(1) FROM diagnoses;
--- refused
PRIVATE_WINNER_SCORE needs one PRIVATE_ARGMAX or PRIVATE_ARGMIN beside it, not 0.
private_winner_score(1)
SELECT PRIVATE_ARGMAX(count(*), 0.5, 1), PRIVATE_WINNER_SCORE(0.5) FROM ...

=== A winner's score with two winners
SELECT PRIVATE_ARGMAX(name, weight, 1, 1), PRIVATE_ARGMIN(name, weight, 1, 1), PRIVATE_WINNER_SCORE(1) FROM conditions;
--- refused
PRIVATE_WINNER_SCORE needs one PRIVATE_ARGMAX or PRIVATE_ARGMIN beside it, not 2.
private_winner_score(1)
SELECT PRIVATE_ARGMAX(count(*), 0.5, 1), PRIVATE_WINNER_SCORE(0.5) FROM ...

=== missing_score with enforced scores
SELECT PRIVATE_ARGMAX(count(*), 1, 1, missing_score := 0) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
missing_score needs trust_sensitivity := true.
0

=== Trusted scores with private candidates
SELECT PRIVATE_ARGMAX(count(*), 1, 1, trust_sensitivity := true) FROM diagnoses GROUP BY code;
--- refused
the candidates depend on private data.
GROUP BY code
CALL declare_domain('diagnoses.code', 'public_table.column');

=== Two release ids
SELECT PRIVATE_COUNT(1, release_id := 'a'), PRIVATE_COUNT(1, release_id := 'b') FROM diagnoses;
--- refused
the statement has more than one release_id.

=== A call inside a call
SELECT PRIVATE_SUM(cost / PRIVATE_COUNT(1), 1, 1) FROM diagnoses;
--- refused
one private function stands inside another.
cost / private_count(1)

=== A call in WHERE
SELECT name FROM conditions WHERE name = PRIVATE_ARGMAX(name, weight, 1, 1);
--- refused
a private function cannot stand in this clause.
private_argmax(name, weight, 1, 1)

=== A call as a window
SELECT PRIVATE_COUNT(1) OVER (PARTITION BY code) FROM diagnoses;
--- refused
a private function is not a window function.
private_count(1) OVER (PARTITION BY code)

=== A release in a view
CREATE VIEW total AS SELECT PRIVATE_COUNT(1e9) AS n FROM diagnoses;
--- refused
a release cannot stand in a view or a macro.
SELECT private_count(1e9) AS n FROM diagnoses
CREATE TABLE winner AS SELECT PRIVATE_ARGMAX(...) ...;
--- then
CREATE TABLE total AS SELECT PRIVATE_COUNT(1e9) AS n FROM diagnoses;
FROM total;
--- rows
8

=== A release in a macro
CREATE MACRO total() AS TABLE SELECT PRIVATE_COUNT(1) FROM diagnoses;
--- refused
a release cannot stand in a view or a macro.
SELECT private_count(1) FROM diagnoses
CREATE TABLE winner AS SELECT PRIVATE_ARGMAX(...) ...;

=== A release in a correlated query
SELECT name, (SELECT PRIVATE_COUNT(1) FROM diagnoses d WHERE d.code = c.code) FROM conditions c;
--- refused
there is no column called c.code.
c.code

=== A release in a lateral query
SELECT * FROM conditions c, LATERAL (SELECT PRIVATE_COUNT(1) FROM diagnoses d WHERE d.code = c.code);
--- refused
there is no column called c.code.
c.code

=== A release in a recursive query
WITH RECURSIVE again(i, n) AS (SELECT 0, 0 UNION ALL SELECT i + 1, (SELECT PRIVATE_COUNT(1) FROM diagnoses) FROM again WHERE i < 9)
FROM again;
--- refused
a release cannot stand in a recursive query.
SELECT private_count(1) FROM diagnoses
CREATE TABLE winner AS SELECT PRIVATE_ARGMAX(...) ...;

=== A release in UPDATE
UPDATE regions SET id = (SELECT PRIVATE_COUNT(1) FROM diagnoses);
--- refused
a release cannot stand in this kind of statement.
UPDATE regions SET id = (SELECT private_count(1) FROM diagnoses)

=== A prepared release
PREPARE total AS SELECT PRIVATE_COUNT(1) FROM diagnoses;
--- refused
a release cannot stand in this kind of statement.

=== EXPLAIN ANALYZE
EXPLAIN ANALYZE SELECT PRIVATE_COUNT(1) FROM diagnoses;
--- refused
EXPLAIN ANALYZE cannot be used on a release.

=== A misspelt table
SELECT PRIVATE_COUNT(1) FROM diagnosis;
--- refused
there is no table, view or file called diagnosis.
diagnosis

=== A misspelt column
SELECT PRIVATE_SUM(costs, 1, 1) FROM diagnoses;
--- refused
there is no column called costs.
costs

=== A misspelt function
SELECT PRIVATE_SUM(abz(cost), 1, 1) FROM diagnoses;
--- refused
there is no function called abz.
abz(cost)

=== An ambiguous column
SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM conditions c, regions r, diagnoses GROUP BY name;
--- refused
the name name is ambiguous.
name

=== Types that DuckDB cannot add
SELECT PRIVATE_SUM(seen + code, 1, 1) FROM diagnoses;
--- refused
DuckDB cannot run this release.
seen + code

=== A syntax error
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE;
--- refused
Parser Error: syntax error at or near "WHERE"

=== A parameter with no value
SELECT PRIVATE_COUNT($eps) FROM diagnoses;
--- refused
no value was given for the parameters $eps.
