-- This is the star schema of a bicycle rental, with rides as its facts. Columns are correlated as
-- in real data: a district lies in one city, a ride's fare follows its length, and riders mostly
-- start at their home station.

CREATE TABLE days (
    id int PRIMARY KEY,
    day date NOT NULL,
    year int NOT NULL,
    month int NOT NULL,
    is_weekend boolean NOT NULL,
    weather text NOT NULL
);
INSERT INTO days
SELECT g, day, extract(year FROM day), extract(month FROM day), extract(isodow FROM day) > 5,
       CASE WHEN extract(month FROM day) IN (1, 2, 12) AND g % 3 = 0 THEN 'snow'
            WHEN g % 5 = 0 THEN 'rain' ELSE 'dry' END
FROM generate_series(1, 730) g, LATERAL (SELECT date '2021-12-31' + g) AS dates (day);

CREATE TABLE stations (
    id int PRIMARY KEY,
    name text NOT NULL,
    district text NOT NULL,
    city text NOT NULL
);
INSERT INTO stations
SELECT g, 'station ' || g, 'district ' || g / 10,
       (ARRAY['Aldby', 'Brenmouth', 'Corfield', 'Dunwick'])[1 + g / 50]
FROM generate_series(0, 199) g;

CREATE TABLE bikes (id int PRIMARY KEY, model text NOT NULL, is_electric boolean NOT NULL);
INSERT INTO bikes SELECT g, 'model ' || g % 8, g % 8 >= 6 FROM generate_series(0, 399) g;

CREATE TABLE riders (
    id int PRIMARY KEY,
    home_id int NOT NULL REFERENCES stations,
    age int NOT NULL,
    tariff text NOT NULL
);
INSERT INTO riders
SELECT g, g % 200, age,
       CASE WHEN age < 25 THEN 'student' WHEN g % 3 = 0 THEN 'casual' ELSE 'annual' END
FROM generate_series(0, 1999) g, LATERAL (SELECT 18 + abs(hashint4(g)) % 50) AS ages (age);

CREATE TABLE rides (
    id int PRIMARY KEY,
    day_id int NOT NULL,
    rider_id int NOT NULL,
    bike_id int NOT NULL,
    start_id int NOT NULL,
    end_id int NOT NULL,
    minutes int NOT NULL,
    fare numeric(6, 2) NOT NULL
);
INSERT INTO rides
SELECT g, 1 + (g - 1) * 730 / 20000, rider, abs(hashint4(g + 100000)) % 400, start,
       start / 50 * 50 + abs(hashint4(g + 200000)) % 50, minutes, 1 + minutes * 0.15
FROM generate_series(1, 20000) g,
     LATERAL (SELECT abs(hashint4(g + 300000)) % 2000, 3 + abs(hashint4(g + 400000)) % 60)
         AS draws (rider, minutes),
     LATERAL (SELECT CASE WHEN g % 4 = 0 THEN g / 4 ELSE rider END % 200) AS starts (start);
ALTER TABLE rides
    ADD FOREIGN KEY (day_id) REFERENCES days,
    ADD FOREIGN KEY (rider_id) REFERENCES riders,
    ADD FOREIGN KEY (bike_id) REFERENCES bikes,
    ADD FOREIGN KEY (start_id) REFERENCES stations,
    ADD FOREIGN KEY (end_id) REFERENCES stations;
CREATE INDEX ON rides (day_id);
CREATE INDEX ON rides (rider_id, id);
CREATE INDEX ON rides (start_id);
