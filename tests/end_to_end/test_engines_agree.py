"""What the server logs of each test, under the native client and under sysbench."""

import io
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from benchmarks.servers import open_workspace, running_server
from pgbenchctl.engines.native.driver.assignment import Assignment
from pgbenchctl.engines.sysbench.driver.process import Sysbench
from pgbenchctl.runner.native.client import Client
from tests.experiments import experiment, plan_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sysbench")]
ROWS, EVENTS = 1000, 4
LOGGED = re.compile(
    r"^LOG:  (statement|execute)[^:\n]*: (.*)(?:\nDETAIL:  [Pp]arameters: (.*))?", re.MULTILINE
)


@pytest.fixture
def bench(prefix, request):
    plan = plan_of(experiment("18.4", "--engine=sysbench", f"--rows={ROWS}", *request.param))
    conf = "log_statement = all\nlog_line_prefix = ''\nfsync = off"
    with open_workspace() as workspace:
        program = Sysbench(plan.suite, plan.options, workspace)
        with running_server(workspace, prefix, conf, program.port) as server:

            def sysbench(step, events):
                words = [f"--step={step}", f"--events={events}", "--time=0", "--rand-seed=1"]
                program.run(server, words, io.BytesIO())

            program.admit(server)
            sysbench("load", 1)
            log = workspace.clusters.parent / "log"
            yield SimpleNamespace(plan=plan, server=server, log=log, sysbench=sysbench)


def logged(bench, action, *arguments):
    """For each statement: its protocol, its shape, its table and its values."""
    start = bench.server.log_size()
    action(*arguments)
    with bench.log.open() as file:
        file.seek(start)
        found = LOGGED.findall(file.read())
    statements = []
    for protocol, sql, parameters in found:
        literal = r"'[-\d]*'|(?<![\w$])\d+"
        values = re.findall(r"'[^']*'", parameters) or re.findall(literal, sql)
        shape = re.sub(r"sbtest\d", "t", re.sub(rf"\$\d+|{literal}", "?", sql))
        table = re.findall(r"sbtest\d", sql)
        statements.append((protocol, shape, table, [value.strip("'") for value in values]))
    return statements


def form_of(statements):
    """What is left when the random draws are taken out."""
    forms = []
    for (protocol, shape, table, values), before in zip(
        statements, [None, *statements], strict=False
    ):
        strings = [re.sub(r"\d", "9", value) for value in values if "-" in value]
        width = int(values[1]) - int(values[0]) if "BETWEEN" in shape else None
        reinserts = "(id, k" in shape and (table, values[0]) == (before[2], before[3][0])
        forms.append((protocol, shape, strings, width, reinserts))
    return forms


@pytest.mark.parametrize(
    "bench",
    [("--suite=sysbench42",), ("--tables=2",), ("--no-prepared", "--no-primary-key")],
    indirect=True,
    ids=" ".join,
)
def test_every_test_sends_the_same_statements_in_the_same_order(bench):
    dataset, tables = bench.plan.suite.dataset, Counter()
    client = Client(0, {"arm": bench.server.conninfo})
    for test in bench.plan.tests:
        client.assign(Assignment(test, "seed", 1, dataset, bench.plan.options.prepared, "rows", 0))
        client.prepare("arm")
        client.generate(EVENTS, False)
        ours = logged(bench, client.run, "arm", (0, EVENTS))
        theirs = logged(bench, bench.sysbench, test.name, EVENTS)
        client.take_tallies()
        per_event = sum(statement.repeat for statement in test.statements) + 2 * test.transaction
        assert len(theirs) == EVENTS * per_event, test.name
        assert form_of(theirs) == form_of(ours), test.name
        if test.family == "hot-points":
            assert theirs[0][3] == ours[0][3]
        tables.update(table for statement in theirs for table in statement[2])
    client.close()
    assert len(tables) == dataset.tables


@pytest.mark.parametrize("bench", [()], indirect=True)
def test_the_load_and_the_draws_have_the_published_distributions(bench):
    ((rows, last, keys, c, pad),) = bench.server.query(
        "SELECT count(*), max(id), count(DISTINCT k), min(length(c)), min(length(pad)) FROM sbtest1"
    )
    assert (rows, last, c, pad) == ("1000", "1000", "119", "59")
    # Uniform draws miss about 37% of the values; sysbench's default would miss far more.
    assert 570 < int(keys) < 690
    ids = Counter(
        int(statement[3][1]) for statement in logged(bench, bench.sysbench, "update-zipf", 5000)
    )
    weights = [rank**-0.8 for rank in range(1, ROWS + 1)]
    for top in (1, 10, 100):
        share = sum(ids[rank] for rank in range(1, top + 1)) / 5000
        assert share == pytest.approx(sum(weights[:top]) / sum(weights), abs=0.03)
