"""pgbench scripts and their setups, before any server runs them."""

import gzip

import pytest

from pgbenchctl.engines.pgbench.driver.script import parse
from pgbenchctl.model.errors import InputError
from pgbenchctl.psql.masking import ScriptError
from pgbenchctl.runner.setups.needs import Needs
from tests.experiments import experiment, from_yaml, plan_of, stored_and_read


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "read.sql").write_text("SELECT 1;")
    (tmp_path / "rows.csv").write_text("1\n")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("SELECT 1; SELECT 1", ["#1 SELECT 1", "#2 SELECT 1"]),
        ("\\set a random(1, \\\n 9)\n-- it's\nSELECT\n  :a -- x;\n;;", ["#2 SELECT :a"]),
        (
            "SELECT ';', E'\\';', $a$;$$;$a$, \"a;'\"",
            ["#1 SELECT ';', E'\\';', $a$;$$;$a$, \"a;'\""],
        ),
        ("SELECT /* a /* b; */ ; */ 1 \\; SELECT 2;", ["#1 SELECT 1 \\; SELECT 2"]),
        ("SELECT 1 AS a \\gset\n\\sleep 1 ms\n", ["#1 SELECT 1 AS a", "#2 \\sleep 1 ms"]),
        ("\\startpipeline\nSELECT 1;\n\\endpipeline\nEND", ["#3 \\endpipeline", "#4 END"]),
        ("\xa0SELECT\xa01;\xa0\n", ["#1 SELECT 1"]),
        (
            "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE END; END; BEGIN; END",
            ["#1 CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE END; END", "#2 BEGIN", "#3 END"],
        ),
    ],
)
def test_statements_are_named_by_position_and_text(text, labels):
    assert [command.label for command in parse(text) if command.label] == labels


def test_strings_and_hints_reach_the_server_unchanged():
    text = "/*+ SeqScan(t) */ SELECT 'a\xa0 b\n\\set x';"
    assert [command.text for command in parse(text)] == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT 1;\n\\timing on\n", r"line 2: pgbench has no command \\timing"),
        ("SELECT 1;\n\nSELECT 'a;", "line 3: this quote is never closed"),
        ("\\if 1\nSELECT 1;\n", r"has no \\endif"),
        ("SELECT 1;\n\\else\n", r"line 2: \\else has no \\if"),
        ("SELECT 1;\n\\endif\n", r"line 2: \\endif has no \\if"),
        ("-- nothing\n\\set a 1\n", "no SQL statement"),
    ],
)
def test_broken_scripts(text, expected):
    with pytest.raises(ScriptError, match=expected):
        parse(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_script_and_setup_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "w.sql").write_bytes("SELECT 'é';\r\n".encode(encoding))
    found = experiment("18", "--script=w.sql", "--setup=w.sql")
    assert found.suite.tests[0].scripts[0].text == found.inputs[0].text == "SELECT 'é';\n"


def test_scripts_are_one_mix_and_pgbench_tables_come_when_named(tmp_path):
    (tmp_path / "write.sql").write_text("UPDATE pgbench_tellers SET tbalance = 0")
    found = experiment("18", "--script=read.sql@9", "--script=write.sql", "--rows=250k")
    (test,) = found.suite.tests
    assert [(script.name, script.weight) for script in test.scripts] == [
        ("read.sql", 9),
        ("write.sql", 1),
    ]
    assert (test.writes, found.options.scale, found.options.prepared) == (True, 3, False)
    alone = experiment("18", "--script=read.sql")
    assert (alone.suite.tests[0].writes, alone.options.scale, alone.options.rows) == (
        False,
        None,
        None,
    )


