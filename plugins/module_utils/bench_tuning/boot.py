"""The unit that writes the knobs again after a reboot."""

import re
import shlex
from pathlib import Path

from .run import Run
from .systemd import SystemctlError

NAME = "pgbenchctl-tuning.service"
UNIT = """\
# From the bench_tuning role, whose restore removes it.
[Unit]
Description=Tune this host for benchmarks
# These set the same knobs at boot.
After=systemd-sysctl.service cpufrequtils.service sysfsutils.service tuned.service

[Service]
Type=oneshot
ExecStart=/bin/sh {script}

[Install]
WantedBy=multi-user.target
"""


def unit_word(path: Path) -> str:
    """One word of a command line, in which systemd expands nothing."""
    return '"' + re.sub(r"([%$])", r"\1\1", re.sub(r'(["\\])', r"\\\1", str(path))) + '"'


def script_text(root: Path, values: dict[str, str]) -> str:
    lines = [f"# {NAME} runs this at boot. A write that fails does not stop the others."]
    for knob, value in values.items():
        lines.append(f"echo {shlex.quote(value)} > {shlex.quote(str(root / knob))}")
    return "\n".join([*lines, "exit 0", ""])


def converge(run: Run, values: dict[str, str]) -> None:
    script = run.record_path.with_name("tuning.sh")
    unit = run.systemd.path(".", NAME)
    link = run.systemd.path("multi-user.target.wants", NAME)
    if values and run.systemd.running:
        phrase = f"tune again at boot with {NAME}"
        changed = [
            run.files.write(script, script_text(run.kernel.root, values)),
            run.files.write(unit, UNIT.format(script=unit_word(script))),
            run.files.link(link, f"/etc/systemd/system/{NAME}"),
        ]
    else:
        if values:
            run.notices.append("A reboot will undo the tuning: systemd is not running.")
        phrase = f"remove {NAME}"
        # Without the script, a unit of that name belongs to another state directory.
        changed = [run.files.remove(path) for path in (link, unit, script) if script.exists()]
    if any(changed):
        run.change(phrase)
        try:
            run.systemd.order("daemon-reload")
        except SystemctlError as error:
            run.notices.append(f"systemd will not see the change to {NAME} before a boot: {error}.")
