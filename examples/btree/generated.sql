-- Made-up sales with the real data's shape: about 130 counties, 1,200 cities within them and
-- 24,000 localities within those, a few of each very common; a third have no locality.
CREATE FUNCTION pg_temp.place(kind text, number int) RETURNS text LANGUAGE sql AS $$
    SELECT left(translate(md5(kind || number), '0123456789abcdef', 'AEIOUBCDHLMNRSTW'),
                6 + number % 9)
$$;

INSERT INTO land_registry_price_paid_uk
SELECT md5('sale' || n)::uuid,
       round(exp(10.3 + 2.5 * random() + 1.2 * n / :rows)::numeric, -2),
       -- The files go year by year, in no order within a year.
       date '1995-01-01' + (365 * floor(26.0 * (n - 1) / :rows) + 365 * random())::int,
       left(pg_temp.place('area', city), 2) || city % 30 + 1 || ' ' || n % 10
           || left(pg_temp.place('unit', n % 400), 2),
       substr('TTTSSSDDFO', 1 + floor(random() * 10)::int, 1),
       random() < 0.1,
       CASE WHEN random() < 0.76 THEN 'F' ELSE 'L' END,
       (1 + floor(200 * random() ^ 3))::text,
       CASE WHEN random() < 0.12 THEN 'FLAT ' || 1 + n % 20 END,
       pg_temp.place('street', n % 50000) || ' ROAD',
       CASE WHEN random() > 0.35 THEN pg_temp.place('locality', city * 20 + locality) END,
       pg_temp.place('city', city),
       pg_temp.place('district', city / 3),
       pg_temp.place('county', city / 9),
       CASE WHEN random() < 0.97 THEN 'A' ELSE 'B' END,
       'A'
FROM (SELECT n, floor(1200 * random() ^ 2.5)::int AS city, floor(20 * random() ^ 2)::int AS locality
      FROM generate_series(1, :rows) AS n) AS drawn;
