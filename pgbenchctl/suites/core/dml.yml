# These tests change and copy rows in bulk. Every change is rolled back, so no commit is timed.
setup: setups/writes.sql
tests:
  bulk-insert:
    sql: INSERT INTO inserted SELECT * FROM items WHERE id <= 2000
    rollback: on

  # The view has a check option, and its table a constraint, a default and a generated column.
  insert-with-checks:
    sql: |
      WITH added AS (
        INSERT INTO small_checked (id, amount) SELECT id, amount FROM items WHERE id <= 1500
        RETURNING total)
      SELECT sum(total) FROM added
    rollback: on

  bulk-update:
    sql: UPDATE updated SET amount = amount + 1
    rollback: on

  bulk-delete:
    sql: DELETE FROM deleted WHERE amount > 0
    rollback: on

  # Half of the rows are there already.
  upsert:
    sql: |
      INSERT INTO upserted SELECT * FROM items WHERE id BETWEEN 751 AND 1250
      ON CONFLICT (id) DO UPDATE SET amount = upserted.amount + excluded.amount
    rollback: on

  merge:
    sql: |
      MERGE INTO merged USING (SELECT * FROM items WHERE id BETWEEN 401 AND 1200) new
      ON merged.id = new.id
      WHEN MATCHED AND new.amount < 10 THEN DELETE
      WHEN MATCHED THEN UPDATE SET amount = merged.amount + new.amount
      WHEN NOT MATCHED THEN INSERT VALUES (new.*)
    rollback: on
    since: 15

  foreign-keys:
    sql:
      - INSERT INTO children SELECT generate_series(1, 300)
      - DELETE FROM owners WHERE id <= 100
    rollback: on

  # Each row has a subtransaction of its own, which the count then has to look up.
  subtransactions:
    before: CREATE TEMP TABLE target (id int)
    sql:
      - |
        DO $$
        BEGIN
          FOR n IN 1..500 LOOP
            BEGIN
              INSERT INTO target VALUES (n);
            EXCEPTION WHEN unique_violation THEN
            END;
          END LOOP;
        END $$
      - SELECT count(*) FROM target
    rollback: on

  copy-in:
    sql: COPY copied FROM STDIN
    values: SELECT * FROM items WHERE id <= 2000
    rollback: on

  copy-in-long-csv:
    sql: COPY copied_wide (id, label) FROM STDIN (FORMAT csv)
    values: SELECT id, repeat(label, 50) FROM items WHERE id <= 150
    rollback: on

  copy-out:
    sql: |
      COPY (SELECT *, id * 1000003::bigint, shelf / 8.0, date '2020-01-01' + id, ARRAY[id, shelf]
            FROM items WHERE id <= 1000) TO STDOUT

  copy-out-long-rows:
    sql: COPY wide_rows TO STDOUT (FORMAT binary)
