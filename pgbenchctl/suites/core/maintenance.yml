# These tests run VACUUM, ANALYZE, CLUSTER and logical decoding.
setup: setups/writes.sql
tests:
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

  # The servers start afresh after each of the last three tests, since those commit.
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
      SELECT id, ARRAY[0, amount], point(id, shelf) FROM items WHERE id <= 1500
    sql: VACUUM (TRUNCATE off) vacuumed_indexes

  # The slot and its changes are made once, and each execution peeks at the same changes.
  # It needs a new session, since old releases run out of callbacks if pgoutput starts often in one.
  logical-decoding:
    before:
      - |
        SELECT pg_create_logical_replication_slot('reader', 'pgoutput')
        WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = 'reader')
      - CALL make_changes_once()
    sql: SELECT changes_in_slot('reader')
    set: {synchronous_commit: on}
    config: {wal_level: logical, fsync: off}
    connect: on
