"""This package reads suite files, SQL files, server logs and exports of pg_stat_statements."""

# This is the name of a suite that --queries gives.
NAME = "queries"
