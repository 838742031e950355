"""Compiles one planned build and puts it into the cache."""

import json
import time
from pathlib import Path
from typing import Any

from . import linkkit, parts
from .cache import RECORD, Cache, quiet_host
from .reach import instrumenting
from .recipes import PREFIX
from .store import Store
from .worktree import MAKE, WorkTree


def _finish(tree: WorkTree, staged: Path, planned: dict[str, Any], store: Store) -> dict[str, Any]:
    """Add to the install what the runner needs, and return what the record says of that."""
    modules = parts.modules_of(staged)
    if planned["is_instrumented"]:
        binaries = [staged / "bin/postgres", *modules]
        instrumenting.finish(staged, planned["cc"], tree.source, binaries)
        return {}
    files = store.entries(planned["tree"])
    return {
        "installed": parts.installed_keys(staged, files, store.scratch),
        "relink": linkkit.server_kit(tree.source, staged),
        "module_kits": linkkit.module_kits(tree.source, staged, modules, MAKE),
    }


def build(cache: Cache, planned: dict[str, Any], jobs: int) -> bool:
    """False if another sweep has made it in the meantime."""
    with quiet_host(), cache.locked() as lock:
        if cache.has(planned["key"]):
            return False
        started = time.monotonic()
        store = Store(cache.store, cache.scratch)
        variables = instrumenting.MAKE_VARIABLES if planned["is_instrumented"] else ()
        tree = WorkTree(cache, store, lock, planned["tools"], planned["tree"], variables)
        staged = cache.scratch / "install" / PREFIX.lstrip("/")
        with tree.progress.kept():
            tree.compile(planned["configure"], jobs, planned["name"])
            tree.install(cache.scratch / "install", jobs, planned["name"])
            record = {
                **{key: planned[key] for key in ("version", "cflags", "compiler")},
                "patches": [each["name"] for each in planned["patches"]],
                **_finish(tree, staged, planned, store),
                "incremental": tree.reused,
                "seconds": time.monotonic() - started,
            }
        (staged / RECORD).write_text(json.dumps(record) + "\n")
        cache.keep(staged, planned["key"])
    return True
