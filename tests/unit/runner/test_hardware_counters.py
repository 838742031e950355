import pytest

from pgbenchctl.runner.host import hardware
from pgbenchctl.runner.host.mounts import counting_devices

GROWN = {
    "cpu_seconds": 9.0,
    "context_switches": 9000,
    "device_reads": 100,
    "device_read_bytes": 4000,
    "device_written_bytes": 7000,
    "server_cpu_seconds": 2.0,
    "client_cpu_seconds": 1.0,
    "server_switches": 500,
    "client_switches": 400,
    "disk_read_bytes": 1000,
    "disk_written_bytes": 300,
}
NAMES = list(GROWN)[:5]


def attributed(counters, alone):
    counters = dict(counters)
    hardware.attribute(counters, alone=alone)
    return [counters.get(name) for name in NAMES]


def test_the_kernels_totals_are_read_as_vmstat_and_iostat_read_them(tmp_path):
    (tmp_path / "proc").write_text("cpu  100 20 30 9999 888 4 6 77 0 0\ncpu0 1 2\nctxt 4321\n")
    (tmp_path / "stat").write_text("  11 99 16 99  22 99 64 99 0 99 99\n")
    found = hardware.host_totals([tmp_path], tmp_path / "proc")
    assert [found[name] for name in NAMES] == [1.6, 4321, 11, 8192, 32768]
    assert list(hardware.host_totals([], tmp_path / "proc")) == NAMES[:2]


@pytest.mark.parametrize(("own_reads", "reads"), [(0, 30), (7, 7)])
@pytest.mark.parametrize("name", ["nvme1n1", "nvme1n1/nvme1n1p2"])
def test_under_multipath_the_paths_count_if_the_disk_does_not(tmp_path, name, own_reads, reads):
    paths = {"nvme1/nvme1c1n1": 10, "nvme4/nvme1c4n1": 20, "nvme1/nvme1c1n2": 500}
    for folder, count in (paths | {name: own_reads}).items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "stat").write_text(f"  {count} 0 0 0 0 0 0 0 0 0 0\n")
    if "/" in name:
        (tmp_path / name / "partition").touch()
    assert hardware.host_totals(counting_devices(tmp_path / name))["device_reads"] == reads


def test_an_interleaved_arm_is_not_charged_for_the_others():
    assert attributed(GROWN, alone=True) == [9, 9000, 100, 4000, 7000]
    assert attributed(GROWN, alone=False) == [3, 900, 25, 1000, 300]


def test_what_the_kernel_does_not_tell_is_absent():
    unaccounted = {name: value for name, value in GROWN.items() if not name.startswith("disk_")}
    assert attributed(unaccounted, alone=False) == [3, 900, None, None, None]
