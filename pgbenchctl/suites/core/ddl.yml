# These tests change and read a catalog with many objects, and connect to it.
setup: setups/catalog.sql
tests:
  # The table has no index, since a new btree is synced to disk.
  create-and-drop-table:
    sql:
      - CREATE TABLE made (id serial, amount int DEFAULT 0 CHECK (amount >= 0), day date NOT NULL)
      - ALTER TABLE made ADD COLUMN note int, ALTER COLUMN amount TYPE bigint
      - CREATE VIEW made_view AS SELECT day, sum(amount) FROM made GROUP BY day
      - DROP TABLE made CASCADE
    set: {client_min_messages: warning}
    rollback: on

  temporary-table:
    sql:
      - CREATE TEMP TABLE scratch (id int PRIMARY KEY, note text)
      - INSERT INTO scratch VALUES (1, 'one')
      - TRUNCATE scratch
      - DROP TABLE scratch
    rollback: on

  grant-on-many-tables:
    sql: GRANT SELECT, UPDATE ON ALL TABLES IN SCHEMA crowded TO visitor
    rollback: on

  # The grant makes the server work out again which 2,000 roles the manager belongs to.
  many-role-memberships:
    sql:
      - CREATE ROLE newcomer
      - GRANT newcomer TO manager
      - SELECT pg_has_role('manager', 'newcomer', 'USAGE')
    rollback: on

  # Each name has a list of its own in the catalog cache.
  look-up-many-functions:
    sql: SELECT count(to_regproc('crowded.function_' || n)) FROM generate_series(1, 1000) n

  information-schema:
    sql: SELECT data_type, count(*) FROM crowded_columns GROUP BY data_type

  connect:
    sql: SELECT 1
    connect: on
