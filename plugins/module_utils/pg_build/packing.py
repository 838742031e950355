"""This module packs parcels on the controller.

It needs git and no other program, and runs on macOS too.
"""

import json
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..bench_common.errors import RefusedError, TaskError, refusing_unreadable
from . import hashes, parcels
from .paths import LocalPaths, is_at_path, kind_of, source_name
from .store import Store

Json = dict[str, Any]


class Packer:
    """A Packer reads each path once, so that all hosts get the same state of it."""

    def __init__(self, scratch: Path, outbox: Path) -> None:
        self._store = Store(scratch / "sources", scratch)
        self._outbox = outbox
        self._entries: dict[tuple[str, str], Json] = {}

    def _read_tree(self, build: Json) -> Json:
        if not shutil.which("git"):
            raise RefusedError(
                f"shipping {source_name(build)} needs git, which the controller lacks",
                "install git, or give a tarball",
            )
        source = LocalPaths(self._store).source(build)
        return {
            key: getattr(source, key) for key in ("tree", "commit", "committed_tree", "commit_time")
        }

    def _read_file(self, path: Path) -> Json:
        """Copy a file as it is. Another system's tar might unpack a tarball to different files."""
        copy = self._store.scratch / "copy"
        with refusing_unreadable(path):
            source = path.open("rb")
        with source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        digest = hashes.sha256(copy)
        copy.replace(copy.with_name(digest))
        return {"sha256": digest}

    def _entry(self, section: str, name: str, read: Callable[[], Json]) -> Json:
        if (section, name) not in self._entries:
            try:
                entry = read()
            except TaskError as error:
                refused = isinstance(error, RefusedError)
                entry = {"refusal": [error.message, error.hint], "refused": refused}
            self._entries[section, name] = entry
        return self._entries[section, name]

    def _manifest(self, builds: list[Json]) -> Json:
        trees, files = {}, {}
        for build in builds:
            # The host refuses a build that has no source, or two.
            with suppress(RefusedError):
                paths = list(build.get("patches") or [])
                if kind_of(build) == "tarball":
                    paths.append(build["tarball"])
                elif is_at_path(build):
                    name = source_name(build)
                    trees[name] = self._entry("trees", name, partial(self._read_tree, build))
                for path in map(Path, paths):
                    read = partial(self._read_file, path)
                    files[str(path)] = self._entry("files", str(path), read)
        return {"trees": trees, "files": files}

    def parcel(self, builds: list[Json], held: list[str]) -> Path:
        """Return the parcel for a host that holds these objects and files.

        Hosts that lack the same ones share a parcel.
        """
        manifest, known = self._manifest(builds), set(held)

        def lacking(ids: list[str]) -> list[str]:
            return [each for each in dict.fromkeys(ids) if each[: parcels.ID_DIGITS] not in known]

        trees = [
            each[key]
            for each in manifest["trees"].values()
            for key in ("tree", "committed_tree")
            if each.get(key)
        ]
        objects = lacking(self._store.objects(trees)) if trees else []
        files = lacking([each["sha256"] for each in manifest["files"].values() if "sha256" in each])
        path = self._outbox / f"{hashes.short_key(manifest, objects, files)}.zip"
        if path.exists():
            return path
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as parcel:
            parcel.writestr(parcels.MANIFEST, json.dumps(manifest))
            for digest in files:
                parcel.write(self._store.scratch / digest, digest)
            if objects:
                options = ("--stdout", "--quiet", "--window=0", "--compression=3")
                listing = "".join(f"{each}\n" for each in objects).encode()
                pack = self._store.git("pack-objects", *options, stdin=listing)
                parcel.writestr(parcels.PACK, pack, zipfile.ZIP_STORED)
        return path
