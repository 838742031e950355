"""The state is what the role remembers between runs."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ..bench_common import files
from ..bench_common.errors import RefusedError
from .devices import Device


@dataclass(frozen=True)
class Record:
    """A Record is the content of storage.json, which describes the last mount that succeeded."""

    mount_point: str
    uuid: str
    filesystem: str
    device: str
    # This is the disk's identity.
    serial: str
    mount_options: str
    # The kernel showed these options then. A difference means that someone has remounted it.
    active_options: str


@dataclass(frozen=True)
class Format:
    """A Format is one filesystem that we have made."""

    # This is the disk's identity.
    disk: str
    # These names in bench_storage_wipe led to the device then.
    wipe_names: list[str]


class State:
    def __init__(self, directory: Path) -> None:
        self.record_path = directory / "storage.json"
        self._uuids_path = directory / "storage-uuids.json"
        self._unfinished_path = directory / "storage-formatting.json"
        self._formats_path = directory / "storage-formats.json"
        # These are the filesystems that count as ours.
        self.uuids = _load_set(self._uuids_path)
        # This filesystem was begun and has never been handed over, so it holds no data.
        self.unfinished = _load_set(self._unfinished_path)
        # The first release kept no such list, so it may lack some of our filesystems.
        self.formats = _load_formats(self._formats_path)
        self.record = None
        if (saved := _load(self.record_path, dict)) is not None:
            self.record = Record(**{f.name: str(saved.get(f.name, "")) for f in fields(Record)})
            if not self.record.uuid:
                raise _damaged(self.record_path)
            self.uuids.add(self.record.uuid)

    def has_formatted(self, names: list[str], device: Device) -> bool:
        """Tell if we have formatted this disk, or last formatted any by one of these names."""
        if self.record and self.record.device in names:
            return True
        disks = {each.disk for each in self.formats.values()}
        if self.record:
            disks.add(self.record.serial)
        return device.identity() in disks - {""}

    def claim(self, uuid: str, device: Device, wipe_names: list[str]) -> None:
        """Note all of a format before it begins, so that no interruption makes us forget it."""
        self.uuids.add(uuid)
        self.formats[uuid] = Format(device.identity(), wipe_names)
        _save(self._uuids_path, sorted(self.uuids))
        _save(self._formats_path, {key: asdict(each) for key, each in self.formats.items()})
        _save(self._unfinished_path, [uuid])

    def keep(self, record: Record) -> None:
        self._unfinished_path.unlink(missing_ok=True)
        _save(self.record_path, asdict(record))


def _damaged(path: Path) -> RefusedError:
    return RefusedError(
        f"{path} is damaged, so pgbenchctl cannot tell what it has done to this host's disks",
        "restore the file; or remove it, and take all names out of bench_storage_wipe",
    )


def _load(path: Path, kind: type[list[Any] | dict[str, Any]]) -> Any:
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise _damaged(path) from None
    if not isinstance(value, kind) or not all(isinstance(each, str) for each in value):
        raise _damaged(path)
    return value


def _load_set(path: Path) -> set[str]:
    return set(_load(path, list) or [])


def _load_formats(path: Path) -> dict[str, Format]:
    """Return the formats by their UUIDs."""
    try:
        return {uuid: Format(**saved) for uuid, saved in (_load(path, dict) or {}).items()}
    except TypeError:
        raise _damaged(path) from None


def _save(path: Path, value: object) -> None:
    files.replace(path, json.dumps(value, indent=2) + "\n")
