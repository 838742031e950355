"""The sysbench engine runs the published protocol, and loads the tables anew for each arm."""

from collections.abc import Mapping

from pgbenchctl.engines.spec import EngineSpec, Profile, ResolvedSuite
from pgbenchctl.model.manifest import Manifest
from pgbenchctl.model.options import EngineName, ExplainOptions, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.suites import sysbench, sysbench_protocol
from pgbenchctl.suites.selection import chosen_tests

_PUBLISHED = {
    "sysbench32": Profile(rows=50_000_000, rounds=1, seconds=600, write_seconds=900),
    "sysbench42": Profile(rows=20_000_000, rounds=1, seconds=600, write_seconds=1200),
}


class SysbenchSpec(EngineSpec):
    name = EngineName.SYSBENCH
    chosen_by = "--engine sysbench"
    suites = sysbench.SUITES
    runs_in_sequence = True

    def is_implied_by(self, options: SweepOptions) -> bool:
        return options.profile == "published" or bool(options.sysbench)

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        return {
            "smoke": Profile(rows=20_000, rounds=3, seconds=0.05, write_seconds=0.05),
            "quick": Profile(rows=1_000_000, rounds=3, seconds=1.0, write_seconds=1.0),
            "thorough": Profile(rows=1_000_000, rounds=10, seconds=10.0, write_seconds=15.0),
            "published": _PUBLISHED[suite],
        }

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        options = request.options
        whole = sysbench.suite_for(options)
        chosen = chosen_tests(whole.tests, request)
        return ResolvedSuite(sysbench_protocol.as_sequence(whole, chosen, options), options)

    def playbook_variables(self, options: SweepOptions) -> dict[str, str]:
        return {"sysbench": options.sysbench or "sysbench"}

    def explain_flags(self, run: Manifest, test: str, wishes: ExplainOptions) -> dict[str, object]:
        # sysbench cannot explain, and the native engine sends the same statements.
        native = {"engine": EngineName.NATIVE, "memory_limit": None}
        return {**super().explain_flags(run, test, wishes), **native}
