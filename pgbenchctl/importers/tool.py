"""This module names the kinds of saved output that can be read."""

from enum import StrEnum


class Tool(StrEnum):
    """A Tool is what wrote a saved result. Its value appears in reports."""

    PGBENCH = "pgbench"
    PGBENCH_LOG = "pgbench --log"
    SYSBENCH = "sysbench"
