"""This module brings a tarball, a commit or a source tree into the store.

It never changes what it reads.
"""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..bench_common import programs
from ..bench_common.errors import RefusedError, TaskError, refusing_unreadable
from . import hashes
from .store import Store, names

OLDEST_MAJOR = 12
_SOURCE_DIRECTORIES = ["config", "contrib", "doc", "src"]
_LARGEST_TOP_FILE_BYTES = 2**21
# A git server cannot look up a short commit id, or an ancestor such as master~3.
_NEEDS_HISTORY = re.compile(r"[0-9a-fA-F]{4,39}|.*[~^].*")


@dataclass(frozen=True)
class Source:
    """A Source is a tree in the store, and where that tree came from."""

    tree: str
    commit: str | None = None
    # If a source tree has uncommitted changes, this is the tree of its commit.
    committed_tree: str | None = None
    tarball: Path | None = None
    sha256: str | None = None
    # A release has this if it came from its tag, because the mirror has no tarball.
    tag: str | None = None
    # This is the committer's time, in seconds since 1970.
    commit_time: int | None = None


def _first_line(output: bytes) -> str:
    return programs.text(output).partition("\n")[0] or "the program was killed"


def _source_files(store: Store, directory: Path, *, ignored_too: bool) -> list[str]:
    """Return the source's files.

    Results, installs and data directories often lie beside the source, and are left out.
    """
    top = [
        f":(literal){path.name}"
        for path in directory.iterdir()
        if path.is_file() and path.stat().st_size < _LARGEST_TOP_FILE_BYTES
    ]
    return store.files_in(directory, _SOURCE_DIRECTORIES + top, ignored_too=ignored_too)


def tarball_key(digest: str, with_generated: bool) -> str:
    return f"tarball-{digest}-{with_generated}"


def unpack(store: Store, file: Path, name: Path, with_generated: bool) -> str:
    """Put a tarball into the store, and return its tree. The user knows the file as `name`."""
    with tempfile.TemporaryDirectory(dir=store.scratch) as directory:
        root = Path(directory)
        done = programs.attempt("tar", "--no-same-owner", "-xf", file, cwd=root)
        if done.returncode:
            raise RefusedError(
                f"cannot unpack {name}: {_first_line(done.stderr)}",
                "give a tar file of PostgreSQL's source; download it again if it was cut short",
            )
        top = next((path.parent for path in root.glob("*/configure")), root)
        return store.add(top, _source_files(store, top, ignored_too=with_generated))


def from_tarball(store: Store, tarball: Path, *, with_generated: bool = False) -> Source:
    """Put a tarball into the store, unless it is there already.

    `with_generated` keeps the output of bison, flex and perl that releases before 17 ship.
    """
    with refusing_unreadable(tarball):
        digest = hashes.sha256(tarball)
    key = tarball_key(digest, with_generated)
    tree = store.recall(key) or store.remember(key, unpack(store, tarball, tarball, with_generated))
    return Source(tree, tarball=tarball, sha256=digest)


