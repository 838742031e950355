setup: tables.sql
tests:
  one-partition:
    sql: SELECT * FROM readings WHERE sensor = 7
  all-partitions:
    sql: SELECT * FROM readings ORDER BY value LIMIT 10
