"""Logs and exports, as far as the controller takes them. Real ones are read end to end."""

import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.queries import Call
from pgbenchctl.psql.parameters import literal
from pgbenchctl.suites.queries import workload
from pgbenchctl.suites.queries.logs import LoggedStatement
from pgbenchctl.suites.queries.shapes import is_noise, is_whole, key_of, shape_of
from tests.experiments import experiment

# Two sessions take turns. This is log_statement = all with log_duration = on.
LOG = """\
\tof a statement that began in the file before
10:00:00 [1] LOG:  statement: BEGIN
10:00:00 [1] LOG:  duration: 0.010 ms
10:00:00 [1] LOG:  execute S_1/C_2: SELECT * FROM a
\tWHERE name = $1 AND note = $2
10:00:00 [1] DETAIL:  parameters: $1 = 'it''s, $2 = ''x''', $2 = NULL
10:00:00 [2] LOG:  statement: BEGIN; UPDATE b SET n = -5 WHERE id IN (1, 2); COMMIT
10:00:00 [1] LOG:  duration: 30.000 ms
10:00:00 [2] LOG:  duration: 6.000 ms
10:00:00 [2] LOG:  statement: SELECT * FROM missing
10:00:00 [2] ERROR:  relation "missing" does not exist
10:00:00 [2] STATEMENT:  SELECT * FROM missing
10:00:00 [1] LOG:  duration: 2.000 ms  execute fetch from S_1/C_2: SELECT * FROM a
\tWHERE name = $1 AND note = $2
10:00:00 [2] LOG:  duration: 1.000 ms  statement: EXECUTE p(7, 'a,b')
10:00:00 [2] DETAIL:  prepare: PREPARE p (int, text) AS SELECT $2 FROM c WHERE id = $1;
10:00:00 [2] LOG:  duration: 1.000 ms  statement: update B set n=3 where id in (4) /* by 'joe' */
10:00:00 [2] LOG:  duration: 9.000 ms  plan:
\tQuery Text: SELECT 1 FROM explained
10:00:00 [2] LOG:  statement: SELECT * FROM a WHERE name = 'cut sh"""
EXPORT = """\
query;calls;total_exec_time;toplevel
"SELECT * FROM a WHERE name = $1 AND note = $2";10;7,5;t
"SELECT * FROM a WHERE name = $1 AND note = $2";5;2,5;t
"SELECT * FROM d WHERE day > now() - interval $1";2;30;t
"SELECT count(*) FROM d";1;1;t
"SELECT * FROM within_a_function";99;99;f
BEGIN;7;1;t
"""


def read(tmp_path, *words, **texts):
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return experiment("18.4", *(f"--queries={tmp_path / name}" for name in texts), *words)


def calls_of(resolved):
    return {own.keys.sql[0]: own.calls for own in resolved.definitions.values()}


def test_a_log_gives_its_queries_by_time_with_their_values(tmp_path):
    resolved = read(tmp_path, log=LOG)
    select, update, executed = resolved.suite.tests
    assert [own.weight for own in (select, update, executed)] == [1, 2, 1]
    assert [own.protocol for own in (select, update)] == ["prepared", "simple"]
    assert update.name.startswith("update-b-")
    assert update.writes and update.rolls_back
    assert list(calls_of(resolved).items())[::2] == [
        (
            "SELECT * FROM a WHERE name = ? AND note = ?",
            (Call(("it's, $2 = 'x'", None), "SELECT * FROM a\nWHERE name = $1 AND note = $2"),),
        ),
        ("SELECT ? FROM c WHERE id = ?", (Call((), "SELECT 'a,b' FROM c WHERE id = 7;"),)),
    ]
    assert "Passed over: 4 other statements" in resolved.warnings[0].message


def test_the_top_queries_say_what_share_they_cover(tmp_path):
    resolved = read(tmp_path, "--top=1", log=LOG)
    assert len(resolved.suite.tests) == 1
    # That is 32 ms of 40.
    assert "80.0% of the queries' time" in resolved.warnings[0].message


def test_the_time_that_is_passed_over_is_owned_up_to(tmp_path):
    export = "query,calls,total_time\nTABLE t,1,2\n<insufficient privilege>,5,97\nVACUUM,1,1\n"
    message = read(tmp_path, export=export).warnings[0].message
    assert "98.0% of all the time, led by those that the export's role may not see and" in message


@pytest.mark.parametrize(
    ("prefix", "share"),
    [
        ("2026-01-02 10:00:0{0}.123 +01 41{0} app@db1 ", "75.0% of the queries' time"),
        ("2026-01-02 10:00:00 UTC-6b360f38.5{0}de-", "75.0% of the queries' time"),
        ("2026-01-02 10:00:0{0} UTC ", "50.0% of the queries' executions"),
    ],
)
def test_a_duration_goes_to_the_statement_of_its_session(tmp_path, prefix, share):
    entries = (
        "statement: TABLE slow",
        "statement: TABLE quick",
        "duration: 1 ms",
        "duration: 3 ms",
    )
    lines = (f"{prefix.format(n)}LOG:  {text}\n" for n, text in zip("1221", entries, strict=True))
    resolved = read(tmp_path, "--top=1", log="".join(lines))
    assert resolved.suite.tests[0].name.startswith("slow-")
    assert share in resolved.warnings[0].message


