"""Usage: python -m benchmarks NAME... Run nothing else meanwhile."""

import argparse
import sys
from pathlib import Path

from benchmarks import (
    agreement,
    bisection,
    client_cpu,
    compiled,
    configs,
    core,
    edits,
    hosts,
    insert,
    over_time,
    precision,
    queries,
    screening,
    sweeps,
    usual_method,
)
from benchmarks.support import SMALLEST, open_directory, sweep

BENCHMARKS = {
    "speed": sweeps.speed,
    "five-minutes": precision.five_minutes,
    "bursty": precision.bursty_neighbour,
    "one-percent": precision.one_percent,
    "edit-loop": edits.edit_loop,
    "shipping": edits.shipping,
    "short-aa": precision.short_identical_arms,
    "schedules": precision.schedules,
    "sysbench": usual_method.against_sysbench,
    "agreement": agreement.against_plain_pgbench,
    "bisect": bisection.sixteen_commits,
    "aa": sweeps.identical_arms,
    "planted": precision.planted_costs,
    "client": client_cpu.against_sysbench,
    "scaling": sweeps.scaling,
    "watching": sweeps.watching,
    "reflinks": hosts.reflinks,
    "playbooks": hosts.playbooks,
    "insert-client": insert.client_against_pgbench,
    "insert-debt": insert.debt_and_rate,
    "insert-memory": insert.memory,
    "btree": compiled.btree_series,
    "dead-code": compiled.dead_code,
    "dead-code-as-built": compiled.dead_code_as_built,
    "flags": compiled.compiler_flags,
    "pgbench-planted": compiled.planted_under_pgbench,
    "pgbench-long": compiled.long_statement_under_pgbench,
    "pgbench-neighbours": compiled.neighbours_under_pgbench,
    "queries-upgrade": queries.upgrade_check,
    "queries-log": queries.large_log,
    "queries-many": queries.many_tests,
    "queries-aa": queries.identical_arms,
    "queries-agreement": queries.against_plain_pgbench,
    "queries-examples": queries.examples,
    "core-speed": core.speed,
    "core-majors": core.majors,
    "core-aa": core.identical_arms,
    "core-slicing": core.slicing,
    "core-patch": core.hash_join_patch,
    "core-coverage": core.coverage,
    "screening": screening.simulations,
    "steady": configs.steady_against_plain_pgbench,
    "stall": configs.stall_at_a_fixed_rate,
    "percentiles": configs.percentiles_against_plain_pgbench,
    "each-setting": configs.one_of_five_settings,
    "extend": over_time.extension_against_one_sweep,
    "history": over_time.twelve_nights,
    "history-steps": over_time.simulated_steps,
    "listing": over_time.a_thousand_runs,
}

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("names", nargs="+", choices=BENCHMARKS)
parser.add_argument("--keep", type=Path, help="an existing directory to keep the runs in")
arguments = parser.parse_args()
with open_directory() as scratch:
    runs = arguments.keep or scratch
    # This also installs the servers, so that every timing is of a cached sweep.
    prefix = sweep(scratch, "17.10", "18.4", *SMALLEST).prefix("18.4")
    for name in arguments.names:
        for line in BENCHMARKS[name](runs, prefix):
            sys.stdout.write(f"{name}: {line}\n")
            sys.stdout.flush()
