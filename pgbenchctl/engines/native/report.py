"""This is what the native engine adds to a report."""

from pgbenchctl.report.engine import EngineReport


class NativeReport(EngineReport):
    has_client_program = False
