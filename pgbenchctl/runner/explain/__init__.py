"""This package looks closely at one test, with EXPLAIN ANALYZE and perf, in place of rounds."""
