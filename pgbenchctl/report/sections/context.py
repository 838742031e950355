"""A context is all that a section is built from."""

from dataclasses import dataclass

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report.document import Medium
from pgbenchctl.report.engine import EngineReport, Engines, engine_of


@dataclass(frozen=True)
class Context:
    report: Report
    engines: Engines
    medium: Medium
    with_hardware: bool
    experiment: StoredExperiment | None

    @property
    def engine(self) -> EngineReport:
        return engine_of(self.report, self.engines)
