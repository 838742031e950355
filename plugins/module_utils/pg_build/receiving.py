"""This module says what a host holds already, and reads paths from the parcel that it gets."""

import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..bench_common.errors import RefusedError, TaskError
from . import packages, parcels, sources
from .patches import Patch
from .paths import kind_of, source_name
from .store import Store

# Each tree adds up to 150 kB to a task's result, and Ansible drops one above 700 kB.
_LATEST_TREES = 4


def held(store: Store) -> list[str]:
    """Return the short ids of the git objects and tarballs that need not be sent."""
    # The host may have no git yet, or `clean` may be running.
    with suppress(TaskError, OSError):
        known = store.remembered()
        # Without the generators, a tarball is unpacked again, with its generated files.
        variants = [False]
        if not all(map(packages.is_present, packages.GENERATORS)):
            variants.append(True)
        digests = {key.split("-")[1] for key in known if key.startswith("tarball-")}
        ids = [
            digest
            for digest in digests
            if all(sources.tarball_key(digest, variant) in known for variant in variants)
        ]
        trees = [tree for key, tree in known.items() if not key.startswith(("patched-", "time-"))]
        if latest := list(dict.fromkeys(trees))[:_LATEST_TREES]:
            ids += store.objects(latest)
        return [each[: parcels.ID_DIGITS] for each in ids]
    return []


def take_parcel(inbox: Path) -> zipfile.ZipFile:
    """Open the parcel. Remove the inbox at once, so that nothing is left however we end."""
    file = inbox / parcels.FILE_NAME
    try:
        return zipfile.ZipFile(file)
    except (OSError, zipfile.BadZipFile):
        raise TaskError(
            "the sources did not arrive from the controller", "check the connection, and run again"
        ) from None
    finally:
        file.unlink(missing_ok=True)
        with suppress(OSError):
            inbox.rmdir()


def _lost_error(name: object) -> TaskError:
    return TaskError(f"this host's cache lost {name} while it was being shipped", "run again")


class ShippedPaths:
    def __init__(self, store: Store, parcel: zipfile.ZipFile) -> None:
        self._store = store
        self._parcel = parcel
        self._manifest = json.loads(parcel.read(parcels.MANIFEST))
        # The pack is unpacked when it is first needed, since git is installed by then.
        self._has_pack = parcels.PACK in parcel.namelist()

    def _entry(self, section: str, name: str) -> dict[str, Any]:
        entry: dict[str, Any] = self._manifest[section][name]
        if "refusal" in entry:
            kind = RefusedError if entry["refused"] else TaskError
            raise kind(*entry["refusal"])
        return entry

    def source(self, build: dict[str, Any]) -> sources.Source:
        if kind_of(build) == "tarball":
            return self.tarball(Path(build["tarball"]), with_generated=False)
        source = sources.Source(**self._entry("trees", source_name(build)))
        if self._has_pack:
            self._store.git("unpack-objects", "-q", stdin=self._parcel.read(parcels.PACK))
            self._has_pack = False
        for tree in filter(None, (source.committed_tree, source.tree)):
            try:
                self._store.objects([tree])
            except TaskError:
                raise _lost_error(source_name(build)) from None
            self._store.remember(f"tree-{tree}", tree)
        return source

    def tarball(self, path: Path, *, with_generated: bool) -> sources.Source:
        digest = self._entry("files", str(path))["sha256"]
        key = sources.tarball_key(digest, with_generated)
        if not (tree := self._store.recall(key)):
            if digest not in self._parcel.namelist():
                raise _lost_error(path)
            with tempfile.TemporaryDirectory(dir=self._store.scratch) as directory:
                # tar goes by the name if it cannot tell the compression otherwise.
                file = Path(self._parcel.extract(digest, directory))
                file = file.replace(file.with_name(path.name))
                tree = sources.unpack(self._store, file, path, with_generated)
            self._store.remember(key, tree)
        return sources.Source(tree, tarball=path, sha256=digest)

    def patch(self, path: str) -> Patch:
        file = Path(path)
        return Patch(file.name, self._parcel.read(self._entry("files", str(file))["sha256"]))
