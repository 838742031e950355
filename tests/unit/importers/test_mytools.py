"""Directories of mytools: names, scans, hardware per operation, and the published layout."""

import pytest

from pgbenchctl.cli import main
from tests.saved_output import by_name, compared, sysbench, write

OLD, NEW = "x.pg1222_o2.c1.pk1", "x.pg177_o2.c1.pk1"
STEP = "point-query.range100.pk1"
BANNER = """procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----
 r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st
"""
BUSY = " 5  0 0 21900964 70844 2004752 0 0 248 168 4229 3000 40 10 50 0 0\n"
SINCE_BOOT = " 1  0 0 21900964 70844 2004752 0 0 1 1 9 7 1 1 98 0 0\n"
MET = """iostat, vmstat normalized by operation rate
samp\tr/s\trMB/s\tw/s\twMB/s\tr/o\trKB/o\twKB/o\to/s
60\t12.5\t0.1\t3.0\t0.0\t0.013\t0.123\t0.004\t1000.25

samp\tcs/s\tcpu/s\tcs/o\tcpu/o
63\t2857\t47.6\t2.856\t0.047588
"""


def output(qps, script="oltp_point_select", **more):
    text = sysbench(qps, command=f"{script}.lua --table-size=1000000 --tables=8", threads=2, **more)
    return text.replace("\n", "\n4 CPUs\n", 1)


def test_the_published_layout_has_versions_in_order_and_scans_in_thousands(tmp_path, capsys):
    for name, qps, latency in ((NEW, 1100.4, 400), (OLD, 1000.4, 500)):
        files = {
            f"sb.o.{STEP}.dop2": output(qps),
            "sb.o.scan.range100.pk1.dop2": output(4.5, "oltp_scan", latency=latency),
            "sb.o.pw.read-write.range100.pk1": "Checkpoint",
        }
        write(tmp_path / name, files)
    write(tmp_path / OLD, {"sb.o.delete.range100.pk1.dop2": output(50.5, "oltp_delete")})
    assert main(["compare", str(tmp_path), "--format=published"]) == 0
    tables, observations = capsys.readouterr().out.split("\nWhat else changed")
    assert "scan_range=100: 1.250" in observations
    assert tables.splitlines() == [
        *(f"col-1 : {OLD}", f"col-2 : {NEW}", "", "col-1\tcol-2"),
        *("1000\t1100\tpoint-query_range=100", "2000\t2500\tscan_range=100"),
        *("50.5\tNA\tdelete_range=100", "", f"Relative to: {OLD}", f"col-1 : {NEW}", "", "col-1"),
        *("1.10\tpoint-query_range=100", "1.25\tscan_range=100", "NA\tdelete_range=100"),
    ]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Device r/s rkB/s w/s wkB/s", "20.00 160.00 1.00 500.00"),
        ("Device: rrqm/s w/s r/s wkB/s rkB/s", "9,00 1,00 20,00 500,00 160,00"),
    ],
)
def test_hardware_is_without_the_boot_line_banners_and_other_disks(tmp_path, capsys, header, row):
    quiet = " ".join(["0.50"] * len(row.split()))
    files = {
        f"sb.o.{STEP}.dop2": output(1000),
        f"sb.vm.{STEP}.dop2": BANNER + SINCE_BOOT + BUSY + BANNER + BUSY + BUSY[:30],
        f"sb.io.{STEP}.dop2": f"avg-cpu: %user\n 5.0\n{header}\nsda {quiet}\nnvme0n1 {row}\n" * 2,
        f"sb.met.{STEP}.dop2": MET,
    }
    write(tmp_path, files)
    report = compared(capsys, tmp_path)
    metrics = by_name(report)["point-query_range=100"][0]["metrics"]
    names = ("cpu_us", "context_switches", "reads", "read_kb", "written_kb")
    assert [metrics[f"{name}_per_op"] for name in names] == pytest.approx(
        [2000, 3, 0.02, 0.16, 0.5]
    )
    assert set(report["said"]) == {"device-assumed"}


def test_summaries_alone_are_read_with_a_warning(tmp_path, capsys):
    write(tmp_path / OLD, {f"sb.met.{STEP}.dop2": MET})
    write(tmp_path / NEW, {f"sb.r.qps.{STEP}": "1100\tpgsql point-query range=100\n"})
    report = compared(capsys, tmp_path)
    old, new = by_name(report)["point-query_range=100"]
    assert new["ratio"] == pytest.approx(1100 / 1000.25)
    assert old["metrics"]["read_kb_per_op"] == pytest.approx(0.123)
    assert old["metrics"]["cpu_us_per_op"] is new["metrics"]["reads_per_op"] is None
    assert {"hardware-summarised", "summaries-only", "test-assumed"} <= set(report["said"])


def test_rates_of_unknown_client_counts_are_not_averaged(tmp_path, capsys):
    files = {
        f"sb.r.qps.{STEP}": "100\t190\tpgsql point-query range=100\n",
        "sb.r.qps.scan.range100.pk1": "2.500\tpgsql scan range=100\n",
        "sb.r.qps.scan.warm.range100.pk1": "2400\tpgsql scan.warm range=100\n",
    }
    write(tmp_path, files)
    values = [results[0]["value"] for results in by_name(compared(capsys, tmp_path)).values()]
    assert values == [100, 190, 2_500_000, 2_400_000]


def test_a_scan_whose_unit_is_inferred_is_not_set_against_a_measured_one(tmp_path, capsys):
    write(tmp_path / OLD, {"sb.r.qps.scan.range100.pk1": "99500\tpgsql scan range=100\n"})
    write(tmp_path / NEW, {"sb.o.scan.range100.pk1.dop40": output(4.5, "oltp_scan", latency=500)})
    report = compared(capsys, tmp_path)
    assert not any(test["results"][1]["ratio"] for test in report["tests"])
    assert "1,000 rows/s of all clients" in report["said"]["nothing-lines-up"]
