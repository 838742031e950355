"""Setups and dumps, before any server runs them."""

import gzip
import io
from random import Random

import pytest

from pgbenchctl.model.errors import InputError
from pgbenchctl.psql.pieces import Kind, encoded, pieces
from pgbenchctl.psql.rewriting import Rewriter
from pgbenchctl.psql.survey import Survey
from tests.experiments import experiment, plan_of, stored_and_read

HEADER = "--\n-- PostgreSQL database dump\n--\n"
GERMAN = "CREATE DATABASE shop WITH TEMPLATE = template0 ENCODING = 'LATIN1' LOCALE = 'de_DE';\n"
TABLE = "CREATE TABLE t (a text);\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(setup, *words, script="SELECT 1;"):
        (tmp_path / "mine.sql").write_text(script)
        (tmp_path / "s.sql").write_bytes(setup if isinstance(setup, bytes) else setup.encode())
        return experiment("18", "--script=mine.sql", "--setup=s.sql", *words)

    return load


def adopted(found):
    return [
        {name: one.value for name, one in arm.settings.items() if one.origin.startswith("s.sql")}
        for arm in found.arms
    ]


def note(found):
    (message,) = (warning.message for warning in found.warnings if warning.code == "dump-adopted")
    return message


def rewritten(text, settled=()):
    survey = Survey({}, lambda _: None)
    survey.read("s.sql", io.BytesIO(text.encode()))
    rewriter = Rewriter(survey.databases, settled, Random(1), knows_restrict=True)
    result = b"".join(rewriter.rewritten(io.BytesIO(text.encode()))).decode()
    assert result.count("\n") == text.count("\n")
    return result


def test_a_setup_is_split_where_psql_splits_it_and_no_byte_is_lost():
    parts = [
        (Kind.SQL, b"SELECT ';', E'\\';', $a$\n\\c x;$$$a$, \"\\;\" /* /* ; */ \\c */;"),
        (Kind.SQL, b"CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE END;\nEND;"),
        (Kind.SQL, b"SELECT '\xe9' "),
        (Kind.COMMAND, b"\\gset 'a\\'b' \\\\"),
        (Kind.SQL, b"COPY t FROM stdin;"),
        (Kind.ROWS, b"it's\n\\connect x\nDROP DATABASE x;\n\\.\r\n"),
        (Kind.COMMAND, b"\\! echo \\c"),
    ]
    content = b"\xef\xbb\xbf-- it's\n" + b"\n".join(text for _, text in parts)
    found = list(pieces(io.BytesIO(content)))
    assert b"".join(encoded(piece.text) for piece in found) == content
    shown = [(one.kind, encoded(one.text).strip()) for one in found if one.kind is not Kind.BLANK]
    assert shown == [(kind, text.strip()) for kind, text in parts]


