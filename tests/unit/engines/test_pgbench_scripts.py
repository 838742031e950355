"""pgbench scripts and their setups, before any server runs them."""

import gzip

import pytest

from pgbenchctl.engines.pgbench.driver.needs import Needs
from pgbenchctl.engines.pgbench.driver.script import ScriptError, parse
from pgbenchctl.model.errors import InputError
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
        (b"\n\n\\connect shop\n", "line 3: it connects to another"),
        (b"\x7fELF\0\0\0", "neither SQL nor an archive"),
        (gzip.compress(b"PGDMP"), "compressed archive"),
    ],
    ids=["connect", "binary", "gzip"],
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
