"""This module compiles one planned build and puts it into the cache."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..bench_common import programs
from ..bench_common.lock import quiet_host
from . import linkkit, parts
from .cache import RECORD, Cache
from .reach import instrumenting
from .recipes import PREFIX
from .store import Store
from .worktree import MAKE, SERVER, WorkTree


def _install_from(earlier: Path, tree: WorkTree, staged: Path) -> None:
    """Make an install from hard links to an earlier one's files, but with the tree's own server."""
    staged.parent.mkdir(parents=True, exist_ok=True)
    programs.run("cp", "--archive", "--link", earlier, staged)
    # Our own files describe the earlier build, and nothing may be written through a link.
    for file in [*staged.glob("pgbenchctl-*"), staged / "bin/postgres"]:
        file.unlink()
    shutil.copy(tree.source / SERVER, staged / "bin/postgres")


def _install(
    cache: Cache, tree: WorkTree, staged: Path, planned: dict[str, Any], jobs: int
) -> dict[str, Any]:
    """Install the compiled tree, and return what the record says of its link kits."""
    earlier_key, objects = tree.server_only_change() or ("", [])
    if earlier_key and cache.has(earlier_key):
        _install_from(cache.prefix(earlier_key), tree, staged)
        earlier = json.loads((cache.prefix(earlier_key) / RECORD).read_bytes())
        if "command" in earlier.get("relink", ()):
            linkkit.renew_server_kit(earlier["relink"], tree.source, staged, objects)
        return {name: earlier[name] for name in ("relink", "module_kits") if name in earlier}
    tree.install(cache.scratch / planned["key"], jobs, planned["name"])
    if planned["is_instrumented"]:
        return {}
    return {
        "relink": linkkit.server_kit(tree.source, staged),
        "module_kits": linkkit.module_kits(tree.source, staged, parts.modules_of(staged), MAKE),
    }


def _identify_code(
    tree: WorkTree, staged: Path, planned: dict[str, Any], store: Store
) -> dict[str, Any]:
    """Identify the installed code, and return what the record says of it.

    An instrumented build gets a list of its functions. Any other gets hashes in its record.
    """
    if planned["is_instrumented"]:
        binaries = [staged / "bin/postgres", *parts.modules_of(staged)]
        instrumenting.finish(staged, planned["cc"], tree.source, binaries)
        return {}
    files = store.entries(planned["tree"])
    return {"installed": parts.installed_keys(staged, files, store.scratch)}


def _compile_into_cache(
    cache: Cache, store: Store, tree: WorkTree, planned: dict[str, Any], jobs: int
) -> None:
    started = time.monotonic()
    staged = cache.scratch / planned["key"] / PREFIX.lstrip("/")
    tree.compile(planned["configure"], jobs, planned["name"])
    record = {
        **{key: planned[key] for key in ("version", "cflags", "compiler")},
        "patches": [each["name"] for each in planned["patches"]],
        **_install(cache, tree, staged, planned, jobs),
        **_identify_code(tree, staged, planned, store),
        "incremental": tree.reused,
        "seconds": time.monotonic() - started,
    }
    (staged / RECORD).write_text(json.dumps(record) + "\n")
    cache.keep(staged, planned["key"])
    tree.note_installed(planned["key"])


def build(cache: Cache, planned: dict[str, Any], jobs: int) -> list[str]:
    """Return the keys of the builds that were made. There are none if another sweep was quicker.

    A small change keeps only one core busy, so its instrumented build is then made beside it.
    """
    with quiet_host(), cache.locked() as lock:
        if cache.has(planned["key"]):
            return []
        store = Store(cache.store, cache.scratch)

        def tree_of(wanted: dict[str, Any]) -> WorkTree:
            variables = instrumenting.MAKE_VARIABLES if wanted["is_instrumented"] else ()
            return WorkTree(cache, store, lock, wanted["tools"], wanted["tree"], variables)

        tree = tree_of(planned)
        instrumented = planned.get("instrumented_build")
        with tree.progress.reporting(), ThreadPoolExecutor() as pool:
            if instrumented and jobs > 1 and not cache.has(instrumented["key"]):
                instrumented_tree = tree_of(instrumented)
                if tree.needs_little_compiling() and instrumented_tree.needs_little_compiling():
                    # If this fails, its own task tries again and says why.
                    pool.submit(
                        _compile_into_cache, cache, store, instrumented_tree, instrumented, jobs
                    )
            _compile_into_cache(cache, store, tree, planned, jobs)
    return [each["key"] for each in (planned, instrumented) if each and cache.has(each["key"])]