@pytest.mark.parametrize(
    ("setup", "problem", "hint"),
    [
        (TABLE + "\\prompt 'Rows? ' n\nSELECT 1;", "line 2: \\prompt waits", "--define"),
        ("SELECT 1; \\password me\nSELECT 1;", "line 1: \\password waits", "no password"),
        ("\\if :{?n}\n\\else\n\\prompt n\n\\endif", "line 3: \\prompt waits", "--define"),
        (TABLE + "\\copy t FROM pstdin\nANALYZE t;", "line 2: COPY reads the standard", "--data"),
        ("COPY t FROM STDIN;\n", "line 1: COPY reads the standard", "--data"),
        ("\\q\n" + TABLE, "line 1: \\q ends the setup", "remove"),
        ("SELECT 1 \\watch 1", "\\watch would never end", "remove"),
        ("BEGIN;\n" + TABLE, "line 1: this transaction is never committed", "COMMIT"),
        ("SELECT 1,\n :'name';", "line 2: :name is not defined", "--define name="),
        ("SELECT :row;", ":row is not defined", "did you mean rows?"),
        ("SELECT $1;", "line 1: nothing gives $1", "--define"),
        ("\\set a random(1, 9)\nSELECT :a;", "line 1: psql cannot draw", "--script"),
        ("SELECT 1;\n\\sleep 1", "line 2: psql has no command \\sleep", "--script"),
        ("-- tuned\nALTER SYSTEM SET\n work_mem = '9MB';", "line 2: ALTER SYSTEM", "--config"),
        ("\\c shop me db.example", "line 1: \\c names a host", "only the database"),
        ("\\connect postgresql://db.example/shop", "names a host", "only the database"),
        ("\\connect \"dbname=shop host='/run/db'\"", "names a host", "only the database"),
        (f"\\c a\n{TABLE}\\c b\n{TABLE}", "line 4: the setup fills two databases, a and b", "only"),
        (f"{TABLE}CREATE DATABASE b;\n\\c b\n{TABLE}", "line 4: the setup fills two", "only"),
        (gzip.compress(b"\n\\prompt n\n"), "line 2: \\prompt waits", "--define"),
    ],
)
def test_a_mistake_in_a_setup_gets_its_line_and_a_fitting_hint(load, setup, problem, hint):
    with pytest.raises(InputError) as refusal:
        load(setup)
    assert refusal.value.message.startswith("s.sql, line ")
    assert problem in refusal.value.message
    assert hint in refusal.value.hint


@pytest.mark.parametrize(
    "setup",
    [
        "SELECT 1::int, a[1:n], a[:n], f(a := 1), ':x', $$:x $1\n\\prompt$$; -- :y\n/*\n\\q */",
        "SELECT :rows, :scale, :'given', :\"DBNAME\", :SERVER_VERSION_NUM, :{?unset};",
        "\\set a 1\n\\getenv b HOME\nSELECT 1 AS c \\gset p_\nSELECT :a, :'b', :p_c;",
        "\\if :{?n}\nSELECT :n;\n\\else\n\\quit\n\\endif\nSELECT 1;\n\\q\n-- done",
        "\\if :{?given}\n\\else\n\\prompt 'Value? ' given\n\\endif",
        "PREPARE p AS SELECT $1; CREATE FUNCTION f(int) RETURNS int RETURN $1;",
        "SELECT $1 \\bind 1 \\g\n\\bind 2\nSELECT $1;",
        "COPY t FROM stdin;\n:x $1;\n\\prompt\n\\.\n\\copy t FROM pstdin\n1\n",
        "\\i 'part.sql'\nSELECT :of_the_part;",
        "\\set part part.sql\n\\i :part\nSELECT :of_the_part;",
        "ALTER SYSTEM SET fsync = off; BEGIN; SELECT 1; END; ALTER SYSTEM RESET fsync;",
        "\\set draw random(1,9)\nCREATE TABLE t AS SELECT :draw;",
        "SET standard_conforming_strings = off; SELECT 'it\\'s :x';",
        f"{TABLE}\\c shop\n{TABLE}\\c - me\n{TABLE}\\c :DBNAME :USER :HOST :PORT\n{TABLE}",
    ],
)
def test_a_setup_that_psql_runs_is_not_refused(load, tmp_path, setup):
    (tmp_path / "part.sql").write_text("\\set of_the_part 1\n")
    assert load(setup, "--define=given=1", "--data=part.sql").inputs[0].text == setup


@pytest.mark.parametrize(
    ("part", "expected"),
    [("\n\\prompt n\n", r"part\.sql, line 2: \\prompt"), ("\\i part.sql", "includes itself")],
)
def test_an_included_file_is_checked_too(load, tmp_path, part, expected):
    (tmp_path / "part.sql").write_text(part)
    with pytest.raises(InputError, match=expected):
        load("\\i part.sql", "--data=part.sql")


def test_only_the_start_of_a_huge_setup_is_read_up_front(load):
    huge = GERMAN + "\\c shop\n" + "SELECT 1;\n" * 1_000_000 + "\\prompt n\n"
    assert (
        "--lc-collate=de_DE" in plan_of(load(gzip.compress(huge.encode(), 1))).arms[0].initdb_args
    )


