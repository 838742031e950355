"""This module tells which parts of a build are the user's own paths, and reads them in place."""

from pathlib import Path
from typing import Any, Protocol

from ..bench_common.errors import RefusedError, refusing_unreadable
from . import sources
from .patches import Patch
from .store import Store

_KINDS = ("release", "tarball", "repository", "tree")


def kind_of(build: dict[str, Any]) -> str:
    given = [kind for kind in _KINDS if build.get(kind)]
    if len(given) != 1:
        raise RefusedError(f"build {build['name']} needs exactly one of {', '.join(_KINDS)}")
    return given[0]


def source_name(build: dict[str, Any]) -> str:
    kind = kind_of(build)
    if kind == "repository":
        return f"{build[kind]}@{build.get('ref') or 'HEAD'}"
    return str(build[kind])


def is_at_path(build: dict[str, Any]) -> bool:
    """Tell if the build's source is at a path. Any other source is fetched."""
    kind = kind_of(build)
    return build[kind].startswith("/") if kind == "repository" else kind != "release"


class Paths(Protocol):
    """Paths reads the user's sources and patches, either in place or from a parcel."""

    def source(self, build: dict[str, Any]) -> sources.Source: ...

    def tarball(self, path: Path, *, with_generated: bool) -> sources.Source: ...

    def patch(self, path: str) -> Patch: ...


class LocalPaths:
    def __init__(self, store: Store) -> None:
        self._store = store

    def source(self, build: dict[str, Any]) -> sources.Source:
        kind = kind_of(build)
        if kind == "repository":
            return sources.from_commit(self._store, build[kind], build.get("ref") or "HEAD")
        if kind == "tree":
            return sources.from_directory(self._store, Path(build[kind]))
        return self.tarball(Path(build[kind]), with_generated=False)

    def tarball(self, path: Path, *, with_generated: bool) -> sources.Source:
        return sources.from_tarball(self._store, path, with_generated=with_generated)

    def patch(self, path: str) -> Patch:
        file = Path(path)
        with refusing_unreadable(file):
            return Patch(file.name, file.read_bytes())
