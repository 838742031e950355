"""What our clients do to their sessions before they measure."""

import pytest

from benchmarks.insert import first_load
from benchmarks.servers import open_workspace, running_server
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.host import processes

pytestmark = pytest.mark.slow


@pytest.fixture
def server(prefix):
    conf = "statement_timeout = 30s\n"
    with open_workspace() as workspace, running_server(workspace, prefix, conf) as running:
        yield running


def test_timeouts_are_lifted_and_put_back_and_one_that_the_server_lacks_is_passed_over(server):
    session = sql.connect(server.conninfo)
    for value, shown in (("'0'", "0"), ("NULL", "30s")):
        sql.query(session, sql.set_timeouts(value, "future_timeout", "statement_timeout"))
        assert sql.query(session, "SHOW statement_timeout") == [[shown]]
    session.finish()


def test_our_insert_session_takes_no_more_page_faults_than_a_fresh_one(server):
    dataset, step = first_load(20_000)

    def faults(session):
        server.query("; ".join(dataset.create).format(n=1))
        batches = Batches(dataset, step, 1, "seed")
        for _ in range(200):
            sql.checked(session.exec_(batches.make(step.batch)))
        minor_faults = int(processes._stat(session.backend_pid)[7])
        session.finish()
        server.query("DROP TABLE pi1")
        return minor_faults

    assert faults(sql.connect_client(server.conninfo)) < 1.5 * faults(sql.connect(server.conninfo))