@pytest.mark.parametrize(
    ("setup", "script", "made"),
    [
        ("CREATE INDEX ON pgbench_accounts (abalance);", "SELECT 1", True),
        (TABLE, "SELECT * FROM pgbench_accounts, t", True),
        ("INSERT\n  INTO pgbench_history DEFAULT VALUES;", "SELECT 1", True),
        ("CREATE TABLE t AS TABLE pgbench_accounts;", "SELECT 1", True),
        (
            "DROP TABLE IF EXISTS pgbench_history; CREATE TABLE pgbench_history ();",
            "TABLE pgbench_tellers",
            True,
        ),
        (TABLE + "-- like pgbench_accounts", "SELECT 1 -- not pgbench_accounts", False),
        ('CREATE UNLOGGED TABLE public."pgbench_accounts" ();', "TABLE pgbench_accounts", False),
        (
            "DROP TABLE IF EXISTS pgbench_accounts; SELECT 1 INTO pgbench_accounts;",
            "TABLE pgbench_accounts",
            False,
        ),
        ("DO $$ BEGIN CREATE TABLE pgbench_accounts (); END $$;", "TABLE pgbench_accounts", False),
        ("\\! pgbench -i", "TABLE pgbench_accounts", False),
    ],
)
def test_pgbench_tables_are_made_unless_the_setup_makes_them(load, setup, script, made):
    assert load(setup, "--rows=200k", script=script).options.scale == (2 if made else None)


@pytest.mark.parametrize(
    ("creation", "words", "expected"),
    [
        (GERMAN, [], "--encoding=LATIN1 --lc-collate=de_DE --lc-ctype=de_DE"),
        (
            "create database Shop owner me\n locale_provider icu -- x\n locale 'sv' lc_ctype 'C';",
            [],
            "--locale-provider=icu --lc-collate=sv --icu-locale=sv",
        ),
        ("CREATE DATABASE shop ENCODING 'UTF8' LOCALE_PROVIDER libc LOCALE 'C';", [], ""),
        (GERMAN, ["--initdb-args=--locale=C"], "--locale=C"),
        (GERMAN, ["--initdb-args=-E LATIN9"], "--lc-collate=de_DE --lc-ctype=de_DE -E LATIN9"),
        (GERMAN, ["--initdb-args=-k"], "--encoding=LATIN1 --lc-collate=de_DE --lc-ctype=de_DE -k"),
    ],
)
def test_the_locale_is_adopted_unless_one_is_given(load, tmp_path, creation, words, expected):
    first = load(f"CREATE DATABASE other LOCALE 'fr';{creation}\n\\c shop\n{TABLE}", *words)
    assert " ".join(plan_of(first).arms[0].initdb_args) == expected
    if words:
        assert ("--initdb-args wins" in note(first)) == (words != ["--initdb-args=-k"])
    again = stored_and_read(first, tmp_path / "run")
    assert " ".join(plan_of(again).arms[0].initdb_args) == expected


def test_a_dump_that_does_not_state_its_locale_says_so_where_it_matters(load):
    assert "s.sql does not state its locale" in note(load(HEADER + TABLE))
    assert not load(HEADER + "CREATE TABLE t (a integer);").warnings
    assert not load(HEADER + TABLE, "--initdb-args=--locale=C").warnings
    assert not load(TABLE).warnings


