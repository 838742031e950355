"""The insert engine runs the Insert Benchmark with clients of its own."""

from collections.abc import Mapping

from pgbenchctl.engines.spec import WIDER, EngineSpec, Profile, ResolvedSuite
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import Manifest
from pgbenchctl.model.options import EngineName, ExplainOptions, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.suite.inserts import InsertStep
from pgbenchctl.suites import insert
from pgbenchctl.suites.selection import chosen_tests
from pgbenchctl.wording import counted

# Deletes can be a queue ahead of the inserts, and must still find rows.
_FEWEST_ROWS_PER_CLIENT = 1000


class InsertSpec(EngineSpec):
    name = EngineName.INSERT
    chosen_by = "--suite insert"
    # Its client is our own, so `native` is no wrong name for it.
    other_names = (EngineName.NATIVE,)
    suites = insert.SUITES
    runs_in_sequence = True

    def profiles(self, suite: str) -> Mapping[str, Profile]:
        # The seconds are those of one query step.
        return {
            "smoke": Profile(rows=20_000, rounds=3, seconds=0.5, churn_rows=10_000),
            "quick": Profile(rows=1_000_000, rounds=3, seconds=6.0, churn_rows=400_000),
            "thorough": Profile(rows=10_000_000, rounds=5, seconds=60.0, churn_rows=10_000_000),
            "published": Profile(rows=20_000_000, rounds=1, seconds=7200.0, churn_rows=300_000_000),
        }

    def resolve_suite(self, request: Request) -> ResolvedSuite:
        options = request.options
        if len(options.clients) > 1:
            raise InputError(
                f"{request.named('clients')}: the Insert Benchmark takes one count of clients",
                "each client has a table of its own, so make a sweep for each count",
            )
        rows, clients = options.rows or 0, options.clients[0]
        if rows < _FEWEST_ROWS_PER_CLIENT * clients:
            raise InputError(
                f"{rows:,} rows are too few for the Insert Benchmark with {clients} of its tables",
                f"use --rows {_FEWEST_ROWS_PER_CLIENT * clients} or more",
            )
        rates = tuple(dict.fromkeys(options.rate)) or insert.RATES
        sizes = insert.Sizes(rows, options.churn_rows or 0, options.seconds or 0, rates, clients)
        chosen = chosen_tests(insert.all_steps(options.suite, sizes), request)
        return ResolvedSuite(insert.suite(options.suite, sizes, chosen), options)

    def data_size_text(self, options: SweepOptions) -> str:
        return f"{counted(options.rows or 0, 'row')}, {options.churn_rows:,} churned"

    def explain_flags(self, run: Manifest, test: str, wishes: ExplainOptions) -> dict[str, object]:
        if wishes.seconds:
            raise InputError("--seconds: a step lasts as long as in the run", "leave it out")
        names = [step.name for step in run.tests]
        return {"tests": names[: names.index(test) + 1]}

    def explained(
        self, suite: AnySuite, test: AnyTest, wishes: ExplainOptions
    ) -> tuple[AnySuite, list[TestVariant]]:
        step = narrowed(test, InsertStep)
        ranges = {"insert": step.batch, "delete": step.batch}
        ranges |= {query.label: insert.ROWS_PER_QUERY for query in step.queries}
        wider_ranges = {label: rows * WIDER for label, rows in ranges.items()}
        wider_step = insert.widened(suite.name, step, WIDER)
        return suite, [TestVariant(step, ranges), TestVariant(wider_step, wider_ranges)]
