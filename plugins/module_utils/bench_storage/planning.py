"""A plan decides what to do, and makes every refusal. It changes nothing."""

import os
import stat
import uuid
from pathlib import Path

from ..bench_common.errors import RefusedError
from . import mounts, options, usage
from .consent import Consent
from .content import PARTITION_TABLES, Signature, devices_with, read_content, read_signatures
from .description import summary_of
from .devices import Device, is_stable
from .formatting import LABEL, MIB, PACKAGES, SMALLEST, is_half_made
from .fstab import Fstab, line_for
from .mounts import Mount
from .request import MOUNT_POINT_HINT, Request
from .state import Record, State


def is_enterable(directory: Path) -> bool:
    everyone = stat.S_IXGRP | stat.S_IXOTH
    return directory.stat().st_mode & everyone == everyone


class Plan:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.device = Device.named(request.device)
        usage.refuse_system(self.device)
        self.refuse_unfit_device()
        options.ask_kernel(request.filesystem, request.options)
        self.state = State(request.state_dir)
        self.content = read_content(self.device)
        labelled = self.recognise_labelled()
        elsewhere = [each for each in labelled if each.number != self.device.number]
        self.consent = Consent(request, self.state, self.device, self.content, elsewhere)
        self.fstab = Fstab(request.fstab, self.state.uuids)

        kept = self.uuid_to_keep()
        self.format = kept is None
        self.uuid = kept or str(uuid.uuid4())
        ours = self.our_mounts()
        on_device = [mount for mount in ours if mount.number == self.device.number]
        self.keep_mount = next(filter(self.is_as_wanted, on_device), None) if kept else None
        self.unmount = [mount for mount in ours if mount != self.keep_mount]
        self.line = line_for(self.uuid, request.mount_point, request.filesystem, request.options)

        if self.format or not on_device:
            usage.refuse_used(self.device)
        self.refuse_other_lines()
        if self.format:
            self.refuse_part_of_whole()
            if not any(map(self.is_unfinished, self.content.signatures)):
                self.consent.check()
        else:
            self.refuse_twins()
        self.refuse_taken_mount_point(ours)
        for mount in self.unmount:
            usage.refuse_busy(mount)

    def recognise_labelled(self) -> list[Device]:
        """Count each filesystem with our label as ours, as after a reinstall. Return its device."""
        found = []
        for device in devices_with("LABEL", LABEL):
            match read_signatures(device):
                case [only] if only.type in PACKAGES and not is_half_made(device, only.type):
                    self.state.uuids.add(only.uuid)
                    found.append(device)
        return found

    def uuid_to_keep(self) -> str | None:
        ours = [each for each in self.content.signatures if each.uuid in self.state.uuids]
        if not ours:
            return None
        if len(self.content.signatures) > 1 or self.content.partitions:
            raise RefusedError(
                f"{self.device.path} holds {self.content}, of which only the {ours[0].type} "
                "is pgbenchctl's",
                "see what is on it with wipefs, and erase the signature that is stale",
            )
        if ours[0].type != self.request.filesystem or self.is_unfinished(ours[0]):
            return None
        return ours[0].uuid

    def is_unfinished(self, signature: Signature) -> bool:
        """Tell if our interrupted mkfs left it. One that has been mounted may hold data."""
        begun = signature.uuid in self.state.unfinished
        return begun and is_half_made(self.device, signature.type)

    def our_mounts(self) -> list[Mount]:
        """Return the mounts of our filesystems, where we have put one or are about to."""
        places = {self.request.mount_point, *(e.target for e in self.fstab.entries if e.ours)}
        if self.state.record:
            places.add(Path(self.state.record.mount_point))
        return [m for m in mounts.visible() if m.target in places and self.is_ours(m)]

    def is_ours(self, mount: Mount) -> bool:
        if mount.filesystem not in PACKAGES or mount.root != "/":
            return False
        same = mount.number == self.device.number
        signatures = read_signatures(self.device if same else Device.numbered(mount.number))
        return any(each.uuid in self.state.uuids for each in signatures)

    def record_of(self, mount: Mount) -> Record:
        return Record(
            mount_point=str(self.request.mount_point),
            uuid=self.uuid,
            filesystem=self.request.filesystem,
            device=self.request.device,
            serial=self.device.identity(),
            mount_options=",".join(self.request.options),
            active_options=mount.options,
        )

    def is_as_wanted(self, mount: Mount) -> bool:
        last = self.state.record
        return (
            last is not None
            and mount.target == self.request.mount_point
            and (last.uuid, last.active_options) == (self.uuid, mount.options)
            and last.mount_options == ",".join(self.request.options)
        )

    def refuse_unfit_device(self) -> None:
        device, filesystem = self.device, self.request.filesystem
        hint = "set bench_storage_device to another disk"
        if device.attribute("ro"):
            raise RefusedError(f"{device.path} is read-only", hint)
        if device.size < SMALLEST[filesystem]:
            raise RefusedError(
                f"{device.path} is too small: it has {device.size // MIB} MiB, "
                f"and {filesystem} needs {SMALLEST[filesystem] // MIB}",
                hint,
            )

    def refuse_other_lines(self) -> None:
        for entry in self.fstab.entries:
            if entry.ours:
                continue
            where = f"line {entry.line} of {self.request.fstab}"
            if entry.names(self.device, self.content):
                raise RefusedError(
                    f"{where} refers to {self.device.path} or a part of it, as {entry.source}",
                    "check that this is the right device; if so, remove that line",
                )
            target = Path(os.path.realpath("/" / entry.target))
            if target == self.request.mount_point:
                raise RefusedError(
                    f"{where} mounts {entry.source} at {target}",
                    f"remove that line, or {MOUNT_POINT_HINT}",
                )

    def refuse_part_of_whole(self) -> None:
        """A member of a stopped array can show the array's partitions as its own."""
        disk = self.device.disk()
        for signature in read_signatures(disk) if disk != self.device else []:
            if signature.type not in PARTITION_TABLES:
                raise RefusedError(
                    f"{self.device.path} is part of {disk.path}, which holds {signature.type}",
                    f"name another device; or name {disk.path}, if all on it may be lost",
                )

    def refuse_twins(self) -> None:
        for twin in devices_with("UUID", self.uuid):
            if twin.number != self.device.number:
                raise RefusedError(
                    f"{twin.path} has the same UUID as {self.device.path}, "
                    "so a reboot could mount either",
                    "detach the copy, or give it a new UUID",
                )

    def refuse_taken_mount_point(self, ours: list[Mount]) -> None:
        point = self.request.mount_point
        present = mounts.at(point)
        for mount in present:
            if mount not in ours:
                raise RefusedError(f"{mount.source} is mounted at {point}", MOUNT_POINT_HINT)
        if not present and point.exists() and any(point.iterdir()):
            raise RefusedError(
                f"the mount point {point} is not empty, and a mount would hide its files",
                f"move them away, or {MOUNT_POINT_HINT}",
            )

    def changes(self) -> list[str]:
        request, device = self.request, self.device.path
        changes = [f"unmount {mount.target}" for mount in self.unmount]
        if self.format:
            changes += [] if self.content.blank else [f"wipe {self.content} from {device}"]
            changes.append(f"format {device} as {request.filesystem}")
        if self.fstab.with_line(self.line) != self.fstab.text:
            changes.append(f"set the line for {request.mount_point} in {request.fstab}")
        if not self.keep_mount:
            listed = ",".join(request.options) or "defaults"
            return [*changes, f"mount {device} at {request.mount_point} with {listed}"]
        if not is_enterable(request.mount_point):
            changes.append(f"let all users enter {request.mount_point}")
        if self.record_of(self.keep_mount) != self.state.record:
            changes.append(f"update {self.state.record_path}")
        return changes

    def notices(self) -> list[str]:
        notices = []
        name = self.request.device
        if not is_stable(name) and (stable := self.device.stable_id()):
            notices.append(
                f"{name} may be another disk after a reboot, or on an identical machine. "
                f"Name it {stable} in the inventory."
            )
        if self.format and not self.content.blank:
            notices.append(
                f"All on {self.device.path} ({summary_of(self.device)}) will be lost: "
                f"it holds {self.content}."
            )
        if not self.format and self.consent.names():
            notices.append(f"{name} is provisioned: take it out of bench_storage_wipe.")
        notices += [
            f"pgbenchctl's filesystem on {other.path} is not used, and keeps its data."
            for other in self.consent.ours_elsewhere
            if self.format
        ]
        notices += [
            f"Not all users can enter {parent}, so a sweep may not reach the mount."
            for parent in self.request.mount_point.parents
            if parent.exists() and not is_enterable(parent)
        ]
        return notices