def test_settings_are_adopted_as_postgres_ranks_them_but_stay_isolated(load, tmp_path):
    found = load(
        GERMAN
        + """CREATE DATABASE other; ALTER DATABASE other SET jit = on;
        ALTER ROLE app IN DATABASE shop SET work_mem TO '7MB';
        ALTER DATABASE shop SET work_mem = '5MB';
        ALTER DATABASE shop SET "DateStyle" TO iso, DMY;
        ALTER DATABASE shop SET TIME ZONE 'Asia/Tokyo';
        ALTER DATABASE shop SET search_path TO '$user', Shop;
        ALTER DATABASE shop SET cpu_tuple_cost = 1e-2;
        ALTER DATABASE shop SET pg_trgm.similarity_threshold = .5;
        ALTER DATABASE shop SET geqo = off; ALTER DATABASE shop RESET geqo;
        ALTER DATABASE shop SET app.secret = 'hunter2';
        ALTER DATABASE shop SET default_tablespace = fast;
        ALTER DATABASE shop SET role = app; ALTER DATABASE shop SET include = 'a';
        ALTER ROLE a IN DATABASE shop SET lock_timeout = 1;
        ALTER ROLE b IN DATABASE shop SET lock_timeout = 2;
        ALTER ROLE a SET enable_sort = off;
        \\c shop"""
    )
    assert adopted(found) == [
        {
            "work_mem": "7MB",
            "datestyle": "iso, dmy",
            "timezone": "Asia/Tokyo",
            "search_path": '"$user", shop',
            "cpu_tuple_cost": "1e-2",
            "pg_trgm.similarity_threshold": ".5",
        }
    ]
    said = note(found)
    for part in ("app.secret (", "default_tablespace (", "role (", "disagree", "enable_sort of a"):
        assert part in said
    assert "hunter2" not in said
    assert adopted(stored_and_read(found, tmp_path / "run")) == adopted(found)


def test_what_the_arms_are_compared_by_wins_over_the_setup(load, tmp_path):
    setup = "ALTER DATABASE shop SET work_mem = '5MB'; ALTER DATABASE shop SET geqo = off;"
    varied = load(setup, "--vary=work_mem=1MB", "--vary=work_mem=2MB")
    assert adopted(varied) == [{"geqo": "off"}] * 2
    assert "On every server, the config's work_mem wins" in note(varied)
    assert adopted(load(setup, "--set=geqo=on")) == [{"work_mem": "5MB"}]
    for name, size in (("a", "1MB"), ("b", "2MB")):
        (tmp_path / f"{name}.conf").write_text(f"work_mem = {size}\ngeqo = on\n")
    assert adopted(load(setup, "--config=a.conf", "--config=b.conf")) == [{"geqo": "off"}] * 2
    assert adopted(load(setup, "--config=a.conf")) == [{"work_mem": "5MB", "geqo": "off"}]


def test_a_setup_is_kept_within_the_bench_database():
    result = rewritten(
        """DROP DATABASE IF EXISTS "x y" WITH (FORCE); CREATE DATABASE "x y"
          OWNER :USER; COMMENT ON DATABASE "x y" IS ';'; GRANT ALL ON DATABASE "x y" TO :USER;
        \\connect -reuse-previous=on "dbname='x y'"
        ALTER DATABASE "x y" SET jit = on; ALTER DATABASE "x y" SET search_path = a;
        \\if :never
        \\c shop me db.example
        \\endif
        GRANT SELECT ON database TO me; SELECT 'DROP DATABASE x;';
        """,
        settled=("jit", "search_path"),
    )
    assert [" ".join(line.split()).partition("(0.")[0] for line in result.splitlines()] == [
        "ALTER DATABASE postgres OWNER TO :USER;",
        "GRANT ALL ON DATABASE postgres TO :USER;",
        "\\connect \\\\ SELECT setseed",
        "ALTER DATABASE postgres SET search_path = a;",
        "\\if :never",
        "\\connect \\\\ SELECT setseed",
        "\\endif",
        "GRANT SELECT ON database TO me; SELECT 'DROP DATABASE x;';",
        "",
    ]


def test_only_a_dump_loses_its_servers_and_tablespaces():
    text = """CREATE EXTENSION postgres_fdw; CREATE DATABASE side;
        CREATE TABLESPACE fast LOCATION '/mnt/elsewhere';
        CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (\n host 'elsewhere'\n);
        CREATE SUBSCRIPTION s CONNECTION 'host=elsewhere' PUBLICATION p;"""
    assert rewritten(text) == text
    assert "elsewhere" not in rewritten(HEADER + text)