def test_a_cursor_and_a_copy_of_a_query_are_work_too(tmp_path):
    log = "LOG:  statement: DECLARE c NO SCROLL CURSOR WITH HOLD FOR TABLE a\n"
    log += "LOG:  statement: COPY (TABLE b) TO STDOUT\nLOG:  statement: COPY c TO stdout\n"
    statements = [test.statements[0] for test in read(tmp_path, log=log).suite.tests]
    assert {own.text: own.copies for own in statements} == {
        "TABLE a": False,
        "COPY (TABLE b) TO STDOUT": True,
    }


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_a_log_may_be_packed_or_saved_on_windows(tmp_path, encoding):
    text = LOG.replace("it''s", "Müller''s größte Bücher")
    (tmp_path / "saved").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode(encoding)))
    saved = experiment("18.4", f"--queries={tmp_path}/saved")
    assert calls_of(saved) == calls_of(read(tmp_path, log=text))


def test_an_export_gives_the_weights_and_a_log_the_values(tmp_path):
    tests = read(tmp_path, export=EXPORT).suite.tests
    assert [(own.weight, own.measure) for own in tests] == [
        (2, "generic plan"),
        (15, "generic plan"),
        (1, "execution"),
    ]
    with_log = read(tmp_path, log=LOG, export=EXPORT)
    assert [own.weight for own in with_log.suite.tests] == [2, 15, 1]
    assert [own.measure for own in with_log.suite.tests][:2] == ["generic plan", "execution"]
    assert next(iter(calls_of(with_log).values()))[0].text.endswith("now() - $1::interval")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10:00 LOG:  checkpoint starting: time\n", "there is no statement in given"),
        ("10:00 LOG:  statement: BEGIN\n", "but for BEGIN, SET"),
        ("Dear reader,\n", "is neither SQL, a server log nor an export"),
        ("queryid,query\n1,SELECT 1\n", "the column calls is missing"),
        ("query,calls\nTABLE t,many\n", "row 2: calls is not a number"),
    ],
)
def test_a_file_without_queries_is_refused(tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        read(tmp_path, given=text)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("SELECT a FROM t WHERE x = -1.5e-3", "select a from t where x=$1;", True),
        ("TABLE t1 LIMIT 1", "TABLE t2 LIMIT 1", False),
        ('SELECT "A" FROM t', 'SELECT "a" FROM t', False),
        ("SELECT a - 1 FROM t", "SELECT a + 1 FROM t", False),
        ("SELECT 1 FROM t WHERE a IN (1, 2)", "SELECT $1 FROM t WHERE a IN ($2 /*, ... */)", True),
        ("INSERT INTO t VALUES (1, true), (2, NULL)", "INSERT INTO t VALUES ($1, $2)", True),
        ("SELECT 1 FROM t WHERE a IS NULL", "SELECT 1 FROM t WHERE a IS TRUE", False),
        ("SELECT extract(year FROM d) FROM t", "SELECT extract($1 FROM d) FROM t", True),
        (r"SELECT E'a\'b', $x$ ' $x$, x'1F' FROM t", "SELECT $1, $2, $3 FROM t", True),
    ],
)
def test_statements_of_one_shape_are_one_query(one, other, is_same):
    assert (key_of(shape_of(one)) == key_of(shape_of(other))) is is_same


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.text("ab'\"\\$-/*;\n é", max_size=8), min_size=2, max_size=2))
def test_no_part_of_a_value_is_in_a_shape(values):
    shape = shape_of("SELECT 1 FROM t WHERE x = {} AND y = {}".format(*map(literal, values)))
    assert shape == "SELECT ? FROM t WHERE x = ? AND y = ?"
    assert is_whole(shape)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SET search_path = shop", True),
        ("CREATE INDEX ON t (n)", True),
        ("SELECT 1 AS ping", True),
        ("select pg_catalog.version()", True),
        ("SELECT pg_is_in_recovery()", True),
        ("WITH s AS (SELECT * FROM pg_stat_activity) SELECT count(*) FROM s", True),
        ("SELECT 1 FROM pg_catalog.pg_class c, information_schema.tables t", True),
        ("SELECT pg_terminate_backend(pid) FROM my_sessions", True),
        ("SELECT extract(epoch FROM backend_start) FROM pg_stat_activity", True),
        ("SELECT oid FROM pg_ts_dict", True),
        ("SELECT id FROM jobs WHERE pg_try_advisory_lock(id) LIMIT 1", False),
        ("SELECT place_order(1, 2)", False),
        ("SELECT 1 FROM t", False),
        ("SELECT * FROM pg_search_documents", False),
        ("SELECT attnum FROM pg_attribute a, orders o", False),
        ('SELECT 1 FROM "public"."Orders" JOIN pg_class ON true', False),
        ("WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM gone", False),
    ],
)
def test_noise_is_told_from_the_work_of_an_application(sql, expected):
    assert is_noise(shape_of(sql)) is expected


def test_the_sample_of_calls_spans_the_whole_log():
    tallied = workload.Workload()
    for number in range(4000):
        tallied.add_logged(LoggedStatement(f"TABLE t LIMIT {number}", "", 1, "simple", 1))
    (query,) = tallied.queries.values()
    numbers = [int(call.text.split()[-1]) for call in query.calls]
    assert (query.executions, len(numbers)) == (4000, workload.MOST_CALLS)
    assert 0.4 < sum(number >= 2000 for number in numbers) / len(numbers) < 0.6


def test_memory_stays_flat_and_the_heaviest_query_stays_exact(monkeypatch):
    monkeypatch.setattr(workload, "_MOST_LETTERS", 200_000)
    tallied, peaks, padding = workload.Workload(), [], "x" * 2000
    tracemalloc.start()
    for number in range(1, 1501):
        tallied.add_logged(LoggedStatement(f"TABLE {padding}{number}", "", 1, "simple", 1))
        tallied.add_logged(LoggedStatement("TABLE heavy", "", 1, "simple", 1))
        if number in (300, 1500):
            peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
    assert [query.executions for query in tallied.heaviest(1).values()] == [1500]
    assert tallied.ms == 3000
