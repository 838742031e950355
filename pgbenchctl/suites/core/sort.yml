# These tests sort rows, and skip nearly all of them with OFFSET so that few are sent.
setup: setups/orders.sql

tests:
  sort-one-column:
    sql: SELECT cents FROM orders ORDER BY cents OFFSET 29999
    expect: Sort

  sort-many-keys:
    sql: |
      SELECT id FROM orders WHERE id <= 10000
      ORDER BY quantity, status DESC, coupon NULLS FIRST, id OFFSET 9999
    expect: Sort

  sort-text-c:
    sql: SELECT name, points FROM customers ORDER BY name COLLATE "C" OFFSET 19999
    expect: Sort

  # The prebuilt servers have ICU only from 17 on.
  sort-text-icu:
    since: 17
    sql: SELECT name FROM customers WHERE id <= 10000 ORDER BY name COLLATE "en-x-icu" OFFSET 9999
    expect: Sort

  sort-top-n:
    sql: SELECT id, cents FROM orders ORDER BY cents DESC, id LIMIT 100
    expect: [Limit, Sort]

  sort-top-n-with-ties:
    since: 13
    sql: |
      SELECT count(*) FROM (SELECT FROM addresses ORDER BY city FETCH FIRST 900 ROWS WITH TIES) head
    expect: [Limit, Sort]

  # In the next two, an index gives the order of the first key.
  sort-incremental-with-limit:
    sql: SELECT placed, cents, id FROM orders ORDER BY placed, cents, id OFFSET 2000 LIMIT 10

  sort-incremental-large-groups:
    set: {enable_sort: "off"}
    sql: SELECT product_id, cents FROM orders ORDER BY product_id, cents OFFSET 8000 LIMIT 1

  # The rows that pass the filter come last in that order, so reading in order is the slow way.
  sort-incremental-misled:
    sql: SELECT id FROM orders WHERE id > 28000 ORDER BY placed, cents, id LIMIT 10

  sort-external:
    set: {work_mem: 64kB}
    sql: SELECT id, name FROM customers ORDER BY points, id OFFSET 19999
    expect: Sort

  sort-parallel:
    set:
      max_parallel_workers_per_gather: 1
      parallel_setup_cost: 0
      parallel_tuple_cost: 0
      min_parallel_table_scan_size: 0
    sql: SELECT id FROM customers ORDER BY points, id OFFSET 19999
    expect: Gather Merge
