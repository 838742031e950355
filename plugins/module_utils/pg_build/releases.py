"""This module gets a release's source from a mirror of PostgreSQL's source directory."""

import http.client
import re
import shutil
import urllib.request
from pathlib import Path
from typing import IO

from ..bench_common import programs
from ..bench_common.errors import RefusedError
from . import hashes, sources
from .store import Store

_TIMEOUT_SECONDS = 30
_VERSION = r"\d+(?:\.\d+|beta\d+|rc\d+)"
_FAILURES = (OSError, ValueError, http.client.HTTPException)


class UnavailableError(RefusedError):
    """The mirror does not give a release's tarball."""


def _release_order(version: str) -> tuple[int, int]:
    kind, number = re.findall(r"^\d+(\D+)(\d+)$", version)[0]
    return ("beta", "rc", ".").index(kind), int(number)


class Releases:
    def __init__(self, mirror: str, directories: list[Path], repository: str = "") -> None:
        """Downloads go to the first directory, and are looked for in all.

        The repository has the tags of betas and release candidates, which mirrors drop.
        """
        self._repository = repository
        self._mirror = mirror.rstrip("/")
        self._directories = directories

    def _open(self, path: str) -> IO[bytes]:
        response: IO[bytes] = urllib.request.urlopen(
            f"{self._mirror}/{path}", timeout=_TIMEOUT_SECONDS
        )
        return response

    def _unavailable(self, version: str, reason: object) -> UnavailableError:
        shown = re.sub(r"//[^/]*@", "//", self._mirror)
        return UnavailableError(
            f"unknown version {version}: cannot get its source from {shown}: "
            f"{getattr(reason, 'reason', reason)}",
            "check the version, choose another --mirror, or give a tarball",
        )

    def newest(self, major: str) -> str:
        """Return the major version's newest release. Offline, choose among earlier downloads."""
        reason: object = "none is listed"
        try:
            with self._open("") as response:
                known = re.findall(rf"\bv({_VERSION})\b", programs.text(response.read()))
        except _FAILURES as error:
            reason = error
            downloads = (path for each in self._directories for path in each.glob("*.tar.bz2"))
            files = " ".join(path.name for path in downloads)
            known = re.findall(rf"postgresql-({_VERSION})\.tar", files)
        if matching := [each for each in known if re.match(rf"{major}\D", each)]:
            return str(max(matching, key=_release_order))
        raise self._unavailable(major, reason)

    def tarball(self, version: str) -> Path:
        if not re.fullmatch(_VERSION, version):
            raise RefusedError(
                f"unknown version {version}: no release has such a number",
                "give a release such as 17.10 or 19beta1, or REPO@REF for a development version",
            )
        name = f"postgresql-{version}.tar.bz2"
        for directory in self._directories:
            if (directory / name).exists():
                return directory / name
        self._directories[0].mkdir(parents=True, exist_ok=True)
        partial = self._directories[0] / f"{name}.partial"
        try:
            with self._open(f"v{version}/{name}.sha256") as response:
                published = programs.text(response.read(64)).lower()
            with self._open(f"v{version}/{name}") as response, partial.open("wb") as file:
                shutil.copyfileobj(response, file)
            if hashes.sha256(partial) != published:
                raise RefusedError(
                    f"the download of {name} does not match its published checksum",
                    "try again, or choose another --mirror",
                )
            return partial.replace(partial.with_name(name))
        except _FAILURES as error:
            raise self._unavailable(version, error) from None
        finally:
            partial.unlink(missing_ok=True)

    def source(self, store: Store, wanted: str) -> sources.Source:
        version = self.newest(wanted) if wanted.isdecimal() else wanted
        prerelease = re.fullmatch(r"(\d+)((?:beta|rc)\d+)", version)
        if not (prerelease and self._repository):
            return sources.from_tarball(store, self.tarball(version))
        tag = f"REL_{prerelease[1]}_{prerelease[2].upper()}"
        if tree := store.recall(f"tag-{tag}"):
            return sources.Source(tree, tag=tag)
        try:
            return sources.from_tarball(store, self.tarball(version))
        except UnavailableError as unavailable:
            try:
                tree = sources.from_commit(store, self._repository, tag).tree
            except RefusedError as error:
                raise RefusedError(
                    f"{unavailable.message}\n{error.message}", unavailable.hint
                ) from None
        return sources.Source(store.remember(f"tag-{tag}", tree), tag=tag)
