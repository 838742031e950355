# These tests build indexes of every method, and insert into them until their pages split.
# Where a build would end by syncing its file to disk, the table is a temporary one.
setup: setups/indexes.sql
tests:
  btree-build:
    before: CREATE TEMP TABLE target AS SELECT number, code FROM samples
    sql:
      - CREATE INDEX ON target (number)
      - CREATE UNIQUE INDEX ON target (code) INCLUDE (number)
    rollback: on

  btree-build-duplicates:
    before: CREATE TEMP TABLE target AS SELECT status FROM entries WHERE id <= 10000
    sql: CREATE INDEX ON target (status)
    rollback: on

  btree-build-parallel:
    sql: CREATE UNIQUE INDEX ON entries (account, id)
    set:
      maintenance_work_mem: 128MB
      max_parallel_maintenance_workers: 1
      min_parallel_table_scan_size: 0
    rollback: on

  # The keys ascend in the first index, are scattered in the second, and repeat in the third.
  btree-insert:
    before:
      - CREATE TEMP TABLE target (id int PRIMARY KEY, code text UNIQUE, status int)
      - CREATE INDEX ON target (status)
    sql: INSERT INTO target SELECT id, code, status FROM samples WHERE id <= 2000
    rollback: on

  # Each execution leaves dead entries, which the next must delete or else split their pages.
  btree-deletion:
    sql: UPDATE counters SET hits = hits + 1 WHERE id <= 500
    rollback: on

  # An index that is larger than maintenance_work_mem is built from sorted rows.
  hash-build:
    before: CREATE TEMP TABLE target AS SELECT account FROM entries WHERE id <= 10000
    sql: CREATE INDEX ON target USING hash (account) WITH (fillfactor = 10)
    set: {maintenance_work_mem: 1MB}
    rollback: on

  hash-insert:
    before:
      - CREATE TABLE target (key int)
      - CREATE INDEX ON target USING hash (key)
    sql: INSERT INTO target SELECT CASE WHEN id % 4 > 0 THEN number ELSE 0 END FROM samples
    rollback: on

  gin-build:
    sql:
      - CREATE INDEX ON samples USING gin (tags)
      - CREATE INDEX ON documents USING gin (words, body) WHERE id <= 500
    rollback: on

  # The key 0 is in every row, so its list grows into a posting tree.
  gin-insert:
    before:
      - CREATE TABLE target (tags int[])
      - INSERT INTO target SELECT '{0}' FROM generate_series(1, 7000)
      - CREATE INDEX ON target USING gin (tags) WITH (fastupdate = off)
    sql: INSERT INTO target SELECT tags FROM samples WHERE id <= 1000
    rollback: on

  # The list overflows into the index several times, and the search reads what is left of it.
  gin-pending-list:
    before:
      - CREATE TABLE target (tags int[])
      - CREATE INDEX ON target USING gin (tags) WITH (gin_pending_list_limit = 64)
    sql:
      - INSERT INTO target SELECT tags FROM samples WHERE id <= 2000
      - SELECT count(*) FROM target WHERE tags @> '{0,20}'
    set: {enable_seqscan: off}
    rollback: on

  gist-build-points:
    before: CREATE TEMP TABLE target AS SELECT spot FROM samples WHERE id <= 3000
    sql: CREATE INDEX ON target USING gist (spot)
    rollback: on

  gist-build-ranges:
    before: CREATE TEMP TABLE target AS SELECT span FROM samples WHERE id <= 1500
    sql: CREATE INDEX ON target USING gist (span)
    rollback: on

  # The wide entries make the tree deep enough to have buffers.
  gist-build-buffered:
    before: |
      CREATE TEMP TABLE target AS SELECT area, spot, address, code FROM samples WHERE id <= 1500
    sql: |
      CREATE INDEX ON target USING gist (area, spot, address inet_ops) INCLUDE (code)
      WITH (buffering = on, fillfactor = 10)
    rollback: on

  gist-insert-exclusion:
    before: |
      CREATE TEMP TABLE target (
        span int4range, area box, EXCLUDE USING gist (span WITH &&, area WITH &&))
    sql: INSERT INTO target SELECT int4range(id / 2, id / 2 + 1), area FROM samples WHERE id <= 600
    rollback: on

  spgist-build:
    sql:
      - CREATE INDEX ON samples USING spgist (spot) WHERE id <= 1500
      - CREATE INDEX ON samples USING spgist (spot kd_point_ops) WHERE id <= 1500
      - CREATE INDEX ON samples USING spgist (span) WHERE id <= 1500
    rollback: on

  spgist-insert:
    before:
      - CREATE TABLE target (path text, address inet)
      - CREATE INDEX ON target USING spgist (path)
      - CREATE INDEX ON target USING spgist (address)
    sql: INSERT INTO target SELECT path, address FROM samples WHERE id <= 1000
    rollback: on

  brin-build:
    sql: CREATE INDEX ON samples USING brin (number, code, area, span) WITH (pages_per_range = 2)
    rollback: on

  brin-build-bloom-and-multi:
    sql: |
      CREATE INDEX ON samples USING brin (code text_bloom_ops, number int4_minmax_multi_ops)
      WITH (pages_per_range = 4) WHERE id <= 2500
    rollback: on
    since: 14

  gin-and-brin-build-parallel:
    sql:
      - CREATE INDEX ON samples USING gin (tags)
      - CREATE INDEX ON samples USING brin (number) WITH (pages_per_range = 2)
    set:
      maintenance_work_mem: 128MB
      max_parallel_maintenance_workers: 1
      min_parallel_table_scan_size: 0
    rollback: on
    since: 18

  # Every row widens the summary of the first range, and the later ranges have none yet.
  brin-insert:
    before:
      - CREATE TABLE target (id int, label text)
      - CREATE INDEX summary ON target USING brin (id, label) WITH (pages_per_range = 4)
    sql:
      - INSERT INTO target SELECT n, repeat('x', n / 50) FROM generate_series(1, 2000) n
      - SELECT brin_summarize_new_values('summary')
    rollback: on
