"""These benchmarks measure pgbenchctl itself. docs/performance.md has commands and results."""
