"""What `explain` makes of EXPLAIN ANALYZE and profiles."""
