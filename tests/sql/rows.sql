# Per-person rows stay so under these operators, and then mean what they mean in plain DuckDB.
database: clinic

=== A join on the person
SELECT PRIVATE_SUM(cost * age, 1e12, 1e6)
FROM diagnoses JOIN patients ON id = patient_id;
--- twin
SELECT sum(cost * age)
FROM diagnoses JOIN patients ON id = patient_id

=== A left join on the person keeps those with no match
SELECT PRIVATE_SUM(age + coalesce(cost, 1), 1e12, 1e6)
FROM patients LEFT JOIN diagnoses ON id = patient_id AND year = 2025;
--- twin
SELECT sum(age + coalesce(cost, 1))
FROM patients LEFT JOIN diagnoses ON id = patient_id AND year = 2025

=== A full join on the person
SELECT PRIVATE_SUM(coalesce(age, 3) * coalesce(cost, 2), 1e12, 1e6)
FROM patients FULL JOIN (FROM diagnoses WHERE patient_id > 3) ON id = patient_id;
--- twin
SELECT sum(coalesce(age, 3) * coalesce(cost, 2))
FROM patients FULL JOIN (FROM diagnoses WHERE patient_id > 3) ON id = patient_id

=== A bracketed join
SELECT PRIVATE_SUM(age * coalesce(weight, 10), 1e12, 1e6)
FROM patients LEFT JOIN (diagnoses JOIN conditions USING (code)) ON id = patient_id AND chronic;
--- twin
SELECT sum(age * coalesce(weight, 10))
FROM patients LEFT JOIN (diagnoses JOIN conditions USING (code)) ON id = patient_id AND chronic

=== SEMI JOIN on the person
SELECT PRIVATE_SUM(age, 1e12, 1e6)
FROM patients SEMI JOIN diagnoses ON id = patient_id AND year = 2025;
--- twin
SELECT sum(age)
FROM patients SEMI JOIN diagnoses ON id = patient_id AND year = 2025

=== ANTI JOIN with public rows
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM diagnoses ANTI JOIN conditions USING (code);
--- twin
SELECT sum(cost)
FROM diagnoses ANTI JOIN conditions USING (code)

=== Private rows that no public row matched
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM diagnoses LEFT JOIN conditions c USING (code) WHERE c.name IS NULL;
--- twin
SELECT sum(cost)
FROM diagnoses LEFT JOIN conditions c USING (code) WHERE c.name IS NULL

=== ASOF JOIN within a person
SELECT PRIVATE_SUM(a.cost - b.cost, 1e12, 1e6)
FROM diagnoses a ASOF JOIN diagnoses b ON a.patient_id = b.patient_id AND a.seen > b.seen;
--- twin
SELECT sum(a.cost - b.cost)
FROM diagnoses a ASOF JOIN diagnoses b ON a.patient_id = b.patient_id AND a.seen > b.seen

=== NOT EXISTS for each public row
SELECT PRIVATE_SUM(age * weight, 1e12, 1e6)
FROM patients p, conditions c WHERE NOT EXISTS (FROM diagnoses d WHERE d.patient_id = p.id AND d.code = c.code);
--- twin
SELECT sum(age * weight)
FROM patients p, conditions c WHERE NOT EXISTS (FROM diagnoses d WHERE d.patient_id = p.id AND d.code = c.code)

=== IN over the person and another column
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM diagnoses WHERE (patient_id, seen) IN (SELECT patient_id, max(seen) FROM diagnoses GROUP BY 1);
--- twin
SELECT sum(cost)
FROM diagnoses WHERE (patient_id, seen) IN (SELECT patient_id, max(seen) FROM diagnoses GROUP BY 1)

=== IN inside OR
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM diagnoses WHERE patient_id IN (SELECT id FROM patients WHERE smoker) OR cost < 10;
--- twin
SELECT sum(cost)
FROM diagnoses WHERE patient_id IN (SELECT id FROM patients WHERE smoker) OR cost < 10

=== NOT IN on the person
SELECT PRIVATE_SUM(age, 1e12, 1e6)
FROM patients WHERE (id NOT IN (SELECT patient_id FROM diagnoses WHERE code = 'A' AND patient_id > 0)) OR smoker;
--- twin
SELECT sum(age)
FROM patients WHERE (id NOT IN (SELECT patient_id FROM diagnoses WHERE code = 'A' AND patient_id > 0)) OR smoker

