"""Which arms share a load, and what the presets do for them."""

from dataclasses import replace

import pytest

from pgbenchctl.experiment import record
from pgbenchctl.parsing.pgconf import values_of
from pgbenchctl.runner.loading.steps import load_overrides
from tests.experiments import experiment, plan_with_settings, stored_and_read


@pytest.fixture
def script(tmp_path):
    def flag(text="SELECT 1;"):
        (tmp_path / "q.sql").write_text(text)
        return f"--script={tmp_path}/q.sql"

    return flag


def varied(name, *words):
    return plan_with_settings(experiment("18.4", f"--vary={name}=1", f"--vary={name}=2", *words))


@pytest.mark.parametrize(
    ("name", "loads"),
    [
        ("work_mem", 1),
        ("max_wal_size", 1),
        ("default_text_search_config", 2),
        ("extension_control_path", 2),
        ("enable_what_a_patch_adds", 2),
        ("mine.level", 2),
    ],
)
def test_only_known_harmless_settings_share_a_load_and_none_with_a_setup(
    tmp_path, script, name, loads
):
    assert varied(name).loads == loads
    (tmp_path / "s.sql").write_text("CREATE TABLE t ();")
    assert varied(name, script(), f"--setup={tmp_path}/s.sql").loads == 2


def test_the_load_overrides_no_setting_that_a_setup_may_read():
    plan = varied("synchronous_commit")
    usual = load_overrides(plan, "CREATE TABLE t ();").keys()
    assert usual - load_overrides(plan, "SELECT current_setting('fsync')").keys() == {
        "fsync",
        "synchronous_commit",
    }


def test_a_repeat_gets_the_sizes_that_the_presets_had(tmp_path):
    first = experiment("18.4", "--vary=max_wal_size=1GB", "--vary=max_wal_size=2GB")
    host = plan_with_settings(first, shared_buffers="800MB", max_wal_size="40GB").host
    again = stored_and_read(first, tmp_path, host)
    assert again.arm_labels == first.arm_labels and not again.warnings
    assert values_of(again.arms[1].settings) == {"shared_buffers": "800MB", "max_wal_size": "2GB"}
    overridden = experiment("--set=shared_buffers=1GB", file=tmp_path / "experiment.yml")
    assert overridden.arms[0].settings["shared_buffers"].value == "1GB"

    larger = replace(host, configs=plan_with_settings(first, shared_buffers="9GB").host.configs)
    assert b"shared_buffers" not in record.stored_files(first, host, {}, [larger])["experiment.yml"]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("SET debug_parallel_query TO on;", {"max_parallel_workers_per_gather": "2"}),
        ("SET debug_parallel_query = off; -- SET max_parallel_workers = 2", {}),
        ("SET max_parallel_workers = 4; SET max_parallel_workers_per_gather = 4;", {}),
    ],
)
def test_a_script_can_turn_parallel_query_on_under_the_default_preset(script, text, settings):
    assert values_of(experiment("18.4", script(text)).arms[0].settings) == settings


def test_what_a_published_preset_makes_void_gets_a_warning(script):
    per_gather = "--set=max_parallel_workers_per_gather=2"
    for asked in (per_gather, script("SET LOCAL max_parallel_workers_per_gather = 2;")):
        (warning,) = experiment("18.4", "--config=a1", asked).warnings
        assert warning.code == "options-conflict"
        assert "a1 has max_parallel_workers = 0" in warning.message
    assert not experiment(
        "18.4", "--config=a1", per_gather, "--set=max_parallel_workers=2"
    ).warnings
