"""This benchmark bisects 16 commits of real source, with a slowdown in one and then with none."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import source
from benchmarks.history import History
from benchmarks.support import PGBENCHCTL

_COMMITS, _SLOWED, _BROKEN, _PERCENT = 16, 11, 8, 3


def sixteen_commits(runs: Path, _: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        history = History(source.tarball(Path(name)), Path(name, "postgres"), spinning=True)
        for slowed in (_SLOWED, None):
            commits = history.branch(_COMMITS, slowed, _BROKEN, _PERCENT)
            ends = [f"{history.path}@{commits[place]}" for place in (0, -1)]
            options = ["--tests=point-query", "--rows=100k", "--format=json"]
            out, started = tempfile.mkdtemp(prefix="bisect-", dir=runs), time.monotonic()
            command = [PGBENCHCTL, "bisect", *ends, *options, f"--out={out}"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise RuntimeError(f"bisect exited with {done.returncode}:\n{done.stderr}")
            found = json.loads(done.stdout)
            named = found["commit"] and commits.index(found["commit"])
            probes = [(commits.index(probe["commit"]), probe["side"]) for probe in found["probes"]]
            seconds = time.monotonic() - started
            yield f"planted in {slowed}, named {named}, in {seconds:.0f} s; probes {probes}"
            yield found["summary"]
