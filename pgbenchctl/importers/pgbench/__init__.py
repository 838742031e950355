"""This package reads the summaries that pgbench prints, and the logs that it writes."""
