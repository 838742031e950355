"""Suite files, SQL files and axes, as far as the controller takes them."""

import json

import pytest

from pgbenchctl.model.codec import decode, encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.queries import Call
from tests.experiments import experiment, from_yaml, plan_of, stored_and_read

SUITE = """\
setup: tables.sql
tests:
  Hash-Join:
    group: join
    sql: SELECT count(*) FROM fact JOIN dim USING (id)
    expect: Hash Join
  lookup:
    sql: SELECT ':n', * FROM dim WHERE id = $1 AND name = $2 LIMIT :n
    values: [[1, "it's"], [2, null], [3, "null"]]
    check: off
  build:
    before: DROP INDEX IF EXISTS i
    sql: [CREATE INDEX i ON fact (id), "SELECT ';'; SELECT 2;"]
    set: {maintenance_work_mem: ":n"}
    since: 13
    setup: more.sql
  load: |
    COPY dim FROM STDIN;
    1\tone
    \\.
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables.sql").write_text("CREATE TABLE dim (id int, name text);\n")
    (tmp_path / "more.sql").write_text("CREATE TABLE fact AS SELECT 1 AS id;\n")
    (tmp_path / "sized.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, :size);\n")
    (tmp_path / "Mine.yml").write_text(SUITE)


def by_name(resolved):
    return {test.name: test for test in resolved.suite.tests}


def with_suite(tmp_path, text, *words):
    (tmp_path / "s.yml").write_text(text)
    return experiment("18.4", "--suite=s.yml", *words)


def test_a_suite_file_gives_its_tests():
    join, lookup, build, load = experiment("18.4", "--suite=Mine.yml", "--define=n=64").suite.tests
    assert (join.name, join.group, join.expected_nodes) == ("Hash-Join", "join", ("Hash Join",))
    assert lookup.statements[0].text.startswith("SELECT ':n', *")
    assert lookup.statements[0].text.endswith("LIMIT 64")
    assert lookup.calls == (Call(("1", "it's")), Call(("2", None)), Call(("3", "null")))
    assert (join.protocol, lookup.protocol, lookup.checks_results) == ("simple", "extended", False)
    assert [own.text for own in build.statements][1:] == ["SELECT ';'", "SELECT 2"]
    assert (build.settings, build.since) == ({"maintenance_work_mem": "64"}, 13)
    assert load.statements[0].rows == "1\tone\n"
    assert [test.writes for test in (join, lookup, build, load)] == [False, False, True, True]
    assert join.snapshot == load.snapshot != build.snapshot


@pytest.mark.parametrize(
    ("encoding", "newline", "indent"),
    [("utf-8-sig", "\r\n", " "), ("utf-16", "\r\n", " "), ("utf-8", "\n", "\xa0")],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding, newline, indent):
    clean = experiment("18.4", "--suite=Mine.yml", "--define=n=1").suite
    saved = SUITE.replace("\n  ", f"\n{indent * 2}")
    (tmp_path / "Mine.yml").write_text(saved, encoding=encoding, newline=newline)
    assert experiment("18.4", "--suite=Mine.yml", "--define=n=1").suite == clean


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("{sqll: SELECT 1}", "line 3: unknown key sqll"),
        ("{group: a}", "line 2: sql is missing"),
        ("", "line 2: sql is missing"),
        ("{sql: -- nothing}", "line 3: sql: a has no statement"),
        ("{sql: SELECT 1, since: soon}", "line 3: since: cannot use 'soon'"),
        ("{sql: SELECT 1, weight: 0}", "line 3: weight: cannot use '0'"),
        ("{sql: SELECT 1, cache: hot}", "line 3: cache: cannot use 'hot'"),
        ("{sql: SELECT 1, setup: gone.sql}", "line 3: setup: gone.sql does not exist"),
        ("{sql: SELECT $1}", "line 3: sql: nothing gives $1 a value"),
        ("{sql: SELECT $2, values: [1]}", "line 3: values: its rows have no value for $2"),
        ("{sql: SELECT 1, values: [1]}", "line 3: values: nothing uses them"),
        ("{sql: SELECT $1, values: []}", "line 3: values: it has no row"),
        ("{sql: SELECT $1, values: [[1], [1, 2]]}", "line 3: values: this row has 2 values"),
        ("{sql: SELECT $1, values: [[[1]]]}", "line 3: values: a row should be a list of plain"),
        ("{sql: SELECT $1, values: 7}", "line 3: values: it should be one query"),
        ("{sql: 'SELECT :id'}", "line 3: sql: :id is not defined"),
        ("{sql: SELECT 'a}", "line 3: sql: in its line 1: this quote is never closed"),
        ("{sql: SELECT 1, before: \\set a 1}", "line 3: before: \\set is no SQL"),
        ("{sql: COPY t FROM STDIN}", "line 3: sql: COPY FROM STDIN has no rows"),
        ("{sql: SELECT 1, stdin: more.sql}", "line 3: stdin: no COPY FROM STDIN reads it"),
        ("{sql: VACUUM, expect: Sort}", "line 3: expect: no statement of a has a plan"),
        ("{sql: VACUUM, measure: planning}", "line 3: no statement of a has a plan"),
        ("{sql: SELECT 1, before: BEGIN, cache: cold}", "line 3: before: with a cold cache"),
        ("{sql: SELECT 1, expect: Hash Jion}", "line 3: expect: Hash Jion is no node"),
        ("{sql: SELECT 1, set: {work_mem: ':w'}}", "line 3: set: work_mem needs :w"),
        ("{sql: SELECT 1, setup: .}", "line 3: setup: . is a folder"),
        ("{sql: q.sql}", "line 3: sql: q.sql is no SQL"),
        ("sql: SELECT j #> '{a}' FROM t", "line 3: YAML takes the operator at # for a comment"),
        ('sql: "SELECT \\ud800"', "line 3: an escape here stands for no character"),
        ("{sql: SELECT 1, sql: SELECT 2}", "line 3: sql is given twice"),
    ],
)
def test_a_bad_test_is_refused_with_its_file_line_and_key(tmp_path, test, expected):
    with pytest.raises(InputError) as refusal:
        with_suite(tmp_path, f"tests:\n  a:\n    {test}\n")
    assert f"s.yml, {expected}" in refusal.value.message


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("test: {a: SELECT 1}", (), "line 1: unknown key test"),
        ("tests: [SELECT 1]", (), "line 1: tests should give each test by its name"),
        ("tests: {drain: SELECT 1}", (), "a name that the report uses itself"),
        ("tests: {a: SELECT 1}", ("--each=n=1,2",), "no setup, query or script uses :n"),
        ("tests: {a: \"SELECT ':n'\"}", ("--each=n=1,2",), "no setup, query or script uses :n"),
        ("tests: {a: SELECT 1}", ("--each=n=1,,2",), "write each as NAME=V1,V2"),
        ("tests: {a: 'SELECT :n'}", ("--each=n=1,2", "--define=n=3"), "--define sets n too"),
        ("tests: {a: SELECT 1}", ("--protocol=simple", "--protocol=x"), "--protocol: cannot use"),
        ("tests: {a: SELECT 1}", ("--cache=cold", "--clients=2"), "other clients would warm it"),
        ("tests: {a: SELECT 1}", ("--queries=more.sql",), "does not go with a suite file"),
        ("tests: {a: SELECT 1}", ("--script=more.sql",), "--script does not go with the suite"),
    ],
)
def test_a_bad_suite_or_flag_is_refused(tmp_path, text, words, expected):
    with pytest.raises(InputError, match=expected):
        with_suite(tmp_path, text, *words)


def test_axes_multiply_and_only_those_that_a_setup_reads_get_their_own_data(tmp_path):
    text = "setup: sized.sql\ntests: {a: \"SELECT :'word' FROM t\"}"
    words = ("--each=size=10,20", "--each=word=it's,b", "--protocol=simple", "--protocol=prepared")
    resolved = with_suite(tmp_path, text, *words)
    tests = by_name(resolved)
    assert len(tests) == 8
    chosen = tests["a_size=20_word=it's_protocol=prepared"]
    assert (chosen.statements[0].text, chosen.protocol) == ("SELECT 'it''s' FROM t", "prepared")
    assert [variant.variables["size"] for variant in resolved.suite.variants] == ["10", "20"]
    assert resolved.suite.variant(chosen.snapshot).variables["size"] == "20"
    assert len(with_suite(tmp_path, text, *words, "--tests=a").suite.tests) == 8


def test_an_axis_sizes_the_tables_of_pgbench():
    suite = experiment("18.4", "--suite=pgbench", "--each=scale=1,3", "--tests=select-only").suite
    assert [test.name for test in suite.tests] == ["select-only_scale=1", "select-only_scale=3"]
    assert [suite.variant(test.snapshot).scale for test in suite.tests] == [1, 3]


def test_arms_with_other_setups_are_named_by_them_and_share_no_data(tmp_path):
    arms = "arms: [{server: 18.4}, {server: 18.4, setup: sized.sql}]\ndefine: {n: 1, size: 2}\n"
    plan = plan_of(from_yaml(tmp_path, arms, "--suite=Mine.yml"))
    assert [(arm.name, arm.twin) for arm in plan.arms] == [("18.4", 0), ("sized.sql", 0)]
    assert plan.loads == 2
    assert decode(Plan, json.loads(json.dumps(encode(plan)))) == plan
    with pytest.raises(InputError, match="line 1: setup does not go with the suite sysbench32"):
        from_yaml(tmp_path, arms.partition("\n")[0])


def test_a_stored_experiment_repeats_the_suite_without_its_files(tmp_path):
    text = "arms: [{server: 18.4}, {server: 18.4, setup: sized.sql}]\nsuite: Mine.yml\n"
    first = from_yaml(tmp_path, text + "each: {n: [1, 2], size: 5}\nprotocol: [simple, extended]")
    again = stored_and_read(first, tmp_path / "run")
    assert again.suite == first.suite
    assert plan_of(again).arms == plan_of(first).arms
    assert all(file.path.is_relative_to(tmp_path / "run") for file in again.inputs)


def test_a_folder_and_markers_name_the_queries(tmp_path):
    (folder := tmp_path / "q").mkdir()
    (folder / "By Day.sql").write_text("BEGIN;\nDELETE FROM dim;\nCOMMIT;\n")
    (folder / "notes.txt").write_text("This is no query.")
    (folder / "more.sql").write_text(
        "-- Of the shop\n-- name: GetUser :one\nSELECT * FROM dim WHERE id = $1;\n"
        "-- name: greet^\nSELECT '\n-- name: within-a-string\n';\n"
    )
    first = experiment("18.4", "--queries=q")
    tests = by_name(first)
    assert list(tests) == ["By Day", "GetUser", "greet"]
    # Its own COMMIT would defeat the rollback.
    assert [own.text for own in tests["By Day"].statements] == ["DELETE FROM dim"]
    assert tests["By Day"].rolls_back
    assert [test.measure for test in tests.values()] == ["execution", "generic plan", "execution"]
    assert stored_and_read(first, tmp_path / "run").suite.tests == first.suite.tests


def test_a_glob_gives_more_scripts_and_a_long_mix_gets_a_short_name(tmp_path):
    names = [f"script-number-{number}.sql" for number in range(3)]
    for name in ("a.sql", "b.sql", *names):
        (tmp_path / name).write_text("SELECT 1;")
    resolved = experiment("--script", "a.sql", "b.sql@3", "17.10", "18.4")
    assert [arm.name for arm in resolved.arms] == ["17.10", "18.4"]
    assert [(own.name, own.weight) for own in resolved.suite.tests[0].scripts] == [
        ("a.sql", 1),
        ("b.sql", 3),
    ]
    assert list(by_name(resolved)) == ["a.sql+b.sql"]
    chosen = experiment("18.4", "--script", *names, f"--tests={'+'.join(names)}")
    assert list(by_name(chosen)) == ["mix-of-3"]
    (tmp_path / "pg.tar.gz").touch()
    assert experiment("--script", "a.sql", "pg.tar.gz").arms[0].server.kind == "tarball"
    with pytest.raises(InputError, match=r"b\.sql is SQL, and not a server"):
        experiment("b.sql", "--script", "a.sql")