def _git(repository: Path, *words: str, stdin: bytes = b"") -> bytes:
    """Run a git command that writes nothing. Naming GIT_DIR lets root read a user's repository."""
    env = {"GIT_DIR": str(repository), "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    # git needs these to find the user's own list of files to ignore.
    env |= {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    if (repository / ".git").exists():
        env |= {"GIT_DIR": str(repository / ".git"), "GIT_WORK_TREE": str(repository)}
    command = ("git", "-c", "core.fsmonitor=false", *words)
    return programs.run(*command, cwd=repository, stdin=stdin, env=env)


def _resolve(repository: Path, name: str) -> str:
    return programs.text(_git(repository, "rev-parse", "--verify", "--quiet", name))


def _time_of(repository: Path, commit: str) -> int:
    return int(
        _git(repository, "rev-list", "--timestamp", "--max-count=1", commit, "--").split()[0]
    )


def _copy_tree(store: Store, repository: Path, tree: str) -> str:
    if not store.recall(f"tree-{tree}"):
        objects = _git(repository, "rev-list", "--objects", "--missing=print", tree)
        if re.search(rb"^\?", objects, re.MULTILINE):
            raise RefusedError(
                f"{repository} is a partial clone that lacks files of this commit",
                "check the commit out once, which fetches them",
            )
        options = ("--stdout", "--quiet", "--window=0", "--compression=0")
        pack = _git(repository, "pack-objects", *options, stdin=objects)
        store.git("unpack-objects", "-q", stdin=pack)
        store.remember(f"tree-{tree}", tree)
    return tree


def _ask_server(url: str, ref: str, *words: str) -> None:
    # The user's proxies, keys and git configuration apply to this one command.
    env = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    done = programs.attempt("git", *words, env=env | {"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        raise RefusedError(
            f"cannot fetch {ref} from {url}: {_first_line(done.stderr)}",
            "check the URL and the branch, tag or commit; or clone it and give the clone",
        )


def _full_commit_id(store: Store, url: str, ref: str) -> str:
    """Return the ref's full commit id, from a clone that has the commits but not their files."""
    with tempfile.TemporaryDirectory(dir=store.scratch) as clone:
        _ask_server(url, ref, "clone", "--quiet", "--bare", "--filter=tree:0", "--", url, clone)
        try:
            return _resolve(Path(clone), f"{ref}^{{commit}}")
        except TaskError:
            raise RefusedError(
                f"{url} has no commit {ref}, or more than one", "check it, or give more digits"
            ) from None


def _from_url(store: Store, url: str, ref: str) -> Source:
    if _NEEDS_HISTORY.fullmatch(ref):
        ref = _full_commit_id(store, url, ref)
    tree, time = (store.recall(f"{kind}-{hashes.short_key(ref)}") for kind in ("commit", "time"))
    if tree and time:
        return Source(tree, ref, commit_time=int(time))
    with tempfile.TemporaryDirectory(dir=store.scratch) as name:
        programs.run("git", "init", "--quiet", "--bare", name)
        _ask_server(url, ref, "--git-dir", name, "fetch", "--quiet", "--depth=1", "--", url, ref)
        source = from_commit(store, name, "FETCH_HEAD")
    store.remember(f"commit-{hashes.short_key(source.commit)}", source.tree)
    store.remember(f"time-{hashes.short_key(source.commit)}", str(source.commit_time))
    return source


def from_commit(store: Store, location: str, ref: str) -> Source:
    if ref.startswith(("-", "+")) or ":" in ref:
        raise RefusedError(f"{ref} is not a branch, tag or commit")
    if not location.startswith("/"):
        return _from_url(store, location, ref)
    repository = Path(location)
    try:
        _git(repository, "rev-parse", "--git-dir")
    except TaskError:
        raise RefusedError(
            f"{repository} is not a git repository", "give the top directory of a clone"
        ) from None
    try:
        commit = _resolve(repository, f"{ref}^{{commit}}")
    except TaskError:
        raise RefusedError(
            f"{repository} has no branch, tag or commit {ref}",
            f"check the name, and that it is fetched; a remote's branch is origin/{ref}",
        ) from None
    tree = _copy_tree(store, repository, _resolve(repository, f"{commit}^{{tree}}"))
    return Source(tree, commit, commit_time=_time_of(repository, commit))


def from_directory(store: Store, directory: Path) -> Source:
    """Read a source tree with its edits, deletions and new files, but not what git ignores."""
    if not directory.is_dir():
        raise RefusedError(f"{directory} is not a directory")
    if not (directory / ".git").exists():
        files = _source_files(store, directory, ignored_too=False)
        return Source(store.add(directory, files, comes_again=True))
    if _git(directory, "ls-files", "--unmerged"):
        raise RefusedError(f"{directory} has unresolved conflicts", "finish or abort the merge")
    files = names(_git(directory, "ls-files", "-z"))
    untracked = ("ls-files", "-z", "-o", "--exclude-standard", "--", *_SOURCE_DIRECTORIES)
    tree = store.add(directory, files + names(_git(directory, *untracked)), comes_again=True)
    try:
        commit = _resolve(directory, "HEAD")
    except TaskError:
        return Source(tree)
    committed = _resolve(directory, "HEAD^{tree}")
    committed_tree = None if committed == tree else _copy_tree(store, directory, committed)
    return Source(tree, commit, committed_tree, commit_time=_time_of(directory, commit))


def version_of(store: Store, tree: str, name: str) -> str:
    try:
        configure = store.read(tree, "configure")
    except TaskError:
        configure = ""
    found = re.search(r"^PACKAGE_VERSION='((\d+)[^']*)'", configure, re.MULTILINE)
    if not found or "PACKAGE_NAME='PostgreSQL'" not in configure:
        raise RefusedError(
            f"{name} is not PostgreSQL's source: it has no configure script of PostgreSQL's",
            "give the top directory of the source, or a tar file of it",
        )
    if int(found[2]) < OLDEST_MAJOR:
        raise RefusedError(f"{name} is PostgreSQL {found[1]}", f"use {OLDEST_MAJOR} or later")
    return found[1]
