"""This module packs the source of an extension, from a directory, a commit or a tar file."""

import gzip
import hashlib
import io
import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.experiment.git import git
from pgbenchctl.experiment.servers import split_ref
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.server import ExtensionLabel
from pgbenchctl.model.units import MB, size_text
from pgbenchctl.psql.catalogs import creates_extension

# As one of several --extension, this word asks for an arm without any.
NONE = "none"
_MOST_BYTES = 100 * MB
# These are left from the user's own builds and runs, and make would take the first for up to date.
_PRODUCTS = (".o", ".so", ".bc", ".a")
_OWN_FOLDERS = {".git", ".deps", "pgbenchctl-runs", "results", "tmp_check"}
_MAKEFILES = ("Makefile", "GNUmakefile", "makefile")
# This is a file's path within the source, its content, and whether it is executable.
_File = tuple[str, bytes, bool]


@dataclass(frozen=True)
class Extension:
    label: str = field(compare=False)
    # This is a compressed tar file, whose bytes depend only on the files' paths and content.
    archive: bytes = field(repr=False)
    is_created_by_sql: bool

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()

    @property
    def identity(self) -> ExtensionLabel:
        return ExtensionLabel(self.label, self.sha256)


def _files_of_tar(tar_file: bytes, name: str) -> Iterator[_File]:
    try:
        with tarfile.open(fileobj=io.BytesIO(tar_file)) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield os.path.normpath(member.name), content.read(), bool(member.mode & 0o100)
    except (tarfile.TarError, EOFError):
        raise InputError(f"{name} is not a tar file", "give the extension's directory") from None


def _files_of_directory(directory: Path) -> Iterator[_File]:
    """Yield the files as they stand, without those that git ignores."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    is_tracked, names = git(directory, *listing)
    # A directory that lies in some other project's clone may be ignored as a whole.
    paths = [directory / os.fsdecode(name) for name in names.split(b"\0") if is_tracked and name]
    for path in paths or directory.rglob("*"):
        name = path.relative_to(directory)
        if path.is_file() and _OWN_FOLDERS.isdisjoint(name.parts[:-1]):
            yield str(name), path.read_bytes(), os.access(path, os.X_OK)


def _files_of_commit(directory: Path, ref: str) -> Iterator[_File]:
    found, output = git(directory, "archive", "--end-of-options", ref)
    if not found:
        problem = "is in no git repository" if b"not a git" in output else f"has no commit {ref}"
        raise InputError(f"{directory} {problem}", "check the name, or fetch it")
    return _files_of_tar(output, str(directory))


def _packed(files: Iterator[_File], name: str) -> bytes:
    kept, size = [], 0
    for file in files:
        if not (file[0].endswith(_PRODUCTS) or file[0].startswith(("/", ".."))):
            kept.append(file)
            size += len(file[1])
        if size > _MOST_BYTES:
            problem = f"{name} has over {size_text(_MOST_BYTES)} of files"
            raise InputError(problem, "give the extension's own directory, or a commit with @REF")
    # A published tar file has one folder, with the source in it.
    tops = {path.partition("/")[0] for path, _, _ in kept}
    top = f"{tops.pop()}/" if len(tops) == 1 else ""
    if not any(path.removeprefix(top) in _MAKEFILES for path, _, _ in kept):
        raise InputError(f"{name} has no Makefile", "give the directory whose Makefile uses PGXS")
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for path, content, is_executable in sorted(kept):
            member = tarfile.TarInfo(path.removeprefix(top))
            member.size, member.mode = len(content), 0o755 if is_executable else 0o644
            tar.addfile(member, io.BytesIO(content))
    return gzip.compress(output.getvalue(), mtime=0)


def _files_and_label(request: Request, text: str, key: str) -> tuple[Iterator[_File], str]:
    path = request.path(text, key)
    # Unlike pathlib, os.path raises no error for a name that is too long to be a path.
    if os.path.isfile(path):  # noqa: PTH113
        return _files_of_tar(path.read_bytes(), text), path.name.partition(".tar")[0]
    if os.path.isdir(path):  # noqa: PTH112
        return _files_of_directory(path), path.resolve().name
    if directory_and_ref := split_ref(request, text, key):
        directory, ref = directory_and_ref
        return _files_of_commit(directory, ref), f"{directory.resolve().name}@{ref}"
    raise InputError(
        f"{request.origin(key)}: there is no extension at {text}",
        "give its directory, or DIRECTORY@REF for a commit of a clone",
    )


def _is_created_by(archive: bytes, sql: str) -> bool:
    paths = (path for path, _, _ in _files_of_tar(archive, "the extension"))
    names = (Path(path).name.partition(".control")[0] for path in paths if ".control" in path)
    return any(creates_extension(sql, name) for name in names)


def read_extension(request: Request, text: str, key: str, sql: str) -> Extension | None:
    """Return the extension that a text names. The key is the option that gave the text."""
    if text.lower() == NONE:
        return None
    try:
        files, label = _files_and_label(request, text, key)
        archive = _packed(files, text)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return Extension(label, archive, _is_created_by(archive, sql))


def asked_extensions(request: Request, sql: str) -> list[Extension | None]:
    """Return the extension of each arm. A lone one is set against none, unless the SQL needs it."""
    found = [read_extension(request, own, "extension", sql) for own in request.options.extension]
    if len(found) == 1 and found[0] and not found[0].is_created_by_sql:
        return [None, *found]
    return found or [None]
