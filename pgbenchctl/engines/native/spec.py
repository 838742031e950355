"""The native engine sends the statements of the sysbench suites itself, in short turns."""

from collections.abc import Mapping
from dataclasses import replace

from pgbenchctl.engines.spec import WIDER, EngineSpec, Profile, ResolvedSuite
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.options import EngineName, ExplainOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.suite.statements import StatementSuite, StatementTest
from pgbenchctl.suites import sysbench, sysbench_families
from pgbenchctl.suites.selection import chosen_tests


class NativeSpec(EngineSpec):
    name = EngineName.NATIVE
    chosen_by = "--engine native"
    suites = sysbench.SUITES
    # With one test in a round, a sweep's usual length would leave most of the time to restarts.
    bisection_seconds = 0.3

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        return {
            "smoke": Profile(rows=20_000, rounds=3, seconds=0.02, write_seconds=0.02),
            "quick": Profile(
                rows=1_000_000, rounds=12, seconds=0.2, write_seconds=0.2, sizing_seconds=0.06
            ),
            "thorough": Profile(rows=1_000_000, rounds=60, seconds=0.3, write_seconds=0.5),
        }

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        whole = sysbench.suite_for(request.options)
        chosen = replace(whole, tests=chosen_tests(whole.tests, request))
        return ResolvedSuite(chosen, request.options)

    def explained(
        self, suite: AnySuite, test: AnyTest, wishes: ExplainOptions
    ) -> tuple[AnySuite, list[TestVariant]]:
        suite, test = narrowed(suite, StatementSuite), narrowed(test, StatementTest)
        wider_range = test.range * WIDER
        event = sysbench_families.event(test.family, wider_range, suite.dataset.rows)
        widened = tuple(statement for statement in event if statement not in test.statements)
        labels = [statement.label for statement in widened]
        variants = [TestVariant(test, dict.fromkeys(labels, test.range))]
        if widened:
            wider_test = replace(test, statements=widened)
            variants.append(TestVariant(wider_test, dict.fromkeys(labels, wider_range)))
        return replace(suite, tests=(test,)), variants
