"""A kept tree and an install's hashes, with real make and gcc on a few lines of source."""

import subprocess

import pytest

from plugins.module_utils.pg_build import parts
from plugins.module_utils.pg_build.cache import Cache
from plugins.module_utils.pg_build.store import Store
from plugins.module_utils.pg_build.worktree import WorkTree
from tests.miniature import needs_build_tools

pytestmark = needs_build_tools

# Each product has the gap in its rule that PostgreSQL's makefiles have.
SOURCE = {
    "configure": "echo .SECONDARY: > src/Makefile.global\n",
    "Makefile": ".PHONY: all\nall:\n\t$(MAKE) -C src\n",
    "src/Makefile": """\
include Makefile.global
FLEXFLAGS = 1
.PHONY: all
all: product
product: a_srv.o a.bc scan.c bki-stamp initdb ; cat a_srv.o a.bc scan.c bki initdb > $@
initdb: backend/scan.l | libport.a ; cp libport.a $@ && chmod +x $@
libport.a: port/path.c ; cp $< $@
a_srv.o: common/a.c ; gcc -E -P $< > $@
a.bc: backend/like.c ; gcc -E -P $< > $@
scan.c: backend/scan.l ; echo flex $(FLEXFLAGS) > $@
bki-stamp: backend/scan.l ; cat include/encodings.h > bki && touch $@
""",
    "src/common/a.c": '#include "../include/memutils.h"\n',
    "src/include/memutils.h": "limit 1\n",
    "src/include/encodings.h": "encoding 1\n",
    "src/backend/like.c": '#include "like_match.c"\n',
    "src/backend/like_match.c": "match 1\n",
    "src/backend/scan.l": "",
    "src/port/path.c": "path 1\n",
}


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def compiled(directory, files):
    """Return whether an earlier tree was used, and what was made."""
    cache, source = Cache(directory / "cache"), directory / "source"
    write(source, files)
    with cache.locked() as lock:
        store = Store(cache.store, cache.scratch)
        tree = WorkTree(cache, store, lock, "tools", store.add(source, list(files)))
        tree.compile([], 1, "arm")
    return tree.reused, (tree.source / "src/product").read_text()


@pytest.mark.parametrize("path", [path for path, text in SOURCE.items() if " 1\n" in text])
def test_a_kept_tree_gives_what_a_clean_one_does(tmp_path, path):
    _, before = compiled(tmp_path / "kept", SOURCE)
    changed = SOURCE | {path: SOURCE[path].replace(" 1\n", " 2\n")}
    _, clean = compiled(tmp_path / "clean", changed)
    assert clean != before
    assert compiled(tmp_path / "kept", changed) == (True, clean)


def test_the_installed_hashes_follow_only_what_a_server_can_run(tmp_path):
    def keys(target=None, text="", initdb="1"):
        files = {"bin/postgres": "", "lib/plpgsql.so": "", "lib/libpq.so": "", "bin/psql": ""}
        data = {"share/postgres.bki": "", "share/extension/plpgsql--1.0.sql": ""}
        write(tmp_path, files | {name: text * (name == target) for name in data})
        for name in files:
            code = text * (name == target) + "int f(void) { return 1; }"
            command = ["gcc", "-g", "-shared", "-nostdlib", "-x", "c", "-", "-o", tmp_path / name]
            subprocess.run(command, input=code, text=True, check=True)
        return parts.installed_keys(tmp_path, {"src/bin/initdb/initdb.c": initdb}, tmp_path)

    base, code = keys(), "int more = 1;\n"

    def changed(*arguments, **options):
        return [part for part, key in keys(*arguments, **options).items() if key != base[part]]

    assert changed("bin/postgres", code) == changed("share/postgres.bki", code) == ["server"]
    assert changed(initdb="2") == ["server"]
    assert changed("lib/plpgsql.so", code) == ["plpgsql_layout", "modules"]
    assert changed("share/extension/plpgsql--1.0.sql", code) == ["modules"]
    assert changed("bin/postgres", "/* a comment */\n") == changed("lib/libpq.so", code) == []


SERVER_SOURCE = {
    "configure": "touch src/Makefile.global\n",
    "Makefile": """\
all: src/backend/postgres src/bin/client
src/backend/postgres: src/backend/own.o src/backend/shared.o ; cat $^ > $@
src/bin/client: src/backend/shared.c ; cp $< $@
%.o: %.c ; cp $< $@
""",
    "src/backend/own.c": "1",
    "src/backend/shared.c": "1",
    "src/bin/README": "1",
}


@pytest.mark.parametrize(
    ("path", "objects"),
    [("src/backend/own.c", ["own.o"]), ("src/backend/shared.c", None), ("src/bin/README", None)],
)
def test_an_install_is_used_again_only_if_nothing_but_the_server_changed(tmp_path, path, objects):
    cache, source = Cache(tmp_path / "cache"), tmp_path / "source"
    found = []
    for files in (SERVER_SOURCE, SERVER_SOURCE | {path: "2"}):
        write(source, files)
        with cache.locked() as lock:
            store = Store(cache.store, cache.scratch)
            tree = WorkTree(cache, store, lock, "tools", store.add(source, list(files)))
            tree.compile([], 1, "arm")
            found.append(tree.server_only_change())
            tree.note_installed("first")
    expected = objects and ("first", [tree.source / "src/backend" / name for name in objects])
    assert found == [None, expected]


def test_a_directory_that_comes_again_gives_the_tree_that_a_first_reading_does(tmp_path):
    store, source = Store(tmp_path / "store", tmp_path), tmp_path / "source"
    for files in ({"a": "1", "b": "1"}, {"a": "2", "b": "1"}, {"a": "3", "c": "1"}):
        write(source, files)
        assert store.add(source, list(files), comes_again=True) == store.add(source, list(files))
