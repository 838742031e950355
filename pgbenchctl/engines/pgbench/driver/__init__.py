"""The pgbench engine: real pgbench, one for each arm, held at gates so that the arms take turns."""
