# Medians, quantiles and means: their ends, their types, and NULL where there are too few people.
database: clinic

=== With nobody, each estimate is NULL, as in plain SQL
CALL declare_domain('patients.age', lower := 0, upper := 100);
SELECT PRIVATE_MEDIAN(age, 1e9), PRIVATE_QUANTILE(age, [0.9, 0.1], 1e9), PRIVATE_AVG(age, 1e9), PRIVATE_AVG(smoker, 1e9),
       PRIVATE_MEDIAN(age, 1e9, domain := [1, 2]), PRIVATE_SYNTHESIZE(age, 1e9, k := 2), PRIVATE_SYNTHESIZE(age, 1e9)
FROM patients WHERE id < 0;
--- rows
NULL | NULL | NULL | NULL | NULL | NULL | NULL

=== With one person, each estimate is that person's value
CALL declare_domain('patients.age', lower := 0, upper := 100);
SELECT PRIVATE_MEDIAN(age, 1e9), PRIVATE_QUANTILE(age, [1, 0, 0.5], 1e9), PRIVATE_QUANTILE(age, 1, 1e9),
       round(PRIVATE_AVG(age, 1e9), 3), PRIVATE_SYNTHESIZE(age, 1e9, k := 2)
FROM patients WHERE id = 4;
--- rows
40 | [40, 40, 40] | 40 | 40.0 | [40, 40]

=== Only the empty group is NULL, and a tie is broken as quantile_disc breaks it
SELECT r.name, PRIVATE_QUANTILE(year, [1, 0], 1e9, lower := 2000, upper := 2030, groups_per_person := 1),
       PRIVATE_MEDIAN(cost, 1e9, lower := 0, upper := 2000, groups_per_person := 1) FILTER (patient_id > 2)
FROM regions r JOIN diagnoses d ON d.region_id = r.id GROUP BY r.name;
--- rows
north | [2026, 2025] | 20
south | [2026, 2025] | 30
west | NULL | NULL

=== A declared step does not round a mean, which is a DOUBLE however wide its ends
CALL declare_domain('patients.age', lower := 0, upper := 1000000, step := 1000);
SELECT round(PRIVATE_AVG(age, 1e12), 2) AS mean FROM patients WHERE age <> 20;
--- rows
43.33
--- columns
mean DOUBLE

=== A mean takes its ends from a public column, or from a date's part
CALL declare_domain('diagnoses.region_id', 'regions.id');
SELECT round(PRIVATE_AVG(region_id, 1e9), 3), round(PRIVATE_AVG(hour(seen), 1e9) FILTER (patient_id = 2), 3) FROM diagnoses;
--- rows
1.5 | 11.5

=== A declared BOOLEAN has a rate
CALL declare_domain('patients.smoker', [true, false]);
SELECT round(PRIVATE_AVG(smoker, 1e9), 3) FROM patients;
--- rows
0.333

=== Buckets do not give the ends of an expression
CALL declare_domain('patients.age', lower := 0, upper := 90, step := 10);
SELECT PRIVATE_AVG(age * 2, 1) FROM patients;
--- refused
the possible values are not known.

=== One value is not two ends
SELECT PRIVATE_AVG(age, 1, domain := [5]) FROM patients;
--- refused
a mean needs two ends

=== The mean of dates is a day, unless the call asks for months
CALL declare_domain('patients.born', lower := '1950-01-01', upper := '2020-01-01', step := INTERVAL 10 YEAR);
SELECT PRIVATE_AVG(born, 1e9), PRIVATE_AVG(born, 1e9, domain := [DATE '1900-01-01', DATE '2030-01-01']),
       PRIVATE_AVG(born, 1e9, lower := '1950-01-01', upper := '2020-01-01', step := INTERVAL 1 YEAR)
FROM patients WHERE id IN (2, 3, 4);
--- rows
1996-07-01 | 1996-07-01 | 1996-01-01

=== Intervals have a median, quantiles, a mean and a mode
SELECT PRIVATE_MEDIAN(stay, 1e9, lower := INTERVAL 0 DAY, upper := INTERVAL 1 MONTH),
       PRIVATE_QUANTILE(stay, [1, 0], 1e9, domain := [INTERVAL 10 HOUR, INTERVAL 70 HOUR]),
       PRIVATE_AVG(stay, 1e12, lower := '0 days', upper := '9 days'),
       PRIVATE_MODE(stay, 1e9, lower := '0 days', upper := '9 days', step := INTERVAL 2 DAY)
FROM (SELECT to_hours(age) AS stay FROM patients);
--- rows
1 day 16:00:00 | ['70:00:00', '10:00:00'] | 1 day 16:00:00 | 00:00:00

=== A short interval is not rounded to seconds
SELECT PRIVATE_MEDIAN(to_milliseconds(age), 1e9, lower := INTERVAL 0 SECOND, upper := INTERVAL 1 SECOND) FROM patients;
--- rows
00:00:00.04

=== A median snaps to the nearest point, where the mode takes the bucket
CALL declare_domain('patients.age', lower := 0, upper := 100, step := 25);
SELECT PRIVATE_MEDIAN(age, 1e9), PRIVATE_MODE(age, 1e9) FROM patients WHERE age = 40;
--- rows
50 | 25
