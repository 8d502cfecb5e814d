# Queries as an analyst would first type them, written by a model from the SQL reference alone.
# None is reworded to pass: a safe one that is refused stays here, with its refusal.
database: flights

=== The destination served by most aircraft
SELECT PRIVATE_ARGMAX(count(DISTINCT tailnum), 1e12, 1) FROM flights GROUP BY dest;
--- twin
SELECT dest FROM flights GROUP BY 1 ORDER BY count(DISTINCT tailnum) DESC LIMIT 1

=== The same for each origin, by name
SELECT f.origin, PRIVATE_ARGMAX(count(DISTINCT f.tailnum), 1e12, 1, groups_per_person := 3) AS destination
FROM flights f JOIN airports a ON f.dest = a.faa
GROUP BY f.origin, a.name;
--- ties
SELECT origin, name FROM flights JOIN airports ON dest = faa
GROUP BY 1, 2 QUALIFY rank() OVER (PARTITION BY origin ORDER BY count(DISTINCT tailnum) DESC) = 1 ORDER BY 1

=== The airline with most miles, left joined to its name
SELECT PRIVATE_ARGMAX(a.name, SUM(f.distance), 1e12, 200000) AS "Top Airline"
FROM Flights AS f LEFT JOIN Airlines AS a USING (carrier)
GROUP BY a.name;
--- twin
SELECT name FROM flown JOIN airlines USING (carrier) GROUP BY 1 ORDER BY sum(distance) DESC LIMIT 1

=== The airline with fewest flights, by NATURAL JOIN
SELECT PRIVATE_ARGMIN(count(flight), 1e12, 200) FROM airlines NATURAL LEFT JOIN flights GROUP BY name;
--- ties
SELECT name FROM airlines NATURAL LEFT JOIN flown GROUP BY 1 QUALIFY rank() OVER (ORDER BY count(flight)) = 1

=== The busiest route, as a struct
SELECT route.origin, route.dest FROM (SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) AS route FROM flights GROUP BY origin, dest);
--- twin
SELECT origin, dest FROM flown GROUP BY ALL ORDER BY count(*) DESC LIMIT 1

=== The busiest route, as text
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) AS route FROM flights GROUP BY origin || '-' || dest;
--- twin
SELECT mode(origin || '-' || dest) FROM flown

=== The hour with most delays
SELECT PRIVATE_ARGMAX(count_if(dep_delay > 15), 1e12, 200) FROM flights GROUP BY hour(time_hour);
--- ties
SELECT hour(time_hour) FROM flown GROUP BY 1 QUALIFY rank() OVER (ORDER BY count_if(dep_delay > 15) DESC) = 1

=== The busiest weekday, from the parts of a date
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) FROM flights GROUP BY dayofweek(make_date(year, month, day));
--- twin
SELECT mode(dayofweek(make_date(year, month, day))) FROM flown

=== The month with most cancellations
SELECT PRIVATE_ARGMAX(month, count(*) - count(dep_time), 1e12, 200) FROM flights GROUP BY month;
--- ties
SELECT month FROM flown GROUP BY 1 QUALIFY rank() OVER (ORDER BY count(*) - count(dep_time) DESC) = 1

=== The airline with most minutes lost, in each month
SELECT month, PRIVATE_ARGMAX(sum(greatest(arr_delay, 0)), 1e12, 5000, groups_per_person := 12, mechanism := 'laplace') AS carrier
FROM flights WHERE arr_delay IS NOT NULL GROUP BY month, flights.carrier;
--- ties
SELECT month, carrier FROM flown WHERE arr_delay IS NOT NULL
GROUP BY 1, 2 QUALIFY rank() OVER (PARTITION BY month ORDER BY sum(greatest(arr_delay, 0)) DESC) = 1 ORDER BY 1

=== The top destination of two airlines
SELECT carrier, PRIVATE_ARGMAX(dest, count(*), 1e12, 200, groups_per_person := 2)
FROM flights WHERE carrier IN ('AA', 'DL') GROUP BY carrier, dest;
--- twin
SELECT carrier, mode(dest) FROM flown WHERE carrier IN ('AA', 'DL') GROUP BY 1 ORDER BY 1

=== The top airline with GROUP BY ALL
SELECT origin, PRIVATE_ARGMAX(carrier, count(*), 1e12, 200, groups_per_person := 3) FROM flights GROUP BY ALL;
--- twin
SELECT origin, mode(carrier) FROM flown GROUP BY 1 ORDER BY 1

=== The top airline on weekdays and at weekends
SELECT isodow(time_hour) >= 6 AS weekend, PRIVATE_ARGMAX(count(*), 1e12, 200, groups_per_person := 2)
FROM flights GROUP BY 1, carrier;
--- twin
SELECT isodow(time_hour) >= 6, mode(carrier) FROM flown GROUP BY 1 ORDER BY 1

