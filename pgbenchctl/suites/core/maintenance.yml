# These tests run VACUUM, ANALYZE, CLUSTER and logical decoding.
setup: setups/writes.sql
tests:
  # Each execution replaces the rows, so there are as many to freeze as to remove.
  vacuum:
    before: |
      WITH gone AS (DELETE FROM vacuumed)
      INSERT INTO vacuumed SELECT id, amount FROM items
    sql: VACUUM (FREEZE, TRUNCATE off) vacuumed

  vacuum-every-index-method:
    before: |
      WITH gone AS (DELETE FROM vacuumed_indexes)
      INSERT INTO vacuumed_indexes
      SELECT id, ARRAY[0, amount], point(id, shelf) FROM items WHERE id <= 2000
    sql: VACUUM (TRUNCATE off) vacuumed_indexes

  analyze:
    sql: ANALYZE analyzed
    rollback: on

  analyze-extended-statistics:
    sql: ANALYZE correlated
    rollback: on

  analyze-partitioned:
    sql: ANALYZE partitioned
    rollback: on

  analyze-inheritance:
    sql: ANALYZE inherited
    rollback: on

  # The table is temporary, or the time would go into syncing its new files.
  cluster:
    before:
      - CREATE TEMP TABLE target AS SELECT id, shelf FROM items
      - CREATE INDEX by_shelf ON target (shelf)
    sql: CLUSTER target USING by_shelf
    set: {enable_indexscan: off}
    rollback: on
