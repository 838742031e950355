# These tests group rows in each way, and cover windows, set operations and recursion.
setup: setups/orders.sql

tests:
  aggregate-plain-and-filtered:
    sql: |
      SELECT count(*), sum(cents), avg(quantity), max(shipped),
             count(coupon) FILTER (WHERE quantity > 10), sum(cents) FILTER (WHERE status = 'open')
      FROM orders
    expect: Aggregate

  group-hashed-few:
    sql: SELECT status, quantity, count(*) FROM orders GROUP BY status, quantity
    expect: HashAggregate

  group-hashed-many:
    set: {enable_sort: "off", work_mem: 16MB}
    sql: |
      SELECT cents, sum(quantity) FROM orders WHERE id <= 15000 GROUP BY cents HAVING count(*) > 3
    expect: HashAggregate

  # The planner expects few groups. Before 13, the hash table then outgrew work_mem.
  group-hashed-spilling:
    set: {enable_sort: "off", work_mem: 128kB}
    sql: |
      SELECT key, count(*) FROM (SELECT generate_series(id, id + 9999) FROM regions WHERE id <= 2)
        AS keys (key)
      GROUP BY key HAVING count(*) <> 2
    expect: HashAggregate

  group-sorted:
    set: {enable_hashagg: "off"}
    sql: |
      SELECT product_id, count(*)
      FROM (SELECT product_id, quantity FROM orders GROUP BY product_id, quantity) pairs
      GROUP BY product_id HAVING count(*) < 17
    expect: [GroupAggregate, Group]

  distinct-on:
    sql: |
      SELECT count(*), sum(cents) FROM (
        SELECT DISTINCT ON (placed) cents FROM orders WHERE placed < '2021-01-01'
        ORDER BY placed, cents) cheapest
    expect: Unique

  # An index has the values in order, so the aggregate need not sort them.
  count-distinct-indexed:
    sql: SELECT count(DISTINCT customer_id) FROM orders

  # No index helps here, and the sort is either one of all rows or one for each group.
  aggregate-ordered:
    sql: |
      SELECT sum(length(codes)) FROM (
        SELECT string_agg(code, ',' ORDER BY code) AS codes FROM orders WHERE id <= 10000
        GROUP BY quantity) lists

  # Few rows pass the filter, so it is wasteful to sort them all.
  aggregate-ordered-filtered:
    sql: SELECT array_agg(id ORDER BY cents, id) FILTER (WHERE coupon = 7) FROM orders

  aggregate-ordered-set:
    sql: |
      SELECT percentile_disc(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY cents),
             mode() WITHIN GROUP (ORDER BY quantity), rank(500) WITHIN GROUP (ORDER BY payer_id)
      FROM orders WHERE id <= 10000

  grouping-sets:
    sql: |
      SELECT status, quantity, grouping(status, quantity), count(*) FROM orders WHERE id <= 15000
      GROUP BY CUBE (status, quantity)
    expect: MixedAggregate

  aggregate-parallel:
    set:
      max_parallel_workers_per_gather: 1
      parallel_setup_cost: 0
      parallel_tuple_cost: 0
      min_parallel_table_scan_size: 0
    sql: |
      SELECT quantity, avg(cents), cardinality(array_agg(id)), length(string_agg(code, ','))
      FROM orders GROUP BY quantity

  # Each date has 30 peers, which the default frame would read ahead for.
  window-ranking:
    sql: |
      SELECT sum(position), sum(place) FROM (
        SELECT row_number() OVER by_date AS position, rank() OVER by_date AS place
        FROM orders WHERE placed < '2021-01-01' WINDOW by_date AS (ORDER BY placed)) ranked
    expect: WindowAgg

  # The window can stop as soon as the number is past the limit.
  window-first-rows:
    sql: |
      SELECT sum(id) FROM (SELECT id, row_number() OVER (ORDER BY id) AS n FROM orders) numbered
      WHERE n <= 1000
    expect: WindowAgg

  window-small-partitions:
    sql: |
      SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY customer_id) AS n FROM orders
                          WHERE customer_id <= 6000) counted
    expect: WindowAgg

  window-moving-frames:
    sql: |
      SELECT sum(by_rows), sum(by_range), sum(by_groups), sum(previous), sum(last) FROM (
        SELECT sum(quantity) OVER (w ROWS BETWEEN 20 PRECEDING AND CURRENT ROW) AS by_rows,
               count(*) OVER (w RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) AS by_range,
               max(cents) OVER (w GROUPS 3 PRECEDING EXCLUDE CURRENT ROW) AS by_groups,
               lag(quantity) OVER w AS previous,
               last_value(quantity) OVER (w ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING) AS last
        FROM orders WHERE id <= 2000 WINDOW w AS (ORDER BY id)) framed
    expect: WindowAgg

  except-hashed:
    set: {enable_sort: "off"}
    sql: SELECT count(*) FROM (SELECT points FROM customers EXCEPT SELECT quantity FROM orders) rest
    expect: HashSetOp

  intersect-sorted:
    set: {enable_hashagg: "off"}
    sql: |
      SELECT count(*) FROM (SELECT id FROM categories
                            INTERSECT ALL SELECT customer_id FROM orders WHERE id <= 8000) shared
    expect: SetOp

  recursion-wide:
    sql: |
      WITH RECURSIVE tree AS (
        SELECT id, 0 AS depth FROM categories WHERE parent_id IS NULL
        UNION SELECT k.id, depth + 1 FROM tree JOIN categories k ON k.parent_id = tree.id)
      SELECT count(*), max(depth) FROM tree
    expect: [Recursive Union, WorkTable Scan]

  recursion-deep:
    sql: |
      WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 5000)
      SELECT sum(n) FROM counter
    expect: Recursive Union
