"""Compiles one planned build and puts it into the cache."""

import json
import shutil
import time
from typing import Any

from . import linkkit, parts, programs
from .cache import RECORD, Cache, quiet_host
from .recipes import PREFIX
from .store import Store
from .worktree import WorkTree


def build(cache: Cache, planned: dict[str, Any], jobs: int) -> bool:
    """False if another sweep has made it in the meantime."""
    with quiet_host(), cache.locked() as lock:
        if cache.has(planned["key"]):
            return False
        started = time.monotonic()
        store = Store(cache.store, cache.scratch)
        tree = WorkTree(cache, store, lock, planned["tools"], planned["tree"])
        tree.compile(planned["configure"], jobs, planned["name"])
        tree.install(cache.scratch / "install", jobs, planned["name"])
        staged = cache.scratch / "install" / PREFIX.lstrip("/")
        record = {
            **{key: planned[key] for key in ("version", "cflags", "compiler")},
            "patches": [each["name"] for each in planned["patches"]],
            "installed": parts.installed_keys(
                staged, store.entries(planned["tree"]), cache.scratch
            ),
            "relink": linkkit.make_kit(tree.source, staged),
            "incremental": tree.reused,
            "seconds": time.monotonic() - started,
        }
        (staged / RECORD).write_text(json.dumps(record) + "\n")
        # Against a crash, and so that the kernel does not write it out during a measurement.
        programs.run("sync", "--file-system", staged)
        # What an interrupted `clean` may have left.
        shutil.rmtree(cache.prefix(planned["key"]), ignore_errors=True)
        staged.rename(cache.prefix(planned["key"]))
    return True
