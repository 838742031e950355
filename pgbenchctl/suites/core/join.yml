# These tests join tables by each method, and in each kind of join.
setup: setups/orders.sql

tests:
  # A table of 20,000 customers is built once and probed 90,000 times.
  hash-join-probing:
    set: {enable_mergejoin: "off", enable_nestloop: "off"}
    sql: |
      SELECT count(*)
      FROM (SELECT customer_id FROM orders UNION ALL SELECT payer_id FROM orders
            UNION ALL SELECT id FROM orders) AS wanted (id)
      JOIN customers USING (id)
    expect: Hash Join

  hash-join-text-keys:
    set: {enable_mergejoin: "off", enable_nestloop: "off"}
    sql: |
      SELECT count(*) FROM customers a JOIN customers b USING (name, region_id)
      WHERE a.id <= 8000 AND b.id <= 8000
    expect: Hash Join

  hash-join-spilling:
    set: {work_mem: 64kB, enable_mergejoin: "off", enable_nestloop: "off"}
    sql: SELECT sum(c.points + o.quantity) FROM orders o JOIN customers c ON c.id = o.customer_id
    expect: Hash Join

  # Half of the orders have one of ten payers, whose rows stay in memory while the others spill.
  hash-join-skewed:
    set: {work_mem: 128kB, enable_mergejoin: "off", enable_nestloop: "off"}
    sql: SELECT sum(c.points) FROM orders o LEFT JOIN customers c ON c.id = o.payer_id
    expect: Hash Left Join

  hash-join-full-and-right:
    set: {enable_mergejoin: "off", enable_nestloop: "off"}
    sql: |
      SELECT count(o.id), count(t.id), count(p.id)
      FROM orders o FULL JOIN tickets t USING (customer_id)
      RIGHT JOIN products p ON p.id = coalesce(o.product_id, t.id)
    expect: [Hash Full Join, Hash Right Join]

  # In the next two, the outer table is the smaller one, and so the better one to hash.
  semi-join-small-outer:
    sql: |
      SELECT count(*) FROM tickets t
      WHERE EXISTS (SELECT FROM orders o WHERE o.payer_id = t.customer_id)

  anti-join-small-outer:
    sql: |
      SELECT count(*) FROM tickets t
      WHERE NOT EXISTS (SELECT FROM orders o WHERE o.payer_id = t.customer_id)

  semi-and-anti-join-large-outer:
    sql: |
      SELECT count(*) FROM orders o
      WHERE EXISTS (SELECT FROM addresses a WHERE a.postcode = o.product_id AND a.id <> o.id)
        AND NOT EXISTS (SELECT FROM tickets t WHERE t.customer_id = o.customer_id)
    expect: [Hash Semi Join, Hash Anti Join]

  # Keys repeat on both sides, so the inner side is marked and restored.
  merge-join:
    set: {enable_hashjoin: "off", enable_nestloop: "off"}
    sql: |
      SELECT count(*) FROM orders a JOIN orders b USING (customer_id)
      WHERE a.customer_id <= 8000 AND b.customer_id <= 8000
    expect: Merge Join

  # An index gives the order of the first key, but not of the second.
  merge-join-partly-sorted:
    set: {enable_hashjoin: "off", enable_nestloop: "off"}
    sql: |
      SELECT count(a.cents), count(b.cents)
      FROM (SELECT placed, cents FROM orders ORDER BY placed LIMIT 10000) a
      FULL JOIN (SELECT shipped::date - 1 AS placed, cents FROM orders WHERE id <= 500) b
        USING (placed, cents)
    expect: Merge Full Join

  nested-loop-materialized:
    sql: SELECT count(*) FROM products p JOIN regions r ON p.category_id < r.country
    expect: [Nested Loop, Materialize]

  # The next three repeat look-ups in an index, whose results can be cached from 14 on.
  memoize-hitting:
    set: {enable_hashjoin: "off", enable_mergejoin: "off"}
    sql: SELECT sum(r.country) FROM addresses a LEFT JOIN regions r ON r.id = a.region_id
    expect: Nested Loop

  # The statistics promise few keys, but none repeats, so the cache only fills and evicts.
  memoize-missing:
    set: {enable_hashjoin: "off", enable_mergejoin: "off", work_mem: 64kB}
    sql: SELECT sum(c.points) FROM addresses a LEFT JOIN customers c ON c.id = a.resident_id
    expect: Nested Loop

  memoize-over-union-all:
    set: {enable_hashjoin: "off", enable_mergejoin: "off"}
    sql: |
      SELECT count(named.name) FROM addresses a
      LEFT JOIN (SELECT id, name FROM customers UNION ALL SELECT id, name FROM categories) named
        ON named.id = a.region_id
    expect: Nested Loop

  subplan-hashed:
    sql: SELECT count(*) FROM orders WHERE payer_id NOT IN (SELECT customer_id FROM tickets)

  subplan-correlated:
    sql: |
      SELECT sum((SELECT count(*) FROM orders o WHERE o.customer_id = t.customer_id))
      FROM tickets t WHERE t.priority <= ALL (SELECT country + 4 FROM regions WHERE id = t.queue)

  # The filter keeps three times the estimated rows, so the hash table grows and then spills.
  # The full join can be parallel too from 16 on.
  parallel-hash-join:
    set:
      max_parallel_workers_per_gather: 1
      parallel_setup_cost: 0
      parallel_tuple_cost: 0
      min_parallel_table_scan_size: 0
      enable_mergejoin: "off"
      enable_nestloop: "off"
      work_mem: 128kB
    sql: |
      SELECT (SELECT count(*) FROM orders o JOIN customers c ON c.id = o.customer_id
              WHERE abs(c.points) < 1000),
             (SELECT count(*) FROM customers c FULL JOIN tickets t ON t.customer_id = c.id)
    expect: Parallel Hash Join
