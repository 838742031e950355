"""This is the main program of the runner's bundle: `python runner.zip PLAN_DIRECTORY`.

It hands the runner each engine's driver, so that the runner itself imports no engine.
"""

import sys
from pathlib import Path

from pgbenchctl.engines.insert.driver.session import InsertDriver
from pgbenchctl.engines.native.driver.session import NativeDriver
from pgbenchctl.engines.pgbench.driver.session import PgbenchDriver
from pgbenchctl.engines.queries.driver.session import QueryDriver
from pgbenchctl.engines.sysbench.driver.session import SysbenchDriver
from pgbenchctl.model.options import EngineName
from pgbenchctl.runner.driver import Driver
from pgbenchctl.runner.supervisor import main

DRIVERS: dict[EngineName, type[Driver]] = {
    EngineName.INSERT: InsertDriver,
    EngineName.NATIVE: NativeDriver,
    EngineName.PGBENCH: PgbenchDriver,
    EngineName.QUERIES: QueryDriver,
    EngineName.SYSBENCH: SysbenchDriver,
}

if __name__ == "__main__":
    main(Path(sys.argv[1]), DRIVERS)