=== The destination with most seats, joined on the aircraft
SELECT PRIVATE_ARGMAX(sum(p.seats), 1e12, 50000) FROM flights f JOIN planes p ON p.tailnum = f.tailnum GROUP BY f.dest;
--- twin
SELECT dest FROM flights JOIN planes USING (tailnum) GROUP BY 1 ORDER BY sum(seats) DESC LIMIT 1

=== The maker that flies most from each origin
SELECT origin, PRIVATE_ARGMAX(count(*), 1e12, 200, groups_per_person := 3)
FROM flights LEFT JOIN planes USING (tailnum) GROUP BY origin, manufacturer;
--- twin
SELECT origin, mode(manufacturer) FROM flights JOIN planes USING (tailnum) GROUP BY 1 ORDER BY 1

=== The airline with most aircraft that are not registered
SELECT PRIVATE_ARGMAX(count(DISTINCT f.tailnum), 1e12, 1)
FROM flights f LEFT JOIN planes p ON f.tailnum = p.tailnum WHERE p.tailnum IS NULL GROUP BY f.carrier;
--- twin
SELECT carrier FROM flights ANTI JOIN planes USING (tailnum) GROUP BY 1 ORDER BY count(DISTINCT tailnum) DESC LIMIT 1

=== The top destination of old aircraft, by IN
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) FROM flights WHERE tailnum IN (SELECT tailnum FROM planes WHERE year < 1990) GROUP BY dest;
--- twin
SELECT mode(dest) FROM flights WHERE tailnum IN (SELECT tailnum FROM planes WHERE year < 1990)

=== The top airline among aircraft that never left JFK, by NOT IN
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) FROM flights
WHERE tailnum NOT IN (SELECT tailnum FROM flights WHERE origin = 'JFK' AND tailnum IS NOT NULL) GROUP BY carrier;
--- twin
SELECT mode(carrier) FROM flown WHERE tailnum NOT IN (SELECT tailnum FROM flown WHERE origin = 'JFK')

=== The airline most delayed in fog
SELECT PRIVATE_ARGMAX(sum(f.dep_delay), 1e12, 5000)
FROM flights f JOIN weather w ON w.origin = f.origin AND w.time_hour = f.time_hour WHERE w.visib < 5 GROUP BY f.carrier;
--- twin
SELECT carrier FROM flown JOIN weather USING (origin, time_hour) WHERE visib < 5 GROUP BY 1 ORDER BY sum(dep_delay) DESC LIMIT 1

=== The busiest band of temperature, by ASOF JOIN
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200)
FROM flights f ASOF JOIN weather w ON f.origin = w.origin AND f.time_hour >= w.time_hour GROUP BY floor(w.temp / 10) * 10;
--- twin
SELECT mode(floor(w.temp / 10) * 10) FROM flown f ASOF JOIN weather w ON f.origin = w.origin AND f.time_hour >= w.time_hour

=== The top three time zones
SELECT PRIVATE_TOP_K(count(*), 3, 1e12, 200) FROM flights, airports WHERE dest = faa AND tzone ILIKE 'america/%' GROUP BY tzone;
--- twin
SELECT max_by(tzone, n, 3) FROM (SELECT tzone, count(*) AS n FROM flown JOIN airports ON dest = faa GROUP BY 1)

=== The busiest airport, at either end
WITH visits AS (SELECT tailnum, origin AS airport FROM flights UNION ALL SELECT tailnum, dest FROM flights)
SELECT PRIVATE_TOP_K(a.faa, count(*), 4, 1e12, 400) FROM visits v JOIN airports a ON a.faa = v.airport GROUP BY a.faa;
--- twin
SELECT max_by(airport, n, 4) FROM (SELECT airport, count(*) AS n FROM flown, unnest([origin, dest]) t(airport) GROUP BY 1)

=== The airport seen by most aircraft, by DISTINCT
SELECT PRIVATE_ARGMAX(count(*), 1e12, 1) FROM (SELECT DISTINCT tailnum, dest FROM flights) GROUP BY dest;
--- twin
SELECT dest FROM flights GROUP BY 1 ORDER BY count(DISTINCT tailnum) DESC LIMIT 1

=== The last destination of most aircraft, by DISTINCT ON
SELECT PRIVATE_MODE(dest, 1e12) FROM (SELECT DISTINCT ON (tailnum) tailnum, dest FROM flights ORDER BY tailnum, time_hour DESC, dest);
--- twin
SELECT mode(dest) FROM (SELECT DISTINCT ON (tailnum) dest FROM flown ORDER BY tailnum, time_hour DESC, dest)

=== The airline where a delay most often follows a delay, by lag
WITH legs AS (
    SELECT carrier, dep_delay, lag(dep_delay) OVER w AS previous
    FROM flights WINDOW w AS (PARTITION BY tailnum ORDER BY time_hour, minute, flight)
)
SELECT PRIVATE_ARGMAX(count(*) FILTER (dep_delay > 30 AND previous > 30), 1e12, 200) FROM legs GROUP BY carrier;
--- twin
SELECT mode(carrier) FROM (
    FROM flown QUALIFY dep_delay > 30 AND lag(dep_delay) OVER (PARTITION BY tailnum ORDER BY time_hour, minute, flight) > 30
)