def test_a_setup_finds_its_data_by_name_or_is_refused(tmp_path):
    (tmp_path / "s.sql").write_text(
        "SELECT 1;\n\\copy t (a) FROM '/home/me/rows.csv' CSV\n/*\n\\i old.sql\n*/"
    )
    words = ["18", "--script=read.sql", "--setup=s.sql"]
    assert (
        "\\copy t (a) FROM 'rows.csv' CSV" in experiment(*words, "--data=rows.csv").inputs[0].text
    )
    with pytest.raises(InputError, match=r"s\.sql, line 2: it reads /home/me/rows\.csv"):
        experiment(*words)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\x7fELF\0\0\0", "neither SQL nor an archive"),
        (gzip.compress(b"PGDMP"), "compressed archive"),
    ],
    ids=["binary", "gzip"],
)
def test_broken_setups(tmp_path, content, expected):
    (tmp_path / "s").write_bytes(content)
    with pytest.raises(InputError, match=expected):
        experiment("18", "--script=read.sql", "--setup=s")


def test_the_stored_experiment_has_the_scripts(tmp_path):
    (tmp_path / "s.sql").write_text("\\copy t FROM rows.csv\nSELECT :rows")
    text = "{servers: 18.4, script: read.sql@3, setup: s.sql, data: rows.csv, define: {Wide: 010}}"
    first = from_yaml(tmp_path, text, "--rows=5k", "--max-tries=3")
    again = stored_and_read(first, tmp_path / "run")
    assert plan_of(again) == plan_of(first)
    assert again.suite.variables == {"rows": "5000", "scale": "1", "Wide": "010"}


def test_needs_are_found_in_code_and_not_in_data():
    needs = Needs()
    text = """
        CREATE EXTENSION IF NOT EXISTS "uuid-ossp"; create extension CITEXT;
        -- CREATE EXTENSION commented;
        INSERT INTO t VALUES ('please collate these');
        COPY t FROM stdin;\nit's collate that\n\\.
        CREATE COLLATION mine (provider = icu, locale = 'de');
        CREATE INDEX ON t (a COLLATE pg_catalog."en_US");
    """
    needs.scan("s.sql", text.encode().splitlines(keepends=True))
    assert list(needs.extensions) == ["uuid-ossp", "citext"]
    assert list(needs.collations) == ['"en_US"']
    assert list(needs.collation_definitions) == ["(provider = icu, locale = 'de')"]


def resolved(tmp_path, script, *words):
    (tmp_path / "mine.sql").write_text(script)
    return experiment("18", "--script=mine.sql", *words)


def test_a_continued_command_is_run_as_one_line():
    commands = parse("\\set a random(1, \\\n9)\n\\sleep 1 \\\nms\nSELECT :a")
    assert [command.text for command in commands[:2]] == ["\\set a random(1,  9)", "\\sleep 1  ms"]
    assert commands[1].label == "#2 \\sleep 1 ms"


@pytest.mark.parametrize(
    ("script", "problem", "hint"),
    [
        ("\\set aid 1\nSELECT 1,\n :aidd;", "line 3: :aidd is not defined", "did you mean aid?"),
        ("\\set n :n + 1\nSELECT 1;", "line 1: :n is not defined", "--define n=VALUE"),
        ("SELECT :a;\n\\set a 1\n", "line 1: :a is not defined", "before that line"),
        ("SELECT ARRAY[:a]", ":a is not defined", "--define"),
        ("SELECT 1 AS a \\gset p_\nSELECT :a", "line 2: :a is not defined", "--define"),
        ("\\sleep :pause ms\nSELECT 1", ":pause is not defined", "--define"),
        ("\\set r random(1, 9)\n\\if :r = 1\nSELECT :a;\n\\endif", "line 3: :a", "--define"),
        ("\\set a 1\nSELECT :'a'", "only psql can put quotes", "':a'"),
        ("SELECT 1;\nSELECT * FROM t WHERE id = $1", "line 2: nothing gives $1", "\\set id"),
        ("\\setrandom a 1 9\nSELECT 1", "no command \\setrandom", "\\set NAME random(A, B)"),
        ("\\timing on\nSELECT 1", "no command \\timing", "remove the line"),
        ("\\copy t FROM a\nSELECT 1", "no command \\copy", "--setup"),
        ("\\! sync\nSELECT 1", "no command \\!", "\\shell"),
        ("\\slep 1\nSELECT 1", "no command \\slep", "did you mean \\sleep"),
        ("SELECT 'a", "never closed", None),
        ("\\startpipeline\nSELECT 1;", "line 1: \\startpipeline has no \\endpipeline", None),
    ],
)
def test_a_mistake_in_a_script_gets_its_line_and_a_fitting_hint(tmp_path, script, problem, hint):
    with pytest.raises(InputError) as refusal:
        resolved(tmp_path, script)
    assert refusal.value.message.startswith("mine.sql, line ")
    assert problem in refusal.value.message
    assert hint in refusal.value.hint if hint else refusal.value.hint is None


