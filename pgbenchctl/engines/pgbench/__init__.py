"""The pgbench engine runs scripts with the real pgbench."""
