"""Configs in the forms in which people export them, and what is kept of each."""

import pytest

from pgbenchctl.experiment import record
from pgbenchctl.experiment.configs import load_config
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import LEFT_OUT
from pgbenchctl.parsing.pgconf import values_of
from tests.experiments import experiment, host_for, stored_and_read


def read(tmp_path, text, own_sql=""):
    (tmp_path / "c").write_text(text)
    return values_of(load_config(tmp_path / "c", "c", own_sql=own_sql).settings)


def test_a_list_of_alter_system_statements(tmp_path):
    text = r"""# from a tuning tool
        \c postgres
        ALTER SYSTEM SET jit = on; ALTER SYSTEM RESET ALL;
        -- it's for reports; ALTER SYSTEM SET geqo = off;
        ALTER SYSTEM SET
          work_mem = '12MB';
        alter system set "DateStyle" TO ISO, 'DMY'; /* two; on
        a line */ ALTER SYSTEM SET log_min_duration_statement TO -1;
        ALTER SYSTEM SET random_page_cost=1.3
        ALTER SYSTEM SET log_line_prefix = '%m -- it''s; \n';
        ALTER SYSTEM SET cluster_name = E'a\'b';
        ALTER SYSTEM SET fsync = off; ALTER SYSTEM RESET fsync;
        ALTER SYSTEM SET wal_level = logical; ALTER SYSTEM SET wal_level TO DEFAULT;
        ALTER SYSTEM SET archive_command = 'SECRET';
        SELECT pg_reload_conf(); SHOW work_mem;"""
    assert read(tmp_path, text) == {
        "work_mem": "12MB",
        "datestyle": "iso, DMY",
        "log_min_duration_statement": "-1",
        "random_page_cost": "1.3",
        "log_line_prefix": r"%m -- it's; \n",
        "cluster_name": "a'b",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ALTER SYSTEM SET a = 1;\nCREATE TABLE t ();", "line 2: this statement is no"),
        ("ALTER DATABASE d SET work_mem = '1MB';", "line 1: this statement is no"),
        ("\nALTER SYSTEM SET a = 'SECRET;", "line 2: cannot read the value of a$"),
        ("name|setting|unit\nlog_line_prefix|a|b|\n", "line 2: cannot read this row"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        """db=# SHOW ALL;
         name       | setting  | description
--------------------+----------+-------------
 application_name   | psql     | A name.
 block_size         | 8192     | A size.
 cluster_name       | a|b, c   | A name.
 shared_buffers     | 131072kB | A size.
(4 rows)""",
        'name,setting,unit\nshared_buffers,16384,8kB\ncluster_name,"a|b, c",\nserver_version,18.4,',
        '"name";"unit";"setting";"source"\n"shared_buffers";"8kB";"16384";"configuration file"\n'
        '"cluster_name";;"a|b, c";"command line"\n"io_method";;"worker";"default"',
        "name|setting\nshared_buffers|131072kB\ncluster_name|a|b, c",
        'shared_buffers,16384,8kB\ncluster_name,"a|b, c",',
        "shared_buffers\t16384\t8kB\ncluster_name\ta|b, c\t\\N\nport\t\t\\N",
        "-[ RECORD 1 ]--\nname    | shared_buffers\nsetting | 16384\nunit    | 8kB\n"
        "-[ RECORD 2 ]--\nname    | cluster_name\nsetting | a|b, c\nunit    | ",
        "shared_buffers\t\t131072kB\ncluster_name\t'a|b, c'",
    ],
)
def test_tables_of_settings(tmp_path, text):
    assert read(tmp_path, text) == {"shared_buffers": "131072kB", "cluster_name": "a|b, c"}


def test_the_auto_conf_beside_a_config_wins_but_not_among_a_runs_stored_configs(tmp_path):
    (tmp_path / "postgresql.conf").write_text("work_mem = 1MB\njit = off\n")
    (tmp_path / "postgresql.auto.conf").write_text("work_mem = '2MB'\n")
    first = experiment("18.4", "--config", tmp_path / "postgresql.conf")
    assert values_of(first.arms[0].settings) == {"work_mem": "2MB", "jit": "off"}
    (warning,) = first.warnings
    assert warning.code == "auto-conf-read" and "It sets work_mem." in warning.message

    stored_and_read(first, tmp_path / "run")
    (tmp_path / "run/configs/postgresql.auto.conf").write_text("work_mem = '3MB'\n")
    again = experiment(file=tmp_path / "run/experiment.yml")
    assert values_of(again.arms[0].settings) == {"work_mem": "2MB", "jit": "off"}


def test_a_dotted_setting_is_kept_if_a_library_or_the_users_sql_reads_it(tmp_path):
    kept = {"plpgsql.check_asserts": "off", "hnsw.ef_search": "9", "mine.a": "1", "app.tenant": "7"}
    dropped = {"app.other": "x", "app.jwt_secret": "x"}
    text = "".join(f"{name} = '{value}'\n" for name, value in (kept | dropped).items())
    sql = "CREATE EXTENSION mine; SELECT current_setting('app.tenant'), 'app.jwt_secret'"
    assert read(tmp_path, text, sql) == kept


def test_configs_that_differ_in_what_is_left_out_stay_apart_without_their_secrets(tmp_path):
    for name, mode in (("a", "SECRET1"), ("b", "SECRET2"), ("c", "SECRET1")):
        (tmp_path / name).write_text(f"app.mode = {mode}\nport = 5433\n")
    first = experiment("18.4", *(f"--config={tmp_path / name}" for name in "abc"))
    assert b"SECRET" not in b"".join(record.stored_files(first, host_for(first), {}).values())
    for found in (first, stored_and_read(first, tmp_path / "run")):
        marks = [arm.settings[LEFT_OUT].value for arm in found.arms]
        assert marks == ["app.mode#1", "app.mode#2", "app.mode#1"]