@pytest.mark.parametrize(
    "script",
    [
        "SELECT 1::int, a[1:n], a[:n], f(a := 1), '12:mm', $$:x $1$$, \"a:b\" -- :y $1\n/* :z */",
        "SELECT :scale, :rows, :client_id, :random_seed, :default_seed, :given, :of_the_other",
        'SELECT 1 AS A, count(*), 2 "B" \\gset\nSELECT :a, :count, :B',
        "SELECT * FROM t \\gset t_\nSELECT :t_anything",
        "SELECT 1 AS a \\; SELECT 2 AS b \\aset\n\\set c :a + :b\nSELECT :c",
        "\\setshell n echo ::x a:b\n\\sleep :n us\nSELECT :n",
        "PREPARE p AS SELECT $1; CREATE FUNCTION f(int) RETURNS int RETURN $1; SELECT a$1",
        "EXPLAIN (GENERIC_PLAN) SELECT $1; SELECT JSON_OBJECT('a':b, 'c':'d')",
        "\\set debug 0\n\\if :debug\nSELECT :unset;\n\\endif\nSELECT 1",
    ],
)
def test_a_script_that_pgbench_runs_is_not_refused(tmp_path, script):
    (tmp_path / "other.sql").write_text("\\set of_the_other 1\nSELECT 1")
    found = resolved(tmp_path, script, "--define=given=1", "--script=other.sql")
    assert found.suite.tests[0].scripts[0].text == script


def test_a_colon_in_a_string_is_refused_only_where_pgbench_breaks_on_it(tmp_path):
    script = "SELECT to_char(now(), 'HH24:MI')"
    assert resolved(tmp_path, script).options.protocol == "simple"
    with pytest.raises(InputError, match="takes :MI for a parameter"):
        resolved(tmp_path, script, "--prepared")


PIPELINE = "SELECT 0;\n\\startpipeline\nSELECT 1;\n\\endpipeline\n"


@pytest.mark.parametrize(
    ("script", "words", "protocol", "conflict"),
    [
        ("SELECT 1", [], "simple", False),
        ("SELECT 1", ["--prepared"], "prepared", False),
        ("SELECT 1", ["--protocol=prepared"], "prepared", False),
        ("SELECT 1", ["--protocol=extended", "--prepared"], "extended", True),
        ("SELECT 1", ["--protocol=prepared", "--no-prepared"], "prepared", True),
        (PIPELINE, [], "extended", False),
        (PIPELINE, ["--no-prepared"], "extended", False),
        (PIPELINE, ["--prepared"], "prepared", False),
    ],
)
def test_the_protocol_is_settled_and_repeats_without_a_warning(
    tmp_path, script, words, protocol, conflict
):
    first = resolved(tmp_path, script, *words)
    again = stored_and_read(first, tmp_path / "run")
    for options in (first.options, again.options):
        assert (options.protocol, options.prepared) == (protocol, protocol == "prepared")
    assert [warning.code for warning in first.warnings] == ["options-conflict"] * conflict
    assert not again.warnings


def test_a_pipeline_that_cannot_run_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: \\startpipeline does not work with the simple"):
        resolved(tmp_path, PIPELINE, "--protocol=simple")
    with pytest.raises(InputError, match="needs pgbench 14 or later, and the newest arm is of 13"):
        experiment("12.4", "13", "--script=mine.sql")
    assert experiment("13", "14beta1", "--script=mine.sql").options.protocol == "extended"
