# These tests plan, prune, join and write tables of 10 and of 1,000 partitions.
setup: setups/partitions.sql

tests:
  prune-1000-at-plan-time:
    sql: SELECT sum(value) FROM readings WHERE day = $1
    values: SELECT g FROM generate_series(0, 99) g

  prune-1000-at-run-time:
    protocol: prepared
    set: {plan_cache_mode: force_generic_plan}
    sql: SELECT sum(value) FROM readings WHERE day = $1
    values: SELECT g FROM generate_series(0, 99) g
    expect: Append

  plan-1000-unpruned:
    measure: planning
    sql: SELECT day, sum(value) FROM readings WHERE sensor = 7 GROUP BY day ORDER BY day

  plan-partitionwise-join:
    measure: planning
    set: {enable_partitionwise_join: "on"}
    sql: |
      SELECT day, a.value - b.value FROM readings a JOIN readings b USING (day)
      WHERE a.day < 2500 AND b.day < 2500 ORDER BY day

  plan-list-hash-and-inherited:
    measure: planning
    sql: |
      SELECT grams FROM shipments WHERE depot IN (3, 4, 30) OR depot IS NULL
      UNION ALL SELECT seconds FROM visits WHERE visitor IN (7, 8)
      UNION ALL SELECT level FROM logs WHERE day BETWEEN 72 AND 75

  prune-10-in-nested-loop:
    set: {enable_hashjoin: "off", enable_mergejoin: "off"}
    sql: SELECT sum(i.cents) FROM refunds r JOIN invoices i ON i.id = r.invoice_id
    expect: [Nested Loop, Append]

  # Nothing is pruned, so each execution locks and probes every partition's index.
  probe-10-unpruned:
    protocol: prepared
    set: {plan_cache_mode: force_generic_plan}
    sql: SELECT sum(cents) FROM invoices WHERE account = $1
    values: SELECT g * 7 FROM generate_series(1, 100) g
    expect: Append

  merge-10-partitions:
    sql: SELECT account FROM invoices ORDER BY account OFFSET 10000 LIMIT 1
    expect: Merge Append

  # Without the default partition, the others can be read one after another and need no merge.
  list-partitions-in-order:
    sql: |
      SELECT depot, id FROM shipments WHERE depot IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
      ORDER BY depot, id OFFSET 10000 LIMIT 1

  # The bounds of the two tables differ. Only a join of single partitions fits in memory.
  partitionwise-join:
    set: {enable_partitionwise_join: "on", work_mem: 64kB}
    sql: SELECT sum(i.cents - r.cents) FROM invoices i JOIN refunds r ON r.invoice_id = i.id

  partitionwise-aggregate:
    set: {enable_partitionwise_aggregate: "on"}
    sql: SELECT visitor, sum(seconds) FROM visits GROUP BY visitor HAVING sum(seconds) > 990

  needless-partitioned-join:
    sql: SELECT sum(p.cents) FROM payments p LEFT JOIN invoices i ON i.id = p.invoice_id

  update-1000-at-run-time:
    rollback: on
    protocol: prepared
    set: {plan_cache_mode: force_generic_plan}
    sql: UPDATE readings SET value = value + 1 WHERE day = $1 AND sensor = $2
    values: SELECT g % 100, g / 100 FROM generate_series(0, 1999) g

  update-across-partitions:
    rollback: on
    sql: UPDATE shipments SET depot = depot + 2 WHERE depot = $1 AND id BETWEEN $2 AND $2 + 2199
    values: SELECT g % 18, 1 + g / 18 * 2200 FROM generate_series(0, 179) g

  # Consecutive rows go to the same partition.
  route-10-in-runs:
    rollback: on
    sql: INSERT INTO inbox SELECT g, g FROM generate_series(0, 1999) g

  # No two consecutive rows go to the same partition.
  route-1000-scattered:
    rollback: on
    sql: INSERT INTO readings SELECT 5000 + g % 100 * 50, 0, g FROM generate_series(1, 1000) g
