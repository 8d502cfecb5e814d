-- Flights from New York on the first two days of each month of 2013. Aircraft are the people.
CREATE TABLE airlines AS FROM 'airlines.csv';
CREATE TABLE airports AS FROM read_csv('airports.csv', nullstr = 'NA');
CREATE TABLE weather AS FROM read_csv('weather.csv', nullstr = 'NA') WHERE day <= 2;
CREATE TABLE planes AS FROM read_csv('planes.csv', nullstr = 'NA');
CREATE TABLE flights AS FROM read_csv('flights.csv', nullstr = 'NA') WHERE day <= 2;

-- In these few days, one airline has a single aircraft.
CALL declare_public('airlines', anyway := true);
CALL declare_public('airports');
CALL declare_public('weather');
CALL declare_private('planes', privacy_unit := 'tailnum');
CALL declare_private('flights', privacy_unit := 'tailnum');

CALL declare_domain('flights.origin', ['EWR', 'JFK', 'LGA']);
CALL declare_domain('flights.dest', 'airports.faa');
CALL declare_domain('flights.carrier', 'airlines.carrier');
CALL declare_domain('flights.month', lower := 1, upper := 12, step := 1);
CALL declare_domain('planes.manufacturer', ['AIRBUS', 'AIRBUS INDUSTRIE', 'BOEING', 'BOMBARDIER INC', 'EMBRAER']);
CALL declare_domain('planes.seats', lower := 0, upper := 500, step := 1);

-- For the twins: a flight with no aircraft counts for nobody.
CREATE VIEW flown AS FROM flights WHERE tailnum IS NOT NULL;
