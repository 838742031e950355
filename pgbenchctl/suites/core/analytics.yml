# These are the reports of a bicycle rental. The planner is left free in all of them.
setup: setups/star.sql

tests:
  revenue-by-city-and-month:
    sql: |
      SELECT s.city, d.month, count(*), sum(r.fare)
      FROM rides r JOIN days d ON d.id = r.day_id JOIN stations s ON s.id = r.start_id
      WHERE d.year = 2023
      GROUP BY ROLLUP (s.city, d.month)
      ORDER BY s.city, d.month

  # Each pair of conditions is correlated, so the planner expects too few rows.
  students-in-the-snow:
    sql: |
      SELECT b.model, count(*), round(avg(r.minutes), 1)
      FROM rides r
      JOIN days d ON d.id = r.day_id
      JOIN riders p ON p.id = r.rider_id
      JOIN stations s ON s.id = r.start_id
      JOIN bikes b ON b.id = r.bike_id
      WHERE d.weather = 'snow' AND d.month <= 2
        AND p.tariff = 'student' AND p.age < 25
        AND s.city = 'Aldby' AND s.district IN ('district 1', 'district 2', 'district 3')
      GROUP BY b.model
      ORDER BY b.model

  busiest-routes:
    sql: |
      SELECT origin.district, goal.district, count(*) AS rides
      FROM rides r
      JOIN stations origin ON origin.id = r.start_id
      JOIN stations goal ON goal.id = r.end_id
      WHERE origin.district <> goal.district
      GROUP BY 1, 2
      ORDER BY rides DESC, 1, 2
      LIMIT 10

  best-stations-of-each-city:
    sql: |
      SELECT * FROM (
        SELECT s.city, s.name, sum(r.fare) AS revenue,
               rank() OVER (PARTITION BY s.city ORDER BY sum(r.fare) DESC) AS place
        FROM rides r JOIN stations s ON s.id = r.start_id
        GROUP BY s.id) ranked
      WHERE place <= 3
      ORDER BY city, place, name

  growth-over-last-year:
    sql: |
      WITH monthly AS (
        SELECT d.year, d.month, sum(r.fare) AS revenue
        FROM rides r JOIN days d ON d.id = r.day_id
        GROUP BY d.year, d.month)
      SELECT this.month, round(100 * this.revenue / last.revenue - 100, 1)
      FROM monthly this JOIN monthly last ON last.month = this.month AND last.year = this.year - 1
      ORDER BY this.month

  active-riders-by-tariff:
    sql: |
      SELECT p.tariff, count(DISTINCT r.rider_id), count(*) FILTER (WHERE d.is_weekend),
             percentile_disc(0.5) WITHIN GROUP (ORDER BY r.minutes)
      FROM rides r JOIN riders p ON p.id = r.rider_id JOIN days d ON d.id = r.day_id
      WHERE d.day BETWEEN '2023-04-01' AND '2023-09-30'
      GROUP BY p.tariff
      ORDER BY p.tariff

  riders-who-left:
    sql: |
      SELECT s.city, count(*)
      FROM riders p JOIN stations s ON s.id = p.home_id
      WHERE p.id IN (SELECT rider_id FROM rides WHERE day_id <= 180 GROUP BY 1 HAVING count(*) > 2)
        AND NOT EXISTS (SELECT FROM rides WHERE rider_id = p.id AND day_id > 550)
      GROUP BY s.city
      ORDER BY s.city

  fleet-use-by-weather:
    sql: |
      SELECT b.model, d.weather, count(DISTINCT (r.bike_id, r.day_id)), sum(r.minutes)
      FROM rides r JOIN bikes b ON b.id = r.bike_id JOIN days d ON d.id = r.day_id
      WHERE d.year = 2022 AND d.month <= 2
      GROUP BY GROUPING SETS ((b.model, d.weather), (b.model), (d.weather))
      ORDER BY b.model, d.weather

  last-rides-of-casual-riders:
    sql: |
      SELECT p.age / 10 * 10 AS decade, count(*), sum(latest.fare)
      FROM riders p,
           LATERAL (SELECT fare FROM rides WHERE rider_id = p.id ORDER BY id DESC LIMIT 3) latest
      WHERE p.tariff = 'casual'
      GROUP BY decade
      ORDER BY decade
