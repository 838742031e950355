"""This module finds idle settings of work memory, JIT and parallel query."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.checks.idle.pair import Idle, Pair
from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.metrics import counter_total, per_operation
from pgbenchctl.model.run import Arm
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.units import KB
from pgbenchctl.wording import counted, listed

_PER_QUERY, _IN_ALL = "max_parallel_workers_per_gather", "max_parallel_workers"
_LEAST_WORK_MEM = 64 * KB


def _to_compile(pair: Pair) -> str:
    if pair.all_have("jit", "off") and not pair.sql_sets("jit"):
        return "turn jit on"
    options = [arm.build.get("configure") for arm in pair.arms]
    if all(own and "--with-llvm" not in own for own in options):
        return "use a server that is built with LLVM"
    return "run a query that costs more than jit_above_cost, on a server that has LLVM"


def idle_in_queries(pair: Pair) -> Iterator[Idle]:
    samples = pair.samples
    if all(same_plans(ours, theirs) for ours, theirs in pair.results):
        names, advice = (
            r"work_mem|hash_mem_multiplier",
            "run a query that sorts or hashes more rows",
        )
        if pair.least("work_mem") > _LEAST_WORK_MEM:
            advice += ", or compare with a value such as 64kB"
        changed = any(ours.is_shown_to_differ for ours, _ in pair.results)
        if per_operation(samples, "temp_bytes") == 0:
            yield Idle(names, "nothing spilled to disk and no plan changed", advice)
        elif not counter_total(samples, "temp_bytes") and not changed:
            yield Idle(names, "servers before 15 do not tell whether anything spilled", advice)
    if not any(plan.jit for sample in samples for plan in sample.plans.values()):
        yield Idle(r"jit.*", "no query was compiled", _to_compile(pair))


def _most_workers(arm: Arm, samples: list[Sample]) -> int:
    """Return the most parallel workers that one of the arm's statements was seen to launch."""
    own = [sample for sample in samples if sample.arm == arm.name]
    # Only the server's count, from 18 on, sees the workers of a query within a function.
    launched = [0, math.ceil(per_operation(own, "parallel_workers") or 0)]
    plans = [plan for sample in own for plan in sample.plans.values() if "Gather" in plan.shape]
    if seen := [plan.workers for plan in plans if plan.workers]:
        return max(seen)
    if any(plan.workers is None for plan in plans):
        # Early runs did not count them, so the limits stand in.
        launched.append(int(min(arm.amount(name) for name in (_PER_QUERY, _IN_ALL))))
    return max(launched)


def _to_get_workers(pair: Pair, limit: str, otherwise: str) -> str:
    """Name the limits that keep workers from the arm that is nearest to having them, if any do."""
    names = [name for name in (limit, _IN_ALL, "max_worker_processes") if not pair.sql_sets(name)]
    by_arm = ([name for name in names if arm.settings.get(name) == "0"] for arm in pair.arms)
    if barriers := min(by_arm, key=len):
        return f"raise {listed(barriers)} above 0"
    return otherwise


def idle_in_workers(pair: Pair) -> Iterator[Idle]:
    workers = max(_most_workers(arm, pair.samples) for arm in pair.arms)
    for_upkeep = not workers and counter_total(pair.samples, "worker_cpu_seconds")
    if not for_upkeep:
        name = "max_parallel_maintenance_workers"
        advice = _to_get_workers(pair, name, "run one alone, on a large table")
        yield Idle(name, "no index build or vacuum was seen to launch a worker", advice)
    if not workers:
        names = rf"{_PER_QUERY}|(?!max_).*parallel.*|enable_gathermerge"
        if not for_upkeep:
            names += f"|{_IN_ALL}|max_worker_processes"
        advice = _to_get_workers(pair, _PER_QUERY, "run a query that scans a larger table")
        yield Idle(names, "no parallel worker was launched", advice)
        return
    clients = max(sample.clients or 1 for sample in pair.samples)
    for name, wanted in ((_PER_QUERY, workers), (_IN_ALL, workers * clients)):
        if wanted <= pair.least(name):
            why = f"neither launched more than {counted(wanted, 'worker')}"
            yield Idle(name, why, "use a larger table, or compare with a lower value")
