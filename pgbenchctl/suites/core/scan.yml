# These tests read rows in each way that the executor has, and do as little as possible with them.
setup: setups/orders.sql

tests:
  seq-scan-filter:
    sql: SELECT count(*) FROM orders WHERE quantity > 18 AND cents < 50000
    expect: Seq Scan

  seq-scan-wide-rows:
    sql: SELECT sum(q100) FROM surveys
    expect: Seq Scan

  seq-scan-wide-rows-with-nulls:
    sql: SELECT sum(q100) FROM sparse_surveys
    expect: Seq Scan

  index-scan-scattered:
    set: {enable_seqscan: "off", enable_bitmapscan: "off"}
    sql: SELECT sum(cents) FROM orders WHERE customer_id <= 4000
    expect: Index Scan

  index-only-scan:
    set: {enable_seqscan: "off", enable_bitmapscan: "off"}
    sql: SELECT count(*) FROM orders WHERE id > 10000
    expect: Index Only Scan

  # The count needs no column, so the heap is read only to see which rows are visible.
  bitmap-scan-count:
    set: {enable_seqscan: "off", enable_indexscan: "off"}
    sql: SELECT count(*) FROM orders WHERE product_id <= 150
    expect: Bitmap Heap Scan

  bitmap-and-or:
    set: {enable_seqscan: "off", enable_indexscan: "off"}
    sql: |
      SELECT sum(cents) FROM orders
      WHERE product_id <= 25 AND customer_id <= 2000 OR product_id > 450
    expect: [BitmapAnd, BitmapOr]

  # A BRIN index gives whole pages, so every row on them is checked again.
  bitmap-scan-lossy:
    set: {enable_seqscan: "off"}
    sql: SELECT sum(cents) FROM orders WHERE shipped BETWEEN '2021-01-01' AND '2021-12-31'
    expect: Bitmap Heap Scan

  tid-scan:
    set: {enable_seqscan: "off"}
    sql: SELECT count(*) FROM orders WHERE ctid = ANY ($1)
    values: |
      SELECT array_agg(format('(%s,%s)', g % 300, 1 + g / 300)::tid) FROM generate_series(1, 1500) g
    expect: Tid Scan

  tid-range-scan:
    sql: SELECT count(*) FROM orders WHERE ctid >= '(100,0)' AND ctid < '(200,0)'

  sample-scans:
    sql: |
      SELECT (SELECT count(*) FROM orders TABLESAMPLE BERNOULLI (20) REPEATABLE (1)),
             (SELECT count(*) FROM orders TABLESAMPLE SYSTEM (40) REPEATABLE (1))
    expect: Sample Scan

  toast-whole-values:
    sql: SELECT sum(octet_length(manual || '.') + octet_length(photo || '\x00')) FROM documents

  toast-slices:
    sql: |
      SELECT count(substr(manual, 1, n)), count(substr(photo, n * 1000, 10))
      FROM documents, generate_series(1, 10) n

  function-and-values-scans:
    sql: |
      SELECT sum(n * step)
      FROM (VALUES (1), (2), (3), (5)) AS steps (step),
           LATERAL (SELECT unnest(ARRAY[g, -1]) FROM generate_series(1, 2000, step) g) AS pairs (n)
    expect: [Function Scan, Values Scan, ProjectSet]

  # The rows are stored once, on disk, and read three times.
  cte-scan-spilling:
    set: {work_mem: 64kB}
    sql: |
      WITH stored AS MATERIALIZED (SELECT * FROM customers WHERE id <= 6000)
      SELECT count(*) FROM stored
      WHERE points > (SELECT min(points) FROM stored) AND points < (SELECT max(points) FROM stored)
    expect: CTE Scan

  lock-rows:
    rollback: on
    sql: SELECT count(*) FROM (SELECT FROM categories FOR UPDATE) locked
    expect: [LockRows, Subquery Scan]

  parallel-scans:
    set:
      max_parallel_workers_per_gather: 1
      parallel_setup_cost: 0
      parallel_tuple_cost: 0
      min_parallel_table_scan_size: 0
      min_parallel_index_scan_size: 0
    sql: |
      SELECT count(*), avg(n) FROM (
        SELECT points FROM customers
        UNION ALL SELECT quantity FROM orders WHERE id <= 5000
        UNION ALL SELECT quantity FROM orders WHERE customer_id <= 2000
        UNION ALL SELECT id FROM orders WHERE id > 25000) AS numbers (n)
    expect: [Gather, Parallel Append, Parallel Seq Scan, Parallel Index Scan,
             Parallel Index Only Scan, Parallel Bitmap Heap Scan]
