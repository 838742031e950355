"""pgbenchctl compares the speed of PostgreSQL servers. Only its command line is public."""

__version__ = "0.1.0"
