database: clinic

=== A strict cast of private text is refused, for TRY_CAST
SELECT PRIVATE_SUM(replace(code, 'X', '7')::INT, 1, 10) FROM diagnoses;
--- refused
replace(code, 'X', '7') is text, and some of it may not be readable as INT.
TRY_CAST(replace(code, 'X', '7') AS INT)
--- then
SELECT PRIVATE_SUM(TRY_CAST(replace(code, 'X', '7') AS INT), 1e12, 10), PRIVATE_SUM(try(replace(code, 'X', '7')::INT), 1e12, 10) FROM diagnoses;
--- rows
7 | 7

=== So is each other step that reads text strictly
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE year(strptime(code, '%d.%m.%Y')) = 2026;
--- refused
try_strptime(code, '%d.%m.%Y')
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE code ->> 'kind' = 'a';
--- refused
TRY_CAST(code AS JSON)
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE octet_length(from_base64(code)) > 1;
--- refused
try(from_base64(code))
--- then
SELECT PRIVATE_SUM(list_sum(string_split(code, ',')::INT[]), 1, 1) FROM diagnoses;
--- refused
TRY_CAST(string_split(code, ',') AS INT[])
--- then
SELECT PRIVATE_SUM(list_sum(list_transform(string_split(code, ','), lambda part: part::INT)), 1, 1) FROM diagnoses;
--- refused
TRY_CAST(part AS INT)

=== So is a cast that DuckDB would add
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE code = 5;
--- refused
TRY_CAST(code AS DOUBLE)
--- then
SELECT PRIVATE_COUNT(1) FILTER (WHERE code IN (1, 2)) FROM diagnoses;
--- refused
TRY_CAST(code AS DOUBLE)
--- then
SELECT PRIVATE_SUM(CASE code WHEN DATE '2026-01-01' THEN 1 END, 1, 1) FROM diagnoses;
--- refused
TRY_CAST(code AS DATE)
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE code;
--- refused
TRY_CAST(code AS BOOLEAN)
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE cost > 5 OR code;
--- refused
TRY_CAST(code AS BOOLEAN)
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses JOIN range(3) r(code) USING (code);
--- refused
TRY_CAST(code AS BIGINT)
--- then
SELECT PRIVATE_COUNT(1) FROM diagnoses WHERE code IN (SELECT id FROM regions);
--- refused
TRY_CAST(code AS DOUBLE)

=== Text that the query itself has made, and public text that is all readable, can be cast
SELECT PRIVATE_SUM(strftime(seen, '%m')::INT * w.weight::INT, 1e12, 1000) FROM diagnoses JOIN (VALUES ('1', '2'), ('2', '3')) w(id, weight) ON w.id = region_id;
--- twin
SELECT sum(month(seen) * (region_id + 1)) FROM diagnoses WHERE region_id < 3
--- then
SELECT PRIVATE_SUM(cost * w.weight::INT, 1, 1000) FROM diagnoses JOIN (VALUES (1, '2'), (2, 'n/a')) w(id, weight) ON w.id = region_id;
--- refused
TRY_CAST(w.weight AS INT)

=== A constant that nearly matches a declared value is refused
CREATE TABLE homes AS FROM (VALUES (1, 'north'), (2, 'Genève'), (3, 'abroad'), (4, 'type c'), (5, 'North')) h(id, area);
CALL declare_private('homes', privacy_unit := 'id');
CALL declare_domain('homes.area', ['north', 'south', 'Genève', 'type a', 'type b', 'ward 1']);
SELECT PRIVATE_COUNT(1) FROM homes WHERE area = 'NORTH ';
--- refused
'NORTH ' is not among the declared values of area, but 'north' is.
--- then
SELECT PRIVATE_COUNT(1) FILTER (WHERE area NOT IN ('north', 'suoth')) FROM homes;
--- refused
'suoth' is not among the declared values of area, but 'south' is.
--- then
SELECT PRIVATE_SUM(CASE area WHEN 'Geneve' THEN 1 END, 1, 1) FROM (SELECT id, min(area) AS area FROM homes GROUP BY id);
--- refused
but 'Genève' is.
--- then
SELECT PRIVATE_COUNT(1) FROM homes WHERE list_contains(['nort'], area);
--- refused
but 'north' is.
# A value that the domain leaves out on purpose, and the way round that the refusal shows.
--- then
SELECT PRIVATE_COUNT(1e12) FROM homes WHERE area IN ('abroad', 'type c', 'ward 2') OR CAST(area AS VARCHAR) = 'North';
--- rows
3

=== The advised groups_per_person drops nobody
SELECT r.name, PRIVATE_COUNT(1e12) FILTER (WHERE cost > 0) FROM regions r CROSS JOIN diagnoses GROUP BY r.name;
--- refused
PRIVATE_COUNT(1e12, groups_per_person := 3)
--- then
SELECT r.name, PRIVATE_COUNT(1e12, groups_per_person := 3) FILTER (WHERE cost > 0) FROM regions r CROSS JOIN diagnoses GROUP BY r.name;
--- twin
SELECT r.name, count(DISTINCT patient_id) FILTER (WHERE cost > 0) FROM regions r CROSS JOIN diagnoses GROUP BY ALL ORDER BY ALL
