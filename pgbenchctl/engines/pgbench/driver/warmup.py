"""This module says what pgbench's tables and clients go through before the clock starts."""

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.query_plans import EXECUTIONS_TO_SETTLE
from pgbenchctl.runner.cluster.server import Server

_ACCOUNTS_PER_PAGE = 60
_SETTLING_SECONDS = 0.2
_LONGEST_WARMED_TRANSACTION_SECONDS = 10


def dirty_accounts(server: Server) -> None:
    """Get past the burst of full-page images that follows a start, on pgbench's own tables."""
    server.query(
        f"UPDATE pgbench_accounts SET abalance = abalance WHERE aid % {_ACCOUNTS_PER_PAGE} = 1"
    )
    maintenance.flush_wal(server)


def transactions(quota: Quota) -> int:
    """Return how many transactions to run before the clock starts."""
    if not quota.seconds_per_event:
        return quota.events // 5
    if quota.seconds_per_event > _LONGEST_WARMED_TRANSACTION_SECONDS:
        return 0
    settling = min(EXECUTIONS_TO_SETTLE, int(_SETTLING_SECONDS / quota.seconds_per_event))
    return max(1, settling, quota.events // 5)
