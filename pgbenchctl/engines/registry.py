"""The registry lists the engines for the controller. `runner_main` lists their drivers."""

from dataclasses import dataclass

from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.engines.insert.analysis import InsertAnalysis
from pgbenchctl.engines.insert.report import InsertReport
from pgbenchctl.engines.insert.spec import InsertSpec
from pgbenchctl.engines.native.analysis import NativeAnalysis
from pgbenchctl.engines.native.report import NativeReport
from pgbenchctl.engines.native.spec import NativeSpec
from pgbenchctl.engines.pgbench.analysis import PgbenchAnalysis
from pgbenchctl.engines.pgbench.report import PgbenchReport
from pgbenchctl.engines.pgbench.spec import PgbenchSpec
from pgbenchctl.engines.queries.analysis import QueryAnalysis
from pgbenchctl.engines.queries.report import QueryReport
from pgbenchctl.engines.queries.spec import QuerySpec
from pgbenchctl.engines.spec import EngineSpec
from pgbenchctl.engines.sysbench.analysis import SysbenchAnalysis
from pgbenchctl.engines.sysbench.spec import SysbenchSpec
from pgbenchctl.model.options import EngineName
from pgbenchctl.report.engine import EngineReport


@dataclass(frozen=True)
class Engine:
    spec: EngineSpec
    analysis: EngineAnalysis
    report: EngineReport


ENGINES = {
    EngineName.NATIVE: Engine(NativeSpec(), NativeAnalysis(), NativeReport()),
    EngineName.SYSBENCH: Engine(SysbenchSpec(), SysbenchAnalysis(), EngineReport()),
    EngineName.PGBENCH: Engine(PgbenchSpec(), PgbenchAnalysis(), PgbenchReport()),
    EngineName.INSERT: Engine(InsertSpec(), InsertAnalysis(), InsertReport()),
    EngineName.QUERIES: Engine(QuerySpec(), QueryAnalysis(), QueryReport()),
}
# The analysis lies below the engines, so its callers hand it their parts.
ANALYSES = {name: engine.analysis for name, engine in ENGINES.items()}
