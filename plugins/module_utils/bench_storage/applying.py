"""This module carries out a plan, in an order that the next run can finish from any point."""

import stat
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from ..bench_common import files, programs
from ..bench_common.errors import TaskError
from ..bench_common.programs import run
from . import formatting, mounts, usage
from .devices import Device
from .fstab import Fstab
from .mounts import Mount
from .planning import Plan, is_enterable


def mount(device: Device, filesystem: str, options: str, target: Path) -> None:
    # The device is named by its path, since a search for the UUID could find another device.
    run("mount", "-t", filesystem, "-o", options or "defaults", device.path, target)


def settle_udev() -> None:
    """Wait until udev has seen a new filesystem. systemd unmounts one whose UUID it lacks."""
    if Path("/run/udev/control").exists():
        # A queue that another device keeps busy is no reason to stop.
        programs.attempt("udevadm", "settle")


def put_back(old: Mount) -> None:
    # The failure that led here is the one to report.
    with suppress(TaskError):
        mount(Device.numbered(old.number), old.filesystem, old.options, old.target)


def try_options(plan: Plan) -> None:
    """Mount it elsewhere. systemd undoes a mount at the mount point that contradicts fstab."""
    filesystem, options = plan.request.filesystem, ",".join(plan.request.options)
    trial = Path(tempfile.mkdtemp(prefix="pgbenchctl-mount-"))
    try:
        try:
            mount(plan.device, filesystem, options, trial)
        except TaskError as error:
            raise TaskError(
                f"{plan.device.path} does not mount as {filesystem} with "
                f"{options or 'defaults'}: {error.message}",
                "check bench_storage_mount_options; the host's dmesg has the reason",
            ) from None
        run("umount", trial)
    finally:
        # The removal is not recursive, in case it is still mounted.
        with suppress(OSError):
            trial.rmdir()


def prepare_filesystem(plan: Plan) -> None:
    """Leave it unmounted, and known to mount. A remount would keep options such as discard."""
    with ExitStack() as undo:
        for old in plan.unmount:
            run("umount", old.target)
            undo.callback(put_back, old)
        if usage.is_claimed(plan.device):
            raise TaskError(
                f"{plan.device.path} is still in use, perhaps in another mount namespace",
                "end that use, or reboot, and try again",
            )
        plan.request.mount_point.mkdir(parents=True, exist_ok=True)
        if plan.format:
            plan.state.claim(plan.uuid, plan.device, plan.consent.names())
            if not plan.content.blank:
                formatting.wipe(plan.device, plan.content)
            formatting.make_filesystem(plan.device, plan.request.filesystem, plan.uuid)
        settle_udev()
        try_options(plan)
        undo.pop_all()


def apply(plan: Plan) -> None:
    request, point = plan.request, plan.request.mount_point
    if not plan.keep_mount:
        prepare_filesystem(plan)
    # fstab is read again, since mkfs can take minutes.
    fstab = Fstab(request.fstab, plan.state.uuids)
    if (text := fstab.with_line(plan.line)) != fstab.text:
        files.replace(request.fstab, text)
    if request.fstab == Path("/etc/fstab").resolve() and Path("/run/systemd/system").is_dir():
        run("systemctl", "daemon-reload")
    if not mounts.at(point):
        mount(plan.device, request.filesystem, ",".join(request.options), point)
    status = point.stat()
    if status.st_dev != plan.device.number:
        raise TaskError(
            f"{point} is not on {plan.device.path} after mounting it",
            "look for what else mounts or unmounts there",
        )
    if not is_enterable(point):
        point.chmod(stat.S_IMODE(status.st_mode) | 0o055)
    plan.state.keep(plan.record_of(mounts.at(point)[-1]))
