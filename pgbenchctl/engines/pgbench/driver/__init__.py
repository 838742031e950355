"""The pgbench driver runs a real pgbench for each arm. Gates make the arms take turns."""