=== A scalar subquery on the person
SELECT PRIVATE_SUM((SELECT age FROM patients WHERE id = patient_id), 1e12, 1e6)
FROM diagnoses;
--- twin
SELECT sum((SELECT age FROM patients WHERE id = patient_id))
FROM diagnoses

=== A scalar subquery on public rows
SELECT PRIVATE_SUM((SELECT weight FROM conditions ORDER BY abs(weight - cost / 10), weight LIMIT 1), 1e12, 1e6)
FROM diagnoses WHERE patient_id > 0;
--- twin
SELECT sum((SELECT weight FROM conditions ORDER BY abs(weight - cost / 10), weight LIMIT 1))
FROM diagnoses WHERE patient_id > 0

=== A lateral subquery with a limit for each person
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM patients p, LATERAL (SELECT cost FROM diagnoses WHERE patient_id = p.id ORDER BY seen LIMIT 2);
--- twin
SELECT sum(cost)
FROM patients p, LATERAL (SELECT cost FROM diagnoses WHERE patient_id = p.id ORDER BY seen LIMIT 2)

=== UNION ALL BY NAME
SELECT PRIVATE_SUM(coalesce(cost, age), 1e12, 1e6)
FROM (FROM diagnoses WHERE code <> 'G' UNION ALL BY NAME FROM patients);
--- twin
SELECT sum(coalesce(cost, age))
FROM (FROM diagnoses WHERE code <> 'G' UNION ALL BY NAME FROM patients)

=== UNION with the person
SELECT PRIVATE_SUM(x, 1e12, 1e6)
FROM (SELECT id, age AS x FROM patients UNION SELECT patient_id, cost FROM diagnoses WHERE code <> 'G');
--- twin
SELECT sum(x)
FROM (SELECT id, age AS x FROM patients UNION SELECT patient_id, cost FROM diagnoses WHERE code <> 'G')

=== EXCEPT on the person
SELECT PRIVATE_SUM(id, 1e12, 1e6)
FROM (SELECT id FROM patients EXCEPT SELECT patient_id FROM diagnoses WHERE year = 2025);
--- twin
SELECT sum(id)
FROM (SELECT id FROM patients EXCEPT SELECT patient_id FROM diagnoses WHERE year = 2025)

=== INTERSECT on the person
SELECT PRIVATE_SUM(id, 1e12, 1e6)
FROM (SELECT id FROM patients INTERSECT SELECT patient_id FROM diagnoses WHERE year = 2025);
--- twin
SELECT sum(id)
FROM (SELECT id FROM patients INTERSECT SELECT patient_id FROM diagnoses WHERE year = 2025)

=== GROUP BY the person, with several aggregates
SELECT PRIVATE_SUM(total + len(codes) + last, 1e12, 1e6)
FROM (SELECT sum(cost) AS total, list(DISTINCT code) AS codes, arg_max(year, seen) AS last
      FROM diagnoses WHERE code <> 'G' GROUP BY patient_id, region_id);
--- twin
SELECT sum(total + len(codes) + last)
FROM (SELECT sum(cost) AS total, list(DISTINCT code) AS codes, arg_max(year, seen) AS last
      FROM diagnoses WHERE code <> 'G' GROUP BY patient_id, region_id)

=== An alias in HAVING goes before a column that is no key
SELECT PRIVATE_SUM(cost, 1e12, 1e6)
FROM (SELECT patient_id, sum(cost) AS cost FROM diagnoses WHERE code <> 'G' GROUP BY 1 HAVING cost > 15);
--- twin
SELECT sum(cost)
FROM (SELECT patient_id, sum(cost) AS cost FROM diagnoses WHERE code <> 'G' GROUP BY 1 HAVING cost > 15)

=== DISTINCT with the person
SELECT PRIVATE_SUM(year, 1e12, 1e6)
FROM (SELECT DISTINCT patient_id, year FROM diagnoses WHERE code <> 'G');
--- twin
SELECT sum(year)
FROM (SELECT DISTINCT patient_id, year FROM diagnoses WHERE code <> 'G')

