"""This module makes a git history of real PostgreSQL source, with a known slowdown in a commit."""

import os
import subprocess
from pathlib import Path

_EXECUTOR = "src/backend/executor/execMain.c"
_END = "\nvoid\nstandard_ExecutorEnd(QueryDesc *queryDesc)\n{"
# This spins as planted.c does. Every commit reads the clock, so that only the share differs.
_SPINNING = """
#include <time.h>
static volatile int planted_percent = 0;
static int64 planted_now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return clock.tv_sec * INT64CONST(1000000000) + clock.tv_nsec;
}
static void unplanted_end(QueryDesc *queryDesc);
void standard_ExecutorEnd(QueryDesc *queryDesc)
{
    static int64 previous;
    int64 now, until;
    unplanted_end(queryDesc);
    now = planted_now();
    until = now + (now - previous < 200000 ? now - previous : 0) * planted_percent / 100;
    while (now < until)
        now = planted_now();
    previous = now;
}
static void unplanted_end(QueryDesc *queryDesc)
{"""
_BYSTANDERS = (
    "src/backend/access/brin/brin.c",
    "src/backend/access/hash/hash.c",
    "src/backend/access/nbtree/nbtsort.c",
    "src/backend/commands/vacuum.c",
)
# The history begins on the first of January 2026.
_FIRST_TIME, _SECONDS_OF_A_DAY = 1767139200, 86400


class History:
    def __init__(self, tarball: Path, path: Path, *, spinning: bool = False) -> None:
        self.path, self._time = path, _FIRST_TIME
        path.mkdir()
        subprocess.run(["tar", "--strip-components=1", "-xf", tarball], cwd=path, check=True)
        if spinning:
            self.replace(_EXECUTOR, _END, _SPINNING)
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.first = self.commit("The release")

    def git(self, *words: str, **variables: str) -> str:
        author = ("-c", "user.name=pgbenchctl", "-c", "user.email=pgbenchctl@example.org")
        quick = ("-c", "core.compression=0", "-c", "gc.auto=0")
        command = ["git", "-C", str(self.path), *author, *quick, *words]
        return subprocess.check_output(command, text=True, env=os.environ | variables).strip()

    def commit(self, subject: str) -> str:
        """Commit all changes, a day after the commit before."""
        self._time += _SECONDS_OF_A_DAY
        date = f"@{self._time} +0000"
        self.git("commit", "--quiet", "--all", "--message", subject, GIT_COMMITTER_DATE=date)
        return self.git("rev-parse", "HEAD")

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.path / name).read_text()
        if old not in text:
            raise ValueError(f"{name} has no {old!r}")
        (self.path / name).write_text(text.replace(old, new, 1))

    def branch(self, count: int, slowed: int | None, broken: int | None, percent: int) -> list[str]:
        """Return the first commit and new ones that add dead code. `broken` does not compile."""
        self.git("checkout", "--quiet", "--detach", self.first)
        commits = [self.first]
        for number in range(1, count + 1):
            name = _BYSTANDERS[number % len(_BYSTANDERS)]
            declaration = f"void never_called_{number}(void)"
            with (self.path / name).open("a") as file:
                file.write(
                    f'{declaration};\n{declaration} {{ __asm__(".skip {number * 200}"); }}\n'
                )
            if number == slowed:
                self.replace(_EXECUTOR, "planted_percent = 0", f"planted_percent = {percent}")
            if broken and number in (broken, broken + 1):
                old, new = ("", "broken\n") if number == broken else ("broken\n", "")
                self.replace(_BYSTANDERS[0], old, new)
            commits.append(self.commit(f"Change {number}"))
        return commits
