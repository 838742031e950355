"""These benchmarks time the way from an edit, or from a dump, to a verdict."""

import re
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks import source
from benchmarks.releases import CURRENT, Release, last_release
from benchmarks.support import LEAN, open_directory

_SETUP = """
CREATE TABLE t AS SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 200000) AS n;
ALTER TABLE t ADD PRIMARY KEY (id);
"""
_QUERY = "SELECT count(v) FROM t WHERE id BETWEEN 1000 AND 2000;\n"
_EDITED = "src/backend/access/nbtree/nbtsearch.c"
_START_OF_A_SEARCH = re.compile(r"^(_bt_first\(.*\n\{).*", re.MULTILINE)


def _checkout(tarball: Path, tree: Path) -> None:
    tree.mkdir()
    unpack = ["tar", "--no-same-owner", "--strip-components=1", "-xf", str(tarball)]
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    for command in (unpack, [*git, "init"], [*git, "add", "-A"], [*git, "commit", "-m", "base"]):
        subprocess.run(command, cwd=tree, check=True, stdout=subprocess.DEVNULL)


def _edit(tree: Path) -> None:
    """Change one line in a way that no cache has seen."""
    line = rf"\1 volatile int edit = {secrets.randbelow(10**9)}; (void) edit;"
    (tree / _EDITED).write_text(_START_OF_A_SEARCH.sub(line, (tree / _EDITED).read_text()))


def edit_loop(runs: Path, _: Path) -> Iterator[str]:
    with source.with_room_for_patches() as (tarball, directory):
        tree, setup, query = directory / "postgres", directory / "t.sql", directory / "q.sql"
        _checkout(tarball, tree)
        setup.write_text(_SETUP)
        query.write_text(_QUERY)

        def timed(release: Release, *words: str) -> str:
            _edit(tree)
            run = release.sweep(runs, f"{tree}@HEAD", str(tree), *words)
            return f"{release.name} {' '.join(words[-1:])}: {run.seconds:.1f} s"

        script = [f"--setup={setup}", f"--script={query}", "--seconds=0.2", "--rounds=3"]
        for release in (last_release(), CURRENT):
            yield f"to fill the caches, {timed(release, *script)}"
        for _attempt in range(2):
            yield timed(last_release(), *script)
            yield timed(CURRENT, *script)
            yield timed(CURRENT, *script, "--no-reach")


def shipping(runs: Path, _: Path) -> Iterator[str]:
    """Sweep with 40 small data files, which travel as those of a directory dump do."""
    with open_directory() as directory:
        files = [directory / f"{number}.csv" for number in range(40)]
        for file in files:
            file.write_text("1\n" * 25_000)
        setup, query = directory / "t.sql", directory / "q.sql"
        copies = (f"\\copy t FROM '{file.name}'\n" for file in files)
        setup.write_text("CREATE TABLE t (n int);\n" + "".join(copies))
        query.write_text("SELECT n FROM t LIMIT 1;\n")
        words = [f"--setup={setup}", f"--script={query}", *(f"--data={file}" for file in files)]
        for release in (last_release(), CURRENT):
            run = release.sweep(runs, "18.4", *words, "--profile=smoke", "--rounds=1", *LEAN)
            yield f"{release.name}: {run.seconds:.1f} s"