=== A running sum
SELECT PRIVATE_SUM(running, 1e12, 1e6)
FROM (SELECT sum(cost) OVER (PARTITION BY patient_id ORDER BY seen RANGE INTERVAL 40 DAYS PRECEDING) AS running
      FROM diagnoses WHERE code <> 'G');
--- twin
SELECT sum(running)
FROM (SELECT sum(cost) OVER (PARTITION BY patient_id ORDER BY seen RANGE INTERVAL 40 DAYS PRECEDING) AS running
      FROM diagnoses WHERE code <> 'G')

=== lag with a default
SELECT PRIVATE_SUM(step, 1e12, 1e6)
FROM (SELECT abs(cost - lag(cost, 1, 0) OVER (PARTITION BY patient_id ORDER BY seen)) AS step FROM diagnoses WHERE code <> 'G');
--- twin
SELECT sum(step)
FROM (SELECT abs(cost - lag(cost, 1, 0) OVER (PARTITION BY patient_id ORDER BY seen)) AS step FROM diagnoses WHERE code <> 'G')

=== unnest in FROM
SELECT PRIVATE_SUM(x, 1e12, 1e6)
FROM patients, unnest([age, id, NULL]) t(x);
--- twin
SELECT sum(x)
FROM patients, unnest([age, id, NULL]) t(x)

=== unnest in SELECT
SELECT PRIVATE_SUM(TRY_CAST(part AS INTEGER), 1e12, 1e6)
FROM (SELECT unnest(string_split(born::VARCHAR, '-')) AS part FROM patients);
--- twin
SELECT sum(TRY_CAST(part AS INTEGER))
FROM (SELECT unnest(string_split(born::VARCHAR, '-')) AS part FROM patients)

=== A column goes before an alias, and an alias can be used again
SELECT PRIVATE_SUM(b + d, 1e12, 1e6)
FROM (SELECT age + 1 AS age, age * 2 AS b, id + 1 AS c, c * 3 AS d FROM patients WHERE age > 10 AND c > 2);
--- twin
SELECT sum(b + d)
FROM (SELECT age + 1 AS age, age * 2 AS b, id + 1 AS c, c * 3 AS d FROM patients WHERE age > 10 AND c > 2)

=== A star with EXCLUDE, REPLACE and RENAME
SELECT PRIVATE_SUM(years + who, 1e12, 1e6)
FROM (SELECT * EXCLUDE (blood) RENAME (id AS who) FROM (SELECT * REPLACE (age * 2 AS age) FROM patients)) t(who, years);
--- twin
SELECT sum(years + who)
FROM (SELECT * EXCLUDE (blood) RENAME (id AS who) FROM (SELECT * REPLACE (age * 2 AS age) FROM patients)) t(who, years)

=== A star over a join repeats a name
SELECT PRIVATE_SUM(cost * ascii(code), 1e12, 1e6)
FROM (SELECT * FROM diagnoses d JOIN conditions c ON c.code > d.code);
--- twin
SELECT sum(cost * ascii(code))
FROM (SELECT * FROM diagnoses d JOIN conditions c ON c.code > d.code)

=== A CTE can hide another of its name
SELECT PRIVATE_SUM(c, 1e12, 1e6)
FROM (WITH a AS (SELECT age AS c FROM patients) FROM (WITH a AS (SELECT c + 1 AS c FROM a) FROM a));
--- twin
SELECT sum(c)
FROM (WITH a AS (SELECT age AS c FROM patients) FROM (WITH a AS (SELECT c + 1 AS c FROM a) FROM a))

