"""Real dumps of a real database as setups."""

import json
import os
import socketserver
import subprocess
import threading

import pytest

from benchmarks.support import LEAN, open_directory
from tests.end_to_end.commands import codes, direct
from tests.end_to_end.playbooks import ACCOUNT
from tests.experiments import experiment, plan_of

pytestmark = pytest.mark.slow
LIKE = "SELECT * FROM words WHERE word LIKE 'abc%'"
SOURCE = """
    CREATE ROLE app; CREATE ROLE reader; GRANT reader TO app;
    CREATE DATABASE "my shop" OWNER app TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv';
    ALTER DATABASE "my shop" SET search_path = shop;
    ALTER DATABASE "my shop" SET random_page_cost = 1.5;
    ALTER DATABASE "my shop" SET work_mem = '5MB';
    ALTER DATABASE "my shop" SET app.password = 'hunter2';
    ALTER ROLE app IN DATABASE "my shop" SET enable_sort = off;
    \\c "my shop"
    CREATE SCHEMA shop;
    CREATE TABLE words AS SELECT md5(n::text) AS word FROM generate_series(1, 3000) AS n;
    CREATE INDEX ON words (word);
    VACUUM ANALYZE words;

    CREATE EXTENSION postgres_fdw; CREATE EXTENSION dblink;
    CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', dbname 'my shop');
    CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user 'boss');
    CREATE TABLE parts (word text) PARTITION BY LIST (word);
    CREATE TABLE near PARTITION OF parts FOR VALUES IN ('near');
    CREATE FOREIGN TABLE remote PARTITION OF parts DEFAULT SERVER far OPTIONS (table_name 'words');
    CREATE MATERIALIZED VIEW copied AS TABLE remote;
    CREATE MATERIALIZED VIEW copied_again AS TABLE copied;
    CREATE FUNCTION linked() RETURNS int RETURN 1;
    CREATE MATERIALIZED VIEW through_dblink AS SELECT linked();

    -- Now that the views are filled, everything is pointed at the listener.
    \\set listener 'host=127.0.0.1 port=' :port
    ALTER SERVER far OPTIONS (SET host '127.0.0.1', ADD port :'port');
    CREATE OR REPLACE FUNCTION linked() RETURNS int
        RETURN (SELECT a FROM dblink(:'listener', 'SELECT 1') AS t (a int));
    CREATE SUBSCRIPTION feed CONNECTION :'listener' PUBLICATION p WITH (connect = false);
"""
FORMS = {"custom": "-Fc", "tar": "-Ft", "directory": "-Fd", "plain": "-CcZ1", "bare": "-Fp"}


class Listener(socketserver.TCPServer):
    """A Listener stands for the production server that the dumps name, and hangs up on callers."""

    calls = 0

    def finish_request(self, request, client_address):
        self.calls += 1


