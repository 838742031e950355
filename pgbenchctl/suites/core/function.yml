# These tests run PL/pgSQL, SQL functions, triggers, cursors and the evaluation of expressions.
setup: setups/values.sql
tests:
  plpgsql-arithmetic:
    sql: SELECT checksum(10000)

  plpgsql-arrays:
    sql: SELECT squares(3000)

  plpgsql-queries:
    sql: SELECT sum(rate) FROM looked_up(300) rate

  plpgsql-procedure-calls:
    sql: SELECT sum_by_calls(500)

  # Every call starts a subtransaction, and one in four catches an error.
  plpgsql-exceptions:
    sql: SELECT sum(safe_quotient(n, n % 4)) FROM generate_series(1, 1000) n

  function-with-search-path:
    sql: SELECT sum(with_settings(n)) FROM generate_series(1, 2000) n

  # One statement calls each function many times, or inlines it.
  sql-functions:
    sql: |
      SELECT sum(doubled(rate_of(id))), sum(high), count((SELECT neighbours(id) OFFSET 1))
      FROM rates_up_to(200), neighbours(id)

  sql-function-per-statement:
    sql: SELECT sum_of_rates(100)

  row-triggers:
    sql: INSERT INTO stamped SELECT generate_series(1, 1000)
    rollback: on

  transition-tables:
    sql: UPDATE audited SET rate = rate + 1
    rollback: on

  scrolling-cursor:
    before: BEGIN
    sql:
      - |
        DECLARE pairs SCROLL CURSOR FOR
        SELECT id, rate FROM rates JOIN orders USING (id) ORDER BY rate, id
      - MOVE LAST IN pairs
      - MOVE BACKWARD 900 IN pairs
      - FETCH 5 FROM pairs
      - DECLARE prices SCROLL CURSOR FOR SELECT id, price FROM numbers
      - MOVE ALL IN prices
      - MOVE BACKWARD 4000 IN prices
      - FETCH ABSOLUTE 10 FROM prices
    after: ROLLBACK

  expressions:
    sql: |
      SELECT sum(CASE id % 3 WHEN 0 THEN coalesce(nullif(id % 5, 0), 9) ELSE greatest(id, 9) END),
             sum((id % 101)::percentage), sum((ARRAY[id, small]::bigint[])[1 + id % 2]),
             count(*) FILTER (WHERE (id, small) < (1000, 0) OR NOT (big > 0 AND id > 9) IS TRUE),
             count(*) FILTER (WHERE ROW(id, small) IS NOT NULL AND id IS DISTINCT FROM small),
             count(*) FILTER (WHERE id <> ALL (ARRAY[small, 7]) AND current_date IS NOT NULL),
             sum((nullif(ROW(id, small)::pair, NULL)).high), count(numbers)
      FROM numbers WHERE id <= 2000

  long-in-lists:
    sql: |
      SELECT count(*) FROM numbers
      WHERE id % 1000 IN (
          2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83,
          89, 97, 101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167, 173, 179)
        OR id NOT IN (
          1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361, 400,
          441, 484, 529, 576, 625, 676, 729, 784, 841, 900, 961, 1024, 1089, 1156, 1225, 1296)

  # Each notification is checked against those that the transaction has already made.
  many-notifications:
    before: BEGIN
    sql: SELECT count(announce(n)) FROM generate_series(1, 1000) n
    after: ROLLBACK