=== Operators keep their precedence
SELECT PRIVATE_SUM((-age ** 2 % 7 + 100 // age * 2 - (age & 3 | 4) + (age << 1 + 1))::INTEGER, 1e12, 1e6)
FROM patients;
--- twin
SELECT sum((-age ** 2 % 7 + 100 // age * 2 - (age & 3 | 4) + (age << 1 + 1))::INTEGER)
FROM patients

=== Lists, structs, lambdas and methods
SELECT PRIVATE_SUM(list_transform([age, id], lambda x: x + id)[1] + {a: blood}.a.lower().ascii(), 1e12, 1e6)
FROM patients;
--- twin
SELECT sum(list_transform([age, id], lambda x: x + id)[1] + {a: blood}.a.lower().ascii())
FROM patients

=== Dates and intervals
SELECT PRIVATE_SUM(date_diff('day', DATE '2025-01-01', seen + INTERVAL (cost) DAY), 1e12, 1e6)
FROM diagnoses WHERE date(seen) < '2026-06-30';
--- twin
SELECT sum(date_diff('day', DATE '2025-01-01', seen + INTERVAL (cost) DAY))
FROM diagnoses WHERE date(seen) < '2026-06-30'

=== A macro's default stands for an argument that is left out
CREATE MACRO times(x, factor := 2) AS x * factor;
SELECT PRIVATE_SUM(times(age) + times(id, factor := 5), 1e12, 1e6)
FROM patients;
--- twin
SELECT sum(times(age) + times(id, factor := 5))
FROM patients

=== A person's first value of a declared column has its domain
CALL declare_domain('diagnoses.year', [2025, 2026]);
SELECT cohort, PRIVATE_COUNT(1e9, groups_per_person := 1) FROM (SELECT min(year) AS cohort FROM diagnoses GROUP BY patient_id) GROUP BY 1;
--- rows
2025 | 3
2026 | 5

=== A scalar subquery with several rows is NULL, and no error
SELECT PRIVATE_SUM((SELECT cost FROM diagnoses WHERE patient_id = id), 1e9, 1000) FROM patients;
--- rows
105

=== The person is found over several hops, and orphans count for nobody
CREATE TABLE stays AS FROM (VALUES (10, 1), (11, 1), (12, 2), (13, 99)) t(stay, who);
CREATE TABLE doses AS FROM (VALUES (10, 3), (11, 4), (12, 1), (13, 100), (14, 100), (NULL, 100)) t(stay, amount);
CALL declare_private('stays', via := 'who = patients.id');
CALL declare_private('doses', via := 'stay = stays.stay');
SELECT PRIVATE_COUNT(1e9), PRIVATE_SUM(amount, 1e9, 5) FROM doses;
--- rows
2 | 6
--- then
SELECT PRIVATE_SUM(amount * age, 1e9, 999) FROM doses JOIN stays USING (stay) JOIN patients ON who = id;
--- rows
510

=== The parent key of via must be unique
CREATE TABLE notes AS SELECT 'A' AS code;
CALL declare_private('notes', via := 'code = diagnoses.code');
--- refused
diagnoses.code is not unique.
Remove the duplicates

=== The parent of via must be private
CREATE TABLE notes AS SELECT 'A' AS code;
CALL declare_private('notes', via := 'code = conditions.code');
--- refused
conditions does not lead to a privacy unit.
'code = conditions.code'
CALL declare_private('conditions', privacy_unit := 'person_column');

=== Who the person is, is never guessed
CALL declare_private('patients');
--- refused
say in exactly one way who the person is.
declare_private('patients')
CALL declare_private('patients', privacy_unit := 'person_column');
CALL declare_private('patients', one_row_per_person := true);
CALL declare_private('patients', via := 'key_column = parent.key_column');

=== Two ways to name the person
CALL declare_private('patients', privacy_unit := 'id', one_row_per_person := true);
--- refused
say in exactly one way who the person is.
declare_private('patients', privacy_unit := 'id', one_row_per_person := TRUE)
CALL declare_private('patients', privacy_unit := 'person_column');
CALL declare_private('patients', one_row_per_person := true);
CALL declare_private('patients', via := 'key_column = parent.key_column');

=== A privacy unit that is not a column
CALL declare_private('patients', privacy_unit := 'patient_id');
--- refused
there is no column called patient_id.
patients

=== A private table cannot be declared public by accident
CALL declare_public('patients');
--- refused
patients is declared private.
declare_public('patients')
CALL undeclare('patients');

=== Declarations are idempotent
CALL declare_public('regions');
CALL declare_private('patients', privacy_unit := 'id');
CALL declare_domain('patients.blood', ['O']);
CALL declare_domain('patients.blood', ['O']);
SELECT count(*) FROM privacy_policy();
--- rows
5
