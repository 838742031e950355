import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgbenchctl.experiment.configs import load_config
from pgbenchctl.experiment.configs.files import read_config
from pgbenchctl.experiment.isolation import initdb_arguments, outward_kind
from pgbenchctl.model.errors import InputError
from pgbenchctl.parsing.pgconf import quote, unquote
from tests.paths import DATA, SAMPLES

PRODUCTION = DATA / "production.conf"
KEPT = {
    "shared_buffers": "64MB",
    "work_mem": "8MB",
    "statement_timeout": "30s",
    "log_line_prefix": "%m [%p] it's #{{ 6*7 }} $HOME \\ ",
}


def values(conf):
    return {name: setting.value for name, setting in conf.settings.items()}


def test_a_production_config_keeps_only_what_stays_inside():
    config = load_config(PRODUCTION, "production.conf")
    assert values(config) == KEPT
    notices = {warning.code: warning.message for warning in config.warnings}
    for name in read_config(PRODUCTION).settings.keys() - KEPT.keys():
        assert name in notices["settings-neutralised"]
    assert "conf.d" in notices["include-missing"]
    assert "SECRET" not in config.stored_text() + str(notices)


@pytest.mark.parametrize(
    "name", ["password_encryption", "pg_stat_statements.max", "max_wal_senders", "log_checkpoints"]
)
def test_harmless_settings_are_kept(name):
    assert outward_kind(name, "on") is None


def test_an_empty_file_is_pointed_out(tmp_path):
    (tmp_path / "c").write_text("# work_mem = 1MB\n")
    (warning,) = load_config(tmp_path / "c", "c").warnings
    assert warning.code == "config-empty" and "sets nothing" in warning.message


def test_a_preloaded_library_keeps_its_tuning_but_not_its_secrets_or_addresses(tmp_path):
    kept = {"cron.max_running_jobs": "4", "cron.use_fast_path": "on", "mine.level": "2"}
    dropped = {"cron.dbPassword_2": "x", "cron.peers": "db1:5454", "ron.level": "2"}
    lines = [f"{name} = '{value}'" for name, value in (kept | dropped).items()]
    (tmp_path / "c").write_text("\n".join([*lines, "shared_preload_libraries = pg_cron"]))
    found = values(load_config(tmp_path / "c", "c", "/opt/mine.so"))
    assert found == kept | {"shared_preload_libraries": "pg_cron"}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: ("# café\n" + text).encode("cp1252"),
        lambda text: text.replace(" = ", "\xa0=\t").rstrip().encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, save):
    (tmp_path / "saved.conf").write_bytes(save(PRODUCTION.read_text()))
    assert values(read_config(tmp_path / "saved.conf")) == values(read_config(PRODUCTION))


def test_includes_are_read_in_place_and_the_last_line_wins(tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "main.conf").write_text("a = 1\nb = 1\ninclude_dir 'conf.d'\nc = 1\n")
    (tmp_path / "conf.d/2.conf").write_text("\nB = 3\nc = 3\narchive_command = 'x'\n")
    (tmp_path / "conf.d/1.conf").write_text("b = 2\ninclude '../more'\n")
    (tmp_path / "conf.d/3.conf.bak").write_text("a = 4\n")
    (tmp_path / "more").write_text("d = 5\n")
    config = load_config(tmp_path / "main.conf", "main.conf")
    assert values(config) == {"a": "1", "b": "3", "c": "1", "d": "5"}
    assert config.settings["b"].origin.endswith("2.conf, line 2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a = 1\nprimary_conninfo = password=SECRET x\n", "line 2: .* primary_conninfo$"),
        (b"work_mem = 4 MB\n", "line 1"),
        (b"work_mem\n", "line 1"),
        (b"include 'gone.conf'\n", "gone.conf does not exist"),
        (b"include 'bad.conf'\n", "includes itself"),
        (b"\x1f\x8b\x08\0\0", "not a text file"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, message):
    (tmp_path / "bad.conf").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "bad.conf")


@given(st.text("a'\\\n\r#= n7"))
def test_quoting_round_trips(value):
    assert unquote(quote(value)) == value


@pytest.mark.parametrize(
    "text", ["-D /x", "--waldir=/x", "--pwfile x", "-c archive_mode=on", "--locale", "'open", "/x"]
)
def test_initdb_arguments_only_shape_the_data(text):
    assert (
        initdb_arguments("--locale-provider icu --icu-locale='en US' -k")[2] == "--icu-locale=en US"
    )
    with pytest.raises(InputError, match="--initdb-args"):
        initdb_arguments(text)


@pytest.mark.skipif(
    not SAMPLES.exists(), reason="the published samples are not beside the checkout"
)
def test_published_configs():
    entries = json.loads((SAMPLES / "expected.json").read_text())
    confs = {name: entry for name, entry in entries.items() if name.startswith("conf/")}
    assert confs
    for name, entry in confs.items():
        found = values(read_config(SAMPLES / name))
        assert {key: found.get(key.lower()) for key in entry["settings"]} == entry["settings"]
