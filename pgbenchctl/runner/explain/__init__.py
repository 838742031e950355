"""A close look at one test, in place of rounds: EXPLAIN ANALYZE, and a profile."""
