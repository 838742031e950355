"""The kernel's tuning files as plain files, so that no test changes this machine."""

import re
from pathlib import Path

CPU = "sys/devices/system/cpu"
CORES, THREADS = 4, 8
MEMINFO = """\
MemTotal:       32594312 kB
MemFree:        30871204 kB
MemAvailable:   31610880 kB
SwapTotal:       8388604 kB
SwapFree:        8388604 kB
HugePages_Total:       0
HugePages_Free:        0
Hugepagesize:       2048 kB
"""


def fake_tree(root, driver="intel_pstate"):
    """An untuned host with 4 cores, 8 threads and 32 GB. Returns root as a Path.

    The driver decides where turbo is: intel_pstate has no_turbo, acpi-cpufreq has one boost file,
    and amd-pstate-epp has that and one for each policy.
    """
    root = Path(root)
    generic = driver == "acpi-cpufreq"
    governors = "conservative ondemand userspace powersave performance schedutil"
    files = {
        f"{CPU}/online": f"0-{THREADS - 1}",
        f"{CPU}/present": f"0-{THREADS - 1}",
        f"{CPU}/smt/active": 1,
        f"{CPU}/smt/control": "on",
        "sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never",
        "sys/kernel/mm/transparent_hugepage/defrag": "always defer defer+madvise [madvise] never",
        "proc/sys/vm/nr_hugepages": 0,
        "proc/sys/vm/swappiness": 60,
        "proc/meminfo": MEMINFO.rstrip(),
    }
    if driver == "intel_pstate":
        files |= {f"{CPU}/intel_pstate/status": "active", f"{CPU}/intel_pstate/no_turbo": 0}
    else:
        files[f"{CPU}/cpufreq/boost"] = 1
    for number in range(THREADS):
        policy, cpu, core = f"{CPU}/cpufreq/policy{number}", f"{CPU}/cpu{number}", number % CORES
        files |= {
            f"{policy}/affected_cpus": number,
            f"{policy}/cpuinfo_max_freq": 4700000,
            f"{policy}/scaling_cur_freq": 800000,
            f"{policy}/scaling_driver": driver,
            f"{policy}/scaling_governor": "schedutil" if generic else "powersave",
            f"{policy}/scaling_available_governors": (
                governors if generic else "performance powersave"
            ),
            f"{cpu}/topology/thread_siblings_list": f"{core},{core + CORES}",
        }
        if number:
            files[f"{cpu}/online"] = 1
        if driver == "intel_pstate":
            files[f"{cpu}/thermal_throttle/core_throttle_count"] = 0
            files[f"{cpu}/thermal_throttle/package_throttle_count"] = 0
        if driver == "amd-pstate-epp":
            files[f"{policy}/boost"] = 1
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    for number in range(THREADS):
        link = root / CPU / f"cpu{number}/cpufreq"
        if not link.is_symlink():
            link.symlink_to(f"../cpufreq/policy{number}")
    return root


def value_of(path):
    return re.sub(r".*\[(.*)\].*", r"\1", Path(path).read_text().strip())


def snapshot(root):
    files = [path for path in root.rglob("*") if path.is_symlink() or path.is_file()]
    return {path: path.readlink() if path.is_symlink() else value_of(path) for path in files}
