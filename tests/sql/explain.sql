# EXPLAIN of each function is free, and says what would happen. The bounds are b * ln(candidates / 0.05).
database: clinic

=== A selection, with the budget that it would leave
CALL set_privacy_budget(5);
EXPLAIN SELECT PRIVATE_ARGMAX(count(*), 1, 3) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- says
4 candidates, by c.name; public because: conditions is declared public
diagnoses.patient_id
clipped to [-3, 3]
exponential, with noise of scale 6
with probability 95%, each winner's clipped score is within 26.29 of the best
10 needs eps 2.629
eps 1
score query | SELECT
5 is left now, and 4 would be left after it
--- cost
0

=== A release that the budget does not cover
CALL set_privacy_budget(0.5);
EXPLAIN CREATE TABLE total AS SELECT PRIVATE_COUNT(1) FROM diagnoses;
--- says
the release would be refused
--- then
SELECT count(*) FROM duckdb_tables() WHERE table_name = 'total';
--- rows
0

=== Groups, monotonic and Laplace
EXPLAIN SELECT r.name, PRIVATE_ARGMIN(count(*), 1, 1, groups_per_person := 2, monotonic := true, mechanism := 'laplace')
FROM conditions c JOIN diagnoses d USING (code) JOIN regions r ON r.id = region_id GROUP BY r.name, c.name;
--- says
3 groups, by r.name
at most 2 of the groups
clipped to [0, 1]
laplace, monotonic, with noise of scale 2
within 17.53 of the best
eps 1, or 0.5 for each group
--- cost
0

=== eps is divided by the number of groups where that is below groups_per_person
EXPLAIN SELECT smoker, PRIVATE_COUNT(1, groups_per_person := 10) FROM patients GROUP BY smoker;
--- says
eps 1, or 0.5 for each group

=== A rate
EXPLAIN SELECT PRIVATE_ARGMAX(avg(cost), 1, lower := 0, upper := 50, min_people := 10) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- says
clamped to [0, 50]
10 people
noise of scale 10
within 43.82 of the best
--- cost
0

=== The top k
EXPLAIN SELECT PRIVATE_TOP_K(count(*), 3, 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- says
noise of scale 6
of the best left
--- cost
0

=== The winner's score
EXPLAIN SELECT PRIVATE_ARGMAX(count(*), 1, 2), PRIVATE_WINNER_SCORE(0.5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- says
private_winner_score(0.5)
discrete Laplace noise of scale 4
eps 0.5
--- cost
0

=== A count and a sum
EXPLAIN SELECT PRIVATE_COUNT(0.5), PRIVATE_SUM(cost, 2, 100) FROM diagnoses;
--- says
discrete Laplace noise of scale 2
with probability 95%
clipped to [-100, 100]
discrete Laplace noise of scale 50
--- cost
0

=== A mode
EXPLAIN SELECT PRIVATE_MODE(blood, 0.5, domain := ['A', 'B', 'O']) FROM patients;
--- says
3 candidates
permute_and_flip, monotonic, with noise of scale 2
8.189
--- cost
0

=== A median
EXPLAIN SELECT PRIVATE_MEDIAN(age, 1, lower := 0, upper := 99, step := 1) FROM patients;
--- says
100 points
one unit of weight
exponential, with noise of scale 1
within 7.601 people
--- cost
0

=== Quantiles
EXPLAIN SELECT PRIVATE_QUANTILE(age, [0.25, 0.5, 0.75], 1, lower := 0, upper := 99, step := 1) FROM patients;
--- says
100 points
2 levels of splitting
--- cost
0

=== An average
EXPLAIN SELECT PRIVATE_AVG(age, 1, lower := 0, upper := 99, step := 1) FROM patients;
--- says
a step + 7.378 × (upper - lower) / people
the result is NULL; with probability 95%, 38 people are enough
--- cost
0

=== A synthesis, with k and without
EXPLAIN SELECT PRIVATE_SYNTHESIZE(age, 1, k := 10, lower := 0, upper := 99), PRIVATE_SYNTHESIZE(age, 1, lower := 0, upper := 99)
FROM patients;
--- says
Kolmogorov-Smirnov distance is at most 0.05 +
buys a noisy count
--- cost
0

=== Trusted scores
EXPLAIN SELECT PRIVATE_ARGMAX(name, weight, 1, 1, trust_sensitivity := true) FROM conditions;
--- says
the sensitivity is trusted
nothing is clipped
eps 1

=== Public data
EXPLAIN SELECT PRIVATE_ARGMAX(name, weight, 1, 1) FROM conditions;
--- says
only public data is read

=== A release over an earlier one
EXPLAIN WITH best AS (SELECT PRIVATE_MODE(c.code, 1) AS code FROM conditions c JOIN diagnoses d USING (code)) SELECT PRIVATE_COUNT(2) FROM best JOIN diagnoses USING (code);
--- says
private_mode
private_count
once the earlier release is drawn
--- cost
0

=== No private row is read
CREATE VIEW unreadable AS SELECT i AS person, CASE WHEN i > 0 THEN error('read') ELSE i END AS x FROM range(2) t(i);
CALL declare_private('unreadable', privacy_unit := 'person');
EXPLAIN SELECT PRIVATE_SUM(x, 1, 1) FROM unreadable;
--- says
unreadable.person

=== What would be refused is refused
EXPLAIN SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses GROUP BY code;
--- refused
the candidates depend on private data.