=== The home airport of most aircraft
SELECT PRIVATE_MODE(home, 1e12, domain := ['EWR', 'JFK', 'LGA'])
FROM (SELECT tailnum, arg_min(origin, (time_hour, minute, origin)) AS home FROM flights GROUP BY tailnum);
--- twin
SELECT mode(home) FROM (SELECT arg_min(origin, (time_hour, minute, origin)) AS home FROM flown GROUP BY tailnum)

=== The most punctual airline
SELECT PRIVATE_ARGMAX(avg(CASE WHEN arr_delay <= 0 THEN 1.0 ELSE 0.0 END), 1e12, lower := 0, upper := 1, min_people := 1)
FROM flights JOIN airlines USING (carrier) WHERE distance < 2000 GROUP BY name;
--- twin
SELECT name FROM (
    SELECT name, avg(CASE WHEN arr_delay <= 0 THEN 1 ELSE 0 END) AS rate
    FROM flown JOIN airlines USING (carrier) WHERE distance < 2000 GROUP BY name, tailnum
) GROUP BY 1 ORDER BY avg(rate) DESC LIMIT 1

=== The origin with the least mean delay, from a subquery
SELECT PRIVATE_ARGMIN(origin, delay, 1e12, lower := -60, upper := 1500, min_people := 100)
FROM (SELECT origin, avg(dep_delay) AS delay FROM flights GROUP BY origin);
--- twin
SELECT origin FROM (SELECT origin, avg(dep_delay) AS delay FROM flown GROUP BY origin, tailnum) GROUP BY 1 ORDER BY avg(delay) LIMIT 1

=== The airline closest to a thousand flights
SELECT PRIVATE_ARGMIN(abs(count(*) - 1000), 1e12, 200) FROM flights GROUP BY carrier;
--- twin
SELECT carrier FROM flown GROUP BY 1 ORDER BY abs(count(*) - 1000) LIMIT 1

=== The airline with most hours in the air, and how many
SELECT PRIVATE_ARGMAX(sum(air_time) / 60.0, 1e12, 500) AS carrier, round(PRIVATE_WINNER_SCORE(1e12), 1) AS hours
FROM flights GROUP BY flights.carrier;
--- twin
SELECT carrier, round(sum(air_time) / 60, 1) FROM flown GROUP BY 1 ORDER BY 2 DESC LIMIT 1

=== The best and the worst month, side by side
SELECT PRIVATE_ARGMAX(count(*), 1e12, 200) AS busiest, PRIVATE_ARGMIN(count(*), 1e12, 200) AS quietest FROM flights GROUP BY month;
--- twin
SELECT arg_max(month, n), arg_min(month, n) FROM (SELECT month, count(*) AS n FROM flown GROUP BY 1)

=== The name of the top destination, by a scalar subquery
SELECT name FROM airports WHERE faa = (SELECT PRIVATE_MODE(dest, 1e12) FROM flights);
--- twin
SELECT name FROM airports JOIN flights ON faa = dest GROUP BY 1 ORDER BY count(DISTINCT tailnum) DESC LIMIT 1

=== Aircraft at each origin, as a share of all
SELECT origin, n / sum(n) OVER () AS share
FROM (SELECT origin, PRIVATE_COUNT(1e12, groups_per_person := 3) AS n FROM flights GROUP BY origin) ORDER BY origin;
--- twin
SELECT origin, count(DISTINCT tailnum) / sum(count(DISTINCT tailnum)) OVER () FROM flights GROUP BY 1 ORDER BY 1

=== Flights in each month
SELECT month, PRIVATE_SUM(1, 1e12, 50, groups_per_person := 12) AS flights FROM flights GROUP BY month;
--- twin
SELECT month, count(*) FROM flown GROUP BY 1 ORDER BY 1

=== The median seats of each maker
SELECT manufacturer, PRIVATE_MEDIAN(seats, 1e12, groups_per_person := 1) FROM planes GROUP BY manufacturer;
--- twin
SELECT manufacturer, median(seats) FROM planes
WHERE manufacturer IN ('AIRBUS', 'AIRBUS INDUSTRIE', 'BOEING', 'BOMBARDIER INC', 'EMBRAER') GROUP BY 1 ORDER BY 1

=== The 90th percentile of age
SELECT PRIVATE_QUANTILE(2013 - year, 0.9, 1e12, lower := 0, upper := 60) FROM planes;
--- twin
SELECT quantile_disc(2013 - year, 0.9) FROM planes

=== The average seats
SELECT round(PRIVATE_AVG(seats, eps := 1e12), 2) FROM planes WHERE engines = 2;
--- twin
SELECT round(avg(seats), 2) FROM planes WHERE engines = 2

=== The median of synthetic years
SELECT median(year) FROM (
    SELECT unnest(PRIVATE_SYNTHESIZE(year, 1000, k := 200, lower := 1950, upper := 2013, step := 1)) AS year FROM planes
);
--- twin
SELECT median(year) FROM planes