@pytest.fixture(scope="module")
def listener():
    with Listener(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def dumps(prefix, listener):
    with open_directory() as directory:
        directory.chmod(0o777)

        def run(program, *words, **options):
            return subprocess.run(
                [prefix / "bin" / program, *words],
                cwd=directory,
                env={"PGHOST": str(directory), "PGUSER": "boss", "PGDATABASE": "my shop"},
                user=ACCOUNT if os.geteuid() == 0 else None,
                stdout=subprocess.PIPE,
                text=True,
                check=True,
                **options,
            ).stdout

        run("initdb", "-D", directory / "data", "-Uboss", "-EUTF8", "--locale=C", "--no-sync")
        options = f"-k {directory} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
        try:
            port = f"port={listener.server_address[1]}"
            run("psql", "-Xq", "-vON_ERROR_STOP=1", "-v", port, "postgres", input=SOURCE)
            (directory / "plan").write_text(run("psql", "-XAtc", f"EXPLAIN {LIKE}"))
            for name, form in FORMS.items():
                run("pg_dump", form, "-f", name)
            run("pg_dumpall", "--clean", "-l", "postgres", "-f", "cluster")
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
        yield directory


@pytest.fixture
def run(tmp_path):
    def run(script, *words, status=0):
        (tmp_path / "mine.sql").write_text(script)
        options = ("--script=mine.sql", "--profile=smoke", "--rounds=1", "--transactions=1")
        words = (*options, "--format=json", "--out=run", *words)
        done = direct("sweep", *words, status=status, cwd=tmp_path)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def first_plan(report, arm=0):
    row = next(row for row in report["tests"] if LIKE in row["name"])
    ((plan,),) = row["results"][arm]["plans"].values()
    return plan


@pytest.mark.parametrize("name", ["custom", "tar", "directory", "plain", "cluster"])
def test_every_form_states_the_same_database(dumps, tmp_path, name):
    (tmp_path / "mine.sql").write_text(LIKE)
    found = experiment("18", f"--script={tmp_path}/mine.sql", f"--setup={dumps / name}")
    assert plan_of(found).arms[0].initdb_args == ("--locale-provider=icu", "--icu-locale=sv")
    assert {name: one.value for name, one in found.arms[0].settings.items()} == {
        "search_path": "shop",
        "random_page_cost": "1.5",
        "work_mem": "5MB",
        "enable_sort": "off",
    }
    assert "are cut off" in found.warnings[0].message


@pytest.mark.parametrize(("name", "server"), [("custom", "18.4"), ("cluster", "17.10")])
def test_a_dump_keeps_its_plan_and_settings_and_reaches_nothing(
    run, dumps, listener, tmp_path, name, server
):
    script = f"""{LIKE};
        SELECT * FROM parts WHERE word = 'near';
        SELECT 1 / (current_setting('work_mem') = '3MB' AND 'z' < 'ä' AND 'a' < 'B'
            AND current_setting('random_page_cost') = '1.5'
            AND current_setting('app.password', true) IS NULL
            AND NOT EXISTS (SELECT FROM pg_subscription))::int;"""
    report = run(script, server, f"--setup={dumps / name}", "--set=work_mem=3MB", *LEAN)
    assert (dumps / "plan").read_text().startswith("Seq Scan")
    assert first_plan(report).startswith("Seq Scan")
    (arm,) = report["arms"]
    assert (arm["locale"]["datlocprovider"], arm["locale"]["datlocale"]) == ("i", "sv")
    names = ("work_mem", "random_page_cost", "enable_sort", "search_path")
    assert [arm["settings"][name] for name in names] == ["3MB", "1.5", "off", "shop"]
    assert "the config's work_mem wins" in codes(report)["dump-adopted"]
    assert listener.calls == 0
    files = (path for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_a_script_cannot_read_through_an_included_dump_either(run, dumps, listener, tmp_path):
    (tmp_path / "setup.sql").write_text(
        f"""DROP DATABASE shop; CREATE ROLE maker; CREATE DATABASE shop OWNER maker;
        GRANT ALL ON DATABASE shop TO absent;
        ALTER DATABASE shop SET search_path = shop;
        SET ROLE maker; CREATE TABLE made_first (); RESET ROLE;
        \\! cat
        \\set all `cat`
        -- {"A comment that is longer than psql's buffer. " * 200}
        \\i bare
        \\c
        CREATE FUNCTION error_of(query text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
            EXECUTE query; RETURN ''; EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$;
        """
    )
    script = f"""\\set one \\
            1
        {LIKE};
        SELECT count(*) FROM public.made_first, public.pgbench_branches WHERE false;
        \\startpipeline
        SELECT :one / (error_of('TABLE remote') ~ 'cut off' AND error_of('TABLE parts') ~ 'cut off'
            AND error_of('SELECT linked()') ~ 'cut off'
            AND error_of('TABLE copied_again') ~ 'not been populated')::int;
        \\endpipeline
    """
    words = ("--setup=setup.sql", f"--data={dumps / 'bare'}", "--rows=1000", *LEAN)
    report = run(script, "18.4", *words)
    assert listener.calls == 0
    # Without the locale the plan is another, and the report says that it may be.
    assert first_plan(report).startswith("Index")
    assert "bare does not state its locale" in codes(report)["dump-adopted"]


@pytest.mark.parametrize(
    ("setup", "status", "expected"),
    [
        ("CREATE DATABASE a LOCALE 'xx_XX.UTF-8';", 2, "--initdb-args=--locale=C"),
        ("-- PostgreSQL database dump\nDROP\nTABLE t;", 3, "also needs --if-exists"),
        ("CREATE INDEX ON t (a);", 3, "give the --setup that creates it"),
        ("SELECT 1;\n" * 20_000 + "\\prompt n", 2, "line 20001: \\prompt waits"),
    ],
    ids=["locale", "clean", "order", "late"],
)
def test_what_only_the_host_can_tell_gets_a_way_on(run, tmp_path, setup, status, expected):
    (tmp_path / "setup.sql").write_text(setup)
    assert expected in run("SELECT 1", "18.4", "--setup=setup.sql", *LEAN, status=status)
