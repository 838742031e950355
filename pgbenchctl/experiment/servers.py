"""This module tells whether a server is a release, prefix, tarball, REPO@REF or source tree."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request

_RELEASE = re.compile(r"\d+(\.\d+)*((alpha|beta|rc)\d+|devel)?")
_URL = re.compile(r"(\w+://.+?|[\w.-]+@[\w.-]+:.+?)(?:@([^@:]+))?")


@dataclass(frozen=True)
class Server:
    kind: Literal["release", "prefix", "tarball", "repository", "tree"]
    # This is a version, an absolute path or a URL.
    location: str
    ref: str | None = None

    @property
    def major(self) -> int | None:
        """Only the host knows the version of a server that is not a release."""
        return int(re.split(r"\D", self.location)[0]) if self.kind == "release" else None

    def __str__(self) -> str:
        return f"{self.location}@{self.ref}" if self.ref else self.location


def _absolute(path: Path) -> str:
    # Path.resolve would follow a link, such as pgsql, and lose the name that the user knows.
    return os.path.abspath(path)  # noqa: PTH100


def _remote_repository(text: str) -> Server:
    if re.match(r"\w+://[^/]*:[^/]*@|https?://[^/]*@", text):
        raise InputError(
            "a repository's URL holds a credential, which the run directory would keep",
            "let git's credential helper supply it, or clone the repository and give the clone",
        )
    # An @ before the path names a user, not a ref.
    found = re.fullmatch(r"((?:\w+://[^/]*/|[^:]*:(?!//)).+)@(.+)", text)
    return Server("repository", *(found.groups() if found else (text, "HEAD")))


def split_ref(request: Request, text: str, key: str) -> tuple[Path, str] | None:
    """Return the two parts of DIRECTORY@REF, if there is such a directory."""
    # A ref such as master@{1} has an @ of its own, and so may a directory.
    for at in (found.start() for found in re.finditer("@", text)):
        repository = request.path(text[:at] or ".", key)
        if text[at + 1 :] and os.path.isdir(repository):  # noqa: PTH112
            return repository, text[at + 1 :]
    return None


def parse_server(request: Request, text: str, key: str) -> Server:
    """Return the server that a text names. The key is the option that gave the text."""
    if _RELEASE.fullmatch(text):
        return Server("release", text)
    path = request.path(text, key)
    if text.lower().endswith(".sql"):
        raise InputError(
            f"{text} is SQL, and not a server", "give it after --script, --queries or --setup"
        )
    # Unlike pathlib, os.path raises no error for a name that is too long to be a path.
    if os.path.isfile(path):  # noqa: PTH113
        return Server("tarball", _absolute(path))
    if os.path.isdir(path):  # noqa: PTH112
        is_source = (path / "configure").exists() or (path / "src/backend").exists()
        return Server("tree" if is_source else "prefix", _absolute(path))
    if _URL.fullmatch(text):
        return _remote_repository(text)
    if repository_and_ref := split_ref(request, text, key):
        repository, ref = repository_and_ref
        return Server("repository", _absolute(repository), ref)
    if "@" in text.strip("@"):
        raise InputError(
            f"unknown server {text}: there is no repository {text.partition('@')[0]}",
            "write REPO@REF, such as ../postgres@master",
        )
    if request.options.inventory and text.startswith("/"):
        # An installed server is on the hosts, which will say if it is not.
        return Server("prefix", _absolute(path))
    raise InputError(
        f"unknown server {text}: it is neither a release number nor a file or directory",
        "give a release such as 17.10, an installed prefix, a tarball, REPO@REF or a source tree",
    )
