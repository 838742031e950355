import pytest
import yaml

from pgbenchctl import ansible_files
from plugins.modules.pg_config_resolve import Room, resolve
from plugins.modules.pg_server_install import RefusedError, choose_release

GB = 2**30
VARIABLES = yaml.safe_load((ansible_files.ROOT / "roles/pg_config/vars/main.yml").read_text())
PRESETS = {
    name: [VARIABLES[layer.strip("{ }")] if isinstance(layer, str) else layer for layer in layers]
    for name, layers in VARIABLES["__pg_config_presets"].items()
}


def rendered(*presets, memory=32 * GB, disk=900 * GB, settings=None, **needs):
    files = [{"name": preset, "preset": preset, "settings": settings} for preset in presets]
    resolved, notices = resolve(files, PRESETS, Room(memory, 1000 * GB, disk, **needs))
    return [{s["name"]: s["value"] for s in config["settings"]} for config in resolved], notices


def differing(first, second):
    return {name for name in first | second if first.get(name) != second.get(name)}


def test_the_published_presets_on_the_published_hosts():
    (a1, a2), notices = rendered("a1", "a2", memory=15 * GB)
    assert (a1["shared_buffers"], a1["wal_compression"], notices) == ("10GB", "lz4", [])
    assert differing(a1, a2) == {"wal_compression", "backend_flush_after"}
    (x10a, x10b), notices = rendered("x10a", "x10b", memory=30 * GB)
    assert (x10a["shared_buffers"], x10a["max_wal_size"], notices) == ("23GB", "40GB", [])
    assert differing(x10a, x10b) == {"io_method", "vacuum_buffer_usage_limit"}


def test_presets_shrink_by_one_factor_when_one_alone_cannot_fit():
    (a1, x10a), (memory, disk) = rendered("a1", "x10a", memory=4 * GB, disk=20 * GB)
    assert (a1["shared_buffers"], x10a["shared_buffers"]) == ("1280MB", "2944MB")
    assert (a1["max_wal_size"], a1["min_wal_size"]) == ("14GB", "7GB")
    assert "shared_buffers of x10a from 23GB to 2944MB" in memory
    assert "max_wal_size of a1 from 40GB" in disk


def test_what_the_user_sets_is_never_shrunk():
    (x10a,), notices = rendered("x10a", memory=4 * GB, settings={"Shared_Buffers": "64GB"})
    assert (x10a["shared_buffers"], notices) == ("64GB", [])


def default_sizes(arms, **room):
    files, notices = rendered(*["default"] * arms, **room)
    (sizes,) = {(config["shared_buffers"], config["max_wal_size"]) for config in files}
    return sizes, notices


@pytest.mark.parametrize("arms", [1, 2, 3, 7])
@pytest.mark.parametrize("free", [5 * GB, 74 * GB, 900 * GB])
def test_the_default_preset_follows_neither_the_arms_nor_the_free_disk(arms, free):
    assert default_sizes(arms, memory=16 * GB, disk=free, wal=GB) == (("1632MB", "40GB"), [])


def test_the_default_preset_shrinks_only_what_could_not_fit_and_says_so():
    sizes, (memory, disk) = default_sizes(12, memory=16 * GB, disk=50 * GB, wal=30 * GB)
    assert sizes == ("800MB", "10GB")
    assert "12 servers" in memory and "from 1632MB to 800MB" in memory
    assert "from 40GB to 10GB" in disk
    assert default_sizes(12, memory=16 * GB, concurrent=False) == (("1632MB", "40GB"), [])
    assert default_sizes(2, memory=2 * GB) == (("512MB", "40GB"), [])


def parallel_limits(*settings, preset="default"):
    """Return for each file its workers in all, for a query and for upkeep, as a server would."""
    files = [{"name": "c", "preset": preset, "settings": given} for given in settings]
    defaults = {
        "max_parallel_workers": "8",
        "max_parallel_workers_per_gather": "2",
        "max_parallel_maintenance_workers": "2",
    }
    limits = []
    for config in resolve(files, PRESETS, Room(32 * GB, 900 * GB, 900 * GB))[0]:
        values = defaults | {line["name"]: line["value"] for line in config["settings"]}
        limits.append(tuple(int(values[name]) for name in defaults))
    return limits


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({}, (8, 0, 0)),
        ({"max_parallel_workers_per_gather": 4}, (8, 4, 0)),
        ({"max_parallel_maintenance_workers": 4}, (8, 0, 4)),
        ({"max_parallel_workers": 4}, (4, 2, 2)),
        ({"max_parallel_workers": 4, "max_parallel_workers_per_gather": 0}, (4, 0, 2)),
        ({"max_parallel_workers": 0}, (0, 0, 0)),
        ({"debug_parallel_query": True}, (8, 2, 0)),
        ({"force_parallel_mode": "regress"}, (8, 2, 0)),
        ({"debug_parallel_query": "OFF"}, (8, 0, 0)),
    ],
)
def test_the_default_preset_allows_the_workers_that_are_asked_for(settings, limits):
    assert parallel_limits(settings) == [limits]


def test_forcing_parallel_query_on_and_off_changes_nothing_else():
    on, off = {"debug_parallel_query": "on"}, {"debug_parallel_query": "off"}
    assert parallel_limits(on, off, {}) == [(8, 2, 0), (8, 2, 0), (8, 0, 0)]
    assert parallel_limits(on, preset="x10a") == [(0, 0, 2)]


def test_a_name_cannot_carry_a_second_line():
    with pytest.raises(RefusedError, match="not the name of a setting"):
        rendered("a1", settings={"a = 1\nport": "1"})


def test_releases():
    known = {"11.5", "17.1", "17.9", "17.10", "18.4", "18.6"}
    assert [choose_release(version, known) for version in ("17", "17.1", "17.10")] == [
        "17.10",
        "17.1",
        "17.10",
    ]
    for unknown in ("17.11", "19beta1", "11.5", "1"):
        with pytest.raises(RefusedError) as raised:
            choose_release(unknown, known)
        assert "ones are 17.1, 17.9, 17.10, 18.4, 18.6;" in raised.value.hint
