"""The store keeps every source, patched or not, as a tree in a private git repository.

A tree's id stands for its content, wherever that came from, and git tells what differs between two.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..bench_common import programs
from . import hashes

_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tcompression = 0
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""
# git ignores these, in case a tree was built in place and has no .gitignore files.
_PRODUCTS = "*.o\n*.a\n*.so\n*.so.*\n*.bc\n.deps/\nobjfiles.txt\nMakefile.global\n"


def names(output: bytes) -> list[str]:
    return [os.fsdecode(each) for each in output.split(b"\0") if each]


def _listing(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Store:
    def __init__(self, path: Path, scratch: Path, also_read: Path | None = None) -> None:
        """`also_read` is another store, which is read but never changed."""
        self.path = path
        self.scratch = scratch
        self._readable = [path]
        files = {"HEAD": "ref: refs/heads/none\n", "config": _CONFIG, "info/exclude": _PRODUCTS}
        if also_read and (also_read / "objects").is_dir():
            self._readable.append(also_read)
            files["objects/info/alternates"] = f"{also_read / 'objects'}\n"
        # Users' unpublished work is in here.
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("objects/info", "refs", "info", "known"):
            (path / name).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if not (path / name).exists() or (path / name).read_text() != content:
                (path / name).write_text(content)

    def git(self, *words: str | Path, stdin: bytes = b"", **variables: str) -> bytes:
        env = {"GIT_DIR": str(self.path), "GIT_CONFIG_NOSYSTEM": "1", **variables}
        directory = Path(variables.get("GIT_WORK_TREE", "/"))
        return programs.run("git", *words, cwd=directory, stdin=stdin, env=env)

    def recall(self, key: str) -> str | None:
        """Return what the key stands for: the tree of an import or a patch, or a commit's time."""
        for path in self._readable:
            file = path / "known" / key
            if file.exists():
                return file.read_text() or None
        return None

    def remember(self, key: str, tree: str) -> str:
        partial = self.path / "known" / f"{key}.partial"
        partial.write_text(tree)
        partial.replace(partial.with_name(key))
        return tree

    def remembered(self) -> dict[str, str]:
        """Return all that `recall` knows, by key, with the newest first."""
        files = [file for path in self._readable for file in (path / "known").iterdir()]
        files.sort(key=lambda file: -file.stat().st_mtime)
        return {file.name: file.read_text() for file in files if file.suffix != ".partial"}

    @contextmanager
    def _index(self, directory: Path) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as private:
            yield {"GIT_WORK_TREE": str(directory), "GIT_INDEX_FILE": f"{private}/index"}

    def files_in(self, directory: Path, under: list[str], *, ignored_too: bool) -> list[str]:
        options = [] if ignored_too else ["--exclude-standard"]
        with self._index(directory) as env:
            return names(self.git("ls-files", "-z", "-o", *options, "--", *under, stdin=b"", **env))

    def add(self, directory: Path, files: list[str], *, comes_again: bool = False) -> str:
        """Store and return the tree of these files, as they are in that directory.

        With `comes_again`, git's index is kept, so that git reads only changed files next time.
        """
        present = [
            name
            for name in files
            if (directory / name).is_file() or (directory / name).is_symlink()
        ]
        with self._index(directory) as env:
            if comes_again:
                index = self.path / f"index-{hashes.short_key(str(directory))}"
                # The store is ours alone, so any lock was left by a git that was killed.
                index.with_suffix(".lock").unlink(missing_ok=True)
                env["GIT_INDEX_FILE"] = str(index)
                gone = set(names(self.git("ls-files", "-z", stdin=b"", **env))) - set(present)
                self.git(
                    "update-index", "--force-remove", "-z", "--stdin", stdin=_listing(gone), **env
                )
            self.git("update-index", "--add", "-z", "--stdin", stdin=_listing(present), **env)
            return programs.text(self.git("write-tree", stdin=b"", **env))

    def check_out(self, tree: str, directory: Path, only: list[str] | None = None) -> None:
        with self._index(directory) as env:
            self.git("read-tree", tree, stdin=b"", **env)
            selection = ["--all"] if only is None else ["-z", "--stdin"]
            self.git("checkout-index", "--force", *selection, stdin=_listing(only or []), **env)

    def entries(self, tree: str) -> dict[str, str]:
        """Return each file's mode and id, by its path."""
        lines = names(self.git("ls-tree", "-r", "-z", tree))
        return {path: entry for entry, _, path in (line.partition("\t") for line in lines)}

    def objects(self, trees: Iterable[str]) -> list[str]:
        """Return the ids of all objects in these trees. Fail if any of them is missing."""
        listing = self.git("rev-list", "--objects", "--no-object-names", *trees, "--")
        return programs.text(listing).split()

    def has(self, tree: str) -> bool:
        return b"missing" not in self.git("cat-file", "--batch-check", stdin=tree.encode())

    def changed(self, old: str, new: str) -> list[str]:
        return names(self.git("diff-tree", "-r", "-z", "--name-only", old, new))

    def read(self, tree: str, path: str) -> str:
        return programs.text(self.git("cat-file", "blob", f"{tree}:{path}"))
