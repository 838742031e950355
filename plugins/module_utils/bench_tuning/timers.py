"""Keeps housekeeping timers from firing.

A drop-in stops each from starting, at boot or from a package's script. Unlike disabling or masking,
it leaves the unit's own links alone, and works on a unit file in /etc too.
"""

from contextlib import suppress
from pathlib import Path

from .run import Run
from .systemd import SystemctlError

TIMERS = (
    "anacron.timer",
    "apport-autoreport.timer",
    "apt-daily-upgrade.timer",
    "apt-daily.timer",
    "dpkg-db-backup.timer",
    "e2scrub_all.timer",
    "exim4-base.timer",
    "fstrim.timer",
    "fwupd-refresh.timer",
    "logrotate.timer",
    "man-db.timer",
    "mdcheck_continue.timer",
    "mdcheck_start.timer",
    "motd-news.timer",
    "plocate-updatedb.timer",
    "snapd.snap-repair.timer",
    "sysstat-collect.timer",
    "sysstat-rotate.timer",
    "sysstat-summary.timer",
    "systemd-tmpfiles-clean.timer",
    "ua-timer.timer",
    "update-notifier-download.timer",
    "update-notifier-motd.timer",
    "xfs_scrub_all.timer",
)
DROP_IN = """\
# From the bench_tuning role, whose restore removes it. The condition never holds.
[Unit]
ConditionPathExists=!/
"""


def drop_in(run: Run, timer: str) -> Path:
    return run.systemd.path(f"{timer}.d", "pgbenchctl.conf")


def quiet(run: Run) -> None:
    if not run.systemd.running:
        run.notices.append("Could not quiet the timers: systemd is not running.")
        return
    timers = [timer for timer in TIMERS if run.systemd.has(timer)]
    if not timers:
        run.notices.append("This host has none of the timers that are known to wake up mid-run.")
        return
    try:
        active = run.systemd.active(timers)
        run.record.timers = {timer: timer in active for timer in timers} | run.record.timers
        run.save()
        blocked = [timer for timer in timers if run.files.write(drop_in(run, timer), DROP_IN)]
        for timer in blocked:
            run.change(f"quiet {timer}")
        if blocked or active:
            run.systemd.order("daemon-reload")
        if active:
            run.systemd.order("stop", "--", *active)
        for timer in active:
            run.change(f"quiet {timer}")
    except SystemctlError as error:
        run.notices.append(f"Could not quiet the timers: {error}.")


def put_back(run: Run) -> None:
    timers = run.record.timers
    for timer in timers:
        if run.files.remove(drop_in(run, timer)):
            run.change(f"put back {timer}")
        if not run.files.pretend:
            # It stays if it holds someone else's drop-ins.
            with suppress(OSError):
                drop_in(run, timer).parent.rmdir()
    try:
        if timers:
            run.systemd.order("daemon-reload")
        due = [timer for timer, was_active in timers.items() if was_active]
        if due := [timer for timer in due if run.systemd.has(timer)]:
            run.systemd.order("start", "--", *due)
    except SystemctlError as error:
        run.notices.append(
            f"Could not start the timers again: {error}. "
            f"Their earlier state stays in {run.record_path} for the next try."
        )
    else:
        timers.clear()
