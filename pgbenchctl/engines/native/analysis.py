"""The native engine needs nothing of the analysis beyond the defaults."""

from pgbenchctl.analysis.engine import EngineAnalysis


class NativeAnalysis(EngineAnalysis):
    title = "the native engine"
