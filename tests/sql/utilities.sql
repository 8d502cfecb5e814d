# The score of each kind of utility, and the options that change it.
database: clinic

=== count(*) at sensitivity 3 counts up to three rows of each person
SELECT PRIVATE_ARGMAX(count(*), 1, 3) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 3
cold | 3
flu | 4
gout | 0

=== A sensitivity below one clips every row
SELECT PRIVATE_ARGMAX(count(*), 1, 0.5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 0.5
cold | 1.5
flu | 2
gout | 0

=== count of a column skips NULL
SELECT PRIVATE_ARGMAX(count(d.cost), 1, 9) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 5
cold | 2
flu | 4
gout | 0

=== count_if
SELECT PRIVATE_ARGMAX(count_if(d.cost > 15), 1, 2) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 2
cold | 0
flu | 3
gout | 0

=== People are counted once, whatever the sensitivity
SELECT PRIVATE_ARGMAX(count(DISTINCT d.patient_id) FILTER (WHERE d.year = 2025), 1, 9) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 1
cold | 1
flu | 1
gout | 0

=== People who meet a condition, by CASE
SELECT PRIVATE_ARGMAX(count(DISTINCT CASE WHEN d.year = 2026 THEN d.patient_id END), 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 1
cold | 2
flu | 3
gout | 0

=== A sum is clipped for each person, not for each row
SELECT PRIVATE_ARGMAX(sum(d.cost), 1, 25) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 25
cold | 20
flu | 80
gout | 0

=== A negative share is clipped too
SELECT PRIVATE_ARGMAX(sum(20 - d.cost), 1, 12) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | -12
cold | 17
flu | -12
gout | 0

=== Fractions
SELECT PRIVATE_ARGMAX(sum(d.cost / 8), 1, 4.5) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 4.5
cold | 2.5
flu | 12
gout | 0

=== coalesce with 0 and a widening cast change nothing
SELECT PRIVATE_ARGMAX(coalesce(sum(d.cost), 0)::DOUBLE + CAST(count(*) AS HUGEINT), 1, 25) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 25
cold | 23
flu | 82
gout | 0

=== The factor is applied before clipping
SELECT PRIVATE_ARGMAX(c.name, c.weight * count(*), 1, 7) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name, c.weight;
--- scores
asthma | 7
cold | 3
flu | 4
gout | 0

=== The offset is not clipped, and a candidate with no rows has it
SELECT PRIVATE_ARGMAX(c.name, count(*) + 100.5 * c.weight, 1000, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name, c.weight;
--- scores
asthma | 202
cold | 103.5
flu | 104.5
gout | 301.5
--- rows
gout

=== A term of several aggregates is clipped once
SELECT PRIVATE_ARGMAX(2 * count_if(year = 2026) - 3 * count_if(year = 2025), 1, 2) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 0
cold | 2
flu | 4
gout | 0

=== A factor reaches into a bracket
SELECT PRIVATE_ARGMAX((count(*) - 1) / 2, 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 0.5
cold | 1
flu | 1.5
gout | -0.5

=== Minus and abs
SELECT PRIVATE_ARGMAX(-abs(count(*) - 3), 1000, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | -2
cold | 0
flu | -1
gout | -3
--- rows
cold

=== least of two terms, each clipped
SELECT PRIVATE_ARGMAX(least(count_if(year = 2026), 2 * count_if(year = 2025)), 1, 2) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 2
cold | 2
flu | 2
gout | 0

=== greatest with a public value, and another added
SELECT PRIVATE_ARGMAX(c.name, greatest(count(*), c.weight) + 0.25, 1, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name, c.weight;
--- scores
asthma | 2.25
cold | 3.25
flu | 4.25
gout | 3.25

=== ARGMIN negates after clipping
SELECT PRIVATE_ARG_MIN(sum(d.cost), 1e6, 25, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) WHERE c.code <> 'G' GROUP BY c.name;
--- scores
asthma | 25
cold | 20
flu | 80
--- rows
cold

=== monotonic clips a negative share to 0
SELECT PRIVATE_ARGMAX(sum(20 - d.cost), 1, 12, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 0
cold | 17
flu | 10
gout | 0

=== monotonic allows a utility that only falls
SELECT PRIVATE_ARGMAX(10 - count(*), 1, 2, monotonic := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 8
cold | 7
flu | 6
gout | 10

=== Arguments can be named, in any order and any case
SELECT Private_Top_K(count(*), SENSITIVITY => 1, k := 1 + 1, Eps := 2000 / 2, mechanism := 'LAPLACE') FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- rows
[flu, cold]
--- cost
1000

=== A mean is of each person's clamped mean, padded with the worst value
SELECT PRIVATE_ARGMAX(avg(d.cost), 1e6, lower := 4, upper := 34, min_people := 3) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 14
cold | 8
flu | 23.5
gout | 4
--- rows
flu

=== For ARGMIN the worst value is the upper one
SELECT PRIVATE_ARGMIN(avg(d.cost), 1e6, lower := 4, upper := 34, min_people := 3) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- scores
asthma | 34
cold | 18
flu | 23.5
gout | 34
--- rows
cold

=== A rate of a condition, with its winner's score
SELECT PRIVATE_ARGMAX(avg(year = 2026), 1e9, lower := 0, upper := 1, min_people := 1), round(PRIVATE_WINNER_SCORE(1e9), 4)
FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- rows
flu | 0.75

=== The top k are at most all the candidates, best first
SELECT PRIVATE_TOP_K(count(*), 9, 1e4, 1) AS best FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- rows
[flu, cold, asthma, gout]
--- columns
best VARCHAR[]

=== The top k are distinct
SELECT PRIVATE_TOP_K(c.weight, count(*), 3, 1e4, 1) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name, c.weight;
--- rows
[1, 2, 3]

=== Groups with fewer than k candidates have shorter lists
SELECT c.weight, PRIVATE_TOP_K(count(*), 2, 1e4, 1, groups_per_person := 3) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.weight, c.name;
--- rows
1 | [flu, cold]
2 | [asthma]
3 | [gout]

=== The winner's score is the clipped one, with the sign that the query wrote
SELECT PRIVATE_ARGMIN(count(*) + 10, 1e9, 2), PRIVATE_WINNER_SCORE(1e9) FROM conditions c JOIN diagnoses d USING (code) WHERE c.code <> 'G' GROUP BY c.name;
--- rows
asthma | 12.0
--- cost
2e9

=== PRIVATE_COUNT counts people, and PRIVATE_SUM clips their totals
SELECT PRIVATE_COUNT(1e9) AS people, PRIVATE_SUM(cost, 1e9, 25) AS total FROM diagnoses;
--- rows
8 | 150
--- columns
people BIGINT
total BIGINT

=== FILTER on a call keeps the groups
SELECT c.name, PRIVATE_COUNT(1e9, groups_per_person := 4) FILTER (WHERE d.year = 2025 AND c.code <> 'A') FROM conditions c JOIN diagnoses d USING (code) GROUP BY 1;
--- rows
asthma | 0
cold | 1
flu | 1
gout | 0

=== A person counts in at most groups_per_person groups
SELECT sum(n) FROM (SELECT month(seen), PRIVATE_COUNT(1e9, groups_per_person := 2) AS n FROM diagnoses GROUP BY 1);
--- rows
9

=== Only public groups use up a person's groups
SELECT c.name, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM conditions c JOIN diagnoses d USING (code) WHERE c.code <> 'C' GROUP BY 1;
--- rows
asthma | 1
flu | 4
gout | 0

=== With one row for each person, groups_per_person can be left out
CALL declare_private('patients', one_row_per_person := true);
SELECT smoker, PRIVATE_COUNT(1e9) FROM patients GROUP BY smoker;
--- rows
false | 4
true | 2

=== Public data is not clipped, costs nothing and needs no groups_per_person
SELECT chronic, PRIVATE_ARGMAX(name, 10 * weight + length(name), 1000, 1) FROM conditions GROUP BY chronic;
--- scores
false | cold | 14
false | flu | 13
true | asthma | 26
true | gout | 34
--- cost
0

=== Public data can have any utility
SELECT PRIVATE_ARGMAX(max(weight) / count(*), 1000, 1) FROM conditions GROUP BY chronic;
--- scores
false | 0.5
true | 1.5

=== Trusted scores need no declaration, are not clipped, and are charged
CREATE TABLE results AS FROM (VALUES ('tree', 0.75), ('net', 0.875), ('unlisted', 1)) t(model, accuracy);
SELECT PRIVATE_ARGMAX(m.model, r.accuracy, 1000, 0.01, trust_sensitivity := true)
FROM (VALUES ('tree'), ('net')) m(model) JOIN results r USING (model);
--- scores
net | 0.875
tree | 0.75
--- rows
net
--- cost
1000

=== Trusted scores are charged even on public data
SELECT PRIVATE_ARGMAX(name, weight, 1000, 1, trust_sensitivity := true) FROM conditions;
--- rows
gout
--- cost
1000

=== The ledger marks trusted scores
SELECT PRIVATE_ARGMAX(name, weight, 2, 1, trust_sensitivity := true) FROM conditions;
SELECT PRIVATE_MODE(smoker, 3) FROM patients;
SELECT eps, mechanism, trusted FROM privacy_ledger() WHERE eps > 0 ORDER BY eps;
--- rows
2.0 | exponential | true
3.0 | permute_and_flip | false

=== Trusted scores can be any aggregate
SELECT PRIVATE_ARGMAX(median(d.cost), 1e6, 50, trust_sensitivity := true) FROM conditions c JOIN diagnoses d USING (code) WHERE c.code IN ('C', 'F') GROUP BY c.name;
--- scores
cold | 10
flu | 25

=== A missing trusted score counts 0, since a failure would show that it is missing
SELECT PRIVATE_ARGMAX(max(d.cost), 2, 1, trust_sensitivity := true) FROM conditions c JOIN diagnoses d USING (code) WHERE d.year = 2025 GROUP BY c.name;
--- scores
asthma | 500
cold | 0
flu | 30
gout | 0
--- cost
2

=== With no rows, trusted counts and sums are 0 within their formula
SELECT PRIVATE_ARGMIN(c.name, sum(d.cost) FILTER (d.year = 2025) + count(*) / 2 - c.weight, 2, 1, trust_sensitivity := true)
FROM conditions c JOIN diagnoses d USING (code) WHERE d.patient_id > 1 GROUP BY c.name, c.weight;
--- scores
asthma | -2
cold | 0.5
flu | 31
gout | -3

=== A missing trusted loss must not win by counting 0
SELECT PRIVATE_ARGMIN(avg(d.cost), 2, 1, trust_sensitivity := true) FROM conditions c JOIN diagnoses d USING (code) GROUP BY c.name;
--- refused
a candidate that has no score would count 0, and could win by it.
PRIVATE_ARGMIN(avg(d.cost), 2, 1, trust_sensitivity := TRUE, missing_score := 1e9)

=== A trusted score that is not finite fails only where it is public
CREATE TABLE results AS FROM (VALUES ('a', 1), ('b', 'inf'::DOUBLE)) t(x, u);
SELECT PRIVATE_ARGMAX(x, u, 2, 1, trust_sensitivity := true) FROM (VALUES ('a'), ('b')) t(x) JOIN results USING (x);
--- scores
a | 1
b | 0

=== A trusted score that is not finite fails the release
SELECT PRIVATE_ARGMAX(x, u, 2, 1, trust_sensitivity := true) FROM (VALUES ('a', 1), ('b', 'inf'::DOUBLE)) t(x, u);
--- fails
missing_score
--- cost
2

=== missing_score stands in
SELECT PRIVATE_ARGMAX(max(d.cost), 1, 1, trust_sensitivity := true, missing_score := -1.5) FROM conditions c JOIN diagnoses d USING (code)
WHERE d.year = 2025 GROUP BY c.name;
--- scores
asthma | 500
cold | -1.5
flu | 30
gout | -1.5

=== A release_id replays its answer for free, and names one query
SELECT PRIVATE_COUNT(1e9, release_id := 'daily') FROM diagnoses;
--- cost
1e9
--- then
DELETE FROM diagnoses;
select private_count(1e9, release_id := 'daily')   from diagnoses;
--- rows
8
--- cost
0
--- then
SELECT PRIVATE_COUNT(1e9, release_id := 'daily') FROM patients;
--- refused
release_id 'daily' already belongs to another query, or to other parameters.
